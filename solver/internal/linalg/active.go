package linalg

import (
	"context"
	"math"

	"example.com/gramian/solver/internal/dd"
)

// activeSet is the coefficients of a lasso that an exact solve moves. Its vectors have an entry for each.
type activeSet struct {
	*lasso
	columns []int
	pieces  []Interval // within which the objective is quadratic
	factor  *Cholesky
}

// solveActive moves towards the best values of the active coefficients, and holds each that
// reaches 0 or a bound on the way. It reports false if the others may not be at their best yet.
func (l *lasso) solveActive(ctx context.Context) (settled bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	a := activeSet{lasso: l}
	for j, piece := range l.bounds {
		if !l.active(j) {
			continue
		}
		if l.penalty > 0 {
			piece = piece.side(l.w[j])
		}
		a.columns, a.pieces = append(a.columns, j), append(a.pieces, piece)
	}
	gram := l.gram.Select(a.columns)
	scales := gram.Norms()
	for i, j := range a.columns {
		scales[i] = max(scales[i], l.scales[j])
	}
	if a.factor, err = Factorize(ctx, gram, scales); err != nil {
		return false, err
	}
	defer l.refresh()
	if len(a.factor.Aliased) > 0 {
		return false, a.holdAliased(ctx)
	}
	return a.minimise(ctx)
}

// move goes a length along a direction, or until some coefficient reaches the end of its piece. It returns that one, or -1.
func (a activeSet) move(direction []dd.Float, length dd.Float) (stopper int, moved dd.Float) {
	stopper = -1
	for i, x := range direction {
		if end := a.pieces[i].End(x.Hi); x.Hi != 0 && !math.IsInf(end, 0) {
			if reach := dd.New(end).Sub(a.w[a.columns[i]]).Div(x); reach.Hi <= length.Hi {
				length, stopper = reach, i
			}
		}
	}
	for i, x := range direction {
		w := &a.w[a.columns[i]]
		*w = a.pieces[i].Clamp(w.Add(length.Mul(x)))
	}
	if stopper >= 0 {
		a.w[a.columns[stopper]] = dd.New(a.pieces[stopper].End(direction[stopper].Hi))
	}
	return stopper, length
}

// holdAliased follows each relation among the columns, which leaves the fit as it is, until some
// coefficient is held. It goes the way that lowers the penalty, or else takes the aliased one towards 0.
func (a activeSet) holdAliased(ctx context.Context) error {
	relations := a.factor.Null
	for k, null := range relations {
		if err := ctx.Err(); err != nil {
			return err
		}
		aliased := a.factor.Aliased[k]
		own := a.w[a.columns[aliased]]
		a.pieces[aliased] = a.pieces[aliased].side(own)
		var slope, size float64
		for i, x := range null {
			slope, size = slope+x.Hi*math.Copysign(1, a.w[a.columns[i]].Hi), size+math.Abs(x.Hi)
		}
		if a.penalty == 0 || !(math.Abs(slope) > 1e-11*size) {
			slope = own.Hi
		}
		held, _ := a.move(Scaled(null, dd.New(-math.Copysign(1, slope))), dd.New(math.MaxFloat64))
		if held < 0 {
			return ErrNotConverged
		}
		if held == aliased {
			continue
		}
		if math.Abs(null[held].Hi)*a.scales[a.columns[held]] < 1e-6*a.scales[a.columns[aliased]] {
			return nil // so small a pivot would spoil the other relations
		}
		for _, later := range relations[k+1:] {
			AddScaled(later, later[held].Div(null[held]).Neg(), null)
			later[held] = dd.Float{}
		}
	}
	return nil
}

// minimise takes Newton's step, in the factor's orthonormal basis. To hold a coefficient is there to
// project out one direction, which spares another factorisation until many are held.
func (a activeSet) minimise(ctx context.Context) (settled bool, err error) {
	n := len(a.columns)
	pull := make([]dd.Float, n)
	for i, j := range a.columns {
		pull[i] = a.net(a.pull[j], a.w[j].Hi)
	}
	left := a.factor.Project(pull)
	var held []int
	var directions [][]dd.Float
	for len(held) <= n/2 {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		step := a.factor.Combine(left, n)
		for _, i := range held {
			step[i] = dd.Float{}
		}
		stopper, moved := a.move(step, dd.New(1))
		if stopper < 0 {
			return held == nil, nil // projections lose digits, which a new factor restores
		}
		direction := a.loadings(stopper)
		for _, unit := range directions {
			AddScaled(direction, Dot(unit, direction).Neg(), unit)
		}
		squares := Dot(direction, direction)
		if !(squares.Hi > 0 && squares.Hi < math.Inf(1)) {
			break
		}
		direction = Scaled(direction, dd.New(1).Div(squares.Sqrt()))
		held, directions = append(held, stopper), append(directions, direction)
		left = Scaled(left, dd.New(1).Sub(moved))
		AddScaled(left, Dot(direction, left).Neg(), direction)
	}
	return false, nil
}

// loadings returns how far each basis vector moves the ith coefficient.
func (a activeSet) loadings(i int) []dd.Float {
	loadings := make([]dd.Float, len(a.columns))
	for k := i; k < len(loadings); k++ {
		loadings[k] = a.factor.Basis[k][i]
	}
	return loadings
}
