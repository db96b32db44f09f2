package infer

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/dist"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

// Summary is what R's summary.lm says of a fit. A statistic that is undefined,
// or that the options did not ask for, is NaN.
type Summary struct {
	Group        []string
	Formula      string
	Coefficients []Coefficient
	Scalings     []Scaling
	Covariance   covariance.Kind // of the standard errors, tests and intervals

	Rows              int64
	SkippedRows       int64
	SeparatedRows     int64            // left out of the fit of a family
	SkippedByColumn   map[string]int64 // each row under the first column at fault
	Partitions        int64
	Effects, Clusters []LevelCount // the latter under the cluster covariance
	Span              *design.Span // of the steps used, for a spec with time
	EffectiveRows     float64      // for a spec with time: the rows that the decayed ones are worth

	Rank             int // absorbed levels included
	ResidualDF       float64
	Sigma            float64
	RSquared         float64 // uncentred without an intercept
	AdjustedRSquared float64
	WithinRSquared   float64 // within the levels of an absorbed effect
	FStatistic       float64 // that every slope is 0; Wald's under a robust covariance
	FDF              int
	FPValue          float64
	LogLikelihood    float64
	AIC, BIC         float64
	ConditionNumber  float64 // of the estimated columns, scaled to length 1

	// The weighted mean of the response, less any offset, and the sum of squares about it.
	ResponseMean, ResponseSquares float64

	// Under another loss: the iterations that the fit took, and for a smooth one its deviances.
	Iterations             int
	Deviance, NullDeviance float64
	PseudoRSquared         float64 // the share of the null deviance that the fit explains
	Dispersion             float64 // Pearson's, if the loss leaves it free
	Theta                  float64 // of the negative binomial loss

	Ridge, Lasso         float64 // the penalty that was given or chosen
	LassoPath            []estimate.PathPoint
	Lags                 int  // under NeweyWest
	DriscollKraay        bool // NeweyWest had several rows to a step
	FirstStages          []FirstStage
	InstrumentTests      *InstrumentTests
	Anova                []AnovaRow
	MarginalEffects      []Coefficient
	PartialEffects       []PartialEffect
	Contrasts            []Coefficient
	Tests                []TestResult
	CovarianceMatrix     []float64 // by rows
	Eigenvalues          []float64 // of the scaled Gram matrix, largest first
	Folds                int       // that were held out
	CrossValidationError float64   // the mean over held-out rows of the squared error, or else of the deviance

	RandomEffects     []RandomEffect
	Smooths           []Smooth
	REMLCriterion     float64 // as lme4's
	NullREMLCriterion float64 // without the random terms

	Notes note.Notes
}

// Scaling is the constants that center() or scale() took from a fit's rows.
type Scaling struct {
	Variable string
	formula.Scaling
}

// LevelCount is an absorbed effect, or a column of clusters.
type LevelCount struct {
	Name       string
	Levels     int
	Singletons int // of an effect: the levels that have one row
}

// Coefficient is one estimate and its test.
type Coefficient struct {
	Name              string
	Estimate          float64
	StdError          float64
	TValue, PValue    float64
	Lower, Upper      float64
	Aliased           bool // a combination of earlier columns, so without an estimate
	VarianceInflation float64
	DF                float64 // Satterthwaite's, in a fit with random terms
}

// AnovaRow is what one term adds to those before it.
type AnovaRow struct {
	Term         string
	DF           int
	SumOfSquares float64 // 0 under a likelihood
	Deviance     float64 // only under a likelihood, whose test is χ² and not F
	FStatistic   float64
	PValue       float64
}

// summariser fills in a fit's summary.
type summariser struct {
	*Fit
	*Summary
	reporter estimate.Reporter
	inverse  [][]dd.Float // of R in the design's QR decomposition, by columns
	// loadings holds each column's on the response's coordinates, or nil for one that is aliased.
	loadings [][]float64
	index    estimate.NameIndex // made when first needed
	details  Details

	absentEffects int // of the marginal ones; only the first few have a note
}

// Details is a set of the statistics that can cost a small fit more than its solve.
type Details uint

// The details that can be left out.
const (
	PValues      Details = 1 << iota // of the coefficients, the contrasts and the F test
	Intervals                        // of the coefficients and the contrasts
	Conditioning                     // the condition number and the eigenvalues
	Collinearity                     // the variance inflation, and the notes on aliased and nearly collinear columns
	Forecasts                        // of a history's steps, with their notes

	AllDetails Details = 1<<iota - 1
)

func (d Details) hasAny(some Details) bool { return d&some != 0 }

// Summary computes the fit's statistics.
func (f *Fit) Summary() *Summary { return f.SummaryWith(AllDetails) }

// SummaryWith computes only some of the details. The others may be NaN or absent.
func (f *Fit) SummaryWith(details Details) *Summary {
	e, o := f.estimate, f.plan
	s := newSummariser(f)
	s.details = details
	s.listCoefficients()
	if o.CovarianceMatrix && e.HasPrior {
		s.listPosterior()
	}
	if e.Rows == 0 {
		s.Notes.Add(note.NoRows, "there are no rows to fit")
		return s.Summary
	}
	if s.Span = f.span(); s.Span != nil {
		s.EffectiveRows = e.N
	}
	s.Lags, s.DriscollKraay = f.errors.lags, f.errors.driscollKraay
	s.FirstStages = slices.Clone(f.firstStages)
	if f.instrumentTests != nil {
		s.InstrumentTests = new(*f.instrumentTests)
	}
	if o.CovarianceMatrix && !e.HasPrior {
		s.listCovariances(s.loadings, s.errors.variance)
	}
	s.listScalings()
	s.countLevels()
	s.noteLevels()
	if e.HasStdErrors && details.hasAny(Collinearity) {
		s.noteAliases()
	}
	if details.hasAny(Collinearity|Conditioning) && len(e.Model.Smooths) == 0 { // whose columns a penalty keeps apart
		s.describeCollinearity()
	}
	for _, contrast := range o.Contrasts {
		s.Contrasts = append(s.Contrasts, s.contrast(contrast))
	}
	for _, m := range f.margins {
		s.MarginalEffects = append(s.MarginalEffects, s.marginalEffect(m))
	}
	s.listPartialEffects()
	for _, test := range o.Tests {
		s.Tests = append(s.Tests, s.test(test))
	}
	s.noteUndefined()
	if e.Mixed != nil {
		s.describeMixed()
	}
	if f.loss != nil {
		s.describeLoss()
	} else if e.Mixed == nil {
		s.describeSquares()
	}
	return s.Summary
}

func newSummariser(f *Fit) *summariser {
	e, nan := f.estimate, math.NaN()
	s := &summariser{Fit: f, reporter: e.Reporter(e.Factor), loadings: make([][]float64, len(e.Columns)), Summary: &Summary{
		Group: design.GroupValues(f.sample.group), Formula: e.Model.Text, Covariance: f.plan.Covariance, Notes: slices.Clone(f.notes),
		Rows: e.Rows, SkippedByColumn: maps.Clone(f.sample.skipped), Partitions: int64(f.sample.labels), EffectiveRows: nan,
		Rank: e.Factor.Rank() + e.Absorbed.ExtraLevels(), ResidualDF: f.errors.df, Sigma: f.errors.sigma,
		RSquared: nan, AdjustedRSquared: nan, WithinRSquared: nan, FStatistic: nan, FPValue: nan,
		LogLikelihood: nan, AIC: nan, BIC: nan, ConditionNumber: nan, Ridge: nan, Lasso: nan, Deviance: nan, NullDeviance: nan,
		PseudoRSquared: nan, Dispersion: nan, Theta: nan, REMLCriterion: nan, NullREMLCriterion: nan,
		ResponseMean: f.sample.responseMean, ResponseSquares: f.sample.responseSquares,
		Folds: f.folds, CrossValidationError: f.crossValidationError,
	}}
	for _, rows := range f.sample.skipped {
		s.SkippedRows += rows
	}
	if f.errors.errorDF == 0 {
		s.ResidualDF = 0
	}
	if e.Lasso > 0 {
		s.Lasso, s.LassoPath = e.Lasso, slices.Clone(e.Path)
	}
	for _, point := range e.Path {
		if point.Penalty == e.Lasso && !f.plan.CrossValidate {
			s.CrossValidationError = point.Error
		}
	}
	if e.Ridge > 0 {
		s.Ridge = e.Ridge
	}
	s.inverse = s.reporter.ReportAll(e.Factor.Basis)
	rank := len(s.inverse)
	all := make([]float64, rank*rank)
	for i, j := range e.Factor.Kept {
		s.loadings[j] = all[i*rank:][:rank:rank]
		for k := range s.inverse {
			s.loadings[j][k] = s.inverse[k][j].Hi
		}
	}
	return s
}

func (s *summariser) listScalings() {
	e := s.estimate
	for _, v := range e.Design.Scaled {
		if v == e.Model.Response || slices.Contains(e.Model.Variables, v) {
			s.Scalings = append(s.Scalings, Scaling{e.Design.Variables[v].String(), e.Scaling(v)})
		}
	}
}

func (s *summariser) countLevels() {
	e := s.estimate
	for i, effect := range e.Model.Formula.Effects {
		s.Effects = append(s.Effects, LevelCount{effect.String(), e.Absorbed.Levels(i), e.Absorbed.Singletons(i)})
	}
	for i, count := range s.errors.clusters {
		s.Clusters = append(s.Clusters, LevelCount{Name: e.Design.Spec().Clusters()[i], Levels: count})
	}
}

func (s *summariser) listCoefficients() {
	e := s.estimate
	s.Coefficients = make([]Coefficient, 0, len(e.Columns))
	for _, j := range s.listed() {
		value, loadings := e.Reported[j].Hi, s.loadings[j]
		_, aliased := slices.BinarySearch(e.Aliased, j)
		if aliased {
			value = math.NaN()
		}
		if aliased || !e.HasStdErrors {
			loadings = nil
		}
		c := s.coefficient(e.Columns[j].Name, value, loadings)
		c.Aliased = aliased
		s.Coefficients = append(s.Coefficients, c)
	}
}

// listed returns the columns that have a coefficient in the summary.
func (s *summariser) listed() []int {
	e := s.estimate
	columns := make([]int, 0, len(e.Columns))
	for j := e.FirstListed(); j < len(e.Columns); j++ {
		if !e.InSmooth(j) {
			columns = append(columns, j)
		}
	}
	return columns
}

// coefficient takes nil loadings for an estimate that has no standard error.
func (s *summariser) coefficient(name string, value float64, loadings []float64) Coefficient {
	nan := math.NaN()
	c := Coefficient{Name: name, Estimate: value, StdError: nan, TValue: nan, PValue: nan, Lower: nan, Upper: nan, VarianceInflation: nan, DF: nan}
	if loadings == nil {
		return c
	}
	df, critical := s.errors.df, s.errors.critical
	if c.StdError = s.errors.stdError(loadings); c.StdError > 0 {
		c.TValue = value / c.StdError
	}
	if s.errors.satterthwaite != nil && c.StdError > 0 {
		c.DF = s.errors.satterthwaite.df(loadings)
		df, critical = c.DF, criticalT(s.plan.ConfidenceLevel, c.DF)
	}
	if s.details.hasAny(PValues) {
		c.PValue = dist.TPValue(c.TValue, df)
	}
	if s.details.hasAny(Intervals) {
		c.Lower, c.Upper = value-critical*c.StdError, value+critical*c.StdError
	}
	return c
}

// listPosterior gives σ²(X'X + λI)⁻¹. A sampler needs one for every fit, so σ is 1 until the rows can tell.
func (s *summariser) listPosterior() {
	e, spread := s.estimate, s.errors.variance
	if !s.errors.tellsOfSigma(e) {
		spread, s.Sigma = spherical(1), math.NaN()
		s.Notes.Add(note.UnitVariance, "there are too few rows to estimate the error from, so the covariance matrix is for a sigma of 1")
	}
	loadings := make([][]float64, len(e.Columns))
	for _, reported := range e.Reporter(e.Hat).ReportAll(e.Hat.Basis) {
		for _, j := range e.Hat.Kept {
			loadings[j] = append(loadings[j], reported[j].Hi)
		}
	}
	s.listCovariances(loadings, spread)
}

func (s *summariser) listCovariances(loadings [][]float64, spread variance) {
	var listed [][]float64
	for _, j := range s.listed() {
		listed = append(listed, loadings[j])
	}
	s.CovarianceMatrix = nans(len(listed) * len(listed))
	for i, u := range listed {
		if u == nil {
			continue
		}
		weighted := spread.times(u)
		for j, v := range listed {
			if v != nil {
				s.CovarianceMatrix[i*len(listed)+j] = floats.Dot(weighted, v)
			}
		}
	}
}

func (s *summariser) describeSquares() {
	coordinates := s.estimate.Factor.Project(s.estimate.ResponseProducts())
	s.describeGoodness(coordinates)
	if s.plan.Anova {
		s.listAnova(coordinates)
	}
	s.noteGoodness()
}

func (s *summariser) describeGoodness(coordinates []dd.Float) {
	e, u := s.estimate, &s.errors
	s.FDF = max(e.Factor.Rank()-e.FirstSlope(), 0)
	explained := func(total dd.Float) float64 {
		switch {
		case total.Hi == 0:
			return math.NaN()
		case e.Model.Instrumented(), estimate.BoxOf(s.plan.Estimator) != nil: // its RSS is no minimum, and may pass the total
			return total.Sub(e.RSS).Div(total).Hi
		case s.FDF == 0 && total == e.SquaresWithoutSlopes():
			return 0
		}
		return max(total.Sub(e.RSS).Div(total).Hi, 0)
	}
	s.RSquared = explained(e.TSS)
	if u.errorDF > 0 {
		s.AdjustedRSquared = 1 - (1-s.RSquared)*u.totalDF/u.errorDF
	}
	if e.Model.Absorbs() {
		s.WithinRSquared = explained(e.SquaresWithoutSlopes())
	}
	if e.Shrinks || e.RSS.Hi == 0 || u.errorDF == 0 {
		return
	}
	if s.FDF > 0 && u.known() {
		// Every slope is 0 when the response has no coordinates but the intercept's.
		slopes := linalg.Rounded(coordinates, len(coordinates))[e.FirstSlope():]
		s.FStatistic = u.fStatistic(slopes, u.from(e.FirstSlope()))
	}
	if s.details.hasAny(PValues) {
		s.FPValue = dist.FPValue(s.FStatistic, float64(s.FDF), u.df)
	}
	if !e.Decayed && !e.Model.Instrumented() {
		s.LogLikelihood = -e.N / 2 * (math.Log(2*math.Pi*e.RSS.Hi/e.N) + 1)
		if !e.Design.Spec().FrequencyWeights {
			s.LogLikelihood += s.sample.logWeight / 2
		}
		parameters := e.Parameters + 1 // σ is one
		s.AIC = 2*parameters - 2*s.LogLikelihood
		s.BIC = math.Log(e.N)*parameters - 2*s.LogLikelihood
	}
}

// listAnova lists, as R does, the terms that add a column.
func (s *summariser) listAnova(coordinates []dd.Float) {
	e := s.estimate
	for k, j := range e.Factor.Kept {
		term := e.Columns[j].ModelTerm
		if term < 0 {
			continue
		}
		if name := e.Model.Terms[term].Name; len(s.Anova) == 0 || s.Anova[len(s.Anova)-1].Term != name {
			s.Anova = append(s.Anova, AnovaRow{Term: name, Deviance: math.NaN(), FStatistic: math.NaN()})
		}
		row := &s.Anova[len(s.Anova)-1]
		row.DF++
		row.SumOfSquares += coordinates[k].Mul(coordinates[k]).Hi
	}
	for i := range s.Anova {
		row := &s.Anova[i]
		if s.Sigma > 0 {
			row.FStatistic = row.SumOfSquares / float64(row.DF) / (s.Sigma * s.Sigma)
		}
		row.PValue = dist.FPValue(row.FStatistic, float64(row.DF), s.errors.df)
	}
}
