package sum

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// Parts holds a model's sums. A spec without groups, time or partitions has
// one, under the zero PartKey.
type Parts map[design.PartKey]*Sum

// Add adds other's sums to p, and leaves other as it is. After an error, p
// may hold some of them.
func (p Parts) Add(other Parts) error {
	if p == nil {
		return refusal.New(refusal.BadSpec, "the parts are nil: start from Parts{}")
	}
	for key, sum := range other {
		if p[key] == nil {
			p[key] = sum.Clone()
		} else if err := p[key].Add(sum); err != nil {
			return err
		}
	}
	return nil
}

// Rows returns the number of rows summed.
func (p Parts) Rows() (rows int64) {
	for _, sum := range p {
		rows += sum.Rows()
	}
	return rows
}

// Skipped returns the number of rows skipped for a missing or invalid value.
func (p Parts) Skipped() (rows int64) {
	for _, sum := range p {
		rows += sum.Skipped()
	}
	return rows
}

// Bytes estimates the memory that the parts hold.
func (p Parts) Bytes() (bytes int64) {
	for key, sum := range p {
		bytes += int64(sum.Bytes() + len(key.Group) + len(key.Label))
	}
	return bytes
}

// Groups splits the parts by group, for Solve. The sums are shared.
func (p Parts) Groups() map[string]Parts {
	groups := map[string]Parts{}
	for key, sum := range p {
		if sum.Rows() == 0 && sum.Skipped() == 0 {
			continue // its rows all had weight 0
		}
		if groups[key.Group] == nil {
			groups[key.Group] = Parts{}
		}
		groups[key.Group][key] = sum
	}
	return groups
}

// SortedKeys fixes the order of additions, and with it the last bit.
func (p Parts) SortedKeys() []design.PartKey {
	return slices.SortedFunc(maps.Keys(p), func(a, b design.PartKey) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Label, b.Label), cmp.Compare(b.Step, a.Step))
	})
}

// partSet is parts that are held to the design's limits and the caller's meter.
type partSet struct {
	design   *design.Design
	meter    func(bytes int64) error // may be nil
	parts    Parts
	bytes    int64
	reported int64 // to the meter
}

func newPartSet(ctx context.Context, d *design.Design) partSet {
	meter, _ := ctx.Value(meterKey{}).(func(int64) error)
	return partSet{design: d, meter: meter, parts: Parts{}}
}

func (s *partSet) get(key design.PartKey) *Sum {
	sum := s.parts[key]
	if sum == nil {
		sum = &Sum{design: s.design}
		s.parts[key] = sum
		s.bytes += int64(sum.Bytes() + len(key.Group) + len(key.Label))
	}
	return sum
}

// take moves other's sums here.
func (s *partSet) take(other *partSet) error {
	if len(s.parts) == 0 {
		*s, *other = *other, *s
		return s.check(0)
	}
	s.bytes, s.reported = s.bytes+other.bytes, s.reported+other.reported
	for key, sum := range other.parts {
		ours := s.parts[key]
		if ours == nil {
			s.parts[key] = sum
			continue
		}
		s.bytes -= int64(ours.Bytes() + sum.Bytes() + len(key.Group) + len(key.Label))
		if err := ours.Add(sum); err != nil {
			return err
		}
		s.bytes += int64(ours.Bytes())
	}
	other.parts, other.bytes, other.reported = Parts{}, 0, 0
	return s.check(0)
}

// check applies the limits, and tells the meter of a change over the given size.
func (s *partSet) check(unreported int64) error {
	switch limits, change := s.design.Limits, s.bytes-s.reported; {
	case len(s.parts) > limits.Parts:
		return refusal.Exceeds("parts", int64(len(s.parts)), int64(limits.Parts),
			"the rows fall into more parts than the limit of %d; use fewer groups or labels, or a longer time step", limits.Parts)
	case s.bytes > limits.Bytes:
		return refusal.Exceeds("batch_bytes", s.bytes, limits.Bytes,
			"the sums of these rows take more than the limit of %d bytes; send fewer groups, steps or labels at a time", limits.Bytes)
	case s.meter != nil && max(change, -change) > unreported:
		s.reported = s.bytes
		return s.meter(change)
	}
	return nil
}

type meterKey struct{}

// WithMeter returns a context under which Table and Stream report the memory
// that they take and give back, from any goroutine, and before any large
// allocation. What is left at the end is the size of the parts. An error ends
// the call and is returned as it is.
func WithMeter(ctx context.Context, meter func(bytes int64) error) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

// Meter reports to the context's meter, if it has one, the memory that a caller
// takes or gives back.
func Meter(ctx context.Context, bytes int64) error {
	if meter, ok := ctx.Value(meterKey{}).(func(int64) error); ok {
		return meter(bytes)
	}
	return nil
}
