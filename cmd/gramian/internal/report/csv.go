package report

import (
	"io"
	"slices"
	"strconv"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// beside appends our column names to the user's, renaming ours where they clash.
func beside(theirs []string, ours ...string) []string {
	header := slices.Clone(theirs)
	for _, name := range ours {
		unique := name
		for n := 2; slices.ContainsFunc(header, func(h string) bool { return strings.EqualFold(h, unique) }); n++ {
			unique = name + "_" + strconv.Itoa(n)
		}
		header = append(header, unique)
	}
	return header
}

// Coefficients writes CSV with a record for each coefficient and contrast.
type Coefficients struct {
	sheet
	style Style
}

// NewCoefficients starts a table whose first columns are the model's groups.
func NewCoefficients(w io.Writer, style Style) *Coefficients {
	names := []string{"term", "estimate", "std_error", "t_value", "p_value", "lower", "upper"}
	if style.Options.GetVarianceInflation() {
		names = append(names, "variance_inflation")
	}
	names = append(names, "rows", "sigma", "r_squared", "notes")
	if style.endsDiffer() {
		names = append(names, "span_end")
	}
	return &Coefficients{newSheet(w, beside(style.Spec.GetGroupBy(), names...)), style}
}

// endsDiffer reports whether each group's fit is as of its own newest step.
func (style Style) endsDiffer() bool {
	return len(style.Spec.GetGroupBy()) > 0 && (style.Options.GetWindow() > 0 || style.Options.GetHalfLife() > 0)
}

// Write writes one summary. One without coefficients still gets a record.
func (t *Coefficients) Write(s *pb.Summary) error {
	var codes []string
	for _, note := range s.Notes {
		codes = append(codes, note.Code)
	}
	notes := strings.Join(slices.Compact(codes), " ")
	terms := slices.Concat(s.Coefficients, s.Contrasts)
	if len(terms) == 0 {
		terms = []*pb.Coefficient{{}}
	}
	end := ""
	if s.Span != nil {
		end = Time(t.style.Spec.GetTime(), s.Span.End)
	}
	for _, c := range terms {
		t.text(s.Group...)
		t.text(c.Name)
		t.numbers(value(c.Estimate), value(c.StdError), value(c.TValue), value(c.PValue), value(c.Lower), value(c.Upper))
		if t.style.Options.GetVarianceInflation() {
			t.numbers(value(c.VarianceInflation))
		}
		t.numbers(float64(s.Rows), value(s.Sigma), value(s.RSquared))
		t.text(notes)
		if t.style.endsDiffer() {
			t.text(end)
		}
		if err := t.end(); err != nil {
			return err
		}
	}
	return nil
}

// Parts writes CSV with a record for each stored part.
type Parts struct {
	sheet
	spec *pb.ModelSpec
}

// NewParts starts a table with the columns that the spec's parts have.
func NewParts(w io.Writer, spec *pb.ModelSpec) *Parts {
	var names []string
	if spec.GetTime().GetColumn() != "" {
		names = append(names, "start", "end")
	}
	if spec.GetPartitionBy() != "" {
		names = append(names, "label")
	}
	return &Parts{newSheet(w, beside(spec.GetGroupBy(), append(names, "rows")...)), spec}
}

// Write writes one part.
func (t *Parts) Write(part *pb.Part) error {
	t.text(part.Group...)
	t.text(make([]string, max(0, len(t.spec.GetGroupBy())-len(part.Group)))...)
	if time := t.spec.GetTime(); part.Span != nil {
		t.text(Time(time, part.Span.Start), Time(time, part.Span.End))
	} else if time != nil {
		t.text("", "")
	}
	if t.spec.GetPartitionBy() != "" {
		t.text(part.Label)
	}
	t.numbers(float64(part.Rows))
	return t.end()
}
