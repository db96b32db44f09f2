package multipass

import (
	"context"
	"errors"
	"math"
	"slices"

	"example.com/gramian/solver/absorb"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
)

// A source has one group's rows, here or on other machines.
type source interface {
	pass.Source
	Len() int64
	Number(context.Context, *estimate.Coding, pass.By) (*pass.Levels, error)
	Close(context.Context)
}

// A method is the way that some kind of loss is minimised.
type method interface {
	// minimise may start from the optimum of a like problem, or nil. It gives a
	// refusal.Error of kind NotConverged for rows that have no fit.
	minimise(f *fitter, estimator estimate.Estimator, near *optimum) (*optimum, error)
	// withoutSlopes returns a system whose products with the response are the scores of the fit without slopes.
	withoutSlopes(f *fitter) (*estimate.System, error)
	// heldOutLoss is what folds are scored by.
	heldOutLoss() family.Linearisation
	// record fits the rows, and writes down all that a read needs.
	record(f *fitter, estimator estimate.Estimator, r *Record) error
}

func methodOf(p *plan.Plan) method {
	switch loss := p.Design.Spec().Loss.(type) {
	case family.Smooth:
		if p.Model.Mixed() {
			return quasiLikelihood{newton{loss}}
		}
		return newton{loss}
	case family.Huber:
		return huber{loss}
	case family.Quantile:
		return quantile{loss}
	}
	return squares{}
}

// optimum is what a method has found.
type optimum struct {
	pass.Coefficients
	reported   []dd.Float
	problem    *problem // the last that was solved, if any
	iterations int
}

// columns returns nil for no optimum.
func (o *optimum) columns() []dd.Float {
	if o == nil {
		return nil
	}
	return o.Columns
}

// fitRecord is fit for a group that may have no rows, or no fit. It closes the source.
func fitRecord(ctx context.Context, p *plan.Plan, source source, selected estimate.Selection, workers int, earlier precedent) (*Record, error) {
	defer source.Close(ctx)
	blank, err := newRecord(p, selected)
	if err != nil || selected.Rows() == 0 {
		return blank, err
	}
	record := *blank
	err = fit(ctx, p, source, selected, workers, earlier, &record)
	if earlier.Record != nil && refusal.Is(err, refusal.NotConverged) { // only a fit from nothing may say that there is none
		record = *blank
		err = fit(ctx, p, source, selected, workers, precedent{}, &record)
	}
	if blank.Failure = failure(p.Design, err); blank.Failure != "" {
		return blank, nil
	}
	return &record, err
}

// failure returns the message of an error that must fail neither other groups, nor a model that more rows may mend.
func failure(d *design.Design, err error) string {
	spec := d.Spec()
	if clash, ok := errors.AsType[*pass.Clash](err); ok && spec.KeepRows {
		return d.RefuseClash([]string{clash.Column}, clash.Key, clash.Other).Message
	}
	refused, ok := errors.AsType[*refusal.Error](err)
	ownFaults := []refusal.Kind{refusal.NotConverged, refusal.BadSpec, refusal.BadOptions}
	if !ok || !slices.Contains(ownFaults, refused.Kind) || len(spec.GroupBy) == 0 && !spec.KeepRows {
		return ""
	}
	return refused.Message
}

// fit fills in the record of one group's selected rows.
func fit(ctx context.Context, p *plan.Plan, source source, selected estimate.Selection, workers int, earlier precedent, r *Record) error {
	memory := reservation{ctx: ctx}
	defer memory.release()
	f, err := newFitter(ctx, p, source, selected, workers, &memory)
	if err != nil {
		return err
	}
	if err := f.scalePenalties(); err != nil {
		return err
	}
	estimator := p.Estimator
	if p.ValidatesRows() {
		m, err := f.methodOfFolds()
		if err != nil {
			return err
		}
		if estimator, r.Validation, err = f.validate(m); err != nil {
			return err
		}
	}
	f.warm = f.warmFrom(earlier)
	if err := methodOf(p).record(f, estimator, r); err != nil || !p.MarginalEffects {
		return err
	}
	return f.recordMargins(r)
}

// fitter is some of one group's rows, as the driver sees them.
type fitter struct {
	ctx      context.Context
	plan     *plan.Plan
	source   pass.Source
	selected estimate.Selection
	workers  int
	levels   *levels
	size     int64      // the source's rows, of which some may stand for several
	warm     *warmStart // nil for a fit from nothing
	rough    bool       // its fits only score the penalties of a path

	// These follow the rows that are selected.
	total   int64            // has each as often as it repeats, where plain counts it once
	pass    pass.Pass        // has the coding, the effects and the selection
	kept    []bool           // by cell; nil for all the rows, or if they have no levels
	plain   *estimate.System // of the rows under their own weights; effects may not have been taken out
	effects *absorb.Effects  // nil without any
	own     *problem         // see ownProblem
}

func newFitter(ctx context.Context, p *plan.Plan, source source, selected estimate.Selection, workers int, memory *reservation) (*fitter, error) {
	plain, err := estimate.NewSystem(ctx, p.Design, p.Model, selected)
	if err != nil {
		return nil, err
	}
	if p.ColdStart && p.Design.Spec().Loss != nil {
		plain.PenaliseIntercept()
	}
	f := &fitter{ctx: ctx, plan: p, source: source, selected: selected, workers: workers, plain: plain, levels: chooseLevels(p)}
	f.size, f.total, plain.Rows = source.Len(), plain.Rows, source.Len()
	bytes := columnBytes(p, plain.Coding)
	if !f.remote() { // a remote source counts its cells as it finds them
		bytes += f.size * f.levels.by.RowBytes()
	}
	if err := memory.add(bytes); err != nil {
		return nil, err
	}
	if err := f.levels.number(ctx, p, source, plain); err != nil {
		return nil, err
	}
	f.pass = pass.Pass{Coding: plain.Coding, Effects: f.levels.effects, Random: f.levels.random}
	if bytes, err = f.levelBytes(); err != nil {
		return nil, err
	}
	if err := memory.add(bytes); err != nil {
		return nil, err
	}
	f.startEffects()
	return f, nil
}

func (f *fitter) startEffects() {
	if len(f.pass.Effects) > 0 {
		f.effects = absorb.New(f.source, f.workers, f.pass.Effects, f.kept, f.weighted())
	}
}

// remote reports whether the rows are on other machines.
func (f *fitter) remote() bool {
	_, remote := f.source.(*pass.Remote)
	return remote
}

// weighted reports whether some pass gives the cells weights.
func (f *fitter) weighted() bool {
	spec := f.plan.Design.Spec()
	return spec.Loss != nil || spec.Weights != "" || f.selected.Decayed() || f.repeats() || f.remote()
}

// repeats reports whether some of the source's rows stand for several. A pass takes their counts as frequencies.
func (f *fitter) repeats() bool { return f.size < f.selected.Rows() }

// selecting makes a pass, and returns the fitter of other rows of the same group.
func (f *fitter) selecting(rows pass.Selection) (*fitter, error) {
	some := *f
	some.pass.Select, some.kept, some.own = rows, nil, nil
	if rows.Masks() && f.levels.wanted() {
		some.kept = make([]bool, f.levels.Cells)
	}
	p := some.pass
	p.Loss = family.Squared{}
	products, also, err := runWith[*pass.Products](f, p, pass.Gram{}, pass.Count{Kept: some.kept})
	if err != nil {
		return nil, err
	}
	counts := also.(*pass.Counts)
	weighted := estimate.Weighted{Gram: products.Gram, Scales: f.plain.ScalesFor(products.Gram.Norms()), Weight: products.Weight.Hi}
	if some.plain, err = f.plain.Reweighed(f.ctx, weighted, false); err != nil {
		return nil, err
	}
	some.plain.Restrict(counts.Rows, counts.N())
	some.total = counts.Total
	some.startEffects()
	return &some, nil
}

// scalePenalties gives them the weight of the rows' trials, if they have any, and the units that standardize asks for.
func (f *fitter) scalePenalties() error {
	p := f.plan
	if p.Design.Spec().Loss == nil && !p.ValidatesRows() || !p.Estimator.Traits().Shrinks {
		return nil
	}
	if p.Model.Formula.Response.IsCounts() && !f.pass.Select.Masks() { // a sum takes no account of trials
		weighted, err := f.selecting(f.pass.Select)
		if err != nil {
			return err
		}
		*f = *weighted
	}
	if !p.Standardize {
		return nil
	}
	own, err := f.ownProblem()
	if err != nil {
		return err
	}
	own.Standardise()
	f.plain.ScalePenaltiesAs(own.System)
	return nil
}

// ownProblem returns that of least squares, under the rows' own weights.
func (f *fitter) ownProblem() (_ *problem, err error) {
	if f.own != nil {
		return f.own, nil
	}
	p := f.at(pass.Coefficients{}, family.Squared{})
	if f.effects == nil {
		f.own = &problem{System: f.plain, pass: p}
		return f.own, nil
	}
	f.own, err = f.pose(p, posing{exact: true, ceiling: math.Inf(1)})
	return f.own, err
}

// at returns the pass that linearises the rows at some coefficients.
func (f *fitter) at(c pass.Coefficients, loss family.Linearisation) pass.Pass {
	p := f.pass
	p.At, p.Loss = c, loss
	return p
}

// length returns the norm of a step in a problem, as if the rows' own weights had a mean of 1.
func (f *fitter) length(p *problem, step pass.Coefficients) float64 {
	squares := math.Abs(p.Gram.Quadratic(step.Columns).Hi)
	if p.projection != nil {
		squares += p.projection.Squares(step.Effects)
	}
	return math.Sqrt(squares * f.plain.N / f.plain.Weight)
}

// noise bounds the length of what rounding adds to the fitted values of some coefficients.
func (f *fitter) noise(s *estimate.System, c pass.Coefficients) float64 {
	norms := s.Gram.Norms()
	size := (math.Abs(s.ResponseCentre()) + c.LargestEffects()) * math.Sqrt(s.Weight)
	for j, x := range c.Columns {
		size += math.Abs(x.Hi) * norms[j]
	}
	return 1e-15 * size * math.Sqrt(f.plain.N/f.plain.Weight)
}
