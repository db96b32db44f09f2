package linalg

import (
	"cmp"
	"context"
	"math"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// descent is a lasso's coordinate descent. It only guesses which coefficients are active, so its vectors are float64s.
type descent struct {
	*lasso
	pulls   []float64
	squares []float64   // of each column, or 0 for one that is constant
	columns [][]float64 // of the Gram matrix; each is made when first needed
}

// descend sweeps until no coefficient changes its role. It gives up at about the cost of a factorisation.
func (l *lasso) descend(ctx context.Context) error {
	p := len(l.w)
	d := descent{lasso: l, pulls: Rounded(l.pull, p), squares: make([]float64, p), columns: make([][]float64, p)}
	for j := range p {
		if !l.constant(j) {
			d.squares[j] = l.gram.At(j, j).Hi
		}
	}
	patience := 10
	for sweeps, quiet := 0, 0; quiet < patience && sweeps < 10+p; sweeps++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		quiet++
		if d.sweep() {
			quiet, patience = 0, max(patience, sweeps/2)
		}
	}
	l.refresh()
	return nil
}

// sweep updates each coefficient in turn, and reports whether any changed its sign, or met or left a bound.
func (d descent) sweep() (changed bool) {
	for j, old := range d.w {
		if d.squares[j] == 0 {
			continue
		}
		var best dd.Float
		if alone := d.pulls[j] + d.squares[j]*old.Hi; math.Abs(alone) > d.penalty {
			best = old.Add(dd.New((d.pulls[j] - math.Copysign(d.penalty, alone)) / d.squares[j]))
		}
		best = d.bounds[j].Clamp(best)
		if best == old {
			continue
		}
		changed = changed || cmp.Compare(best.Hi, 0) != cmp.Compare(old.Hi, 0) || d.bounds[j].Inside(best) != d.bounds[j].Inside(old)
		if d.columns[j] == nil {
			d.columns[j] = Rounded(d.gram.Column(j), len(d.w))
		}
		kernel.Column{Values: d.columns[j]}.AddTo(d.pulls, old.Sub(best).Hi)
		d.w[j] = best
	}
	return changed
}
