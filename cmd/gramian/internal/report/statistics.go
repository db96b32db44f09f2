package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// conditions says whatever makes this other than a plain fit of all the rows.
func (style Style) conditions(p *page, s *pb.Summary) {
	spec, o := style.Spec, style.Options
	if loss := lossName(s.Loss, s.LossParameter); loss != "" {
		p.line("Loss: %s", loss)
	}
	if len(s.Effects) > 0 {
		p.line("Absorbed: %s", levelCounts(s.Effects, "level"))
	}
	if len(s.FirstStages) > 0 {
		p.line("Method: two-stage least squares")
	}
	if len(s.RandomEffects)+len(s.Smooths) > 0 {
		p.line("Method: %s", remlMethod(s))
	}
	if spec.GetWeights() != "" {
		p.line("Weights: %s", weights(spec))
	}
	for _, scaling := range s.Scalings {
		p.line("%s: %s", scaling.Variable, style.scaling(scaling))
	}
	if s.Span != nil {
		t, decay := spec.GetTime(), ""
		if o.GetHalfLife() > 0 {
			decay = ", with a half-life of " + Duration(t, o.GetHalfLife())
		}
		p.line("Time: %s <= %s < %s%s", Time(t, s.Span.Start), t.GetColumn(), Time(t, s.Span.End), decay)
	}
	if penalty := style.penalty(s); penalty != "" {
		p.line("Penalty: %s", penalty)
	} else if o.GetMinimumNorm() {
		p.line("Solution: minimum norm")
	}
	if list := bounds(o); list != nil {
		p.line("Bounds: %s", strings.Join(list, ", "))
	}
	switch s.Covariance {
	case pb.Covariance_COVARIANCE_UNSPECIFIED, pb.Covariance_COVARIANCE_CLASSICAL:
	case pb.Covariance_COVARIANCE_CLUSTER:
		p.line("Standard errors: clustered by %s", levelCounts(s.Clusters, "cluster"))
	case pb.Covariance_COVARIANCE_NEWEY_WEST:
		p.line("Standard errors: %s (%s)", Covariance(s), Count(int64(s.GetLags()), "lag"))
	default:
		p.line("Standard errors: robust (%s)", Covariance(s))
	}
}

// scaling shows the centre of a datetime as one.
func (style Style) scaling(s *pb.Scaling) string {
	center := fmt.Sprintf("%.10g", s.Center)
	_, input, _ := strings.Cut(strings.TrimSuffix(s.Variable, ")"), "(")
	if slices.ContainsFunc(style.Spec.GetDatetimeColumns(), func(column string) bool { return formula.QuoteName(column) == input }) {
		center = Time(&pb.Time{EpochSeconds: true, Zone: style.Spec.GetTime().GetZone()}, math.Round(s.Center))
	}
	return fmt.Sprintf("center %s, scale %.10g", center, s.Scale)
}

func levelCounts(counts []*pb.LevelCount, noun string) string {
	var list []string
	for _, count := range counts {
		size := Count(count.Levels, noun)
		if count.Singletons > 0 {
			size += ", " + Count(count.Singletons, "singleton")
		}
		list = append(list, fmt.Sprintf("%s (%s)", count.Name, size))
	}
	return strings.Join(list, ", ")
}

// penalty returns "" for a fit that has none.
func (style Style) penalty(s *pb.Summary) (text string) {
	o := style.Options
	lasso := Exact(s.GetLasso())
	if o.GetLassoCv() {
		lasso = rounded(value(s.Lasso), style.Digits)
	}
	switch {
	case o.GetRidgeGcv():
		text = "ridge " + rounded(value(s.Ridge), style.Digits) + ", chosen by generalised cross-validation"
	case s.GetRidge() > 0:
		text = "ridge " + Exact(s.GetRidge())
	case s.GetLasso() > 0 && o != nil && o.L1Ratio != nil:
		text = "elastic net " + lasso + ", L1 ratio " + Exact(o.GetL1Ratio())
	case s.GetLasso() > 0:
		text = "lasso " + lasso
	default:
		return ""
	}
	if o.GetLassoCv() {
		text += ", chosen by cross-validation"
	}
	if o.GetOneStandardError() {
		text += " and the one-standard-error rule"
	}
	if o.GetStandardize() {
		text += ", on standardised columns"
	}
	return text
}

// bounds lists those in force, as inequalities.
func bounds(o *pb.Options) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(o.GetBounds())) {
		switch b := o.Bounds[name]; {
		case b.Lower != nil && b.Upper != nil:
			list = append(list, Exact(*b.Lower)+" <= "+name+" <= "+Exact(*b.Upper))
		case b.Lower != nil:
			list = append(list, name+" >= "+Exact(*b.Lower))
		case b.Upper != nil:
			list = append(list, name+" <= "+Exact(*b.Upper))
		}
	}
	return list
}

// Covariance names a summary's robust one, as in "HC3".
func Covariance(s *pb.Summary) string {
	switch {
	case s.DriscollKraay:
		return "Driscoll-Kraay"
	case s.Covariance == pb.Covariance_COVARIANCE_NEWEY_WEST:
		return "Newey-West"
	}
	return strings.TrimPrefix(s.Covariance.String(), "COVARIANCE_")
}

func weights(spec *pb.ModelSpec) string {
	if spec.GetWeightKind() == pb.WeightKind_WEIGHT_KIND_FREQUENCY {
		return spec.GetWeights() + " (frequencies)"
	}
	return spec.GetWeights()
}

// statistics adds what is said of the fit as a whole.
func (style Style) statistics(p *page, s *pb.Summary) {
	number := func(x *float64) string { return rounded(value(x), style.Digits) }
	df := degreesOfFreedom(s.GetResidualDf())
	onDF := " on " + df + " degrees of freedom"
	// Under clustering the degrees of freedom are the tests', not the residuals'.
	if s.ResidualDf == nil || s.Covariance == pb.Covariance_COVARIANCE_CLUSTER {
		onDF = ""
	}
	if s.RemlCriterion != nil {
		p.line("REML criterion: %.1f", *s.RemlCriterion)
	}
	if s.Sigma != nil && len(s.RandomEffects) == 0 { // their table has it
		p.line("Residual standard error: %s%s", number(s.Sigma), onDF)
	}
	if s.Dispersion != nil {
		p.line("Dispersion: %s", number(s.Dispersion))
	}
	if fitted := thetaOf(s); math.IsInf(fitted, 1) {
		p.line("Theta: infinite")
	} else if fitted > 0 {
		p.line("Theta: %s", rounded(fitted, style.Digits))
	}
	if s.Deviance != nil {
		p.line("Null deviance: %s", rounded(value(s.NullDeviance), style.Digits+1))
		p.line("Residual deviance: %s%s", rounded(*s.Deviance, style.Digits+1), onDF)
	}
	p.line("Rows: %s", rowCounts(s))
	if shares := style.rSquareds(s); shares != "" {
		p.line("%s", shares)
	}
	if s.FStatistic != nil {
		p.line("F-statistic: %s on %d and %s DF,  p-value: %s", number(s.FStatistic), s.FDf, df, pValue(value(s.FPValue)))
	}
	for _, stage := range s.FirstStages {
		p.line("First-stage F-statistic, %s: %s on %d DF,  p-value: %s", stage.Term, number(stage.FStatistic), stage.Df, pValue(value(stage.PValue)))
	}
	if s.InstrumentTests != nil {
		style.instrumentTests(p, s)
	}
	if s.LogLikelihood != nil {
		name := "Log-likelihood"
		if s.RemlCriterion != nil {
			name = "REML log-likelihood"
		}
		p.line("%s: %.1f,  AIC: %.1f,  BIC: %.1f", name, *s.LogLikelihood, value(s.Aic), value(s.Bic))
	}
	if s.Iterations > 0 {
		p.line("Iterations: %d", s.Iterations)
	}
	if s.CrossValidationError != nil {
		p.line("Cross-validated %s: %s over %s", ValidationError(s.Loss), number(s.CrossValidationError), style.folds(s))
	}
	if len(s.Eigenvalues) > 0 {
		var values []string
		for _, x := range s.Eigenvalues {
			values = append(values, rounded(x, style.Digits))
		}
		p.line("Eigenvalues: %s", strings.Join(values, "  "))
		p.line("Condition number: %s", number(s.ConditionNumber))
	}
}

func degreesOfFreedom(df float64) string {
	return strconv.FormatFloat(math.Round(df*10)/10, 'f', -1, 64)
}

func isRobust(s *pb.Summary) bool {
	return s.Covariance != pb.Covariance_COVARIANCE_UNSPECIFIED && s.Covariance != pb.Covariance_COVARIANCE_CLASSICAL
}

// hasIntercept counts that of absorbed effects.
func hasIntercept(s *pb.Summary) bool {
	return len(s.Effects) > 0 || len(s.Coefficients) > 0 && s.Coefficients[0].Name == design.InterceptName
}

// thetaOf returns NaN for any fit but the negative binomial's.
func thetaOf(s *pb.Summary) float64 {
	if losses[s.Loss].estimates != theta {
		return math.NaN()
	}
	return value(s.LossParameter)
}

func (style Style) instrumentTests(p *page, s *pb.Summary) {
	caveat := ""
	if isRobust(s) {
		caveat = " (not robust)"
	}
	add := func(name string, statistic, probability *float64) {
		if statistic == nil {
			return
		}
		text := rounded(*statistic, style.Digits)
		if probability != nil {
			text += ",  p-value: " + pValue(*probability)
		}
		p.line("%s%s: %s", name, caveat, text)
	}
	t := s.InstrumentTests
	add("Cragg-Donald F-statistic", t.CraggDonald, nil)
	add("Wu-Hausman F-statistic", t.WuHausman, t.WuHausmanPValue)
	add("Sargan statistic", t.Sargan, t.SarganPValue)
}

func (style Style) folds(s *pb.Summary) string {
	if style.Options.GetFolds() > 0 || style.Spec.GetPartitionBy() == "" {
		return Count(s.Folds, "drawn fold")
	}
	return Count(s.Folds, "partition")
}

func (style Style) rSquareds(s *pb.Summary) string {
	if len(s.RandomEffects) > 0 && s.RSquared != nil {
		return "R-squared, with the random effects: " + share(*s.RSquared, style.Digits)
	}
	var shares []string
	kind := " R-squared: "
	if !hasIntercept(s) {
		kind = " R-squared (uncentred): "
	}
	for _, r := range []struct {
		name  string
		value *float64
	}{{"Multiple", s.RSquared}, {"Adjusted", s.AdjustedRSquared}, {"Within", s.WithinRSquared}} {
		if r.value != nil {
			shares = append(shares, r.name+kind+share(*r.value, style.Digits))
		}
	}
	return strings.Join(shares, ",  ")
}

func rowCounts(s *pb.Summary) string {
	text := humanize.Comma(s.Rows) + " used"
	if s.EffectiveRows != nil && *s.EffectiveRows != float64(s.Rows) {
		text += fmt.Sprintf(" (worth %.1f)", *s.EffectiveRows)
	}
	if s.SeparatedRows > 0 {
		text += ", " + humanize.Comma(s.SeparatedRows) + " separated"
	}
	if s.SkippedRows == 0 {
		return text
	}
	text += ", " + humanize.Comma(s.SkippedRows) + " dropped"
	costs := s.SkippedByColumn
	columns := slices.SortedFunc(maps.Keys(costs), func(a, b string) int { return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(a, b)) })
	for i, column := range columns {
		columns[i] = humanize.Comma(costs[column]) + " for " + column
	}
	if len(columns) > 0 {
		text += " (" + strings.Join(columns, ", ") + ")"
	}
	return text
}
