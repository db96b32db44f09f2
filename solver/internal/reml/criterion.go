package reml

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/dense"
)

// point is the fit under some variances.
//
// It solves for the border in spherical coordinates, where each penalised coefficient has a
// variance of 1. One that has no variance gets a faint one, since the slope at 0 is wanted.
type point struct {
	*Problem
	variances []variance
	values    []float64 // of the parameters
	axes      []matrix  // by term: what each spherical coordinate adds to a level's coefficients

	// gram is that of the border and the response, once the blocks' effects are integrated out.
	gram         matrix
	blocksLogDet float64

	// criterion is minus twice the restricted log-likelihood, less a constant, or +Inf.
	criterion float64
	logDet    float64
	squares   float64 // of the residuals and the spherical coefficients

	inverse   matrix    // of the border's information
	spherical []float64 // its coefficients
	freedom   []float64 // each penalised one's degrees of freedom
	residual  []float64 // the combination of the border's own columns and the response that is left over
}

const faint = 1e-20

func (p *Problem) evaluate(ctx context.Context, variances []variance) (*point, error) {
	at := p.newPoint(variances)
	if err := at.sumBlocks(ctx); err != nil {
		return nil, err
	}
	return at, at.solve(ctx)
}

// changed is evaluate for variances that differ only in the kth.
func (at *point) changed(ctx context.Context, k int, variances []variance) (*point, error) {
	if at.terms[k].inBlocks {
		return at.evaluate(ctx, variances)
	}
	other := at.newPoint(variances)
	other.gram, other.blocksLogDet = at.gram, at.blocksLogDet
	return other, other.solve(ctx)
}

func (p *Problem) newPoint(variances []variance) *point {
	at := &point{Problem: p, variances: variances, values: p.pack(variances), criterion: math.Inf(1)}
	for _, v := range variances {
		at.axes = append(at.axes, v.axes(faint))
	}
	return at
}

func (at *point) solve(ctx context.Context) error {
	gram := at.gram.clone()
	at.transform(gram, at.toSpherical)
	at.inverse = gram.leading(at.border)
	for j := at.free; j < at.border; j++ {
		at.inverse.row(j)[j]++
	}
	logDet, ok := dense.Invert(ctx, at.inverse.data, at.border)
	if !ok {
		return ctx.Err()
	}
	at.logDet = at.blocksLogDet + logDet
	at.solveBorder(gram)
	if criterion := at.logDet + at.misfit(); !math.IsNaN(criterion) && !math.IsInf(criterion, 0) {
		at.criterion = criterion
	}
	return nil
}

func (at *point) sumBlocks(ctx context.Context) error {
	type totals struct {
		gram   matrix
		logDet dd.Float
	}
	all, err := sweep(ctx, at.Problem, func() *totals { return &totals{gram: zeros(at.border+1, at.border+1)} }, func(t *totals, b *block, index int) {
		t.logDet = t.logDet.Add(dd.New(b.load(index, at.values)))
		for r := range b.factor.rows {
			addOuter(t.gram, b.columns, b.factor.row(r)[b.size:], b.solved.row(r)[b.size:])
		}
	})
	at.gram = all[0].gram
	for i, t := range all {
		at.blocksLogDet += t.logDet.Hi
		if i > 0 {
			floats.Add(at.gram.data, t.gram.data)
		}
	}
	floats.Add(at.gram.data, at.within.data)
	at.gram.mirror()
	return err
}

func (at *point) solveBorder(gram matrix) {
	products := gram.row(at.border)[:at.border]
	at.spherical = at.inverse.apply(products)
	// The inverse's rounding would move the squares in proportion, and what it leaves of the equations makes up for that.
	left := slices.Clone(products)
	for j := range left {
		left[j] -= floats.Dot(gram.row(j)[:at.border], at.spherical)
		if j >= at.free {
			left[j] -= at.spherical[j]
		}
	}
	floats.Add(at.spherical, at.inverse.apply(left))
	at.squares = gram.at(at.border, at.border) - floats.Dot(at.spherical, products)
	at.freedom = make([]float64, at.border)
	for j := at.free; j < at.border; j++ { // it is 1 less the inverse's diagonal, but that would cancel
		at.freedom[j] = floats.Dot(at.inverse.row(j), gram.row(j)[:at.border])
	}
	at.findResidual()
}

// dropFaint makes exactly 0 the random effects that have no variance. The point then has no slopes.
func (at *point) dropFaint() {
	for k := range at.random {
		at.axes[k] = at.variances[k].axes(0)
	}
	at.findResidual()
}

func (at *point) findResidual() {
	at.residual = make([]float64, at.border+1)
	floats.ScaleTo(at.residual[:at.border], -1, at.spherical)
	at.fromSpherical(matrix{at.border, 1, at.residual[:at.border]})
	at.residual[at.border] = 1
}

// misfit is the residuals' part of the criterion.
func (at *point) misfit() float64 {
	if at.knownScale {
		return at.squares
	}
	return at.df * math.Log(at.squares/at.df)
}

// precision is 1 over the residual variance.
func (at *point) precision() float64 {
	if at.knownScale {
		return 1
	}
	return at.df / at.squares
}

// toSpherical turns rows of products with the border's columns into those with the spherical ones.
func (at *point) toSpherical(m matrix) { at.mixRows(m, func(axes matrix) matrix { return axes }) }

// fromSpherical turns rows of spherical coefficients into those of the border's columns.
func (at *point) fromSpherical(m matrix) { at.mixRows(m, matrix.transposed) }

func (at *point) mixRows(m matrix, mixer func(axes matrix) matrix) {
	for k, t := range at.terms {
		if t.inBlocks || t.width == 0 {
			continue
		}
		mix, mixed := mixer(at.axes[k]), make([]float64, t.width*m.columns)
		if t.width == 1 { // as most are
			floats.Scale(mix.at(0, 0), m.data[t.first*m.columns:][:t.levels*m.columns])
			continue
		}
		for level := range t.levels {
			rows := m.data[t.column(level)*m.columns:][:len(mixed)]
			dense.Multiply(mixed, mix.data, rows, t.width, t.width, m.columns)
			copy(rows, mixed)
		}
	}
}

// transform applies a change of rows to both sides of a symmetric matrix.
func (at *point) transform(m matrix, change func(matrix)) {
	if at.free == at.border {
		return
	}
	change(m)
	m.transpose()
	change(m)
}

// covariance returns that of the border's coefficients, over the residual variance.
func (at *point) covariance() matrix {
	covariance := at.inverse.clone()
	at.transform(covariance, at.fromSpherical)
	return covariance
}
