package multipass

import (
	"math"

	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// care is the state of a second try at a fit of several effects. The fitted means of a sparse
// panel can be so far apart that the rounding of the heavy rows keeps the faint ones from settling.
type care struct {
	leastCurvature float64
	retreats       int
}

const (
	// faintest is a share of all the rows' curvature. The effects can still be solved for beside
	// it, and it adds nothing to the information that a double would hold.
	faintest    = 1e-19
	maxRetreats = 8
)

// wantsCare reports whether a descent has failed, or may only seem to have settled. A row whose mean is
// far under its response has a score that counts, at a weight that the solver of the effects may not feel.
// Pearson's statistic, the squares of the working residuals, is then far over the deviance.
func (d *descent) wantsCare(err error) bool {
	if d.care != nil || d.complete || len(d.pass.Effects) < 2 {
		return false
	}
	if err != nil {
		return refusal.Is(err, refusal.NotConverged)
	}
	p := d.latest.problem
	pearson := p.projection.Norms[len(p.Columns)]
	return p.projection.MayMissFaintRows() && pearson*pearson > 1e4*p.deviance
}

// poseCarefully solves for the effects to the last digit of each row. Where that fails, it says that the step went too far.
func (d *descent) poseCarefully(p pass.Pass, how posing, fromStart bool) (*problem, error) {
	how.exact = true
	if !fromStart {
		p.Loss = floored{p.Loss, d.care.leastCurvature}
	}
	found, err := d.pose(p, how)
	switch {
	case fromStart && err == nil && found.System != nil:
		d.care.leastCurvature = faintest * found.Weight / d.plain.Weight * float64(d.plain.Rows)
	case !fromStart && refusal.Is(err, refusal.NotConverged) && d.care.retreats < maxRetreats:
		d.care.retreats++
		return &problem{deviance: math.Inf(1)}, nil
	}
	return found, err
}

// floored gives some least curvature to the rows whose mean is far from their response, since
// that mean may all but vanish. Their scores stay, and so does the optimum.
type floored struct {
	family.Linearisation
	Least float64
}

func (f floored) Linearise(r *family.Rows, scratch *arena.Arena) family.Working {
	w := f.Linearisation.Linearise(r, scratch)
	for i, residual := range w.Residuals {
		if least := f.Least * r.Weight(i); w.Weights[i] < least && math.Abs(residual) > 0.5 {
			w.Weights[i], w.Residuals[i] = least, residual*(w.Weights[i]/least)
		}
	}
	return w
}
