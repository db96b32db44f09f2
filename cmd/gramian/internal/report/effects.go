package report

import (
	"io"
	"math"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Effects writes CSV with a record for each level of a factor and each term that varies by it.
type Effects struct{ sheet }

// NewEffects starts a table whose first columns are the model's groups, and then the factor's.
func NewEffects(w io.Writer, spec *pb.ModelSpec, columns []string) *Effects {
	header := beside(beside(spec.GetGroupBy(), columns...), "term", "estimate", "std_error")
	return &Effects{newSheet(w, header)}
}

// Write writes some levels of a group's fit.
func (t *Effects) Write(group []string, page *pb.ListEffectsResponse) error {
	for _, level := range page.Levels {
		for i, term := range page.Terms {
			stdError := math.NaN()
			if len(level.StdErrors) > 0 {
				stdError = level.StdErrors[i]
			}
			t.text(group...)
			t.text(level.Level...)
			t.text(term)
			t.numbers(level.Estimates[i], stdError)
			if err := t.end(); err != nil {
				return err
			}
		}
	}
	return nil
}
