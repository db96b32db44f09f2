package report

import (
	"cmp"
	"io"
	"math"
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

// Coefficients writes CSV with a record for each coefficient, marginal effect and contrast, and for each of the [Components].
type Coefficients struct {
	sheet
	style      Style
	statistics []fitStatistic
	reml       remlTerms
}

// NewCoefficients starts a table whose first columns are the model's groups.
// Those that only some tables have come last, so that the others keep their places.
func NewCoefficients(w io.Writer, style Style) *Coefficients {
	names := []string{"term", "estimate", "std_error", "t_value", "p_value", "lower", "upper"}
	if style.Options.GetVarianceInflation() {
		names = append(names, "variance_inflation")
	}
	names = append(names, "rows", "sigma", "r_squared", "notes")
	if style.endsDiffer() {
		names = append(names, "span_end")
	}
	statistics := style.fitStatistics()
	for _, statistic := range statistics {
		names = append(names, statistic.name)
	}
	reml := remlTermsOf(style.Spec)
	if reml.any() {
		names = append(names, "df")
	}
	if reml.smooths {
		names = append(names, "f_statistic")
	}
	if style.Options.GetMarginalEffects() || reml.any() {
		names = append(names, "kind")
	}
	if style.Exponentiate {
		names = append(names, "exp_estimate", "exp_lower", "exp_upper")
	}
	return &Coefficients{newSheet(w, beside(style.Spec.GetGroupBy(), names...)), style, statistics, reml}
}

// endsDiffer reports whether each group's fit is as of its own newest step.
func (style Style) endsDiffer() bool {
	return len(style.Spec.GetGroupBy()) > 0 && (style.Options.GetWindow() > 0 || style.Options.GetHalfLife() > 0)
}

// A fitStatistic is a column that only some kinds of model have.
type fitStatistic struct {
	name string
	of   func(*pb.Summary) float64
}

func (style Style) fitStatistics() []fitStatistic {
	switch losses[style.Spec.GetLoss()].estimates {
	case dispersion:
		return []fitStatistic{{dispersion, func(s *pb.Summary) float64 { return value(s.Dispersion) }}}
	case theta:
		return []fitStatistic{{theta, thetaOf}}
	}
	if hasCriterion(style.Spec) {
		return []fitStatistic{{remlCriterion, func(s *pb.Summary) float64 { return value(s.RemlCriterion) }}}
	}
	if strings.Count(style.Spec.GetFormula(), "~") < 2 { // the second comes before the instruments
		return nil
	}
	tests := func(s *pb.Summary) *pb.InstrumentTests { return cmp.Or(s.InstrumentTests, &pb.InstrumentTests{}) }
	return []fitStatistic{
		{"sargan", func(s *pb.Summary) float64 { return value(tests(s).Sargan) }},
		{"sargan_p_value", func(s *pb.Summary) float64 { return value(tests(s).SarganPValue) }},
		{"wu_hausman", func(s *pb.Summary) float64 { return value(tests(s).WuHausman) }},
		{"wu_hausman_p_value", func(s *pb.Summary) float64 { return value(tests(s).WuHausmanPValue) }},
		{"cragg_donald", func(s *pb.Summary) float64 { return value(tests(s).CraggDonald) }},
	}
}

// An Entry is a record of the table of coefficients.
type Entry struct {
	*pb.Coefficient
	Kind       string
	fStatistic *float64
}

// A marginal effect has the name of a coefficient, so a table with both says which is which.
const coefficientKind, effectKind, contrastKind = "coefficient", "marginal_effect", "contrast"

// Write writes one summary. One without coefficients still gets a record.
func (t *Coefficients) Write(s *pb.Summary) error {
	all := slices.Concat(ofKind(coefficientKind, s.Coefficients), ofKind(effectKind, s.MarginalEffects), ofKind(contrastKind, s.Contrasts), Components(s))
	if len(all) == 0 {
		all = ofKind("", []*pb.Coefficient{{}})
	}
	shared := t.cellsOfFit(s)
	for _, e := range all {
		t.text(s.Group...)
		t.text(e.Name)
		t.numbers(value(e.Estimate), value(e.StdError), value(e.TValue), value(e.PValue), value(e.Lower), value(e.Upper))
		if t.style.Options.GetVarianceInflation() {
			t.numbers(value(e.VarianceInflation))
		}
		t.record = append(t.record, shared...)
		if t.reml.any() {
			t.numbers(value(e.Df))
		}
		if t.reml.smooths {
			t.numbers(value(e.fStatistic))
		}
		if t.style.Options.GetMarginalEffects() || t.reml.any() {
			t.text(e.Kind)
		}
		if t.style.Exponentiate && e.Kind == coefficientKind {
			t.numbers(math.Exp(value(e.Estimate)), math.Exp(value(e.Lower)), math.Exp(value(e.Upper)))
		} else if t.style.Exponentiate {
			t.text("", "", "")
		}
		if err := t.end(); err != nil {
			return err
		}
	}
	return nil
}

func ofKind(kind string, list []*pb.Coefficient) []Entry {
	entries := make([]Entry, len(list))
	for i, c := range list {
		entries[i] = Entry{Coefficient: c, Kind: kind}
	}
	return entries
}

// cellsOfFit returns those that all of a summary's records have.
func (t *Coefficients) cellsOfFit(s *pb.Summary) record {
	var codes []string
	for _, note := range s.Notes {
		codes = append(codes, note.Code)
	}
	cells := record{}.number(float64(s.Rows)).number(value(s.Sigma)).number(value(s.RSquared))
	cells = cells.text(strings.Join(slices.Compact(codes), " "))
	if t.style.endsDiffer() {
		end := ""
		if s.Span != nil {
			end = Time(t.style.Spec.GetTime(), s.Span.End)
		}
		cells = cells.text(end)
	}
	for _, statistic := range t.statistics {
		cells = cells.number(statistic.of(s))
	}
	return cells
}

// Parts writes CSV with a record for each stored part.
type Parts struct {
	sheet
	spec     *pb.ModelSpec
	labelled bool
}

// NewParts starts a table with the columns that the spec's parts have.
func NewParts(w io.Writer, spec *pb.ModelSpec, labelled bool) *Parts {
	var names []string
	if spec.GetTime().GetColumn() != "" {
		names = append(names, "start", "end")
	}
	if labelled {
		names = append(names, "label")
	}
	return &Parts{newSheet(w, beside(spec.GetGroupBy(), append(names, "rows")...)), spec, labelled}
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
	if t.labelled {
		t.text(part.Label)
	}
	t.numbers(float64(part.Rows))
	return t.end()
}
