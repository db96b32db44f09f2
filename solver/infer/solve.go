package infer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Solve fits the parts of one group, and leaves them as they are. The record is
// what multipass.Sum gave with them, or nil.
func Solve(ctx context.Context, d *design.Design, parts sum.Parts, record []byte, o plan.Options) (*Fit, error) {
	s, err := NewSolver(d, o)
	if err != nil {
		return nil, err
	}
	selection, err := o.Steps(d).Select(d, parts)
	if err != nil {
		return nil, err
	}
	return s.Solve(ctx, selection, record)
}

// A Solver fits many selections of one design under the same options. It is safe for concurrent use.
type Solver struct {
	plan    *plan.Plan
	details Details                         // those that its fits must be able to give
	like    atomic.Pointer[estimate.Coding] // of a recent fit
}

// NewSolver refuses options that do not suit the design.
func NewSolver(d *design.Design, o plan.Options) (*Solver, error) {
	p, err := plan.New(d, o)
	if err != nil {
		return nil, err
	}
	return &Solver{plan: p, details: AllDetails}, nil
}

// Solve takes parts that a store has selected, by the plan's Steps and Walks, and that need not fit in memory.
func (s *Solver) Solve(ctx context.Context, parts estimate.Selection, record []byte) (*Fit, error) {
	if record == nil {
		return s.solve(ctx, parts, nil)
	}
	decoded, err := multipass.UnmarshalRecord(record)
	if err != nil {
		return nil, err
	}
	return s.solve(ctx, parts, decoded)
}

func (s *Solver) solve(ctx context.Context, parts estimate.Selection, record *multipass.Record) (*Fit, error) {
	parts.Like = s.like.Load()
	f, err := (&read{ctx: ctx, plan: s.plan, parts: parts, record: record, details: s.details}).solve()
	if err == nil && !f.estimate.SharesColumns(parts.Like) {
		s.like.Store(f.estimate.Coding)
	}
	return f, err
}

// read is one solve.
type read struct {
	ctx     context.Context
	plan    *plan.Plan
	parts   estimate.Selection
	record  *multipass.Record // nil if there is none of these rows
	details Details
}

func (r *read) solve() (*Fit, error) {
	system, err := r.pose()
	if err != nil {
		return nil, err
	}
	f := &Fit{plan: r.plan, sample: newSample(r.plan.Model, r.parts), folds: r.folds(), crossValidationError: math.NaN()}
	if r.parts.Ahead > 0 {
		f.notes.Add(note.FutureRows, "%d rows are too far ahead of the clock and were left out; set as_of to use them", r.parts.Ahead)
	}
	if r.plan.Model.Absorbs() {
		f.storedEffects = sync.OnceValue(f.findEffects)
	}
	loss := r.plan.Design.Spec().Loss
	if loss != nil {
		f.loss = &lossFit{Loss: loss}
	}
	if loss != nil && system.Rows > 0 {
		err = r.restoreLoss(f, system)
	} else {
		err = r.minimiseSquares(f, system)
	}
	if err != nil {
		return nil, err
	}
	if r.plan.CrossValidate {
		if f.crossValidationError, err = r.crossValidate(f); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.findMargins(f), r.findProfiles(f)); err != nil {
		return nil, err
	}
	if err := cmp.Or(f.checkHypotheses(), f.checkBounds()); err != nil {
		return nil, err
	}
	return f, nil
}

// pose returns the system of the rows under their own weights.
func (r *read) pose() (*estimate.System, error) {
	p := r.plan
	if err := r.useRecord(); err != nil {
		return nil, err
	}
	system, err := estimate.NewSystem(r.ctx, p.Design, p.Model, r.parts)
	if errors.Is(err, estimate.ErrOtherColumns) {
		return nil, p.RefuseWithoutRows("%v", err)
	}
	if err != nil {
		return nil, err
	}
	if r.record == nil && p.NeedsRows && system.Rows > 0 {
		return nil, refusal.New(refusal.Frozen, "the fit needs all its rows in one call: %s", p.Reason)
	}
	if p.Design.Spec().Loss == nil {
		err = r.sumRandom(system)
	}
	return system, err
}

// useRecord gives the selection what the record has of it, or drops a record of other
// rows. It refuses a read that needs what the record lacks.
func (r *read) useRecord() (err error) {
	p, record := r.plan, r.record
	if record == nil {
		return nil
	}
	if record.Sample.Tally != nil && multipass.KeepsTally(p) {
		if r.parts.Tally, err = estimate.UnmarshalTally(p.Design, record.Sample.Tally); err != nil {
			return err
		}
		if !p.Design.Spec().KeepRows { // whose window does follow the clock
			r.parts.Ahead = record.Sample.Ahead
		}
	}
	if !record.IsOf(r.parts.Tally) {
		r.record = nil
		return nil
	}
	r.parts.Format2 = record.Format2 != nil
	if !p.NeedsRows {
		return nil
	}
	if record.Failure != "" {
		return refusal.New(refusal.NotConverged, "%s", record.Failure)
	}
	if err := p.CheckRead(record.Choices); err != nil {
		return err
	}
	if r.reordered() {
		return p.RefuseWithoutRows("another order of levels")
	}
	if p.Design.Summable() || !p.Model.Absorbs() || p.Design.Spec().Loss != nil || r.parts.Rows() == 0 {
		return nil
	}
	if r.parts.Effects = record.EffectsOf(p.Design, p.Model); r.parts.Effects == nil {
		return p.RefuseWithoutRows("a sub-model with other effects")
	}
	return nil
}

func (r *read) minimiseSquares(f *Fit, s *estimate.System) error {
	if r.plan.Standardize {
		s.Standardise()
	}
	estimator, err := r.chooseEstimator(s)
	if err != nil {
		return err
	}
	if f.estimate, err = s.Solve(r.ctx, estimator); err != nil {
		return err
	}
	if f.estimate.Mixed != nil {
		f.errors = r.mixedUncertainty(f.estimate)
		return nil
	}
	if f.errors, err = r.findUncertainty(f.estimate.Equation()); err != nil {
		return err
	}
	return r.testFirstStages(f)
}

// chooseEstimator returns the plan's, with the penalty that any folds choose.
func (r *read) chooseEstimator(s *estimate.System) (estimate.Estimator, error) {
	tuner, tunes := r.plan.Estimator.(estimate.LassoCV)
	switch {
	case r.plan.Model.Mixed():
		return r.reml(), nil
	case !tunes || s.Rows == 0:
		return r.plan.Estimator, nil
	case r.plan.ValidatesRows():
		found := r.record.Validation
		if found == nil {
			return nil, damaged("its folds")
		}
		return tuner.At(found.Lasso, found.Path), nil
	case r.parts.Labels < 2:
		return nil, refusal.New(refusal.BadOptions, "%s needs at least 2 partition labels", refusal.Setting("lasso_cv"))
	}
	return tuner.Choose(r.ctx, s, s.ValidateLabels(r.ctx, r.parts))
}

// folds counts those that the fit holds out.
func (r *read) folds() int {
	switch {
	case !r.plan.Validates():
	case !r.plan.ValidatesRows():
		return r.parts.Labels
	case r.record != nil && r.record.Validation != nil && r.plan.Validated(r.record.Choices):
		return r.record.Validation.Folds
	}
	return 0
}

func (r *read) crossValidate(f *Fit) (float64, error) {
	if !r.plan.ValidatesRows() {
		return f.estimate.CrossValidate(r.ctx, r.parts, &f.notes)
	}
	if r.record == nil || r.record.Validation == nil || !r.plan.Validated(r.record.Choices) {
		f.notes.Add(note.NoCrossValidation, "folds that are drawn need a second pass over the rows, and this model had none over exactly these rows and terms; "+
			"fit them in one call or with keep_rows, or name the folds' column in partition_by")
		return math.NaN(), nil
	}
	found := r.record.Validation
	if found.Folds < 2 {
		f.notes.Add(note.NoCrossValidation, "cross-validation needs at least 2 folds")
	} else if math.IsNaN(found.Error) {
		f.notes.Add(note.NoCrossValidation, "some fold cannot be predicted from the others: only it has some level or combination of values, or they have no fit")
	}
	return found.Error, nil
}

func damaged(what string) error {
	return refusal.New(refusal.Damaged, "what a stored fit holds of %s does not fit its model", what)
}
