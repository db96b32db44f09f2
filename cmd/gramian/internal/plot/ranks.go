package plot

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	tailRows = fewRows / 2
	rankBins = 1 << 16
)

// ranks keeps the order statistics of standardized residuals in bounded memory:
// those of both tails exactly, and the others in a fine histogram.
type ranks struct {
	n         int64
	low, high tail // high holds the values negated
	bins      [rankBins]int64
}

// A tail keeps the tailRows least of its values.
type tail struct {
	values []float64
	full   bool // values starts with tailRows sorted ones
}

func (t *tail) add(x float64) {
	if t.full && x >= t.values[tailRows-1] {
		return
	}
	t.values = append(t.values, x)
	if len(t.values) == 2*tailRows {
		slices.Sort(t.values)
		t.values, t.full = t.values[:tailRows], true
	}
}

func (r *ranks) add(z float64) {
	if !drawable(z) {
		return
	}
	r.n++
	r.low.add(z)
	r.high.add(-z)
	// The bins are 0.00003 wide at 0, and 0.001 wide at 5.
	r.bins[min(int((1+z/(1+math.Abs(z)))*rankBins/2), rankBins-1)]++
}

// sorted returns a function from a rank, counted from 0, to its value.
func (r *ranks) sorted() func(rank int64) float64 {
	low, high := slices.Sorted(slices.Values(r.low.values)), slices.Sorted(slices.Values(r.high.values))
	upTo := slices.Clone(r.bins[:])
	for i := 1; i < rankBins; i++ {
		upTo[i] += upTo[i-1]
	}
	return func(rank int64) float64 {
		switch {
		case rank < tailRows:
			return low[rank]
		case r.n-1-rank < tailRows:
			return -high[r.n-1-rank]
		}
		bin, _ := slices.BinarySearch(upTo, rank+1)
		u := (float64(bin)+0.5)*2/rankBins - 1
		return max(low[tailRows-1], min(u/(1-math.Abs(u)), -high[tailRows-1]))
	}
}

// score returns the normal quantile at which R's qqnorm puts a rank.
func (r *ranks) score(rank int64) float64 {
	a := 0.5
	if r.n <= 10 {
		a = 3.0 / 8
	}
	return distuv.UnitNormal.Quantile((float64(rank+1) - a) / (float64(r.n+1) - 2*a))
}

// shown returns the ranks worth a dot: all of both tails, and between them
// enough to make an unbroken line.
func (r *ranks) shown() (ranks []int64) {
	for rank := int64(0); rank < r.n; {
		ranks = append(ranks, rank)
		if rank++; rank >= tailRows && rank < r.n-tailRows {
			next := int64(float64(r.n) * distuv.UnitNormal.CDF(r.score(rank)+0.005))
			rank = max(rank, min(next, r.n-tailRows))
		}
	}
	return ranks
}
