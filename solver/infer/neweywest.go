package infer

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// NeweyWest is robust to unequal variances, and to correlation within a time
// step and over Options.Lags steps. With several rows to a step it is Driscoll
// and Kraay's. Only the steps that have rows count.
var NeweyWest Covariance = neweyWest{}

type neweyWest struct{}

func (neweyWest) String() string        { return "Newey-West" }
func (neweyWest) NeedsRows() bool       { return false }
func (neweyWest) walks() estimate.Walks { return estimate.Walks{Steps: true} }

func (neweyWest) check(spec design.Spec) error {
	if spec.Time.Column == "" {
		return design.Refuse(design.BadOptions, "the Newey-West covariance needs a spec with time")
	}
	return nil
}

// lags returns the options', or Newey and West's rule for so many steps.
func (o Options) lags(steps int) int {
	if o.Lags != nil {
		return *o.Lags
	}
	return int(4*math.Pow(float64(steps)/100, 2.0/9) + 1e-12)
}

func (neweyWest) refine(ctx context.Context, u *uncertainty, q estimate.Equation, parts estimate.Selection, o Options) error {
	steps, err := countSteps(ctx, parts)
	if err != nil {
		return err
	}
	u.steps, u.lags = steps.count, o.lags(steps.count)
	u.driscollKraay = q.Rows > int64(steps.count) || parts.Observations(1) > steps.weight*(1+leastDF)
	effective := steps.weight * steps.weight / steps.squaredWeight
	if !(effective > 1+leastDF) {
		u.withhold(design.NoteTooFewClusters, "Newey-West errors need at least 2 time steps")
		return nil
	}
	u.df = min(u.df, max(effective-1, 1))
	if q.Rank() == 0 {
		return nil
	}
	meat, err := bartlettMeat(ctx, q, parts, u.lags)
	if err != nil {
		return err
	}
	meat.ScaleSym(effective/(effective-1)*(q.N-1)/(q.N-q.Parameters), meat)
	u.setSandwich(q, meat)
	return nil
}

// stepCount counts the steps that have rows, and adds up their decay weights.
type stepCount struct {
	count                 int
	weight, squaredWeight float64
}

func countSteps(ctx context.Context, parts estimate.Selection) (steps stepCount, err error) {
	last := int64(design.NoStep)
	err = parts.EachPart(ctx, func(part estimate.Part) error {
		if part.Step != last {
			last = part.Step
			decay := parts.Decay(part.Step)
			steps.count++
			steps.weight += decay
			steps.squaredWeight += decay * decay
		}
		return nil
	})
	return steps, err
}

// bartlettMeat adds up the squares of the scores' totals over every run of lags + 1
// steps. Two steps are in as many runs together as their Bartlett weight says. The
// runs that hold all the steps are not repeated, since the scores add up to 0.
func bartlettMeat(ctx context.Context, q estimate.Equation, parts estimate.Selection, lags int) (*mat.SymDense, error) {
	meat, scores := mat.NewSymDense(q.Rank(), nil), mat.NewVecDense(q.Rank(), nil)
	current := run{total: make([]dd.Float, q.Gram.N)}
	addRun := func() {
		q.Along(scores.RawVector().Data, current.total)
		meat.SymRankOne(meat, 1/float64(lags+1), scores)
	}
	last := int64(design.NoStep)
	err := parts.EachPart(ctx, func(part estimate.Part) error {
		if part.Step != last {
			last = part.Step
			addRun()
			current.startStep()
		}
		if len(current.steps) > lags+1 {
			current.dropOldest()
		}
		current.add(parts.Decay(part.Step), q.ErrorProducts(part))
		return nil
	})
	for len(current.steps) > 0 {
		addRun()
		current.dropOldest()
	}
	return meat, err
}

// run holds the products of the columns with the errors, over consecutive steps.
type run struct {
	steps [][]dd.Float
	total []dd.Float
}

func (r *run) startStep() { r.steps = append(r.steps, make([]dd.Float, len(r.total))) }

// add adds to the newest step.
func (r *run) add(weight float64, products []dd.Float) {
	linalg.AddScaled(r.steps[len(r.steps)-1], dd.New(weight), products)
	linalg.AddScaled(r.total, dd.New(weight), products)
}

func (r *run) dropOldest() {
	linalg.AddScaled(r.total, dd.New(-1), r.steps[0])
	r.steps = r.steps[1:]
}
