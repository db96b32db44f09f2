package multipass

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// validate holds out each fold in turn. It returns the estimator, with any penalty chosen.
func (f *fitter) validate(m method) (estimate.Estimator, *Validation, error) {
	found := &Validation{Error: math.NaN(), Folds: f.levels.Folds.Levels}
	estimator, err := f.choosePenalty(m, found)
	if err != nil || !f.plan.CrossValidate || found.Folds < 2 {
		return estimator, found, err
	}
	if i := slices.IndexFunc(found.Path, func(p estimate.PathPoint) bool { return p.Penalty == found.Lasso }); i >= 0 {
		found.Error = found.Path[i].Error
		return estimator, found, nil
	}
	folds, err := f.holdOut(m, []estimate.Estimator{estimator})
	if refusal.Is(err, refusal.NotConverged) { // the fit itself may still have an answer
		return estimator, found, nil
	}
	if err != nil {
		return nil, nil, err
	}
	found.Error, _ = estimate.MeanError(folds, 0)
	return estimator, found, nil
}

func (f *fitter) choosePenalty(m method, found *Validation) (estimate.Estimator, error) {
	switch tuner := f.plan.Estimator.(type) {
	case estimate.RidgeGCV:
		own, err := f.ownProblem()
		if err != nil {
			return nil, err
		}
		e, err := own.Solve(f.ctx, tuner)
		if err != nil {
			return nil, err
		}
		return e.Refit(), nil
	case estimate.LassoCV:
		lasso, err := f.chooseLasso(m, tuner)
		found.Lasso, found.Path = lasso.Penalty, lasso.Path
		return lasso, err
	}
	return f.plan.Estimator, nil
}

func (f *fitter) chooseLasso(m method, tuner estimate.LassoCV) (estimate.Lasso, error) {
	if f.levels.Folds.Levels < 2 {
		return estimate.Lasso{}, refusal.New(refusal.BadOptions, "%s needs at least 2 folds", refusal.Setting("lasso_cv"))
	}
	whole := *f // it may leave rows out
	null, err := m.withoutSlopes(&whole)
	if err != nil {
		return estimate.Lasso{}, err
	}
	return tuner.Choose(f.ctx, null, func(path []estimate.Lasso) ([]estimate.HeldOut, error) {
		estimators := make([]estimate.Estimator, len(path))
		for i, lasso := range path {
			estimators[i] = lasso
		}
		return whole.holdOut(m, estimators)
	})
}

// holdOut scores each fold under the fits to the others of some estimators, each near the last.
func (f *fitter) holdOut(m method, estimators []estimate.Estimator) (folds []estimate.HeldOut, err error) {
	for fold := range int32(f.levels.Folds.Levels) {
		rows := f.pass.Select
		rows.Folds, rows.Fold = f.levels.Folds, fold
		training, err := f.selecting(rows)
		if err != nil {
			return nil, err
		}
		training.rough = f.plan.LassoCV
		if err := training.scalePenalties(); err != nil {
			return nil, err
		}
		rows.HeldOut = true
		held, err := f.scoreFold(m, training, rows, estimators)
		if err != nil {
			return nil, err
		}
		folds, estimators = append(folds, held), estimators[:len(held.Errors)]
	}
	return folds, nil
}

// One pass scores so many fits.
const iteratesAtOnce = 25

func (f *fitter) scoreFold(m method, training *fitter, rows pass.Selection, estimators []estimate.Estimator) (held estimate.HeldOut, err error) {
	want, p := heldOutErrors{Loss: m.heldOutLoss()}, f.pass
	p.Select = rows
	if f.scoresBySum(m, estimators) {
		return f.scoreBySum(training, p, estimators)
	}
	var latest *optimum
	for i, estimator := range estimators {
		found, err := m.minimise(training, estimator, latest)
		ends := i > 0 && refusal.Is(err, refusal.NotConverged) // Huber's scale may not settle once the slopes fit half of the rows
		if err != nil && !ends {
			return held, err
		}
		if !ends {
			latest, want.Fits = found, append(want.Fits, found.Coefficients)
		}
		if ends || len(want.Fits) == iteratesAtOnce || i == len(estimators)-1 {
			if err := f.addErrors(&held, p, want, latest); err != nil {
				return held, err
			}
			want.Fits = nil
		}
		if ends {
			break
		}
	}
	if estimators[0].Traits().Shrinks {
		return held, nil
	}
	lacks, err := training.tellsLessThan(f)
	if lacks {
		held.Errors[0] = math.NaN()
	}
	return held, err
}

// scoresBySum reports whether a fold's errors can come from its Gram matrix, and that costs less than scoring its rows under every fit.
func (f *fitter) scoresBySum(m method, estimators []estimate.Estimator) bool {
	_, squared := m.(squares)
	return squared && f.effects == nil && f.plan.LassoCV && f.plain.BlockColumns() < len(estimators)
}

func (f *fitter) scoreBySum(training *fitter, heldOut pass.Pass, estimators []estimate.Estimator) (held estimate.HeldOut, err error) {
	heldOut.At, heldOut.Loss = pass.Coefficients{}, family.Squared{}
	rows, err := pass.Run[*pass.Products](f.ctx, f.source, heldOut, pass.Gram{})
	if err != nil {
		return held, err
	}
	held.Weight = rows.Weight.Hi
	var latest *optimum
	for _, estimator := range estimators {
		if latest, err = (squares{}).minimise(training, estimator, latest); err != nil {
			return held, err
		}
		held.Errors = append(held.Errors, max(rows.Gram.Quadratic(f.plain.Residual(latest.Columns)).Hi, 0))
	}
	return held, nil
}

// tellsLessThan reports whether some coefficient, beside any effects, depends on rows that only another fitter has.
func (f *fitter) tellsLessThan(whole *fitter) (bool, error) {
	some, err := f.ownProblem()
	if err != nil {
		return false, err
	}
	all, err := whole.ownProblem()
	if err != nil {
		return false, err
	}
	return some.Factor.Rank() < all.Factor.Rank(), nil
}

func (f *fitter) addErrors(held *estimate.HeldOut, p pass.Pass, want heldOutErrors, latest *optimum) error {
	if latest.problem != nil && latest.problem.projection != nil {
		want.Null.Effects = latest.problem.projection.Null()
	}
	totals, err := pass.Run[*heldOutErrors](f.ctx, f.source, p, want)
	if err != nil {
		return err
	}
	held.Weight, held.Errors = totals.Weight, append(held.Errors, totals.Errors...)
	return nil
}

// heldOutErrors is both the want and the totals of a pass that scores some fits.
// It passes over the rows whose effects the others do not tell.
type heldOutErrors struct {
	Loss family.Linearisation
	Fits []pass.Coefficients
	Null pass.Coefficients

	Weight float64
	Errors []float64
}

func (heldOutErrors) Bytes(*pass.Pass) int64 { return 0 }

func (e heldOutErrors) Start(*pass.Pass) pass.Totals {
	e.Errors = make([]float64, len(e.Fits))
	return &e
}

func (e heldOutErrors) Narrow(s *pass.Share) pass.Want {
	return heldOutErrors{Loss: e.Loss, Fits: s.EachCoefficients(e.Fits), Null: s.Coefficients(e.Null)}
}

func (e *heldOutErrors) AddRows(b *pass.Block) {
	var rows []int32
	for i, null := range b.Product(e.Null) {
		if b.Weight(i) > 0 && effects.Connected(null) {
			rows = append(rows, int32(i))
			e.Weight += b.Weight(i)
		}
	}
	held := b.Gather(rows)
	mark := b.Scratch.Mark()
	for k, fit := range e.Fits {
		held.Linear = held.Product(fit)
		e.Errors[k] += e.Loss.Linearise(&held.Rows, b.Scratch).Deviance
		b.Scratch.Release(mark)
	}
}

func (e *heldOutErrors) Add(other pass.Totals) {
	o := other.(*heldOutErrors)
	e.Weight += o.Weight
	floats.Add(e.Errors, o.Errors)
}
