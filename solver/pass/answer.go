package pass

import (
	"context"
	"encoding/gob"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
)

// Answer makes the passes of some tasks, each of another group, over the tables of one partition.
// The model is the one that is being fitted.
func Answer(ctx context.Context, d *design.Design, m *design.Model, tables Tables, tasks []Task, workers int, out *gob.Encoder) error {
	tallies := map[string]*estimate.Tally{}
	for _, t := range tasks {
		tally, err := estimate.UnmarshalTally(d, t.Tally)
		if err != nil {
			return err
		}
		tallies[t.Group] = tally
	}
	sourceOf, err := partitionSources(ctx, d, tables, tallies, workers)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		model := m
		if t.OwnModel {
			model = d.Model
		}
		if err := t.answer(ctx, sourceOf(t.Group), estimate.NewCoding(d, model, tallies[t.Group], t.Forward), out); err != nil {
			return err
		}
	}
	return nil
}

// partitionSources returns the way to each group's. Its size may count rows that are not fitted.
func partitionSources(ctx context.Context, d *design.Design, tables Tables, tallies map[string]*estimate.Tally, workers int) (func(group string) *Rows, error) {
	if len(d.Spec().GroupBy) > 0 {
		held, err := Hold(ctx, d, tables, tallies, workers)
		return func(group string) *Rows {
			source := held.Source(group, tallies[group], workers, 0)
			source.size = held.rows(group)
			return source
		}, err
	}
	source := Stream(tables, tallies[""], workers)
	source.size = 0
	for t, err := range tables(d.InputNames()) {
		if err != nil {
			return nil, err
		}
		source.size += int64(t.Len())
	}
	return func(string) *Rows { return source }, nil
}

func (t *Task) answer(ctx context.Context, source *Rows, c *estimate.Coding, out *gob.Encoder) error {
	defer source.Close(ctx)
	p := Pass{
		Coding: c, Effects: t.Effects, Random: NewGroupings(t.RandomTerms, t.RandomCells),
		Select: t.Select, At: t.At, Loss: t.Loss, Absorbed: t.Absorbed, Want: t.Want,
	}
	if t.By != nil {
		by := *t.By
		by.Keyed = len(by.Columns)
		n := &numberer{by: by, rows: source.size}
		_, rows, err := source.run(ctx, Pass{Coding: c, Want: n})
		if err != nil {
			return err
		}
		var list cellList
		if list, p.cells = listCells(n.levels(), int(rows)); t.Want == nil {
			return out.Encode(list)
		}
		source.workers = 1 // the rows of a cell may lie anywhere, and some wants write to their cells
	}
	totals, rows, err := source.run(ctx, p)
	if err != nil {
		return err
	}
	if err := out.Encode(rows); err != nil {
		return err
	}
	return encodeTotals(out, totals)
}
