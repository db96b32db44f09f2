package infer

import (
	"context"
	"slices"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/pass"
)

// groupedTable is a table to be answered row by row, and its rows' groups.
type groupedTable struct {
	design    *design.Design
	needs     design.Needs
	table     *design.BoundTable
	groups    []string
	rowGroups []int32 // indexes into groups; -1 for a row without one; nil for a design without groups

	rows map[string][]int32 // by group, once some are chosen
}

func newGroupedTable(d *design.Design, needs design.Needs, t design.Table) (g groupedTable, err error) {
	g.design, g.needs = d, needs
	if g.table, err = d.Bind(t, needs.Inputs); err != nil {
		return g, err
	}
	g.groups, g.rowGroups, err = d.Groups(t)
	return g, err
}

func (g *groupedTable) groupOf(row int) int32 {
	if g.rowGroups == nil {
		return 0
	}
	return g.rowGroups[row]
}

// A share is some of a table's rows, with each group's together.
type share struct {
	*groupedTable
	order    []int32 // nil for the table's own
	from, to int     // in that order
}

// place returns where the ith row in the order is in the table.
func (s *share) place(i int) int {
	if s.order == nil {
		return i
	}
	return int(s.order[i])
}

// choose returns the rows of some groups. The first choice also has the rows without one.
func (g *groupedTable) choose(groups []string) share {
	if len(g.groups) == 1 && slices.Contains(groups, g.groups[0]) && slices.IsSorted(g.rowGroups) {
		return share{groupedTable: g, to: g.table.Rows}
	}
	order := []int32{}
	if g.rows == nil {
		order = g.sortRows()
	}
	for _, group := range groups {
		order = append(order, g.rows[group]...)
	}
	return share{g, order, 0, len(order)}
}

// sortRows lists each group's rows, and returns those without one.
func (g *groupedTable) sortRows() []int32 {
	counts := make([]int, len(g.groups)+1)
	for _, group := range g.rowGroups {
		counts[group+1]++
	}
	lists, free := make([][]int32, len(counts)), make([]int32, len(g.rowGroups))
	for i, count := range counts {
		lists[i], free = free[:0:count], free[count:]
	}
	for row, group := range g.rowGroups {
		lists[group+1] = append(lists[group+1], int32(row))
	}
	g.rows = make(map[string][]int32, len(g.groups))
	for i, group := range g.groups {
		g.rows[group] = lists[i+1]
	}
	return lists[0]
}

// workers returns how many cores the rows repay.
func (s *share) workers() int {
	const leastRows = 2048
	return max(1, min(cores.Count(), (s.to-s.from)/leastRows))
}

// split works on n equal parts of the rows at once.
func (s *share) split(ctx context.Context, n int, work func(ctx context.Context, i int, part share) error) error {
	return pass.Together(ctx, n, func(ctx context.Context, i int) error {
		part := *s
		part.from, part.to = s.from+(s.to-s.from)*i/n, s.from+(s.to-s.from)*(i+1)/n
		return work(ctx, i, part)
	})
}
