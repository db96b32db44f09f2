package infer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dist"
)

// A Covariance estimates how the coefficients would vary over samples. The
// values are [Classical], [Cluster], [NeweyWest] and [HC0] to [HC3].
type Covariance interface {
	String() string
	// NeedsRows reports whether the sums alone cannot give it.
	NeedsRows() bool
	// check refuses a spec whose sums cannot give it.
	check(design.Spec) error
	// walks says how refine goes over the parts.
	walks() estimate.Walks
	// refine turns the classical uncertainty into its own.
	refine(ctx context.Context, u *uncertainty, q estimate.Equation, parts estimate.Selection, o Options) error
}

// Classical assumes independent errors of equal variance.
var Classical Covariance = classical{}

type classical struct{}

func (classical) String() string          { return "classical" }
func (classical) NeedsRows() bool         { return false }
func (classical) walks() estimate.Walks   { return estimate.Walks{} }
func (classical) check(design.Spec) error { return nil }

func (classical) refine(context.Context, *uncertainty, estimate.Equation, estimate.Selection, Options) error {
	return nil
}

// uncertainty is an estimate's covariance, with its degrees of freedom.
type uncertainty struct {
	variance
	sigma    float64      // the residual standard error
	errorDF  float64      // RSS over σ²; 0 when nothing is left to estimate σ from
	totalDF  float64      // the same for the fit without slopes
	df       float64      // of tests and intervals; NaN when there are none
	critical float64      // t at the confidence level
	clusters []int        // counts those of each column, under the cluster covariance
	meat     *ClusterMeat // a frozen model's
	notes    design.Notes

	// Under NeweyWest.
	steps, lags   int
	driscollKraay bool
}

const noResidualDF = "there are no more rows than coefficients, so nothing is left to estimate the error from"

// leastDF is the rounding in a count of degrees of freedom.
const leastDF = 1e-9

func findUncertainty(ctx context.Context, q estimate.Equation, parts estimate.Selection, meat *ClusterMeat, o Options) (uncertainty, error) {
	u := uncertainty{meat: meat, errorDF: q.N - q.Parameters, totalDF: q.N - float64(q.FirstSlope())}
	u.df = u.errorDF
	u.setSigma(q)
	if q.Decayed && q.Rows > 0 {
		if err := u.allowForDecay(ctx, q, parts); err != nil {
			return u, err
		}
	}
	if u.errorDF > leastDF*parts.Observations(1) && u.df > 0 {
		if err := o.covariance().refine(ctx, &u, q, parts, o); err != nil {
			return u, err
		}
	} else {
		u.errorDF, u.sigma = 0, math.NaN()
		u.withhold(design.NoteNoResidualDF, noResidualDF)
	}
	u.setCritical(o)
	return u, nil
}

// setSigma also makes the variance the classical one.
func (u *uncertainty) setSigma(q estimate.Equation) {
	u.sigma = math.Sqrt(q.RSS.Hi / u.errorDF)
	u.variance = spherical(u.sigma)
}

func (u *uncertainty) setCritical(o Options) {
	u.critical = dist.TCritical(cmp.Or(o.ConfidenceLevel, 0.95), u.df)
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
	return u.known() && (!e.Shrinks || u.df >= 1 && u.sigma > 0)
}
