package infer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dist"
	"example.com/gramian/solver/note"
)

// uncertainty is an estimate's covariance, with its degrees of freedom.
type uncertainty struct {
	variance
	sigma         float64 // the residual standard error
	errorDF       float64 // RSS over σ²; 0 when nothing is left to estimate σ from
	totalDF       float64 // the same for the fit without slopes
	df            float64 // of tests and intervals; NaN when there are none
	critical      float64 // t at the confidence level
	unit          float64 // the classical standard error of a coordinate
	normal        bool    // the loss itself says how large the errors are, so tests are not t's
	noise         float64 // as in a sandwich
	clusters      []int   // counts those of each column, under the cluster covariance
	notes         note.Notes
	satterthwaite *satterthwaite // nil if every estimate has the same degrees of freedom

	// Under NeweyWest.
	steps, lags   int
	driscollKraay bool
}

const noResidualDF = "there are no more rows than coefficients, so nothing is left to estimate the error from"

// leastDF is the rounding in a count of degrees of freedom.
const leastDF = 1e-9

// findUncertainty is for an equation of least squares.
func (r *read) findUncertainty(q estimate.Equation) (uncertainty, error) {
	u := uncertainty{errorDF: q.N - q.Parameters, totalDF: q.N - float64(q.FirstSlope())}
	u.df = u.errorDF
	u.setSigma(q)
	if q.Decayed && q.Rows > 0 {
		if err := r.allowForDecay(&u, q); err != nil {
			return u, err
		}
	}
	var err error
	switch {
	case !(u.errorDF > leastDF*r.parts.Observations(1) && u.df > 0):
		u.errorDF, u.sigma = 0, math.NaN()
		u.withhold(note.NoResidualDF, noResidualDF)
	case r.plan.Covariance != covariance.Classical:
		err = r.useRobustMeat(&u, q)
	}
	if r.details.hasAny(Intervals) {
		u.setCritical(r.plan.ConfidenceLevel)
	}
	return u, err
}

// meat returns an equation's, from the parts or the record, or nil if neither has it.
func (r *read) meat(kind covariance.Kind, q estimate.Equation) (*covariance.Meat, error) {
	switch summable := r.plan.Design.Summable(); {
	case summable && kind == covariance.Cluster:
		return covariance.OfLabels(r.ctx, q, r.parts)
	case summable && kind == covariance.NeweyWest:
		return covariance.OfSteps(r.ctx, q, r.parts, r.plan.Lags)
	case summable && kind == covariance.Classical:
		return covariance.OfDecayedLabels(r.ctx, q, r.parts)
	case r.record == nil:
		return nil, nil
	case q.Rank() > 0 && r.reordered():
		return r.rotatedMeat(kind, q)
	}
	return r.record.Meat(r.ctx, kind, q)
}

func (r *read) useRobustMeat(u *uncertainty, q estimate.Equation) error {
	kind := r.plan.Covariance
	meat, err := r.meat(kind, q)
	if err != nil {
		return err
	}
	if meat == nil {
		u.withhold(note.NoRobustErrors, "%v standard errors need a second pass over the rows, and this model had none over exactly these rows and terms; "+
			"fit them in one call or with keep_rows, use Diagnose, or ask for another covariance", kind)
		return nil
	}
	if kind == covariance.NeweyWest {
		repeated := q.Design.Spec().FrequencyWeights && r.parts.Observations(1) > meat.Steps.Weight*(1+leastDF)
		u.steps, u.lags, u.driscollKraay = meat.Steps.Count, meat.Lags, q.Rows > int64(meat.Steps.Count) || repeated
	}
	return u.useMeat(r.ctx, kind, meat, q)
}

// useMeat turns the classical uncertainty into a robust one.
func (u *uncertainty) useMeat(ctx context.Context, kind covariance.Kind, meat *covariance.Meat, q estimate.Equation) error {
	u.clusters = meat.Clusters
	scale, df := meat.Correction(kind, q)
	if math.IsNaN(scale) {
		u.withholdForTooFew(kind)
		return nil
	}
	switch {
	case u.normal:
	case kind == covariance.Cluster:
		u.df = df
	default:
		u.df = min(u.df, df)
	}
	switch loss := q.Design.Spec().Loss; {
	case q.Rank() == 0:
	case len(meat.Matrix) == 0 && loss != nil:
		u.withholdForLoss(kind, loss)
	case len(meat.Matrix) == 0:
		u.withhold(note.NoRobustErrors, "%v standard errors need every leverage to be under 1", kind)
	case q.RSS.Hi == 0: // the residuals are rounding
	default:
		matrix := scaled(meat, scale, q)
		u.variance = sandwich{matrix, u.noise}
		if q.Stage == 0 {
			return u.repairTwoWay(ctx, q.System, matrix)
		}
	}
	return nil
}

func (u *uncertainty) withholdForTooFew(kind covariance.Kind) {
	if kind == covariance.NeweyWest {
		u.withhold(note.TooFewClusters, "Newey-West errors need at least 2 time steps")
		return
	}
	u.withhold(note.TooFewClusters, "cluster-robust errors need at least 2 clusters, and more rows than coefficients")
}

func scaled(meat *covariance.Meat, scale float64, q estimate.Equation) *mat.SymDense {
	return mat.NewSymDense(q.Rank(), floats.ScaleTo(make([]float64, len(meat.Matrix)), scale, meat.Matrix))
}

// setSigma also makes the variance the classical one.
func (u *uncertainty) setSigma(q estimate.Equation) {
	u.sigma = math.Sqrt(q.RSS.Hi / u.errorDF)
	u.unit, u.variance = u.sigma, spherical(u.sigma)
	u.noise = q.Rounding(q.Errors) / 50 / math.Sqrt(q.N) // that bound is some 500 times the usual size
}

func (u *uncertainty) setCritical(confidenceLevel float64) {
	u.critical = criticalT(confidenceLevel, u.df)
}

func criticalT(confidenceLevel, df float64) float64 {
	return dist.TCritical(cmp.Or(confidenceLevel, 0.95), df)
}

// withhold leaves the fit without standard errors, and says why.
func (u *uncertainty) withhold(code, format string, args ...any) {
	u.variance, u.df = spherical(math.NaN()), math.NaN()
	u.notes.Add(code, format, args...)
}

func (u *uncertainty) known() bool { return !math.IsNaN(u.df) }

// fStatistic tests that the coordinates z, along some orthonormal directions, are all 0.
// It is NaN if their covariance is singular.
func (u *uncertainty) fStatistic(z []float64, along variance) float64 {
	if len(z) > u.greatestRank() {
		return math.NaN()
	}
	return along.wald(z) / float64(len(z))
}

// greatestRank bounds the covariance's. It is made of totals of scores, by
// cluster or by step, and those add up to 0.
func (u *uncertainty) greatestRank() int {
	switch {
	case u.steps > 0:
		return u.steps - 1
	case len(u.clusters) > 0: // past that, two-way clusters say nothing of the coarser way
		return slices.Min(u.clusters) - 1
	}
	return math.MaxInt
}

// tellsOfSigma reports whether σ is an estimate. A shrunken fit has a little left
// over even from one row, but that says nothing of it.
func (u *uncertainty) tellsOfSigma(e *estimate.Estimate) bool {
	return u.known() && (!e.Shrinks || u.normal || u.df >= 1 && u.unit > 0)
}
