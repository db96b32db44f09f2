package multipass

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/pass"
)

// quantile is the method of the quantile loss: the simplex method, on a reduction of the rows.
type quantile struct{ family.Quantile }

func (q quantile) heldOutLoss() family.Linearisation { return q.Quantile }

func (q quantile) minimise(f *fitter, estimator estimate.Estimator, near *optimum) (*optimum, error) {
	lasso, _ := estimator.(estimate.Lasso)
	r, err := newReduction(f, q.Parameter(), lasso.Penalty)
	if err != nil {
		return nil, err
	}
	found := &optimum{Coefficients: pass.Coefficients{Columns: make([]dd.Float, len(f.plain.Columns))}}
	var zero []bool
	if r.system.Factor.Rank() > 0 {
		solution, err := r.solve(near.columns())
		if err != nil {
			return nil, err
		}
		found.Columns, found.iterations = r.coefficients(solution.Coefficients), r.steps
		if slopes := len(f.plain.Columns) - f.plain.FirstSlope(); lasso.Penalty > 0 {
			for _, residual := range solution.Residuals[len(solution.Residuals)-slopes:] {
				zero = append(zero, residual == 0)
			}
		}
	}
	if lasso.Penalty > 0 {
		found.Columns, found.reported = f.plain.ReportSparse(found.Columns, zero)
	} else {
		found.reported = f.plain.Report(found.Columns)
	}
	return found, nil
}

// withoutSlopes takes the scores at the response's own quantile.
func (q quantile) withoutSlopes(f *fitter) (*estimate.System, error) {
	var null pass.Coefficients
	scores := balanced{Quantile: q.Quantile}
	if f.plain.FirstSlope() == 1 {
		responses := f.newSample(asTheyAre)
		if err := f.collect(responses, null); err != nil {
			return nil, err
		}
		share := q.Parameter() * floats.Sum(responses.Weights)
		intercept, below := responses.Reach(share)
		var tied float64
		for i, y := range responses.Values {
			if y == intercept {
				tied += responses.Weights[i]
			}
		}
		null.Columns, scores.onTheFit = []dd.Float{dd.New(intercept)}, q.Parameter()-(share-below)/tied
	}
	p, err := f.pose(f.at(null, scores), iterating)
	if err != nil {
		return nil, err
	}
	return p.System, nil
}

// balanced gives the rows on the fit the score that makes all the scores add up to 0.
type balanced struct {
	family.Quantile
	onTheFit float64
}

func (b balanced) Linearise(r *family.Rows, scratch *arena.Arena) family.Working {
	w := b.Quantile.Linearise(r, scratch)
	for i := range w.Residuals {
		if r.Residual(i) == 0 {
			w.Residuals[i] = b.onTheFit
		}
	}
	return w
}

// record has Powell's kernel estimate as its bread, as summary.rq(se = "ker") does.
func (q quantile) record(f *fitter, estimator estimate.Estimator, r *Record) error {
	found, err := q.minimise(f, estimator, f.warm.optimum())
	if err != nil {
		return err
	}
	own, err := f.ownProblem()
	if err != nil {
		return err
	}
	loss := f.newLossFit(found, own, r)
	if estimator.Traits().Shrinks || own.Factor.Rank() == 0 {
		return nil
	}
	kernel, err := q.kernel(f, found.Coefficients)
	if err != nil || kernel.Bandwidth == 0 {
		return err
	}
	bread, err := f.pose(f.at(found.Coefficients, kernel), iterating)
	if err != nil {
		return err
	}
	classical := []covariance.Meat{covariance.Identity(own.Factor.Rank())}
	if spec := f.plan.Design.Spec(); spec.Weights != "" && !spec.FrequencyWeights || f.selected.Decayed() {
		if classical, err = f.classicalMeats(own, true); err != nil {
			return err
		}
	}
	loss.Variance = q.Parameter() * (1 - q.Parameter())
	r.Meats, err = f.enclosedMeats(own, bread, classical)
	return err
}

// kernel makes a pass. It gives no bandwidth if the residuals' spread is rounding.
func (q quantile) kernel(f *fitter, at pass.Coefficients) (family.Kernel, error) {
	n, residuals := f.plain.N, f.newSample(byPrecision)
	if err := f.collect(residuals, at); err != nil {
		return family.Kernel{}, err
	}
	kernel := family.Kernel{Quantile: q.Quantile, Rounding: 1000 * f.noise(f.plain, at) / math.Sqrt(n)}
	spread := min(stat.StdDev(residuals.Values, residuals.Weights), (residuals.quantile(n, 0.75)-residuals.quantile(n, 0.25))/1.34)
	if spread > kernel.Rounding*f.plain.Weight/f.selected.Observations(1) {
		kernel.Bandwidth = q.Bandwidth(n) * spread
	}
	return kernel, nil
}
