package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// A fact is one cell of a comparison, and the title of its row.
type fact struct{ title, cell string }

// factRows has a row for each title that some fit has a cell for, in the order that they first come.
func (c Comparison) factRows(factsOf func(*pb.ComparedFit) []fact) (rows [][]string) {
	byTitle := map[string][]string{}
	for i, f := range c.Fits {
		for _, each := range factsOf(f) {
			if byTitle[each.title] == nil {
				byTitle[each.title] = append([]string{each.title}, make([]string, len(c.Fits))...)
				rows = append(rows, byTitle[each.title])
			}
			byTitle[each.title][1+i] = each.cell
		}
	}
	return slices.DeleteFunc(rows, isBlank)
}

// headRows say what each fit is of.
func (c Comparison) headRows() [][]string {
	otherLosses := slices.ContainsFunc(c.Fits, func(f *pb.ComparedFit) bool { return !isSquared(f.Spec.GetLoss()) })
	return c.factRows(func(f *pb.ComparedFit) []fact {
		s := f.Summary
		response, _, _ := strings.Cut(s.Formula, " ~ ")
		facts := []fact{{"Response", response}}
		if otherLosses {
			facts = append(facts, fact{"Loss", cmp.Or(lossName(f.Spec.GetLoss(), s.LossParameter), "squared")})
		}
		for i, column := range f.Spec.GetGroupBy()[:min(len(s.Group), len(f.Spec.GetGroupBy()))] {
			facts = append(facts, fact{column, s.Group[i]})
		}
		return facts
	})
}

func (c Comparison) fitRows() [][]string {
	effects := c.factRows(absorbedFacts)
	for _, row := range effects {
		for i := range row {
			row[i] = cmp.Or(row[i], "no")
		}
	}
	return slices.Concat(c.factRows(c.varianceFacts), effects, c.factRows(c.methodFacts), c.factRows(c.statisticFacts))
}

func absorbedFacts(f *pb.ComparedFit) (facts []fact) {
	for _, effect := range f.Summary.Effects {
		facts = append(facts, fact{"Absorbed: " + effect.Name, "yes"})
	}
	return facts
}

func (c Comparison) varianceFacts(f *pb.ComparedFit) (facts []fact) {
	s := NewCalendar(f.Spec, f.Summary.Formula).PerDay(f.Summary)
	for _, r := range s.RandomEffects {
		for i, term := range r.Terms {
			facts = append(facts, fact{fmt.Sprintf("Std.Dev.: %s | %s", term, r.Name), c.number(&r.StdDevs[i])})
		}
		for _, pair := range correlations(r) {
			facts = append(facts, fact{fmt.Sprintf("Corr: %s, %s | %s", r.Terms[pair.column], r.Terms[pair.row], r.Name), statistic(pair.value, 2)})
		}
	}
	for _, r := range factors(s) {
		facts = append(facts, fact{"Levels: " + r.Name, humanize.Comma(r.Levels)})
	}
	for _, m := range s.Smooths {
		facts = append(facts, fact{"edf: " + m.Term, statistic(m.Edf, 2) + c.stars(value(m.PValue))})
	}
	return facts
}

func (c Comparison) methodFacts(f *pb.ComparedFit) []fact {
	s, spec := f.Summary, f.Spec
	style := Style{Spec: spec, Options: spec.GetOptions(), Digits: c.Digits}
	penalty, _, _ := strings.Cut(style.penalty(s), ", chosen")
	from, until, halfLife := "", "", ""
	if s.Span != nil {
		from, until = Time(spec.GetTime(), s.Span.Start), Time(spec.GetTime(), s.Span.End)
	}
	if style.Options.GetHalfLife() > 0 {
		halfLife = Duration(spec.GetTime(), style.Options.GetHalfLife())
	}
	var offsets, instruments []string
	if parsed, err := formula.Parse(s.Formula, formula.Config{Zone: zoneOf(spec)}); err == nil {
		for _, offset := range parsed.Offsets {
			offsets = append(offsets, offset.String())
		}
		for _, term := range parsed.Instruments {
			instruments = append(instruments, termName(parsed, term))
		}
	}
	var clusters []string
	for _, cluster := range s.Clusters {
		clusters = append(clusters, humanize.Comma(cluster.Levels))
	}
	return []fact{
		{"Offset", strings.Join(offsets, " + ")},
		{"Instruments", strings.Join(instruments, ", ")},
		{"Weights", weights(spec)},
		{"From", from},
		{"Before", until},
		{"Half-life", halfLife},
		{"Penalty", penalty},
		{"Bounds", strings.Join(bounds(style.Options), ", ")},
		{"Standard errors", kindOfErrors(s)},
		{"Clusters", strings.Join(clusters, "; ")},
	}
}

func termName(f *formula.Formula, term formula.Term) string {
	var names []string
	for _, v := range term {
		names = append(names, f.Variables[v].ColumnName(""))
	}
	return strings.Join(names, ":")
}

func kindOfErrors(s *pb.Summary) string {
	switch {
	case !slices.ContainsFunc(s.Coefficients, hasError):
		return ""
	case !isRobust(s):
		return "classical"
	case s.Covariance == pb.Covariance_COVARIANCE_NEWEY_WEST:
		return fmt.Sprintf("%s (%d)", Covariance(s), s.GetLags())
	case s.Covariance != pb.Covariance_COVARIANCE_CLUSTER:
		return Covariance(s)
	}
	var columns []string
	for _, cluster := range s.Clusters {
		columns = append(columns, cluster.Name)
	}
	return "clustered by " + strings.Join(columns, ", ")
}

func (c Comparison) statisticFacts(f *pb.ComparedFit) []fact {
	s := f.Summary
	fraction := func(x *float64) string {
		return unlessAbsent(x, func(x float64) string { return fixedShare(x, c.Digits) })
	}
	criterion := func(x *float64) string { return unlessAbsent(x, func(x float64) string { return statistic(x, 1) }) }
	var stages []string
	for _, stage := range s.FirstStages {
		stages = append(stages, criterion(stage.FStatistic))
	}
	var centred, uncentred, mixed *float64
	adjusted := s.AdjustedRSquared
	switch {
	case len(s.RandomEffects) > 0:
		mixed, adjusted = s.RSquared, nil
	case hasIntercept(s):
		centred = s.RSquared
	default:
		uncentred, adjusted = s.RSquared, nil
	}
	// REML's is no likelihood of the fixed terms, so its AIC would mislead beside other fits'.
	likelihood := s
	if s.RemlCriterion != nil {
		likelihood = &pb.Summary{}
	}
	var fittedTheta *float64
	if losses[s.Loss].estimates == theta {
		fittedTheta = s.LossParameter
	}
	return []fact{
		{"Rows", humanize.Comma(s.Rows)},
		{"R²", fraction(centred)},
		{"Adjusted R²", fraction(adjusted)},
		{"Uncentred R²", fraction(uncentred)},
		{"R² with random effects", fraction(mixed)},
		{"Within R²", fraction(s.WithinRSquared)},
		{"Pseudo R² (deviance)", fraction(s.PseudoRSquared)},
		{"Residual std. error", c.number(s.Sigma)},
		{"Dispersion", c.number(s.Dispersion)},
		{"Theta", c.number(fittedTheta)},
		{"First-stage F", strings.Join(stages, ", ")},
		{"Cross-validated error", c.number(s.CrossValidationError)},
		{"Deviance", criterion(s.Deviance)},
		{"REML criterion", criterion(s.RemlCriterion)},
		{"Log-likelihood", criterion(likelihood.LogLikelihood)},
		{"AIC", criterion(likelihood.Aic)},
		{"BIC", criterion(likelihood.Bic)},
	}
}

func (c Comparison) number(x *float64) string {
	return unlessAbsent(x, newScale(c.Digits, value(x)).format)
}

func unlessAbsent(x *float64, format func(float64) string) string {
	if x == nil {
		return ""
	}
	return format(*x)
}

// fixedShare has so many decimals, or more where 0.9997 would pass for 1.
func fixedShare(x float64, decimals int) string {
	for x < 1 && strings.HasPrefix(statistic(x, decimals), "1") && decimals < 15 {
		decimals++
	}
	return statistic(x, decimals)
}
