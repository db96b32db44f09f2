package solver

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// PartKey names the sum of one group, time step and partition label. A key
// that the spec does not use is zero. Rows skipped for want of a key are
// counted under the Group "", the Step NoStep or the Label "".
type PartKey struct {
	Group string // see GroupKey
	Step  int64
	Label string
}

// Parts holds a model's sums. A spec without groups, time or partitions has
// one, under the zero PartKey.
type Parts map[PartKey]*Sum

// Add adds other's sums to p, and leaves other as it is. After an error, p
// may hold some of them.
func (p Parts) Add(other Parts) error {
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

// Groups splits the parts by group, for Solve. The sums are shared.
func (p Parts) Groups() map[string]Parts {
	groups := map[string]Parts{}
	for key, sum := range p {
		if groups[key.Group] == nil {
			groups[key.Group] = Parts{}
		}
		groups[key.Group][key] = sum
	}
	return groups
}

// sortedKeys fixes the order of additions, and with it the last bit.
func (p Parts) sortedKeys() []PartKey {
	return slices.SortedFunc(maps.Keys(p), func(a, b PartKey) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Label, b.Label), cmp.Compare(b.Step, a.Step))
	})
}

// partSet is parts that are held to the design's limits and the caller's meter.
type partSet struct {
	design   *Design
	meter    func(bytes int64) error // may be nil
	parts    Parts
	bytes    int64
	reported int64 // to the meter
}

func newPartSet(ctx context.Context, d *Design) partSet {
	meter, _ := ctx.Value(meterKey{}).(func(int64) error)
	return partSet{design: d, meter: meter, parts: Parts{}}
}

func (s *partSet) get(key PartKey) *Sum {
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
	switch limits, change := s.design.limits, s.bytes-s.reported; {
	case len(s.parts) > limits.Parts:
		return overLimit("parts", int64(len(s.parts)), int64(limits.Parts),
			"the rows fall into more parts than the limit of %d; use fewer groups or labels, or a longer time step", limits.Parts)
	case s.bytes > limits.Bytes:
		return overLimit("batch_bytes", s.bytes, limits.Bytes,
			"the sums of these rows take more than the limit of %d bytes; send fewer groups, steps or labels at a time", limits.Bytes)
	case s.meter != nil && max(change, -change) > unreported:
		s.reported = s.bytes
		return s.meter(change)
	}
	return nil
}
