// Package fitting turns a call's rows into sums, and hands those to the ledger.
// It sums outside any transaction, and counts what it holds against the server's memory.
package fitting

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// Fitter fits rows to a catalog's models.
type Fitter struct {
	catalog *model.Catalog
	ledger  *ledger.Ledger
	reader  *query.Reader
}

// New returns a fitter.
func New(c *model.Catalog, l *ledger.Ledger, r *query.Reader) *Fitter {
	return &Fitter{catalog: c, ledger: l, reader: r}
}

// Request is one Fit or FitStream that stores its model.
type Request struct {
	Target   ledger.Target
	Spec     *gramianv1.ModelSpec // may be nil when the model exists
	BatchID  string
	Rows     *Rows
	Position *gramianv1.Position
	// Origins may grow until the rows have been read.
	Origins *ledger.Origins
	// Solved is given any fit that was made of the stored model, under its defaults.
	Solved func(ledger.Result, *infer.Fit)
}

// Store sums all of a request's rows, then commits them once. It releases mem.
func (f *Fitter) Store(ctx context.Context, r Request, mem *budget.Lease) (ledger.Result, error) {
	defer mem.Release()
	job := f.newJob(r.Rows, r.BatchID != "" || r.Position != nil, mem)
	job.parts.mostBytes = f.catalog.Limits.SpoolBytes
	defer job.close()
	t, err := f.ledger.Resolve(ctx, r.Target, r.BatchID, r.Spec, job.sample(ctx))
	if err != nil {
		return ledger.Result{}, cmp.Or(job.keepErr, err)
	}
	creates := t.Definition.UID == ""
	// A model may start empty, from no table or from a stream's first batch.
	needsRows := creates && !r.Target.Extends() && r.Rows.sent
	var parts sum.Parts
	if t.Definition, parts, err = job.sum(ctx, t.Definition, creates); err != nil {
		return ledger.Result{}, err
	}
	if needsRows && parts.Rows() == 0 {
		return ledger.Result{}, noRows(parts)
	}
	// Later rows may bring any level to a model that keeps them, and spooled parts are too many to solve here.
	joins := r.Rows.cluster != nil && r.Rows.cluster.Joins
	if creates && !joins && !t.Definition.KeepsRows() && job.parts.file == nil {
		if err := f.checkHypotheses(ctx, t.Definition, parts, job.records); err != nil {
			return ledger.Result{}, err
		}
	}
	w, err := f.ledger.NewWrite(t, ledger.Identify(r.BatchID, r.Position, job.digest.content()), *r.Origins, job.summed(parts))
	if err != nil {
		return ledger.Result{}, r.Rows.locate(err)
	}
	var fit *infer.Fit
	switch {
	case !needsRows || !isMixedFromSums(t.Definition):
	case job.parts.file != nil:
		w.CheckDraft = func(draft *store.Model) (err error) {
			fit, err = f.reader.SolveDraft(ctx, t.Definition, draft, mem)
			return err
		}
	default:
		if fit, err = f.solveMixed(ctx, t.Definition, parts, mem); err != nil {
			return ledger.Result{}, err
		}
	}
	result, err := f.ledger.Commit(ctx, w, mem)
	if fit != nil && err == nil && !result.Duplicate {
		r.Solved(result, fit)
	}
	return result, r.Rows.locate(err)
}

// Sum is Store for a fit that stores nothing, and so keeps no rows. The parts and Records stay counted in mem.
func (f *Fitter) Sum(ctx context.Context, spec *gramianv1.ModelSpec, rows *Rows, mem *budget.Lease) (*model.Definition, ledger.Summed, error) {
	if spec.GetKeepRows() {
		spec = proto.CloneOf(spec)
		spec.KeepRows = false
	}
	job := f.newJob(rows, false, mem)
	defer job.close()
	d, err := model.Define(spec, job.sample(ctx), &f.catalog.Limits)
	if err != nil {
		return nil, ledger.Summed{}, err
	}
	d, parts, err := job.sum(ctx, d, true)
	if err != nil {
		return nil, ledger.Summed{}, err
	}
	if parts.Rows() == 0 {
		return nil, ledger.Summed{}, noRows(parts)
	}
	if err := parts.CheckSpellings(d.Design); err != nil {
		return nil, ledger.Summed{}, rows.locate(err)
	}
	return d, job.summed(parts), f.checkHypotheses(ctx, d, parts, job.records)
}

// InMemory returns Sum as a ledger.Fitter.
func (f *Fitter) InMemory(ctx context.Context, mem *budget.Lease) ledger.Fitter {
	return func(spec *gramianv1.ModelSpec, tables iter.Seq2[design.Table, error]) (*model.Definition, ledger.Summed, error) {
		rows, stop, err := pull(tables)
		defer stop()
		if err != nil {
			return nil, ledger.Summed{}, err
		}
		return f.Sum(ctx, spec, rows, mem)
	}
}

// noRows names the columns that cost a fit its rows.
func noRows(parts sum.Parts) error {
	skipped := map[string]int64{}
	for _, part := range parts {
		for column, rows := range part.SkippedByColumn() {
			skipped[column] += rows
		}
	}
	var causes []string
	for _, column := range slices.Sorted(maps.Keys(skipped)) {
		causes = append(causes, fmt.Sprintf("%q is missing or invalid in %d", column, skipped[column]))
	}
	return model.Errorf(model.NoRows, "there is no usable row to fit: %s", cmp.Or(strings.Join(causes, ", "), "the table is empty, or every weight is 0"))
}

// checkHypotheses refuses a new model whose contrasts or tests name a level that
// its rows lack. With groups, any level may be another group's.
func (f *Fitter) checkHypotheses(ctx context.Context, d *model.Definition, parts sum.Parts, records multipass.Records) error {
	o := d.Defaults.Options
	if d.Grouped() || len(o.Contrasts)+len(o.Tests) == 0 && !o.BoundsLevels() {
		return nil
	}
	o.Lenient, o.CrossValidate, o.Now = false, false, f.catalog.Now()
	_, err := infer.Solve(ctx, d.Design, parts, records[""], o)
	return err
}

// isMixedFromSums reports whether only a solve of its sums can tell that a model has a fit.
func isMixedFromSums(d *model.Definition) bool {
	return d.Design.Model.Mixed() && !d.Grouped() && !d.KeepsRows() && !d.Need.NeedsPass
}

// solveMixed refuses a mixed model whose sums have no fit, as a pass would under another loss.
func (f *Fitter) solveMixed(ctx context.Context, d *model.Definition, parts sum.Parts, mem *budget.Lease) (*infer.Fit, error) {
	o := d.Defaults.Options
	o.Now = f.catalog.Now()
	solver, err := infer.NewSolver(d.Design, o)
	if err != nil {
		return nil, err
	}
	selection, err := o.Steps(d.Design).Select(d.Design, parts)
	if err != nil {
		return nil, err
	}
	if err := mem.Grow(ctx, selection.WorkspaceBytes()); err != nil {
		return nil, err
	}
	return solver.Solve(sum.WithMeter(ctx, func(bytes int64) error { return mem.Grow(ctx, bytes) }), selection, nil)
}
