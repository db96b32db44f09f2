package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// remlMethod says how a fit with random terms or smooths was made.
func remlMethod(s *pb.Summary) string {
	switch {
	case !isSquared(s.Loss):
		return "REML on each iteration's weighted problem"
	case slices.ContainsFunc(s.Coefficients, func(c *pb.Coefficient) bool { return c.Df != nil }):
		return "REML, with Satterthwaite's degrees of freedom"
	}
	return "REML"
}

// randomEffects adds lme4's table of variances.
func (style Style) randomEffects(p *page, s *pb.Summary) {
	if len(s.RandomEffects) == 0 {
		return
	}
	sizes, squares := []float64{value(s.Sigma)}, []float64{value(s.Sigma) * value(s.Sigma)}
	for _, r := range s.RandomEffects {
		for _, x := range r.StdDevs {
			sizes, squares = append(sizes, x), append(squares, x*x)
		}
	}
	deviations, variances := newScale(style.Digits, sizes...), newScale(style.Digits, squares...)
	row := func(factor, term string, stdDev float64) []string {
		return []string{factor, term, variances.format(stdDev * stdDev), deviations.format(stdDev)}
	}
	header := []string{"Groups", "Name", "Variance", "Std.Dev.", ""}
	rows := [][]string{header}
	for _, r := range s.RandomEffects {
		first := len(rows)
		for i, term := range r.Terms {
			rows = append(rows, row("", term, r.StdDevs[i]))
		}
		rows[first][0] = r.Name
		for _, c := range correlations(r) {
			header[4] = "Corr"
			rows[first+c.row] = append(rows[first+c.row], statistic(c.value, 2))
		}
	}
	if s.Sigma != nil {
		rows = append(rows, row("Residual", "", *s.Sigma))
	}
	p.line("")
	p.line("Random effects:")
	p.table("llr", rows)
	var counts []string
	for _, r := range factors(s) {
		counts = append(counts, r.Name+", "+humanize.Comma(r.Levels))
	}
	p.line("Number of levels: %s", strings.Join(counts, "; "))
}

// factors returns each factor's first random term. It may have several, as in (1 | g) + (0 + x | g).
func factors(s *pb.Summary) (firsts []*pb.RandomEffect) {
	for _, r := range s.RandomEffects {
		if !slices.ContainsFunc(firsts, func(seen *pb.RandomEffect) bool { return seen.Name == r.Name }) {
			firsts = append(firsts, r)
		}
	}
	return firsts
}

// A correlation is an entry below the diagonal of a random term's matrix.
type correlation struct {
	row, column int
	value       float64
}

// correlations lists them by column, or none for terms that are uncorrelated.
func correlations(r *pb.RandomEffect) (all []correlation) {
	for column := range r.Terms {
		for row := column + 1; row < len(r.Terms) && len(all) < len(r.Correlations); row++ {
			all = append(all, correlation{row, column, r.Correlations[len(all)]})
		}
	}
	return all
}

// smooths adds mgcv's table. Where the scale is known, that has the statistic itself in place of F.
func smooths(p *page, s *pb.Summary) {
	if len(s.Smooths) == 0 {
		return
	}
	header := []string{"", "edf", "Ref.df", "F", "p-value", ""}
	rows := [][]string{header}
	for _, m := range s.Smooths {
		size := value(m.FStatistic)
		if losses[s.Loss].normal {
			header[3], size = "Chi.sq", size*value(m.ReferenceDf)
		}
		rows = append(rows, []string{
			m.Term, statistic(m.Edf, 3), statistic(value(m.ReferenceDf), 3), statistic(size, 3), pValue(value(m.PValue)), p.stars(value(m.PValue)),
		})
	}
	p.line("")
	p.line("Approximate significance of smooth terms:")
	p.table("lrrrrl", rows)
}

// The kinds of [Components], which are also fields of a history's tables.
const (
	stdDevKind      = "std_dev"
	correlationKind = "correlation"
	LevelsKind      = "levels"
	edfKind         = "edf"
)

var componentKinds = []string{stdDevKind, correlationKind, LevelsKind, edfKind}

// Components lists the numbers that describe a fit's random terms and smooths, named as
// a history's tables name them: "std_dev(x | store)". An edf comes with its smooth's test.
func Components(s *pb.Summary) (all []Entry) {
	entry := func(kind, of string, x float64) Entry {
		e := Entry{Kind: kind, Coefficient: &pb.Coefficient{Name: fmt.Sprintf("%s(%s)", kind, of)}}
		if !math.IsNaN(x) {
			e.Estimate = &x
		}
		return e
	}
	for _, r := range s.RandomEffects {
		for i, term := range r.Terms {
			all = append(all, entry(stdDevKind, term+" | "+r.Name, r.StdDevs[i]))
		}
	}
	for _, r := range s.RandomEffects {
		for _, c := range correlations(r) {
			all = append(all, entry(correlationKind, r.Terms[c.column]+", "+r.Terms[c.row]+" | "+r.Name, c.value))
		}
	}
	for _, r := range factors(s) {
		all = append(all, entry(LevelsKind, r.Name, float64(r.Levels)))
	}
	for _, m := range s.Smooths {
		e := entry(edfKind, m.Term, m.Edf)
		e.Df, e.fStatistic, e.PValue = m.ReferenceDf, m.FStatistic, m.PValue
		all = append(all, e)
	}
	return all
}

// remlTerms says which of them a model has. A table needs that for its header, before any group is solved.
type remlTerms struct{ random, smooths bool }

func (t remlTerms) any() bool { return t.random || t.smooths }

func remlTermsOf(spec *pb.ModelSpec) remlTerms {
	f, err := formula.Parse(spec.GetFormula(), formula.Config{}.Unresolved())
	if err != nil {
		return remlTerms{} // it has a basis that only its server knows
	}
	return remlTerms{len(f.Random) > 0, slices.ContainsFunc(f.Variables, (*formula.Variable).IsSmooth)}
}

// HasSmooths reports whether a spec has a term such as s(x).
func HasSmooths(spec *pb.ModelSpec) bool { return remlTermsOf(spec).smooths }

const remlCriterion = "reml_criterion"

func hasCriterion(spec *pb.ModelSpec) bool {
	return isSquared(spec.GetLoss()) && remlTermsOf(spec).any()
}

func isSquared(loss pb.Loss) bool {
	return loss == pb.Loss_LOSS_UNSPECIFIED || loss == pb.Loss_LOSS_SQUARED
}
