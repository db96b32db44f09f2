package multipass

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"slices"

	"example.com/gramian/solver/formula"
)

const (
	mostSorted    = 1 << 20 // values that are held at once
	histogramBins = 1 << 17 // in one pass, over all the buckets
	mostCounted   = 1 << 53 // past this, a float64 cannot hold a rank
)

// quantiles are exact, and take bounded memory. Past most values, each pass
// narrows the ranges that hold the wanted ranks, until few enough are left in
// them to sort. That is usually three passes.
func quantiles(each values, probabilities []float64, most int) ([]float64, error) {
	var all bucket
	var held []float64
	err := each(func(some, frequencies []float64) {
		for i, x := range some {
			all.add(countedAt(i, x, frequencies))
		}
		if all.rows <= most && frequencies == nil {
			held = append(held, some...)
		}
	})
	if err != nil {
		return nil, err
	}
	if len(held) == all.count {
		return formula.Quantiles(held, probabilities)
	}
	if all.count >= mostCounted {
		return nil, errors.New("the frequencies add up to too many rows to count; give knots=c(…) and Boundary.knots=c(low, high)")
	}
	var ranks []int
	_, err = formula.QuantilesByRank(all.count, probabilities, func(rank int) float64 {
		ranks = append(ranks, rank)
		return 0
	})
	if err != nil {
		return nil, err
	}
	s := &selection{each: each, ranks: slices.Compact(slices.Sorted(slices.Values(ranks))), found: map[int]float64{}}
	s.keep(all)
	for s.rows > most {
		if err := s.narrow(); err != nil {
			return nil, err
		}
	}
	if err := s.finish(); err != nil {
		return nil, err
	}
	return formula.QuantilesByRank(all.count, probabilities, func(rank int) float64 { return s.found[rank] })
}

// keyOf orders as x does.
func keyOf(x float64) uint64 {
	b := math.Float64bits(x)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

func valueOf(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// counted is a value's key, and the number of ranks that it takes.
type counted struct {
	key   uint64
	count int
}

// countedAt rounds a frequency up, since ranks are whole.
func countedAt(row int, x float64, frequencies []float64) counted {
	if frequencies == nil {
		return counted{keyOf(x), 1}
	}
	return counted{keyOf(x), int(min(math.Ceil(frequencies[row]), mostCounted))}
}

// bucket is the values of consecutive ranks, whose keys are from low to high.
type bucket struct {
	low, high    uint64
	first, count int // of the ranks
	rows         int
}

func (b *bucket) add(c counted) {
	if b.rows == 0 {
		b.low, b.high = c.key, c.key
	}
	b.low, b.high = min(b.low, c.key), max(b.high, c.key)
	b.count = min(b.count+c.count, mostCounted)
	b.rows++
}

// selection is the search for the values of some ranks.
type selection struct {
	each    values
	ranks   []int // ascending
	found   map[int]float64
	buckets []bucket // those that hold a rank which is not found, ascending
	rows    int      // that are in them
}

func (s *selection) ranksIn(b bucket) []int {
	from, _ := slices.BinarySearch(s.ranks, b.first)
	to, _ := slices.BinarySearch(s.ranks, b.first+b.count)
	return s.ranks[from:to]
}

// keep takes from a bucket the ranks that its ends give, and keeps it if it has others.
func (s *selection) keep(b bucket) {
	open := false
	for _, rank := range s.ranksIn(b) {
		switch {
		case rank == b.first || b.low == b.high:
			s.found[rank] = valueOf(b.low)
		case rank == b.first+b.count-1:
			s.found[rank] = valueOf(b.high)
		default:
			open = true
		}
	}
	if open {
		s.buckets = append(s.buckets, b)
		s.rows += b.rows
	}
}

// pass visits the values that are in a bucket.
func (s *selection) pass(visit func(bucket int, c counted)) error {
	return s.each(func(some, frequencies []float64) {
		for row, x := range some {
			key := keyOf(x)
			i, _ := slices.BinarySearchFunc(s.buckets, key, func(b bucket, key uint64) int { return cmp.Compare(b.high, key) })
			if i < len(s.buckets) && key >= s.buckets[i].low {
				visit(i, countedAt(row, x, frequencies))
			}
		}
	})
}

// narrow cuts each bucket into bins, and keeps those.
func (s *selection) narrow() error {
	depth := max(bits.Len(uint(histogramBins/len(s.buckets)))-1, 4)
	bins := make([]bucket, len(s.buckets)<<depth)
	err := s.pass(func(i int, c counted) {
		b := &s.buckets[i]
		shift := max(bits.Len64(b.high-b.low)-depth, 0)
		bins[i<<depth+int((c.key-b.low)>>shift)].add(c)
	})
	if err != nil {
		return err
	}
	wide := s.buckets
	s.buckets, s.rows = nil, 0
	for i, b := range wide {
		first := b.first
		for _, bin := range bins[i<<depth : (i+1)<<depth] {
			bin.first = first
			first += bin.count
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
	left := make([]counted, 0, s.rows)
	if err := s.pass(func(_ int, c counted) { left = append(left, c) }); err != nil {
		return err
	}
	slices.SortFunc(left, func(a, b counted) int { return cmp.Compare(a.key, b.key) })
	for _, b := range s.buckets {
		at, end := 0, b.first+left[0].count
		for _, rank := range s.ranksIn(b) {
			for end <= rank {
				at++
				end += left[at].count
			}
			s.found[rank] = valueOf(left[at].key)
		}
		left = left[b.rows:]
	}
	return nil
}
