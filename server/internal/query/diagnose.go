package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/kept"

	solverplan "example.com/gramian/solver/plan"
)

// Diagnosis is a second pass over rows. It answers from one version of a model,
// and holds no snapshot between tables. It solves a small model at the start. Of
// a large one it solves each group when its rows come, and ends if that group
// has changed by then.
type Diagnosis struct {
	Definition *model.Definition
	Version    int64

	id   string
	plan *plan
	mem  *budget.Lease
	pass *infer.Diagnosis
	// passOptions are the pass's own.
	passOptions solverplan.Options
	kept        func(*Diagnosis, design.Table) error

	fits     infer.Fits
	complete bool                      // fits holds every group
	stamps   map[uint64]int64          // if not, each group's at the start, by a hash of its key
	failures map[string]*refusal.Error // of the groups that rows belonged to
}

// stampBytes is the most that a map takes for one group's stamp.
const stampBytes = 40

// Diagnose starts a second pass, whose fits stay counted in mem. If the model keeps its
// rows, it hands those of the fits to kept, unless that is nil, which is to Add them.
func (r *Reader) Diagnose(
	ctx context.Context, id string, overrides *gramianv1.Options, mem *budget.Lease, kept func(*Diagnosis, design.Table) error,
) (d *Diagnosis, err error) {
	load := func(s *Snapshot) (*batch, error) {
		d = &Diagnosis{
			Definition: s.Definition, Version: s.Version, id: id, mem: mem,
			fits: infer.Fits{}, failures: map[string]*refusal.Error{}, kept: kept,
		}
		s.alone = true
		states, err := d.start(s, overrides)
		if err != nil {
			return nil, err
		}
		return d.plan.load(s, states, everything)
	}
	err = r.read(ctx, id, "", mem, load, func(b *batch) (err error) {
		d.Definition = b.def
		if d.pass, err = infer.Diagnose(b.def.Design, d.passOptions, d.fits); err != nil {
			return err
		}
		return d.solve(ctx, b)
	})
	if err != nil || d.complete || !d.OfKeptRows() {
		return d, err
	}
	return d, d.solveAll(ctx)
}

// OfKeptRows reports whether the pass is over the rows that the model keeps.
func (d *Diagnosis) OfKeptRows() bool { return d.plan.wantsRows }

// start returns the groups to solve at once.
func (d *Diagnosis) start(s *Snapshot, overrides *gramianv1.Options) ([]store.GroupState, error) {
	overrides, err := model.ReadOptions(d.Definition.Spec, overrides)
	if err != nil {
		return nil, err
	}
	o, err := d.Definition.Defaults.Override(overrides)
	if err != nil {
		return nil, err
	}
	// The pass gives the HC errors that it is asked for. Otherwise the fits have their own, whatever rows come.
	d.passOptions = o.Options
	asksForHC := overrides.GetCovariance() != gramianv1.Covariance_COVARIANCE_UNSPECIFIED && o.Covariance.ByRow()
	if asksForHC && !d.Definition.KeepsRows() && !d.onlyFromFit(o) {
		o, err = o.Override(&gramianv1.Options{Covariance: gramianv1.Covariance_COVARIANCE_CLASSICAL})
	} else {
		d.passOptions.Covariance, d.passOptions.Lags = covariance.Classical, nil
	}
	if err != nil {
		return nil, err
	}
	if overrides.GetMarginalEffects() { // which the pass does not give
		if err := d.Definition.CheckRead(o); err != nil {
			return nil, err
		}
	}
	o.MaxStaleness = 0
	d.plan = s.reader.newPlan(d.Definition, o)
	d.plan.wantsRows = d.kept != nil && d.Definition.KeepsRows()
	if _, err := infer.Diagnose(d.Definition.Design, d.passOptions, d.fits); err != nil { // before anything is solved
		return nil, err
	}
	const smallGroups = 4 * groupsAtOnce
	d.complete = !d.Definition.Grouped() || s.model.Groups <= smallGroups && s.model.Bytes <= model.SliceBytes/4
	if !d.complete {
		return nil, d.noteStamps(s)
	}
	return d.plan.states(s, nil, "", smallGroups)
}

// onlyFromFit reports whether o has the model's own covariance, which this pass could not give.
func (d *Diagnosis) onlyFromFit(o model.Options) bool {
	if o.Covariance != d.Definition.Defaults.Covariance {
		return false
	}
	_, err := infer.Diagnose(d.Definition.Design, o.Options, d.fits)
	return err != nil
}

// noteStamps reads every group's stamp. The version would not tell which groups
// change later, since after a failover it is given out again.
func (d *Diagnosis) noteStamps(s *Snapshot) error {
	if err := s.mem.Take(stampBytes * s.model.Groups); err != nil {
		return err
	}
	d.stamps = make(map[uint64]int64, s.model.Groups)
	return s.tx.GroupStamps(s.model, func(key string, stamp int64) { d.stamps[xxh3.HashString(key)] = stamp })
}

// changed reports whether a group has been written, made or deleted since the start.
func (d *Diagnosis) changed(g store.GroupState) bool {
	stamp, existed := d.stamps[xxh3.HashString(g.Key)]
	return existed != (g.Version > 0) || stamp != g.Stamp
}

func (d *Diagnosis) solve(ctx context.Context, b *batch) error {
	var bytes int64
	err := b.each(ctx, groupsAtOnce, func(fits []groupFit) (bool, error) {
		// Each counts the latest fits while it shows them, so this counts those before.
		if err := d.mem.Grow(ctx, bytes); err != nil {
			return false, err
		}
		bytes = 0
		for _, g := range fits {
			if g.Fit != nil {
				bytes += int64(g.Fit.Bytes())
			}
			if g.Fit != nil || g.Failure != nil {
				d.fits[g.key] = g.Outcome
			}
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	if err := d.mem.Grow(ctx, bytes); err != nil || !d.OfKeptRows() {
		return err
	}
	return d.handOver(b)
}

// handOver gives kept the rows of a batch's fits.
func (d *Diagnosis) handOver(b *batch) error {
	const mostRows = 1 << 14 // so that their answers fit in a message
	var rows kept.Rows
	for _, g := range b.groups {
		rows = append(rows, b.rows.byGroup[g.state.Key].Fitted(b.window.Oldest(g.state.Newest), b.horizon)...)
	}
	for t, err := range rows.Reader(b.def.Design).Tables(nil) {
		if err != nil {
			return err
		}
		for some := range kept.Cut(t, mostRows) {
			if err := d.kept(d, some); err != nil {
				return err
			}
		}
	}
	return nil
}

// solveAll solves every group of a large model, some at a time.
func (d *Diagnosis) solveAll(ctx context.Context) error {
	for from, more := "", true; more; {
		var states []store.GroupState
		err := d.solveUnchanged(ctx, func(s *Snapshot) (_ []store.GroupState, err error) {
			states, err = d.plan.states(s, nil, from, groupsAtOnce)
			return states, err
		})
		if err != nil || len(states) == 0 {
			return err
		}
		from, more = states[len(states)-1].Key+"\x00", len(states) == groupsAtOnce
	}
	return nil
}

// solveMissing solves those of the groups that no earlier table had.
func (d *Diagnosis) solveMissing(ctx context.Context, groups []string) error {
	groups = slices.DeleteFunc(slices.Clone(groups), func(key string) bool {
		_, solved := d.fits[key]
		return solved
	})
	if d.complete || d.OfKeptRows() || len(groups) == 0 {
		return nil
	}
	return d.solveUnchanged(ctx, func(s *Snapshot) ([]store.GroupState, error) {
		return s.tx.GroupStates(s.model, groups, d.plan.newestUpTo())
	})
}

// solveUnchanged solves some groups, which must be as they were at the start.
func (d *Diagnosis) solveUnchanged(ctx context.Context, choose func(*Snapshot) ([]store.GroupState, error)) error {
	load := func(s *Snapshot) (*batch, error) {
		s.alone = true
		states, err := choose(s)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(states, d.changed) {
			return nil, model.Errorf(model.ModelChanged, "the model %q changed during the second pass; start again, when it is not being written", d.id)
		}
		return d.plan.load(s, states, everything)
	}
	return d.plan.reader.read(ctx, d.id, d.Definition.UID, d.mem, load, func(b *batch) error { return d.solve(ctx, b) })
}

// Add diagnoses the rows of one table.
func (d *Diagnosis) Add(ctx context.Context, t design.Table) (*infer.Residuals, error) {
	bytes := (answerBytes + problemBytes) * int64(t.Len())
	if err := d.mem.Grow(ctx, bytes); err != nil {
		return nil, err
	}
	defer func() { d.mem.ShrinkTo(d.mem.Used() - bytes) }()
	groups, _, err := d.Definition.Design.Groups(t)
	if err != nil {
		return nil, err
	}
	if err := d.solveMissing(ctx, groups); err != nil {
		return nil, err
	}
	residuals, err := d.pass.Add(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, key := range groups {
		if failure := d.fits[key].Failure; failure != nil {
			d.failures[key] = failure
		}
	}
	return residuals, nil
}

// Summaries returns those of the groups that the rows belonged to, in order.
func (d *Diagnosis) Summaries(ctx context.Context) ([]Summary, error) {
	solved, err := d.pass.Summaries(ctx)
	if err != nil {
		return nil, err
	}
	byKey := make(map[string]Summary, len(solved))
	for _, summary := range solved {
		key := design.GroupKey(summary.Group...)
		byKey[key] = Summary{Key: key, Solved: summary}
	}
	for key, failure := range d.failures {
		byKey[key] = Summary{Key: key, Failure: failure}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Summary) int { return cmp.Compare(a.Key, b.Key) }), nil
}
