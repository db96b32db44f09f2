package multipass

import (
	"cmp"
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// countGroups makes a pass for the rows of each group, sound or not.
func countGroups(ctx context.Context, d *design.Design, rows Rows, grouper *pass.Grouper, memory *reservation) (counts []int64, err error) {
	var reserved int64
	for t, err := range rows(d.Spec().GroupBy) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if t.Len() == 0 {
			continue
		}
		table, err := d.BindGroups(t)
		if err != nil {
			return nil, err
		}
		groups := grouper.Number(table)
		counts = append(counts, make([]int64, grouper.Groups()-len(counts))...)
		for _, group := range groups {
			counts[group]++
		}
		if len(counts) > 2*d.Limits.Parts { // some may be no groups, but rows that lack a key
			return nil, overLimit()
		}
		if err := memory.add(grouper.Bytes() - reserved); err != nil {
			return nil, err
		}
		reserved = grouper.Bytes()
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
	grouper *pass.Grouper
	owners  []*cohort // by group
	spool   Spool
	share   float64 // of all the rows, that the buffers hold at once
	waiting int64   // rows in the buffers
	most    int64
}

// gather makes a pass. It leaves in memory the reservation of any rows that it has not put aside.
func gather(ctx context.Context, d *design.Design, rows Rows, grouper *pass.Grouper, cohorts []*cohort, room Room, memory *reservation) error {
	g := dealer{design: d, cohorts: cohorts, grouper: grouper, spool: room.Spool, most: room.gatherBytes()/inputBytes(d) + 1}
	var total int64
	for _, c := range cohorts {
		total += c.rows
		g.owners = append(g.owners, slices.Repeat([]*cohort{c}, c.count)...)
	}
	if g.spool == nil || total <= g.most {
		g.spool, g.most = keepInMemory, total+1
	}
	g.share = min(float64(g.most)/float64(total), 1)
	buffers := &reservation{ctx: ctx}
	if g.share == 1 {
		buffers = memory
	} else {
		defer buffers.release()
	}
	if err := buffers.add(g.most * inputBytes(d)); err != nil {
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
		return g.putAllAside()
	}
	return nil
}

func (g *dealer) deal(t design.Table) error {
	table, err := g.design.BindSettled(t)
	if err != nil {
		return err
	}
	if table.Rows == 0 {
		return nil
	}
	groups := g.grouper.Number(table)
	if g.grouper.Groups() > len(g.owners) {
		return refusal.New(refusal.RowsDiffer, "a later pass had other rows than the first")
	}
	const stretch = 1 << 15 // of rows, so that the buffers are checked often
	for from := 0; from < len(groups); from += stretch {
		var touched []*cohort
		for row := from; row < min(from+stretch, len(groups)); row++ {
			c := g.owners[groups[row]]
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
