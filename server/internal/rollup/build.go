package rollup

import (
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// builder fills gaps with rollups. It takes what lies in each gap in turn, newest first.
//
// A rollup holds decayed sums for the model's default half-life. Sums that cannot
// be made, because they are too wide, out of range or damaged, are left empty:
// that must refuse no write, and a read then goes to the parts.
type builder struct {
	design *design.Design
	decay  estimate.Window

	gaps []gap
	at   int // the gap being filled
	// A full chunk waits for the next to fill, since it takes in one that does not.
	full, open *chunk
}

// chunk is a rollup in the making. A tally that cannot be made is nil.
type chunk struct {
	first, last    int64
	members        int
	plain, decayed *estimate.Tally
}

func newBuilder(d *model.Definition, ranges []store.Range) *builder {
	b := &builder{design: d.Design, decay: estimate.Window{Time: d.Time(), HalfLife: d.Defaults.HalfLife}}
	for _, r := range ranges {
		b.gaps = append(b.gaps, gap{Range: r})
	}
	return b
}

// addPart takes nil for a sum that is damaged.
func (b *builder) addPart(group string, step int64, s *sum.Sum) {
	c := b.chunkFor(store.Range{Group: group, First: step, Last: step})
	for _, t := range [...]**estimate.Tally{&c.plain, &c.decayed} {
		if *t != nil && (s == nil || (*t).Add(step, s) != nil) {
			*t = nil
		}
	}
}

func (b *builder) addRollup(r store.Rollup) error {
	c := b.chunkFor(r.Range)
	c.plain = merge(c.plain, decode(b.design, r.Plain, 0))
	if c.decayed != nil {
		c.decayed = merge(c.decayed, decode(b.design, r.Decayed, b.decay.HalfLifeSteps()))
	}
	return nil
}

// chunkFor returns the chunk that some steps belong to, having counted them in.
func (b *builder) chunkFor(steps store.Range) *chunk {
	for g := b.gaps[b.at]; g.Group != steps.Group || steps.Last > g.Last; g = b.gaps[b.at] {
		b.endGap()
	}
	if c := b.open; c != nil && c.members >= fanout && steps.Last < c.first { // a step is never split
		b.emit(b.full)
		b.full, b.open = c, nil
	}
	if b.open == nil {
		b.open = &chunk{last: steps.Last, plain: estimate.NewTally(b.design, 0)}
		if b.decay.HalfLife > 0 {
			b.open.decayed = estimate.NewTally(b.design, b.decay.HalfLifeSteps())
		}
	}
	b.open.members++
	b.reachBack(b.open, steps.First)
	return b.open
}

func (b *builder) reachBack(c *chunk, first int64) {
	c.first = first
	if first < b.decay.Oldest(c.last) { // no read with this decay goes back so far
		c.decayed = nil
	}
}

// endGap emits what is left. At an open end, too few members stay loose.
func (b *builder) endGap() {
	g, full, open := &b.gaps[b.at], b.full, b.open
	switch {
	case open == nil:
	case open.members >= fanout:
		b.emit(full)
		b.emit(open)
	case full != nil:
		b.reachBack(full, open.first)
		full.plain, full.decayed = merge(full.plain, open.plain), merge(full.decayed, open.decayed)
		b.emit(full)
	case !g.opensBefore() && !g.opensAfter():
		b.emit(open)
	}
	if n := len(g.made); n > 0 && !g.opensBefore() {
		g.made[n-1].First = g.First
	}
	b.at, b.full, b.open = b.at+1, nil, nil
}

// emit stretches a rollup to the one after it, so that reads find no steps between them to look into.
func (b *builder) emit(c *chunk) {
	if c == nil {
		return
	}
	g := &b.gaps[b.at]
	r := store.Rollup{
		Range: store.Range{Group: g.Group, First: c.first, Last: c.last},
		Stamp: store.NewStamp(), Plain: encode(c.plain), Decayed: encode(c.decayed),
	}
	if n := len(g.made); n > 0 {
		r.Last = g.made[n-1].First - 1
	} else if !g.opensAfter() {
		r.Last = g.Last
	}
	g.made = append(g.made, r)
}

func (b *builder) finish() []gap {
	for b.at < len(b.gaps) {
		b.endGap()
	}
	return b.gaps
}

// These three give nil, or no bytes, for a tally that cannot be made.

func merge(t, other *estimate.Tally) *estimate.Tally {
	if t == nil || other == nil || t.Merge(other) != nil {
		return nil
	}
	return t
}

func encode(t *estimate.Tally) []byte {
	if t == nil {
		return nil
	}
	data, _ := t.MarshalBinary()
	return data
}

func decode(d *design.Design, data []byte, halfLife float64) *estimate.Tally {
	t, err := estimate.UnmarshalTally(d, data)
	if err != nil || t.HalfLife() != halfLife {
		return nil
	}
	return t
}
