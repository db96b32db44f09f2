package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// estimates adds the tables of coefficients, smooths, marginal effects and contrasts.
func (style Style) estimates(p *page, s *pb.Summary) {
	title, contrasts, first := coefficientsTitle(s), "Contrasts", style.linear
	if style.Exponentiate {
		title, contrasts, first = title+", as "+losses[s.Loss].ratio, "Contrasts, as written", style.ratios
	}
	// So many, as from the empty cells of an interaction, would hide the estimates.
	const mostAliasedShown = 5
	coefficients := s.Coefficients
	switch aliased := count(coefficients, isAliased); {
	case aliased > mostAliasedShown:
		title += fmt.Sprintf(" (%d not defined because of singularities, and not shown)", aliased)
		coefficients = slices.DeleteFunc(slices.Clone(coefficients), isAliased)
	case aliased > 0:
		title += fmt.Sprintf(" (%d not defined because of singularities)", aliased)
	}
	if zeros := count(coefficients, isZero); zeros > 0 && s.GetLasso() > 0 {
		title += fmt.Sprintf(" (%d of %d shrunk to 0)", zeros, len(coefficients))
	}
	add := func(title string, list []*pb.Coefficient, values func([]*pb.Coefficient) []column) {
		if len(list) > 0 {
			p.line("")
			p.line("%s:", title)
			p.columns(list, append(values(list), testColumns(p, list, statisticName(s))...))
		}
	}
	add(title, coefficients, first)
	smooths(p, s)
	add("Average marginal effects", s.MarginalEffects, style.linear)
	add(contrasts, s.Contrasts, style.linear)
}

func coefficientsTitle(s *pb.Summary) string {
	switch {
	case len(s.RandomEffects) > 0:
		return "Fixed effects"
	case len(s.Smooths) > 0:
		return "Parametric coefficients"
	}
	return "Coefficients"
}

func isAliased(c *pb.Coefficient) bool { return c.Aliased && c.Estimate == nil }

func isZero(c *pb.Coefficient) bool { return value(c.Estimate) == 0 }

func count(coefficients []*pb.Coefficient, counts func(*pb.Coefficient) bool) (n int) {
	for _, c := range coefficients {
		if counts(c) {
			n++
		}
	}
	return n
}

// A column of a table of estimates. One without a title is aligned on the left.
type column struct {
	title string
	cell  func(*pb.Coefficient) string
}

// columns adds a table with a row for each estimate, after its name.
func (p *page) columns(list []*pb.Coefficient, columns []column) {
	rows := make([][]string, len(list)+1)
	var align strings.Builder
	for _, column := range slices.Insert(columns, 0, column{"", (*pb.Coefficient).GetName}) {
		if column.title == "" {
			align.WriteByte('l')
		} else {
			align.WriteByte('r')
		}
		rows[0] = append(rows[0], column.title)
		for i, c := range list {
			rows[i+1] = append(rows[i+1], column.cell(c))
		}
	}
	p.table(align.String(), rows)
}

func hasError(c *pb.Coefficient) bool { return c.StdError != nil }

// linearScale suits some estimates and their errors.
func linearScale(digits int, list []*pb.Coefficient) scale {
	var sizes []float64
	for _, c := range list {
		sizes = append(sizes, value(c.StdError))
		// An estimate that is lost in its error needs no digits of its own.
		if !(math.Abs(c.GetEstimate()) < value(c.StdError)) {
			sizes = append(sizes, value(c.Estimate))
		}
	}
	return newScale(digits, sizes...)
}

// ratioScale suits their exponentials.
func ratioScale(digits int, list []*pb.Coefficient) scale {
	var sizes []float64
	for _, c := range list {
		ratio := math.Exp(value(c.Estimate))
		// A ratio near 1, as for a year of age, needs the first two digits of its error.
		sizes = append(sizes, ratio, ratio*value(c.StdError)*math.Pow10(digits-2))
	}
	return newScale(digits, sizes...)
}

// ratio formats the exponential of an estimate, or of an end of its interval.
func (s scale) ratio(x *float64, c *pb.Coefficient) string {
	ratio := math.Exp(value(x))
	return s.formatWithin(ratio, ratio*value(c.StdError))
}

// linear shows estimates as they are, with any errors, and their intervals if a level is set.
func (style Style) linear(list []*pb.Coefficient) []column {
	numbers := linearScale(style.Digits, list)
	within := func(x *float64, c *pb.Coefficient) string { return numbers.formatWithin(value(x), value(c.StdError)) }
	columns := []column{{"Estimate", func(c *pb.Coefficient) string { return within(c.Estimate, c) }}}
	if !slices.ContainsFunc(list, hasError) {
		return columns
	}
	columns = append(columns, column{"Std. Error", func(c *pb.Coefficient) string { return numbers.format(value(c.StdError)) }})
	if style.Options.GetConfidenceLevel() > 0 {
		columns = append(columns, style.interval(within)...)
	}
	return columns
}

// ratios shows estimates exponentiated. Their intervals are not symmetric, and take the place of the errors.
func (style Style) ratios(list []*pb.Coefficient) []column {
	exp := ratioScale(style.Digits, list).ratio
	columns := []column{{"exp(Estimate)", func(c *pb.Coefficient) string { return exp(c.Estimate, c) }}}
	if slices.ContainsFunc(list, hasError) {
		columns = append(columns, style.interval(exp)...)
	}
	return columns
}

func (style Style) interval(format func(*float64, *pb.Coefficient) string) []column {
	level := cmp.Or(style.Options.GetConfidenceLevel(), 0.95)
	percent := func(p float64) string { return strconv.FormatFloat(100*p, 'g', 6, 64) + " %" }
	return []column{
		{percent((1 - level) / 2), func(c *pb.Coefficient) string { return format(c.Lower, c) }},
		{percent((1 + level) / 2), func(c *pb.Coefficient) string { return format(c.Upper, c) }},
	}
}

// testColumns returns those that some row has a value for. t names the test statistic.
func testColumns(p *page, list []*pb.Coefficient, t string) (columns []column) {
	if slices.ContainsFunc(list, func(c *pb.Coefficient) bool { return c.VarianceInflation != nil }) {
		columns = append(columns, column{"VIF", func(c *pb.Coefficient) string { return statistic(value(c.VarianceInflation), 2) }})
	}
	if slices.ContainsFunc(list, func(c *pb.Coefficient) bool { return c.Df != nil }) {
		columns = append(columns, column{"df", func(c *pb.Coefficient) string { return statistic(value(c.Df), 2) }})
	}
	if !slices.ContainsFunc(list, func(c *pb.Coefficient) bool { return c.PValue != nil }) {
		return columns
	}
	return append(columns,
		column{t + " value", func(c *pb.Coefficient) string { return statistic(value(c.TValue), 3) }},
		column{"Pr(>|" + t + "|)", func(c *pb.Coefficient) string { return pValue(value(c.PValue)) }},
		column{"", func(c *pb.Coefficient) string { return p.stars(value(c.PValue)) }},
	)
}
