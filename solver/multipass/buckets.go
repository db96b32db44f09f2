package multipass

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"example.com/gramian/solver/formula"
)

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
	Key   uint64
	Count int
}

// countedAt rounds a frequency up, since ranks are whole.
func countedAt(row int, x float64, frequencies []float64) counted {
	if frequencies == nil {
		return counted{keyOf(x), 1}
	}
	return counted{keyOf(x), int(min(math.Ceil(frequencies[row]), mostCounted))}
}

// bucket is the values of consecutive ranks, whose keys are from Low to High.
type bucket struct {
	Low, High    uint64
	first, Count int // of the ranks
	Rows         int
}

func (b *bucket) put(c counted) { b.merge(bucket{Low: c.Key, High: c.Key, Count: c.Count, Rows: 1}) }

func (b *bucket) merge(other bucket) {
	if b.Rows == 0 {
		b.Low, b.High = other.Low, other.High
	}
	if other.Rows > 0 {
		b.Low, b.High = min(b.Low, other.Low), max(b.High, other.High)
		b.Count, b.Rows = min(b.Count+other.Count, mostCounted), b.Rows+other.Rows
	}
}

// buckets are ascending.
type buckets []bucket

// sort visits the values that are in a bucket.
func (all buckets) sort(some, frequencies []float64, visit func(bucket int, c counted)) {
	for row, x := range some {
		key := keyOf(x)
		i, _ := slices.BinarySearchFunc(all, key, func(b bucket, key uint64) int { return cmp.Compare(b.High, key) })
		if i < len(all) && key >= all[i].Low {
			visit(i, countedAt(row, x, frequencies))
		}
	}
}

// survey is the probe of the values' range. It also holds them, up to the Most, if they have no frequencies.
type survey struct {
	Most int
	All  bucket
	Held []float64
}

func (s *survey) read(ctx context.Context, r unresolved, x *formula.Expr) error {
	return r.readValues(ctx, x, s)
}

func (s *survey) take(some, frequencies []float64) {
	for i, x := range some {
		s.All.put(countedAt(i, x, frequencies))
	}
	if frequencies == nil {
		s.hold(some)
	}
}

func (s *survey) add(other probe) error {
	s.All.merge(other.(*survey).All)
	s.hold(other.(*survey).Held)
	return nil
}

func (s *survey) hold(some []float64) {
	if s.All.Rows <= s.Most {
		s.Held = append(s.Held, some...)
	} else {
		s.Held = nil
	}
}

// histogram is the probe that cuts each bucket into 2^Depth bins.
type histogram struct {
	Buckets buckets
	Depth   int
	Bins    []bucket
}

func (h *histogram) read(ctx context.Context, r unresolved, x *formula.Expr) error {
	return r.readValues(ctx, x, h)
}

func (h *histogram) take(some, frequencies []float64) {
	h.Buckets.sort(some, frequencies, func(i int, c counted) {
		b := &h.Buckets[i]
		shift := max(bits.Len64(b.High-b.Low)-h.Depth, 0)
		h.Bins[i<<h.Depth+int((c.Key-b.Low)>>shift)].put(c)
	})
}

func (h *histogram) add(other probe) error {
	for i, bin := range other.(*histogram).Bins {
		h.Bins[i].merge(bin)
	}
	return nil
}

// leftovers is the probe that lists the values in some buckets.
type leftovers struct {
	Buckets buckets
	Values  []counted
}

func (l *leftovers) read(ctx context.Context, r unresolved, x *formula.Expr) error {
	return r.readValues(ctx, x, l)
}

func (l *leftovers) take(some, frequencies []float64) {
	l.Buckets.sort(some, frequencies, func(_ int, c counted) { l.Values = append(l.Values, c) })
}

func (l *leftovers) add(other probe) error {
	l.Values = append(l.Values, other.(*leftovers).Values...)
	return nil
}
