package multipass

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"example.com/gramian/solver/formula"
)

// mostCounted is the last rank that a float64 can hold.
const mostCounted = 1 << 53

// selectionLimits bound the values that are held at once, and the bins of one pass over all the buckets.
type selectionLimits struct{ values, bins int }

var (
	localLimits  = selectionLimits{values: 1 << 20, bins: 1 << 17}
	remoteLimits = selectionLimits{values: 1 << 12, bins: 1 << 12} // each partition may send as many
)

// quantiles are exact, and take bounded memory. Past the limit on values, each pass
// narrows the ranges that hold the wanted ranks, until few enough are left in
// them to sort. That is usually three passes. Without any value it returns nil.
func quantiles(run func(valueProbe) error, probabilities []float64, limits selectionLimits) ([]float64, error) {
	first := &survey{Most: limits.values}
	if err := run(first); err != nil || first.All.Rows == 0 {
		return nil, err
	}
	all := first.All
	if len(first.Held) == all.Count {
		return formula.Quantiles(first.Held, probabilities)
	}
	if all.Count >= mostCounted {
		return nil, errors.New("the frequencies add up to too many rows to count; give knots=c(…) and Boundary.knots=c(low, high)")
	}
	var ranks []int
	_, err := formula.QuantilesByRank(all.Count, probabilities, func(rank int) float64 {
		ranks = append(ranks, rank)
		return 0
	})
	if err != nil {
		return nil, err
	}
	s := &selection{run: run, ranks: slices.Compact(slices.Sorted(slices.Values(ranks))), found: map[int]float64{}}
	s.keep(all)
	for s.rows > limits.values {
		if err := s.narrow(limits.bins); err != nil {
			return nil, err
		}
	}
	if err := s.finish(); err != nil {
		return nil, err
	}
	return formula.QuantilesByRank(all.Count, probabilities, func(rank int) float64 { return s.found[rank] })
}

// selection is the search for the values of some ranks.
type selection struct {
	run     func(valueProbe) error
	ranks   []int // ascending
	found   map[int]float64
	buckets buckets // those that hold a rank which is not found, ascending
	rows    int     // that are in them
}

func (s *selection) ranksIn(b bucket) []int {
	from, _ := slices.BinarySearch(s.ranks, b.first)
	to, _ := slices.BinarySearch(s.ranks, b.first+b.Count)
	return s.ranks[from:to]
}

// keep takes from a bucket the ranks that its ends give, and keeps it if it has others.
func (s *selection) keep(b bucket) {
	open := false
	for _, rank := range s.ranksIn(b) {
		switch {
		case rank == b.first || b.Low == b.High:
			s.found[rank] = valueOf(b.Low)
		case rank == b.first+b.Count-1:
			s.found[rank] = valueOf(b.High)
		default:
			open = true
		}
	}
	if open {
		s.buckets = append(s.buckets, b)
		s.rows += b.Rows
	}
}

// narrow cuts the buckets into about so many bins, and keeps those.
func (s *selection) narrow(most int) error {
	depth := max(bits.Len(uint(most/len(s.buckets)))-1, 4)
	h := &histogram{Buckets: s.buckets, Depth: depth, Bins: make([]bucket, len(s.buckets)<<depth)}
	if err := s.run(h); err != nil {
		return err
	}
	wide := s.buckets
	s.buckets, s.rows = nil, 0
	for i, b := range wide {
		first := b.first
		for _, bin := range h.Bins[i<<depth : (i+1)<<depth] {
			bin.first = first
			first += bin.Count
			s.keep(bin)
		}
	}
	return nil
}

// finish sorts what is left in the buckets.
func (s *selection) finish() error {
	if len(s.buckets) == 0 {
		return nil
	}
	found := &leftovers{Buckets: s.buckets}
	if err := s.run(found); err != nil {
		return err
	}
	left := found.Values
	slices.SortFunc(left, func(a, b counted) int { return cmp.Compare(a.Key, b.Key) })
	for _, b := range s.buckets {
		at, end := 0, b.first+left[0].Count
		for _, rank := range s.ranksIn(b) {
			for end <= rank {
				at++
				end += left[at].Count
			}
			s.found[rank] = valueOf(left[at].Key)
		}
		left = left[b.Rows:]
	}
	return nil
}
