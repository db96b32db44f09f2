package multipass

import (
	"cmp"
	"context"

	"example.com/gramian/solver/design"
)

// countGroups makes a pass for the rows of each group, sound or not. Those without a key count under "".
func countGroups(ctx context.Context, d *design.Design, rows Rows) (map[string]int64, error) {
	counts := map[string]int64{}
	for t, err := range rows(d.Spec().GroupBy) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if t.Len() == 0 {
			continue
		}
		keys, groups, err := d.Groups(t)
		if err != nil {
			return nil, err
		}
		inTable := make([]int64, 1+len(keys))
		for _, group := range groups {
			inTable[1+group]++
		}
		for i, key := range append([]string{""}, keys...) {
			counts[key] += inTable[i]
		}
		if len(counts) > d.Limits.Parts+1 {
			return nil, overLimit()
		}
	}
	return counts, nil
}

func keepInMemory(t design.Table) (func() (design.Table, error), error) {
	return func() (design.Table, error) { return t, nil }, nil
}

// dealer gives each cohort its rows.
type dealer struct {
	design  *design.Design
	cohorts []*cohort
	byKey   map[string]*cohort
	spool   Spool
	share   float64 // of all the rows, that the buffers hold at once
	waiting int64   // rows in the buffers
	most    int64
}

// gather makes a pass. It leaves in memory the reservation of any rows that it has not put aside.
func gather(ctx context.Context, d *design.Design, rows Rows, cohorts []*cohort, room Room, memory *reservation) error {
	g := dealer{design: d, cohorts: cohorts, byKey: map[string]*cohort{}, spool: room.Spool, most: room.gatherBytes()/inputBytes(d) + 1}
	var total int64
	for _, c := range cohorts {
		total += c.rows
		for _, key := range c.keys {
			g.byKey[key] = c
		}
	}
	if g.spool == nil || total <= g.most {
		g.spool, g.most = keepInMemory, total+1
	}
	g.share = min(float64(g.most)/float64(total), 1)
	if err := memory.add(g.most * inputBytes(d)); err != nil {
		return err
	}
	for t, err := range rows(d.InputNames()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := g.deal(t); err != nil {
			return err
		}
	}
	if g.share < 1 {
		defer memory.release()
		return g.putAllAside()
	}
	return nil
}

func (g *dealer) deal(t design.Table) error {
	table, err := g.design.BindSettled(t)
	if err != nil {
		return err
	}
	keys, groups, err := g.design.Groups(t)
	if err != nil {
		return err
	}
	owners := make([]*cohort, 1+len(keys)) // the first is that of the rows without a key
	for i, key := range append([]string{""}, keys...) {
		owners[i] = g.byKey[key]
	}
	const stretch = 1 << 15 // of rows, so that the buffers are checked often
	for from := 0; from < len(groups); from += stretch {
		var touched []*cohort
		for row := from; row < min(from+stretch, len(groups)); row++ {
			c := owners[1+groups[row]]
			if c == nil {
				return design.Refuse(design.RowsDiffer, "a later pass had other rows than the first")
			}
			if len(c.picked) == 0 {
				touched = append(touched, c)
			}
			c.picked = append(c.picked, int32(row))
		}
		if err := g.copyPicked(table, touched); err != nil {
			return err
		}
	}
	return nil
}

func (g *dealer) copyPicked(table *design.BoundTable, cohorts []*cohort) error {
	for _, c := range cohorts {
		if !c.buffer.Matches(table) {
			if err := g.putAside(c); err != nil {
				return err
			}
		}
		goal := 0
		if c.aside == nil || g.share < 1 {
			goal = int(g.share * float64(c.rows))
		}
		c.buffer.Gather(table, g.design.Summing.Inputs, c.picked, goal)
		g.waiting += int64(len(c.picked))
		c.picked = nil
	}
	if g.share == 1 || g.waiting < g.most {
		return nil
	}
	return g.putAllAside()
}

func (g *dealer) putAllAside() error {
	g.waiting = 0
	for _, c := range g.cohorts {
		if err := g.putAside(c); err != nil {
			return err
		}
	}
	return nil
}

func (g *dealer) putAside(c *cohort) error {
	if c.buffer.Len() == 0 {
		return nil
	}
	get, err := g.spool(c.buffer.Unbound())
	c.aside, c.buffer = append(c.aside, get), design.Buffer{}
	return err
}
