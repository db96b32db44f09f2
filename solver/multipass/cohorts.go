package multipass

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// Only so many groups can share a pass. If each pass read all the rows, the
// work would grow with the square of the groups. So the groups are dealt into
// cohorts, one pass gathers the rows of many cohorts, and each cohort's passes read only its own.

const (
	cohortGroups = 1024
	cohortBytes  = 16 << 20 // of its rows
	gatherBytes  = 64 << 20 // of the rows that one pass gathers
)

// cohort is some groups, and once they are gathered, their rows.
type cohort struct {
	keys       []string
	rows       int64
	solveBytes int64

	tables []design.Table
	buffer design.Buffer // the rows after those
}

// eachCohort calls work with some groups at a time, and Rows that have all of theirs.
func eachCohort(ctx context.Context, d *design.Design, rows Rows, groups map[string]sum.Parts, work func(keys []string, rows Rows) error) error {
	rowBytes := bytesPerRow(d)
	cohorts := intoCohorts(groups, rowBytes)
	if len(cohorts) == 1 {
		return work(cohorts[0].keys, rows)
	}
	for len(cohorts) > 0 {
		count, bytes := 0, int64(0)
		for count < len(cohorts) && bytes+cohorts[count].rows*rowBytes <= gatherBytes {
			bytes += cohorts[count].rows * rowBytes
			count++
		}
		var err error
		if count == 0 { // it is one large group
			count, err = 1, work(cohorts[0].keys, rows)
		} else {
			err = metered(ctx, bytes, func() error { return workOnGathered(ctx, d, rows, cohorts[:count], work) })
		}
		if err != nil {
			return err
		}
		cohorts = cohorts[count:]
	}
	return nil
}

func workOnGathered(ctx context.Context, d *design.Design, rows Rows, cohorts []*cohort, work func(keys []string, rows Rows) error) error {
	if err := gather(ctx, d, rows, cohorts); err != nil {
		return err
	}
	for _, c := range cohorts {
		c.closeTable()
		if err := work(c.keys, Tables(c.tables...)); err != nil {
			return err
		}
		c.tables = nil
	}
	return nil
}

// bytesPerRow estimates what a gathered row takes.
func bytesPerRow(d *design.Design) (bytes int64) {
	for _, input := range d.Inputs() {
		bytes += 8
		if input.Type == design.Text {
			bytes += 24
		}
	}
	return bytes
}

// intoCohorts makes only one if all the groups can share their passes.
func intoCohorts(groups map[string]sum.Parts, rowBytes int64) []*cohort {
	all, cohorts := &cohort{}, []*cohort{{}}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		rows, solveBytes := groups[key].Rows()+groups[key].Skipped(), int64(0)
		for _, part := range groups[key] {
			solveBytes = max(solveBytes, estimate.WorkspaceBytes(part))
		}
		last := cohorts[len(cohorts)-1]
		if len(last.keys) > 0 && (last.full() || (last.rows+rows)*rowBytes > cohortBytes) {
			last = &cohort{}
			cohorts = append(cohorts, last)
		}
		last.add(key, rows, solveBytes)
		all.add(key, rows, solveBytes)
	}
	if len(all.keys) <= 4*cohortGroups && all.solveBytes < passBytes {
		return []*cohort{all}
	}
	return cohorts
}

func (c *cohort) add(key string, rows, solveBytes int64) {
	c.keys = append(c.keys, key)
	c.rows += rows
	c.solveBytes += solveBytes
}

func (c *cohort) full() bool { return len(c.keys) >= cohortGroups || c.solveBytes >= passBytes/2 }

// gather makes a pass, and gives each cohort its rows.
func gather(ctx context.Context, d *design.Design, rows Rows, cohorts []*cohort) error {
	byKey := map[string]*cohort{}
	for _, c := range cohorts {
		for _, key := range c.keys {
			byKey[key] = c
		}
	}
	for t, err := range rows(d.InputNames()) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		table, err := d.BindSettled(t)
		if err != nil {
			return err
		}
		keys, groups, err := d.Groups(t)
		if err != nil {
			return err
		}
		owners := make([]*cohort, len(keys))
		for i, key := range keys {
			owners[i] = byKey[key]
			if c := owners[i]; c != nil && !c.buffer.Matches(table) {
				c.closeTable()
			}
		}
		for row, group := range groups {
			if group >= 0 && owners[group] != nil {
				owners[group].append(table, d.Summing.Inputs, row)
			}
		}
	}
	return nil
}

func (c *cohort) append(table *design.BoundTable, inputs []int, row int) {
	goal := 0
	if c.tables == nil { // it is mostly the only one
		goal = int(c.rows)
	}
	c.buffer.Append(table, inputs, row, row+1, goal)
}

func (c *cohort) closeTable() {
	c.tables = append(c.tables, c.buffer.Unbound())
	c.buffer = design.Buffer{}
}
