package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// A Style is what printing needs to know beside a summary.
type Style struct {
	Spec    *pb.ModelSpec
	Options *pb.Options // those in force: the model's defaults and the read's own
	Digits  int
}

// Summaries prints each group's fit in the manner of R's summary.lm.
func Summaries(w io.Writer, summaries iter.Seq2[*pb.Summary, error], style Style) error {
	first := true
	for s, err := range summaries {
		if err != nil {
			return err
		}
		var p page
		if !first {
			p.line("")
		}
		first = false
		style.summary(&p, s)
		if err := p.writeTo(w); err != nil {
			return err
		}
	}
	return nil
}

func (style Style) summary(p *page, s *pb.Summary) {
	if len(s.Group) > 0 {
		p.line("== %s ==", groupName(style.Spec, s.Group))
	}
	if i := slices.IndexFunc(s.Notes, func(n *pb.Note) bool { return n.Code == "NOT_SOLVED" }); i >= 0 {
		// It has nothing else, not even its number of rows.
		p.line("Formula: %s", cmp.Or(style.Options.GetFormula(), style.Spec.GetFormula()))
		p.line("")
		p.line("Note: %s", s.Notes[i].Message)
		return
	}
	p.line("Formula: %s", s.Formula)
	style.conditions(p, s)
	if len(s.Coefficients) > 0 {
		p.line("")
		if aliased := countAliased(s.Coefficients); aliased > 0 {
			p.line("Coefficients (%d not defined because of singularities):", aliased)
		} else {
			p.line("Coefficients:")
		}
		style.coefficients(p, s.Coefficients, statisticName(s))
	}
	if len(s.Contrasts) > 0 {
		p.line("")
		p.line("Contrasts:")
		style.coefficients(p, s.Contrasts, statisticName(s))
	}
	if len(s.Tests) > 0 {
		p.line("")
		p.line("Joint tests (Wald):")
		tests(p, s.Tests)
	}
	if len(s.Anova) > 0 {
		p.line("")
		if s.Deviance != nil {
			style.devianceTable(p, s)
		} else {
			style.anova(p, s.Anova)
		}
	}
	if p.starred {
		p.line("---")
		p.line("Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1")
	}
	p.line("")
	style.statistics(p, s)
	style.covarianceMatrix(p, s)
	if len(s.Notes) > 0 {
		p.line("")
	}
	for _, note := range s.Notes {
		p.line("Note: %s", note.Message)
	}
}

func groupName(spec *pb.ModelSpec, values []string) string {
	pairs := slices.Clone(values)
	for i, column := range spec.GetGroupBy()[:min(len(values), len(spec.GetGroupBy()))] {
		pairs[i] = column + " = " + values[i]
	}
	return strings.Join(pairs, ", ")
}

func countAliased(coefficients []*pb.Coefficient) (n int) {
	for _, c := range coefficients {
		if c.Aliased && c.Estimate == nil {
			n++
		}
	}
	return n
}

// coefficients adds a table, without the columns that no row has a value for. t names its test statistic.
func (style Style) coefficients(p *page, coefficients []*pb.Coefficient, t string) {
	var sizes []float64
	var hasErrors, hasTests, hasInflation bool
	for _, c := range coefficients {
		sizes = append(sizes, value(c.StdError))
		// An estimate that is lost in its error needs no digits of its own.
		if !(math.Abs(c.GetEstimate()) < value(c.StdError)) {
			sizes = append(sizes, value(c.Estimate))
		}
		hasErrors, hasTests = hasErrors || c.StdError != nil, hasTests || c.PValue != nil
		hasInflation = hasInflation || c.VarianceInflation != nil
	}
	numbers := newScale(style.Digits, sizes...)
	rows, align := make([][]string, len(coefficients)+1), ""
	add := func(show bool, side, title string, cell func(*pb.Coefficient) string) {
		if !show {
			return
		}
		rows[0], align = append(rows[0], title), align+side
		for i, c := range coefficients {
			rows[i+1] = append(rows[i+1], cell(c))
		}
	}
	within := func(x *float64, c *pb.Coefficient) string { return numbers.formatWithin(value(x), value(c.StdError)) }
	level := style.Options.GetConfidenceLevel()
	percent := func(p float64) string { return strconv.FormatFloat(100*p, 'g', 6, 64) + " %" }

	add(true, "l", "", (*pb.Coefficient).GetName)
	add(true, "r", "Estimate", func(c *pb.Coefficient) string { return within(c.Estimate, c) })
	add(hasErrors, "r", "Std. Error", func(c *pb.Coefficient) string { return numbers.format(value(c.StdError)) })
	add(hasErrors && level > 0, "r", percent((1-level)/2), func(c *pb.Coefficient) string { return within(c.Lower, c) })
	add(hasErrors && level > 0, "r", percent((1+level)/2), func(c *pb.Coefficient) string { return within(c.Upper, c) })
	add(hasInflation, "r", "VIF", func(c *pb.Coefficient) string { return statistic(value(c.VarianceInflation), 2) })
	add(hasTests, "r", t+" value", func(c *pb.Coefficient) string { return statistic(value(c.TValue), 3) })
	add(hasTests, "r", "Pr(>|"+t+"|)", func(c *pb.Coefficient) string { return pValue(value(c.PValue)) })
	add(hasTests, "l", "", func(c *pb.Coefficient) string { return p.stars(value(c.PValue)) })
	p.table(align, rows)
}

// statistic formats a number without units, for which a few decimals suffice.
func statistic(x float64, decimals int) string {
	if math.Abs(x) < 1e6 {
		return strconv.FormatFloat(x, 'f', decimals, 64)
	}
	return rounded(x, 4)
}

func tests(p *page, results []*pb.TestResult) {
	rows := [][]string{{"", "Df", "F value", "Pr(>F)", ""}}
	for _, t := range results {
		rows = append(rows, []string{t.Name, fmt.Sprint(t.Df), statistic(value(t.FStatistic), 3), pValue(value(t.PValue)), p.stars(value(t.PValue))})
	}
	p.table("lrrrl", rows)
}

func (style Style) anova(p *page, terms []*pb.AnovaRow) {
	var sizes []float64
	for _, t := range terms {
		sizes = append(sizes, t.SumOfSquares)
	}
	numbers := newScale(style.Digits, sizes...)
	rows := [][]string{{"", "Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)", ""}}
	for _, t := range terms {
		mean := math.NaN()
		if t.Df > 0 {
			mean = t.SumOfSquares / float64(t.Df)
		}
		rows = append(rows, []string{
			t.Term, fmt.Sprint(t.Df), numbers.format(t.SumOfSquares), numbers.format(mean),
			statistic(value(t.FStatistic), 3), pValue(value(t.PValue)), p.stars(value(t.PValue)),
		})
	}
	p.line("Analysis of variance (sequential):")
	p.table("lrrrrrl", rows)
}

// devianceTable is R's anova of a glm. Its first row is the fit without any of the terms.
func (style Style) devianceTable(p *page, s *pb.Summary) {
	df, left := value(s.ResidualDf), s.GetDeviance()
	for _, t := range s.Anova {
		df, left = df+float64(t.Df), left+t.GetDeviance()
	}
	sizes := []float64{left}
	for _, t := range s.Anova {
		sizes = append(sizes, max(t.GetDeviance(), 1)) // less is noise
	}
	numbers := newScale(style.Digits, sizes...)
	rows := [][]string{
		{"", "Df", "Deviance", "Resid. Df", "Resid. Dev", "Pr(>Chi)", ""},
		{"NULL", "", "", Exact(df), numbers.format(left), "", ""},
	}
	for _, t := range s.Anova {
		df, left = df-float64(t.Df), left-t.GetDeviance()
		rows = append(rows, []string{
			t.Term, fmt.Sprint(t.Df), numbers.format(value(t.Deviance)), Exact(df), numbers.format(left),
			pValue(value(t.PValue)), p.stars(value(t.PValue)),
		})
	}
	p.line("Analysis of deviance (sequential):")
	p.table("lrrrrrl", rows)
}

func (style Style) covarianceMatrix(p *page, s *pb.Summary) {
	n := len(s.Coefficients)
	if n == 0 || len(s.CovarianceMatrix) != n*n {
		return
	}
	numbers := newScale(style.Digits, s.CovarianceMatrix...)
	rows := [][]string{{""}}
	for i, c := range s.Coefficients {
		rows[0] = append(rows[0], c.Name)
		row := []string{c.Name}
		for _, x := range s.CovarianceMatrix[i*n : (i+1)*n] {
			row = append(row, numbers.format(x))
		}
		rows = append(rows, row)
	}
	p.line("")
	p.line("Covariance matrix:")
	p.table("lr", rows)
}
