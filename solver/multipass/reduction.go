package multipass

import (
	"errors"
	"math"
	"math/rand/v2"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/simplex"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// fewRows are solved whole.
const fewRows = 8192

// reduction is Portnoy and Koenker's way to a quantile fit of many rows. It
// fits a sample. Rows that are surely above or below that fit then add only a
// constant gradient, so the program to solve has just the others. A pass checks
// that none of them has changed sides, or brings in those that have.
type reduction struct {
	*fitter
	tau float64
	// A lasso is two more rows for each slope, of this weight: they lose τ and 1 − τ of its size.
	penalty float64
	system  *estimate.System // of the rows and those

	axes       *axes
	sampleRows float64
	probes     []pass.Coefficients // random combinations of the columns, each of length about √rank
	steps      int
}

func newReduction(f *fitter, tau, lasso float64) (r *reduction, err error) {
	r = &reduction{fitter: f, tau: tau, penalty: lasso * f.plain.OwnWeight(), system: f.plain}
	if lasso > 0 {
		if r.system, err = f.plain.WithPenaltyRows(f.ctx, r.penalty); err != nil {
			return nil, err
		}
	}
	factor := r.system.Factor
	n, rank := float64(f.plain.Rows), float64(factor.Rank())
	most := n / 3 // a fit that needs a larger sample is solved whole
	// A larger sample has a narrower band. This one has about as many rows as its band, which takes least memory.
	balanced := min(math.Pow(6*math.Sqrt(tau*(1-tau)*rank)*n, 2.0/3), most)
	if r.sampleRows = max(fewRows, balanced, 20*rank/min(tau, 1-tau)); r.sampleRows > most {
		return r, nil
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 3 {
		coordinates := make([]dd.Float, factor.Rank())
		for k := range coordinates {
			coordinates[k].Hi = random.NormFloat64()
		}
		r.probes = append(r.probes, pass.Coefficients{Columns: factor.Combine(coordinates, len(f.plain.Columns))})
	}
	return r, nil
}

// direction returns the combination of the columns that has these coordinates along the axes.
func (r *reduction) direction(coordinates []float64) pass.Coefficients {
	return pass.Coefficients{Columns: r.coefficients(linalg.Widened(coordinates))}
}

func (r *reduction) coefficients(coordinates []dd.Float) []dd.Float {
	return r.axes.combine(coordinates, len(r.plain.Columns))
}

// leverages estimates each row's, relative to the mean, and gives none under 1.
// The fit is least sure at such rows, and they bear on it most.
func (r *reduction) leverages(b *pass.Block) []float64 {
	leverages, scale := b.Floats(), r.plain.Weight/float64(len(r.probes)*r.system.Factor.Rank())
	clear(leverages)
	for _, probe := range r.probes {
		for i, x := range b.Product(probe) {
			leverages[i] += scale * x * x
		}
	}
	for i := range leverages {
		leverages[i] = max(leverages[i], 1)
	}
	return leverages
}

// solve returns the solution of the last program, whose last rows are any penalty's.
// It starts from some coefficients, or without them from least squares.
func (r *reduction) solve(start []dd.Float) (_ simplex.Solution, err error) {
	if r.axes, err = newAxes(r.ctx, r.system); err != nil {
		return simplex.Solution{}, err
	}
	if start == nil {
		start = r.system.Factor.Solve(r.system.ResponseProducts())
	}
	sampled, err := r.gather(nil)
	if err != nil {
		return simplex.Solution{}, err
	}
	at, err := r.optimise(sampled.Program, r.axes.coordinatesOf(r.system, start))
	if err != nil || r.probes == nil {
		return at, err
	}
	near := r.newBand(at, sampled.Weights(), sampled.leverages)
	for {
		reduced, err := r.gather(near)
		if err != nil {
			return at, err
		}
		optimum, err := r.optimise(reduced.Program, at.Coefficients)
		if err != nil {
			return at, err
		}
		if optimum.Unbounded {
			near.scatter()
			continue
		}
		at = optimum
		w := r.coefficients(at.Coefficients)
		check, err := pass.Run[*crossing](r.ctx, r.source, r.pass, crossing{near: near, fit: r.newTrial(w)})
		if err != nil || !check.crossed {
			return at, err
		}
		near.include(w)
	}
}

// optimise finds the program unbounded if the rows that are left out pull the fit away without end.
func (r *reduction) optimise(p *simplex.Program, start []dd.Float) (simplex.Solution, error) {
	whole := int64(p.Rows()) == r.plain.Rows
	r.addPenalty(p)
	solution, err := p.Solve(r.ctx, start)
	r.steps += solution.Steps
	if err == nil && solution.Unbounded && whole {
		err = errors.New("rounding hides its optimum")
	}
	if err != nil && r.ctx.Err() == nil {
		err = refusal.New(refusal.NotConverged, "the quantile fit did not converge: %v", err)
	}
	return solution, err
}

func (r *reduction) addPenalty(p *simplex.Program) {
	if r.penalty == 0 {
		return
	}
	for _, sign := range []float64{1, -1} {
		for _, row := range r.plain.PenaltyRows(dd.New(sign)) {
			p.AddRow(r.axes.entries(row), r.axes.appendDense(nil, row), 0, r.penalty)
		}
	}
}

// crossing is both the want and the totals of a pass that asks whether a fit puts a row outside the band on its other side.
type crossing struct {
	near    *band
	fit     trial
	crossed bool
}

func (crossing) Bytes(*pass.Pass) int64 { return 0 }

func (c crossing) Start(*pass.Pass) pass.Totals { return &c }

func (c *crossing) AddRows(b *pass.Block) {
	sides := c.near.sides(b)
	for i, residual := range c.fit.residuals(b) {
		if sides[i]*residual < 0 && b.Weight(i) > 0 {
			c.crossed = true
		}
	}
}

func (c *crossing) Add(other pass.Totals) { c.crossed = c.crossed || other.(*crossing).crossed }
