package simplex

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/order"
)

// vertex is a fit that is exact on a basis of rows.
//
// A refresh finds it in double-double. Steps are in doubles, and round only
// what has changed since, so the last ones tell small residuals apart beside large fitted values.
type vertex struct {
	*Program
	basis   []int // by edge; −1 for a coefficient that is still at its start
	start   []dd.Float
	inverse *mat.Dense // its rows are the edges: each frees one row of the basis

	b      []dd.Float // as of the last refresh
	tilt   []float64
	travel float64 // bounds how far the coefficients have moved since, and their error

	norms, jitter   []float64 // by row
	residuals, ties []float64
	pulls           []float64 // each row's weight times ρ', or 0 in the basis
	gradient        []float64 // the Gradient, and Σ pull·x
	unit            float64   // the size of one row's pull·x

	slopes []float64 // of the fitted values along the current edge
	breaks order.Sample
}

// Fractions of the numbers that they are beside.
const (
	roundingError = 1e-13 // a smaller residual is 0
	leastPivot    = 1e-9
	// A pull of this size in one fixed direction leaves only one optimum, and a
	// smaller slope is flat.
	nudge, flat = 1e-7, 1e-12
)

// descend steps to an optimum.
func (v *vertex) descend(ctx context.Context) (s Solution, err error) {
	v.pulls, v.slopes = make([]float64, v.Rows()), make([]float64, v.Rows())
	refreshEvery := max(64, v.sparse) // with sparse columns, a refresh costs as much as that many steps
	for stale := refreshEvery; s.Steps < 1000*(len(v.start)+10); s.Steps++ {
		if err := ctx.Err(); err != nil {
			return s, err
		}
		if stale == refreshEvery {
			if err := v.refresh(); err != nil {
				return s, err
			}
			stale = 0
		}
		moved, bounded := v.improve()
		switch {
		case moved:
			stale++
		case stale > 0:
			stale = refreshEvery // only fresh numbers may say that it is done
			s.Steps--
		default:
			return Solution{
				Coefficients: v.b, Tilt: v.tilt, Residuals: v.residuals, Ties: v.ties, Steps: s.Steps, Unbounded: !bounded,
			}, nil
		}
	}
	return s, errors.New("the simplex method took too many steps")
}

func newVertex(p *Program, start []dd.Float) *vertex {
	n := p.Rows()
	v := &vertex{
		Program: p, start: start, basis: slices.Repeat([]int{-1}, len(start)), norms: p.norms(),
		jitter: make([]float64, n),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range v.norms {
		v.jitter[i] = random.Float64() - 0.5
	}
	v.unit = floats.Dot(v.norms, p.weights) / float64(max(n, 1)) * min(p.tau, 1-p.tau)
	return v
}

// enter makes a basis of the first rows that are independent.
func (v *vertex) enter(ctx context.Context, rows []int) {
	p := len(v.basis)
	v.inverse = mat.NewDense(p, p, nil)
	for k := range p {
		v.inverse.Set(k, k, 1)
	}
	for _, i := range rows {
		slopes, edge, steepest := v.slopesOf(i), -1, 1e3*leastPivot*v.norms[i]
		for k, slope := range slopes {
			if v.basis[k] < 0 && math.Abs(slope) > steepest {
				edge, steepest = k, math.Abs(slope)
			}
		}
		if edge >= 0 {
			v.basis[edge] = i
			v.pivot(edge, slopes)
		}
		if !slices.Contains(v.basis, -1) || ctx.Err() != nil {
			return
		}
	}
}

// refresh works everything out from the basis.
func (v *vertex) refresh() error {
	p := len(v.basis)
	rows, y, jitter := mat.NewDense(p, p, nil), slices.Clone(v.start), make([]float64, p)
	for k, i := range v.basis {
		if i < 0 {
			rows.Set(k, k, 1)
			continue
		}
		v.addRow(rows.RawRowView(k), 1, i)
		y[k], jitter[k] = dd.New(v.y[i]), v.jitter[i]
	}
	var factor mat.LU
	v.inverse = nil
	factor.Factorize(rows)
	v.inverse = &mat.Dense{}
	if err := factor.SolveTo(v.inverse, true, mat.NewDiagDense(p, slices.Repeat([]float64{1}, p))); err != nil {
		return err
	}
	v.tilt = make([]float64, p)
	for k, x := range jitter {
		floats.AddScaled(v.tilt, x, v.inverse.RawRowView(k))
	}
	v.ties = slices.Clone(v.jitter)
	v.addTimes(v.ties, -1, v.tilt)
	v.moveTo(v.through(y))
	for i := range v.pulls {
		v.pulls[i] = v.pull(i)
	}
	v.gradient = slices.Clone(v.Gradient)
	for k := range v.gradient {
		v.gradient[k] += nudge * v.unit / (float64(k) + math.Pi)
	}
	v.addRows(v.gradient, v.pulls, nil)
	return nil
}

// moveTo finds the residuals of some coefficients.
func (v *vertex) moveTo(b []dd.Float) {
	v.b, v.residuals, v.travel = b, v.residualsAt(b), roundingError*floats.Norm(linalg.Rounded(b, len(b)), 2)
	v.settle()
}

// through returns the fit of the basis's rows, by iterative refinement.
func (v *vertex) through(y []dd.Float) []dd.Float {
	b, misses := make([]dd.Float, len(y)), make([]float64, len(y))
	x := make([]dd.Float, v.dense)
	for range 4 {
		for k, i := range v.basis {
			fitted := b[k]
			if i >= 0 {
				fitted = kernel.Dot(v.denseRow(x, i), b[v.sparse:]).Add(v.sparseFit(i, b))
			}
			misses[k] = y[k].Sub(fitted).Hi
		}
		for k, miss := range misses {
			for j, x := range v.inverse.RawRowView(k) {
				b[j] = b[j].AddProduct(miss, x)
			}
		}
	}
	return b
}

// settle makes 0 of the residuals that are.
func (v *vertex) settle() {
	for i, r := range v.residuals {
		if math.Abs(r) <= roundingError*v.norms[i]*v.travel {
			v.residuals[i] = 0
		}
	}
	for _, i := range v.basis {
		if i >= 0 {
			v.residuals[i], v.ties[i] = 0, 0
		}
	}
}

func (v *vertex) pull(i int) float64 {
	side := v.residuals[i]
	if side == 0 {
		side = v.ties[i]
	}
	switch {
	case side > 0:
		return v.weights[i] * v.tau
	case side < 0:
		return v.weights[i] * (v.tau - 1)
	}
	return 0
}

// improve takes the steepest edge down, unless that goes down without end. It
// passes over an endless edge that only the nudge tilts.
func (v *vertex) improve() (moved, bounded bool) {
	var endless []int
	for {
		edge, sign, descent := v.steepest(endless)
		if edge < 0 {
			return false, true
		}
		if v.follow(edge, sign, descent) {
			return true, true
		}
		if descent > 100*nudge*v.unit*floats.Norm(v.inverse.RawRowView(edge), 2) {
			return false, false
		}
		endless = append(endless, edge)
	}
}

// steepest returns the edge, and the way along it, on which the objective falls fastest, or −1.
func (v *vertex) steepest(except []int) (edge int, sign, descent float64) {
	edge = -1
	best := flat * v.unit
	for k, i := range v.basis {
		direction := v.inverse.RawRowView(k)
		gain, way := floats.Dot(v.gradient, direction), 1.0
		cost := 1 - v.tau // of raising the fit above a row of the basis
		if gain < 0 {
			gain, way, cost = -gain, -1, v.tau
		}
		if i >= 0 {
			gain -= cost * v.weights[i]
		}
		if gain <= 0 {
			continue
		}
		if rate := gain / floats.Norm(direction, 2); rate > best && !slices.Contains(except, k) {
			edge, sign, descent, best = k, way, gain, rate
		}
	}
	return edge, sign, descent
}

// follow moves along an edge to the row at which the objective stops falling,
// and takes that into the basis. It reports false if there is no such row.
func (v *vertex) follow(edge int, sign, descent float64) bool {
	direction := v.inverse.RawRowView(edge)
	clear(v.slopes)
	v.addTimes(v.slopes, sign, direction)
	entering := v.lineSearch(descent, leastPivot*floats.Norm(direction, 2))
	if entering < 0 {
		return false
	}
	step, tieStep := v.residuals[entering]/v.slopes[entering], v.ties[entering]/v.slopes[entering]
	v.travel += math.Abs(step) * floats.Norm(direction, 2)
	floats.AddScaled(v.residuals, -step, v.slopes)
	floats.AddScaled(v.ties, -tieStep, v.slopes)
	v.basis[edge] = entering
	v.settle()
	for i, before := range v.pulls {
		v.pulls[i] = v.pull(i)
		if v.pulls[i] != before {
			v.addRow(v.gradient, v.pulls[i]-before, i)
		}
	}
	v.pivot(edge, v.slopesOf(entering))
	return true
}

// slopesOf returns those of a row's fitted value along each edge.
func (v *vertex) slopesOf(row int) []float64 {
	x, slopes := make([]float64, len(v.basis)), make([]float64, len(v.basis))
	v.addRow(x, 1, row)
	for k := range slopes {
		edge := v.inverse.RawRowView(k)
		slopes[k] = v.sparseDot(row, edge) + floats.Dot(x[v.sparse:], edge[v.sparse:])
	}
	return slopes
}

// pivot gives an edge to the row that has these slopes.
func (v *vertex) pivot(edge int, slopes []float64) {
	direction := v.inverse.RawRowView(edge)
	floats.Scale(1/slopes[edge], direction)
	for k, slope := range slopes {
		if k != edge && slope != 0 {
			floats.AddScaled(v.inverse.RawRowView(k), -slope, direction)
		}
	}
}

// lineSearch returns the row at which those that the fit has crossed make up
// for the descent, or −1.
func (v *vertex) lineSearch(descent, least float64) int {
	approaches := func(i int) bool { return v.pulls[i]*v.slopes[i] > 0 && math.Abs(v.slopes[i]) > least*v.norms[i] }
	v.breaks = order.Sample{Values: v.breaks.Values[:0], Weights: v.breaks.Weights[:0]}
	for i, slope := range v.slopes {
		if approaches(i) {
			v.breaks.Add(v.residuals[i]/slope, v.weights[i]*math.Abs(slope))
		}
	}
	if floats.Sum(v.breaks.Weights) < descent {
		return -1
	}
	step, _ := v.breaks.Reach(descent)

	// The rows that this step leaves at 0 are crossed in the order of their ties.
	var tied []int
	var crossings order.Sample
	rounding := roundingError * (v.travel + step*least/leastPivot)
	for i, slope := range v.slopes {
		left := v.residuals[i] - step*slope
		if left*slope > 0 && math.Abs(left) > rounding*v.norms[i] || !approaches(i) {
			continue
		}
		if math.Abs(left) > rounding*v.norms[i] {
			descent -= v.weights[i] * math.Abs(slope)
			continue
		}
		tied = append(tied, i)
		crossings.Add(v.ties[i]/slope, v.weights[i]*math.Abs(slope))
	}
	tie, _ := crossings.Reach(descent)
	return tied[slices.IndexFunc(tied, func(i int) bool { return v.ties[i]/v.slopes[i] == tie })]
}
