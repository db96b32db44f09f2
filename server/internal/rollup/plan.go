package rollup

import "example.com/gramian/server/store"

// planner cuts gaps into rollups. It takes what lies in each gap in turn, newest first.
type planner struct {
	gaps []gap
	at   int // the gap being filled
	// A full chunk waits for the next to fill, since it takes in one that does not.
	full, open *chunk
}

// chunk is the members of one rollup: parts, or rollups of the level below.
type chunk struct {
	store.Extent
	members int
}

func (c *chunk) take(older store.Extent) {
	c.First = older.First
	c.Bytes += older.Bytes
	c.Pending = c.Pending || older.Pending
}

func newPlanner(ranges []store.Range) *planner {
	p := &planner{}
	for _, r := range ranges {
		p.gaps = append(p.gaps, gap{Range: r})
	}
	return p
}

func (p *planner) add(member store.Extent) {
	for g := p.gaps[p.at]; g.Group != member.Group || member.Last > g.Last; g = p.gaps[p.at] {
		p.endGap()
	}
	if c := p.open; c != nil && c.members >= fanout && member.Last < c.First { // a step is never split
		p.emit(p.full)
		p.full, p.open = c, nil
	}
	if p.open == nil {
		p.open = &chunk{Extent: store.Extent{Range: member.Range}}
	}
	p.open.members++
	p.open.take(member)
}

// endGap emits what is left. At an open end, too few members stay loose.
func (p *planner) endGap() {
	g, full, open := &p.gaps[p.at], p.full, p.open
	switch {
	case open == nil:
	case open.members >= fanout:
		p.emit(full)
		p.emit(open)
	case full != nil:
		full.take(open.Extent)
		p.emit(full)
	case !g.opensBefore() && !g.opensAfter():
		p.emit(open)
	}
	if n := len(g.made); n > 0 && !g.opensBefore() {
		g.made[n-1].First = g.First
	}
	p.at, p.full, p.open = p.at+1, nil, nil
}

// emit stretches a rollup to the one after it, so that reads find no steps between them to look into.
func (p *planner) emit(c *chunk) {
	if c == nil {
		return
	}
	g := &p.gaps[p.at]
	if n := len(g.made); n > 0 {
		c.Last = g.made[n-1].First - 1
	} else if !g.opensAfter() {
		c.Last = g.Last
	}
	g.made = append(g.made, c.Extent)
}

func (p *planner) finish() []gap {
	for p.at < len(p.gaps) {
		p.endGap()
	}
	return p.gaps
}
