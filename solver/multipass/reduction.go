package multipass

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/simplex"
	"example.com/gramian/solver/sum"
)

// fewRows are solved whole.
const fewRows = 8192

// reduction is Portnoy and Koenker's way to a quantile fit of many rows. It
// fits a sample. Rows that are surely above or below that fit then add only a
// constant gradient, so the program to solve has just the others. A pass checks
// that none of them has changed sides, or brings in those that have.
type reduction struct {
	*group
	axes       *axes
	tau        float64
	sampleRows float64
	probes     [][]float64 // random combinations of the columns, each of length about √rank
	steps      int
	held       int64 // bytes, as told to the meter
}

func newReduction(g *group, tau float64) *reduction {
	n, rank := float64(g.Rows), float64(g.Factor.Rank())
	most := n / 3 // a fit that needs a larger sample is solved whole
	// A larger sample has a narrower band. This one has about as many rows as its band, which takes least memory.
	balanced := min(math.Pow(6*math.Sqrt(tau*(1-tau)*rank)*n, 2.0/3), most)
	r := &reduction{group: g, tau: tau, sampleRows: max(fewRows, balanced, 20*rank/min(tau, 1-tau))}
	if r.sampleRows > most {
		return r
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 3 {
		coordinates := make([]dd.Float, g.Factor.Rank())
		for k := range coordinates {
			coordinates[k].Hi = random.NormFloat64()
		}
		r.probes = append(r.probes, rounded(g.Factor.Combine(coordinates, len(g.Columns))))
	}
	return r
}

// direction returns the combination of the columns that has these coordinates along the axes.
func (r *reduction) direction(coordinates []float64) []float64 {
	wide := make([]dd.Float, len(coordinates))
	for k, x := range coordinates {
		wide[k].Hi = x
	}
	return rounded(r.coefficients(wide))
}

// leverages estimates each row's, relative to the mean, and gives none under 1.
// The fit is least sure at such rows, and they bear on it most.
func (r *reduction) leverages(b *block) []float64 {
	leverages, scale := b.floats(), r.Weight/float64(len(r.probes)*r.Factor.Rank())
	clear(leverages)
	for _, probe := range r.probes {
		for i, x := range b.times(probe) {
			leverages[i] += scale * x * x
		}
	}
	for i := range leverages {
		leverages[i] = max(leverages[i], 1)
	}
	return leverages
}

func (r *reduction) solve() (_ []dd.Float, err error) {
	defer func() {
		_ = sum.Meter(r.ctx, -r.held) // giving back is never refused
	}()
	if r.Factor.Rank() == 0 {
		return make([]dd.Float, len(r.Columns)), nil
	}
	if r.axes, err = r.newAxes(); err != nil {
		return nil, err
	}
	sampled, leverages, err := r.drawSample()
	if err != nil {
		return nil, err
	}
	at, err := r.optimise(sampled, r.startAlong(r.axes))
	if err != nil || r.probes == nil {
		return r.coefficients(at.Coefficients), err
	}
	near := r.newBand(at, sampled.Weights(), leverages)
	for {
		reduced, err := r.reduce(near)
		if err != nil {
			return nil, err
		}
		optimum, err := r.optimise(reduced, at.Coefficients)
		if err != nil {
			return nil, err
		}
		if optimum.Unbounded {
			near.scatter()
			continue
		}
		w := r.coefficients(optimum.Coefficients)
		if crossed, err := r.crosses(near, w); !crossed || err != nil {
			return w, err
		}
		at = optimum
		near.include(w)
	}
}

func (r *reduction) coefficients(coordinates []dd.Float) []dd.Float {
	return r.axes.combine(coordinates, len(r.Columns))
}

// optimise finds the program unbounded if the rows that are left out pull the fit away without end.
func (r *reduction) optimise(p *simplex.Program, start []dd.Float) (simplex.Solution, error) {
	solution, err := p.Solve(r.ctx, start)
	r.steps += solution.Steps
	if err == nil && solution.Unbounded && int64(p.Rows()) == r.Rows {
		err = errors.New("rounding hides its optimum") // no row is left out
	}
	if err != nil && r.ctx.Err() == nil {
		err = design.Refuse(design.NotConverged, "the quantile fit did not converge: %v", err)
	}
	return solution, err
}

// gather makes a pass that builds a program, along the axes.
// choose gives each row its weight in it, or 0 to leave it out.
func (r *reduction) gather(choose func(b *block, weights []float64), chosen func(b *block, row int)) (*simplex.Program, error) {
	dense := len(r.axes.dense)
	p := simplex.NewProgram(r.tau, len(r.axes.sparse), dense)
	var refused error
	err := r.visit(1, func(b *block) {
		weights := b.floats()
		choose(b, weights)
		var rows []dd.Float
		var entries [][]simplex.Entry
		x := make([]dd.Float, len(r.Columns))
		for i, weight := range weights {
			if weight > 0 {
				b.Row(x, i)
				rows, entries = r.axes.appendDense(rows, x), append(entries, r.axes.entries(x))
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for i, weight := range weights {
			if weight > 0 && refused == nil {
				p.Add(entries[0], rows[:dense], b.target[i]-b.centre, weight)
				chosen(b, i)
				rows, entries = rows[dense:], entries[1:]
			}
		}
		// The fit has 8 bytes a row for residuals, which it takes only after the last program.
		if more := p.Bytes() - 8*r.Rows - r.held; more > 0 && p.Rows() > fewRows && refused == nil {
			if refused = sum.Meter(r.ctx, more); refused == nil {
				r.held += more
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return p, refused
}

// drawSample takes rows with chances in proportion to their leverages, which it
// also returns, or all of a few rows.
func (r *reduction) drawSample() (p *simplex.Program, leverages []float64, err error) {
	var blocks atomic.Uint64
	p, err = r.gather(func(b *block, weights []float64) {
		random := rand.NewPCG(blocks.Add(1), 2)
		copy(b.workingWeights, r.leverages(b))
		for i := range weights {
			chance := 1.0
			if r.probes != nil {
				chance = min(b.workingWeights[i]*b.weight(i)*r.sampleRows/r.Weight, 1)
			}
			weights[i] = 0
			if float64(random.Uint64()>>11)*0x1p-53 < chance {
				weights[i] = b.weight(i) / chance
			}
		}
	}, func(b *block, row int) { leverages = append(leverages, b.workingWeights[row]) })
	return p, leverages, err
}

// reduce returns the program of the rows in the band, with the gradient of the others.
func (r *reduction) reduce(near *band) (*simplex.Program, error) {
	gradient := make([]dd.Float, len(r.Columns))
	p, err := r.gather(func(b *block, weights []float64) {
		pulls := near.sides(b)
		for i, side := range pulls {
			weights[i] = 0
			switch {
			case side > 0:
				pulls[i] = b.weight(i) * r.tau
			case side < 0:
				pulls[i] = b.weight(i) * (r.tau - 1)
			default:
				weights[i] = b.weight(i)
			}
		}
		part := make([]float64, len(gradient))
		b.AddRows(part, pulls)
		for j, x := range part {
			r.add(&gradient[j], x)
		}
	}, func(*block, int) {})
	if err != nil {
		return nil, err
	}
	for _, e := range r.axes.entries(gradient) {
		p.Gradient[e.Column] = e.Value
	}
	copy(p.Gradient[len(r.axes.sparse):], rounded(r.axes.appendDense(nil, gradient)))
	return p, nil
}

// crosses makes a pass, and reports whether w puts a row outside the band on its other side.
func (r *reduction) crosses(near *band, w []dd.Float) (bool, error) {
	var crossed atomic.Bool
	fit := r.newTrial(w)
	err := r.visit(1, func(b *block) {
		sides := near.sides(b)
		for i, residual := range fit.residuals(b) {
			if sides[i]*residual < 0 {
				crossed.Store(true)
			}
		}
	})
	return crossed.Load(), err
}
