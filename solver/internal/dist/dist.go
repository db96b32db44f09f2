// Package dist gives the tails and quantiles that tests and intervals need,
// accurate far into the tail and at any number of rows. An undefined result
// is NaN.
package dist

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// The incomplete beta function loses a digit for each tenfold of the degrees
// of freedom. From these on, expansions about the limit are more accurate.
const (
	largeT = 1e5
	largeF = 1e8
)

// TPValue returns P(|T| > |t|).
func TPValue(t, df float64) float64 {
	switch {
	case math.IsNaN(t) || !(df > 0):
		return math.NaN()
	case df < largeT:
		return FPValue(t*t, 1, df)
	}
	// Hill's transformation to a normal deviate.
	a := df - 0.5
	y := a * math.Log1p(t*t/df)
	return math.Erfc(math.Sqrt(y/2) * (1 + (y+3)/(48*a*a)))
}

// A quantile is a search that costs more than a small group's whole solve, and
// groups share few distinct degrees of freedom. A slot keeps its latest answer.
var criticals [1024]atomic.Pointer[critical]

type critical struct{ level, df, t float64 }

// TCritical returns the t that leaves the given probability between -t and t.
func TCritical(level, df float64) float64 {
	switch {
	case !(df > 0):
		return math.NaN()
	case df < largeT:
		slot := &criticals[int(df)%len(criticals)]
		c := slot.Load()
		if c == nil || c.level != level || c.df != df {
			c = &critical{level, df, searchT(1-level, df)}
			slot.Store(c)
		}
		return c.t
	}
	// The Cornish–Fisher expansion.
	z := -distuv.UnitNormal.Quantile((1 - level) / 2)
	zz := z * z
	return z * (1 + (zz+1)/(4*df) + ((5*zz+16)*zz+3)/(96*df*df))
}

// searchT inverts TPValue, which gonum's quantile fails to do far in the tail.
// On logarithmic axes the tail is concave, so Newton's method converges.
func searchT(p, df float64) float64 {
	t := -distuv.UnitNormal.Quantile(p / 2)
	for i, step := 0, 1.0; i < 100 && t > 0 && math.Abs(step) > 1e-9; i++ {
		tail := TPValue(t, df)
		step = math.Log(tail/p) * tail / (2 * t * distuv.StudentsT{Sigma: 1, Nu: df}.Prob(t))
		t *= math.Exp(step)
	}
	return t
}

// FPValue returns P(F > f).
func FPValue(f, df1, df2 float64) float64 {
	switch {
	case math.IsNaN(f) || !(df1 > 0 && df2 > 0):
		return math.NaN()
	case f <= 0:
		return 1
	case math.IsInf(df1*f, 1):
		return 0
	case df2 >= largeF:
		return mathext.GammaIncRegComp(df1/2, (df2+df1/2-1)*math.Log1p(df1*f/df2)/2)
	case f < 1:
		// Here the other argument is next to 1, and would round the statistic away.
		return 1 - mathext.RegIncBeta(df1/2, df2/2, df1*f/(df2+df1*f))
	}
	return mathext.RegIncBeta(df2/2, df1/2, df2/(df2+df1*f))
}
