package sum

import (
	"cmp"
	"context"
	"iter"
	"sync/atomic"

	"example.com/gramian/solver/design"
)

// Reweighing sums rows under other weights and another response, as each
// iteration of a fit under another loss does.
type Reweighing struct {
	// Select, if set, is called first, and may drop some of the frame's rows.
	Select func(f *design.Frame, runs []design.Run) []design.Run
	// Run is called from any goroutine with rows that have no fault. It fills in
	// their positive weights and their response, or returns false to leave them out.
	Run func(f *design.Frame, r design.Run, weights, response []float64) bool
	// Thin, if over 1, takes only that fraction of each stretch of rows: 1 / Thin.
	Thin int
}

// Stream is the package's Stream, reweighed. It leaves nothing on the meter.
func (r *Reweighing) Stream(ctx context.Context, d *design.Design, tables iter.Seq2[design.Table, error]) (Parts, error) {
	var held atomic.Int64
	parts, err := sumTables(WithMeter(ctx, func(bytes int64) error {
		err := Meter(ctx, bytes)
		if err == nil {
			held.Add(bytes)
		}
		return err
	}), d, tables, true, r)
	return parts, cmp.Or(err, Meter(ctx, -held.Load()))
}

// thinned returns how many of a chunk's rows to take. r may be nil.
func (r *Reweighing) thinned(rows int) int {
	if r == nil || r.Thin <= 1 {
		return rows
	}
	return (rows + r.Thin - 1) / r.Thin
}

// apply changes the frame, and returns the runs that are left.
func (r *Reweighing) apply(f *design.Frame, runs []design.Run) []design.Run {
	if r.Select != nil {
		runs = r.Select(f, runs)
	}
	weights, response := f.Scratch.Floats(f.Rows), f.Scratch.Floats(f.Rows)
	kept := runs[:0]
	for _, run := range runs {
		if r.Run(f, run, run.Slice(weights), run.Slice(response)) {
			kept = append(kept, run)
		}
	}
	f.Weights, f.Values[f.Design.Response()][0] = weights, response
	return kept
}
