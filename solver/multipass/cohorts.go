package multipass

import (
	"iter"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// If each group's passes read all the rows, the work would grow with the square of the
// groups. So one pass deals the rows out to cohorts of groups, and each cohort then sums and reads only its own.

const cohortGroups = 1024

// cohort is some groups, and once they are gathered, their rows.
type cohort struct {
	count      int // of its groups, which are numbered in a row
	rows       int64
	frameBytes int64
	solveBytes int64 // of its widest group

	source Rows
	groups map[string]sum.Parts // those that have rows, once they are summed

	aside  []func() (design.Table, error)
	buffer design.Buffer // the rows after those
	picked []int32       // those of the table that is being dealt out
}

func (c *cohort) bytes() int64 { return c.frameBytes + c.solveBytes }

// intoCohorts takes each group's number of rows.
func intoCohorts(d *design.Design, counts []int64, cohortBytes int64) (cohorts []*cohort) {
	rowBytes := inputBytes(d) + 16*int64(d.FixedWidth+len(d.Variables))
	last := &cohort{}
	for _, rows := range counts {
		if len(cohorts) == 0 || last.count == cohortGroups || last.frameBytes+rows*rowBytes > cohortBytes {
			last = &cohort{solveBytes: 16 * int64(d.FixedWidth) * int64(d.FixedWidth)}
			cohorts = append(cohorts, last)
		}
		last.count++
		last.rows += rows
		last.frameBytes += rows * rowBytes
	}
	return cohorts
}

// setSums gives the cohort those of its rows.
func (c *cohort) setSums(parts sum.Parts) {
	c.groups = parts.Groups()
	maps.DeleteFunc(c.groups, func(_ string, parts sum.Parts) bool { return parts.Rows() == 0 })
	for _, part := range parts {
		c.solveBytes = max(c.solveBytes, 2*estimate.WorkspaceBytes(part))
	}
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

// gathered returns the rows that the cohort has been dealt.
func (c *cohort) gathered(d *design.Design) Rows {
	last, _ := keepInMemory(c.buffer.Unbound())
	tables := append(slices.Clip(c.aside), last)
	rows := func([]string) iter.Seq2[design.Table, error] {
		return func(yield func(design.Table, error) bool) {
			for _, get := range tables {
				if t, err := get(); (len(t) > 0 || err != nil) && !yield(t, err) {
					return
				}
			}
		}
	}
	if c.count == 1 || len(tables) == 1 {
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
