package multipass

import (
	"context"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
)

// Refit returns the record of a selection of one group's kept rows, on so many cores. An
// earlier record of the group, of any rows and options, only speeds it up, and may be nil.
// It reports its memory as [sum.WithMeter] describes.
func Refit(ctx context.Context, p *plan.Plan, selected estimate.Selection, rows kept.Rows, earlier *Record, workers int) (*Record, error) {
	record, err := refit(ctx, p, selected, rows, earlier, workers)
	if refusal.Is(err, refusal.RowsDiffer) {
		return nil, refusal.New(refusal.Damaged, "a group's kept rows are not those of its sums")
	}
	return record, err
}

func refit(ctx context.Context, p *plan.Plan, selected estimate.Selection, rows kept.Rows, earlier *Record, workers int) (*Record, error) {
	d, start := p.Design, precedent{Record: earlier}
	fitted := rows.Fitted(selected.Steps())
	held, total := fitted.Count()
	if total != selected.Rows() || p.DrawnFolds > 0 && total > held {
		// Either resolving the formula has changed which rows are skipped, or equal ones must go to different folds.
		return fitRecord(ctx, p, pass.Stream(rows.Reader(d).Tables, selected.Tally, workers), selected, workers, start)
	}
	if added := addedRows(p, selected, fitted, start.Record); added != nil {
		start.added = pass.Load(added.Reader(d), selected.Tally, workers, 0)
		defer start.added.Close(ctx)
	}
	memory := reservation{ctx: ctx}
	defer memory.release()
	heldRows := roomOf(ctx).heldBytes() / (inputBytes(d) + fitted.Bytes()/max(held, 1))
	if err := memory.add(min(held, heldRows) * inputBytes(d)); err != nil {
		return nil, err
	}
	return fitRecord(ctx, p, pass.Load(fitted.Reader(d), selected.Tally, workers, heldRows), selected, workers, start)
}

// addedRows guesses that the rows of an earlier record, which may be nil, are all still there, and that the
// last blocks hold the others. It returns those if the counts agree. A wrong guess costs a pass, and changes no answer.
func addedRows(p *plan.Plan, selected estimate.Selection, rows kept.Rows, earlier *Record) kept.Rows {
	if earlier == nil || earlier.Sample.Steps == nil {
		return nil
	}
	if first, _ := selected.Steps(); first != earlier.Sample.Steps.First || earlier.Choices.Formula != p.Model.Text {
		return nil
	}
	return rows.Newest(selected.Rows() - earlier.Sample.Rows)
}

// Serves reports whether a record of a group's kept rows, as they are now, is what a Refit
// would find. Newest is the last step with rows that the plan may use, in a design with time.
func (r *Record) Serves(p *plan.Plan, newest int64) bool {
	if r.Sample.Tally == nil || !p.ServedBy(r.Choices) {
		return false
	}
	tally, err := estimate.UnmarshalTally(p.Design, r.Sample.Tally)
	if err != nil || r.Reordered(p.Design, tally.Total(1)) {
		return false
	}
	_, last := tally.Steps()
	return p.Design.Spec().Time.Column == "" || last == newest
}

// ResolveKept returns the design that all of a model's kept rows make of one that is Unresolved.
func ResolveKept(ctx context.Context, d *design.Design, rows kept.Rows) (*design.Design, error) {
	resolved, err := d.Resolved(func(spec design.Spec) (design.Spec, error) {
		return Resolve(ctx, spec, d.InputNames(), rows.Reader(d).Tables)
	})
	if err == nil && resolved.Unresolved() {
		return nil, refusal.New(refusal.NotConverged, "no row has a value of the response %s", d.Model.Formula.Response)
	}
	return resolved, refusal.InBatch(err, -1)
}
