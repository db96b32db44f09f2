package infer

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

// Start returns what speeds up the next fit of the same group, as a selection's Start. It is nil unless the model is mixed.
func (f *Fit) Start() estimate.Variances {
	if f == nil || f.estimate.Mixed == nil {
		return nil
	}
	return f.estimate.Mixed.Variances
}

// sumRandom gives a system what it needs of any random terms, from the parts or the record.
func (r *read) sumRandom(s *estimate.System) error {
	switch p := r.plan; {
	case len(p.Model.Random) == 0 || s.Rows == 0:
		return nil
	case p.Design.Summable():
		return s.SumRandom(r.ctx, r.parts)
	case r.record.Choices.Formula != p.Model.Text:
		return p.RefuseWithoutRows("another formula with random terms")
	}
	return s.UseRandom(r.record.Random)
}

// reml only confirms the variances of a fit under another loss, whose last problem the record has.
func (r *read) reml() estimate.REML {
	if r.record == nil || r.record.Loss == nil {
		return estimate.REML{Start: r.parts.Start}
	}
	return estimate.REML{Start: r.record.Loss.Variances, Resume: true, KnownScale: r.record.Loss.Normal}
}

// mixedUncertainty takes the variances as known, but for Satterthwaite's degrees of freedom.
func (r *read) mixedUncertainty(e *estimate.Estimate) uncertainty {
	m := e.Mixed
	u := uncertainty{
		unit: math.Sqrt(m.Scale), sigma: math.Sqrt(m.Scale / e.MeanDecay),
		errorDF: max(e.N-e.Parameters, 0), totalDF: e.N - float64(e.FirstSlope()),
	}
	u.df, u.variance = u.errorDF, spherical(u.unit)
	if rank := len(m.Directions); rank > 0 {
		u.variance = sandwich{matrix: mat.NewSymDense(rank, floats.ScaleTo(make([]float64, rank*rank), m.Scale, m.Covariance))}
	}
	switch {
	case e.Design.Spec().Loss != nil:
		if u.sigma, u.normal = math.NaN(), r.record.Loss.Normal; u.normal {
			u.df = normalDF
		}
	case len(e.Model.Random) > 0:
		u.satterthwaite = &satterthwaite{m}
	}
	u.setCritical(r.plan.ConfidenceLevel)
	return u
}

// satterthwaite gives each estimate its own degrees of freedom, as lmerTest does.
type satterthwaite struct{ *estimate.Mixed }

func (s *satterthwaite) df(loadings []float64) float64 {
	u := mat.NewVecDense(len(loadings), floats.ScaleTo(make([]float64, len(loadings)), 1/norm(loadings), loadings))
	varianceUnder := func(matrix []float64) float64 { return mat.Inner(u, mat.NewDense(u.Len(), u.Len(), matrix), u) }
	variance, inverse := varianceUnder(s.Covariance), 1/s.DF
	for _, sensitivity := range s.Sensitivities {
		inverse += math.Pow(varianceUnder(sensitivity)/variance, 2)
	}
	return 1 / inverse
}

// jointDF is for the F test of some estimates together. It gives F the mean that the sum of their squared t's has,
// once they are rotated to be independent. So it depends a little on how the hypotheses were written.
func (s *satterthwaite) jointDF(loadings [][]float64) float64 {
	q, rank := len(loadings), len(s.Directions)
	rows, covariance := mat.NewDense(q, rank, nil), mat.NewDense(q, q, nil)
	for i := range loadings {
		rows.SetRow(i, loadings[i])
	}
	covariance.Product(rows, mat.NewDense(rank, rank, s.Covariance), rows.T())
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(q, covariance.RawMatrix().Data), true) {
		return math.NaN()
	}
	var vectors, independent mat.Dense
	eigen.VectorsTo(&vectors)
	independent.Mul(vectors.T(), rows)
	dfs, mean := make([]float64, q), 0.0
	for i := range dfs {
		dfs[i] = s.df(independent.RawRowView(i))
		mean += dfs[i] / (dfs[i] - 2)
	}
	switch least := floats.Min(dfs); {
	case floats.Max(dfs)-least < 1e-8:
		return least
	case least <= 2: // that t has no variance
		return 2
	}
	return 2 * mean / (mean - float64(q))
}

func (s *summariser) describeMixed() {
	e := s.estimate
	s.listRandomEffects()
	s.listSmooths()
	if s.loss != nil {
		return
	}
	s.RSquared = max(e.TSS.Sub(e.RSS).Div(e.TSS).Hi, 0)
	s.AdjustedRSquared = 1 - (1-s.RSquared)*s.errors.totalDF/s.errors.errorDF
	if s.noteDecay(); e.Decayed || e.Model.Absorbs() {
		return
	}
	logWeight := s.sample.logWeight
	if e.Design.Spec().FrequencyWeights {
		logWeight = 0
	}
	s.REMLCriterion = e.Mixed.Criterion - logWeight
	if len(e.Model.Smooths) == 0 { // as lme4's
		s.NullREMLCriterion = s.fixedCriterion() - logWeight
		parameters := float64(e.Factor.Rank() + e.Mixed.Parameters + 1)
		s.LogLikelihood, s.AIC, s.BIC = -s.REMLCriterion/2, s.REMLCriterion+2*parameters, s.REMLCriterion+math.Log(e.N)*parameters
	}
}

// fixedCriterion is the REML criterion where every variance is 0.
func (s *summariser) fixedCriterion() float64 {
	e := s.estimate
	response := len(e.Columns)
	coordinates := e.Factor.Project(e.ResponseProducts())
	squares := e.Gram.At(response, response).Sub(linalg.Dot(coordinates, coordinates)).Hi
	df := e.N - float64(e.Factor.Rank())
	return e.Factor.LogDet() + df*(1+math.Log(2*math.Pi*squares/df))
}

func (a *answerer) noteNewLevels() {
	for i, answered := range a.answered {
		if answered && a.HasNewLevel(i) {
			addOnce(&a.notes, note.NewLevel, "some rows have a level that no fitted row had, so its random effects are 0, and any interval has the variance between levels")
			return
		}
	}
}
