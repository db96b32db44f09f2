package multipass

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// If each group's passes read all the rows, the work would grow with the square
// of the groups. So one pass deals the rows out to cohorts of groups, and each cohort then reads only its own.

const cohortGroups = 1024

// cohort is some groups, and once they are gathered, their rows.
type cohort struct {
	keys       []string
	rows       int64
	frameBytes int64
	solveBytes int64 // of its widest group

	aside  []func() (design.Table, error)
	buffer design.Buffer // the rows after those
	picked []int32       // those of the table that is being dealt out
}

func (c *cohort) bytes() int64 { return c.frameBytes + c.solveBytes }

func intoCohorts(d *design.Design, groups map[string]sum.Parts, cohortBytes int64) (cohorts []*cohort) {
	rowBytes := inputBytes(d) + 16*int64(d.FixedWidth+len(d.Variables))
	last := &cohort{}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		rows := groups[key].Rows() + groups[key].Skipped()
		if len(cohorts) == 0 || len(last.keys) == cohortGroups || last.frameBytes+rows*rowBytes > cohortBytes {
			last = &cohort{}
			cohorts = append(cohorts, last)
		}
		last.keys = append(last.keys, key)
		last.rows += rows
		last.frameBytes += rows * rowBytes
		for _, part := range groups[key] {
			last.solveBytes = max(last.solveBytes, 2*estimate.WorkspaceBytes(part))
		}
	}
	return cohorts
}

// inputBytes estimates what a gathered row takes.
func inputBytes(d *design.Design) (bytes int64) {
	for _, input := range d.Inputs() {
		bytes += 8
		if input.Type == design.Text {
			bytes += 24
		}
	}
	return bytes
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

// gather makes a pass, and returns a function that gives its memory back.
func gather(ctx context.Context, d *design.Design, rows Rows, cohorts []*cohort, room Room) (release func(), err error) {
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
	memory := &reservation{ctx: ctx}
	if err := memory.add(g.most * inputBytes(d)); err != nil {
		return memory.release, err
	}
	for t, err := range rows(d.InputNames()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return memory.release, err
		}
		if err := g.deal(t); err != nil {
			return memory.release, err
		}
	}
	if g.share < 1 {
		defer memory.release()
		return func() {}, g.putAllAside()
	}
	return memory.release, nil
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
	owners := make([]*cohort, len(keys))
	for i, key := range keys {
		owners[i] = g.byKey[key]
	}
	const stretch = 1 << 15 // of rows, so that the buffers are checked often
	for from := 0; from < len(groups); from += stretch {
		var touched []*cohort
		for row := from; row < min(from+stretch, len(groups)); row++ {
			if groups[row] < 0 || owners[groups[row]] == nil {
				continue
			}
			c := owners[groups[row]]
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

// take returns the cohort's rows, which it then no longer holds.
func (c *cohort) take(d *design.Design) Rows {
	last, _ := keepInMemory(c.buffer.Unbound())
	tables := append(slices.Clip(c.aside), last)
	c.aside, c.buffer = nil, design.Buffer{}
	rows := func([]string) iter.Seq2[design.Table, error] {
		return func(yield func(design.Table, error) bool) {
			for _, get := range tables {
				if t, err := get(); (len(t) > 0 || err != nil) && !yield(t, err) {
					return
				}
			}
		}
	}
	if len(c.keys) == 1 || len(tables) == 1 {
		return rows
	}
	return joined(d, rows, int(c.rows))
}

// joined returns some rows in as few tables as it can, so that each group has few runs.
func joined(d *design.Design, rows Rows, count int) Rows {
	return func(columns []string) iter.Seq2[design.Table, error] {
		return func(yield func(design.Table, error) bool) {
			var whole design.Buffer
			for t, err := range rows(columns) {
				var table *design.BoundTable
				if err == nil {
					table, err = d.BindSettled(t)
				}
				if err != nil {
					yield(nil, err)
					return
				}
				if !whole.Matches(table) {
					if !yield(whole.Unbound(), nil) {
						return
					}
					whole, count = design.Buffer{}, 0
				}
				whole.Append(table, d.Summing.Inputs, 0, table.Rows, count)
			}
			yield(whole.Unbound(), nil)
		}
	}
}
