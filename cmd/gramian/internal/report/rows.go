package report

import (
	"context"
	"io"
	"iter"
	"math"
	"runtime"
	"slices"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/ordered"
)

// Echo holds input rows as they will be printed beside their answers. The zero value is empty.
type Echo struct {
	text record
	ends []int
}

// Add appends a row, one of about so many.
func (e *Echo) Add(cells []string, rows int) {
	e.text = e.text.text(cells...)
	if e.ends == nil {
		e.text, e.ends = slices.Grow(e.text, min(len(e.text)*rows*9/8, 4<<20)), make([]int, 0, rows)
	}
	e.ends = append(e.ends, len(e.text))
}

func (e *Echo) start(row int) int {
	if row == 0 {
		return 0
	}
	return e.ends[row-1]
}

// Rows writes input rows as CSV, each with its answers and why it has none.
type Rows struct{ sheet }

// NewRows names the input's columns and those of the answers.
func NewRows(w io.Writer, inputs, answers []string) *Rows {
	return &Rows{newSheet(w, beside(inputs, append(slices.Clone(answers), "problem")...))}
}

// Write writes a batch. answers holds one column for each name given to
// NewRows, which is empty if this kind of fit has no such answer.
func (r *Rows) Write(ctx context.Context, inputs *Echo, answers [][]float64, problems []*pb.Problem) error {
	why := make(map[int64]string, len(problems))
	for _, problem := range problems {
		why[problem.Row] = problem.Message
	}
	const rowsAtOnce, numberBytes = 2048, 24
	starts := func(context.Context) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for from := 0; from < len(inputs.ends) && yield(from, nil); {
				from += rowsAtOnce
			}
		}
	}
	format := func(_ context.Context, from int) (record, error) {
		to := min(from+rowsAtOnce, len(inputs.ends))
		text := make(record, 0, inputs.start(to)-inputs.start(from)+(to-from)*(1+numberBytes*len(answers)))
		for i := from; i < to; i++ {
			text = append(text, inputs.text[inputs.start(i):inputs.ends[i]]...)
			for _, column := range answers {
				text = text.number(answerAt(column, i))
			}
			text = text.text(why[int64(i)]).end()
		}
		return text, nil
	}
	for text := range ordered.Map(ctx, runtime.GOMAXPROCS(0), starts, format) {
		if err := r.write(text); err != nil {
			return err
		}
	}
	return r.Flush()
}

func answerAt(column []float64, row int) float64 {
	if row >= len(column) {
		return math.NaN()
	}
	return column[row]
}
