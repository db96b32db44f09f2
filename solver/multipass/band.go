package multipass

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/order"
	"example.com/gramian/solver/internal/simplex"
	"example.com/gramian/solver/pass"
)

// trial is coefficients that may be a quantile fit's.
type trial struct {
	w      []dd.Float
	unsure float64 // doubles may give a smaller residual the wrong sign
	zero   float64 // a smaller residual is rounding even in double-double
}

func (r *reduction) newTrial(w []dd.Float) trial {
	noise := r.noise(r.plain, pass.Coefficients{Columns: w})
	return trial{w: w, unsure: 10 * noise, zero: 1e-11 * noise / math.Sqrt(r.plain.N)}
}

// residuals have the right signs, and are 0 for the rows on the fit.
func (t trial) residuals(b *pass.Block) []float64 {
	residuals, x := b.Product(pass.Coefficients{Columns: t.w}), make([]dd.Float, len(t.w))
	floats.SubTo(residuals, b.Targets, residuals)
	for i, residual := range residuals {
		if math.Abs(residual) < t.unsure {
			b.Row(x, i)
			residuals[i] = dd.New(b.Targets[i]).Sub(kernel.Dot(x, t.w)).Hi
			if math.Abs(residuals[i]) < t.zero {
				residuals[i] = 0
			}
		}
	}
	return residuals
}

// band is the rows that a sample's fit may have put on the wrong side.
//
// Most rows may lie on that fit, and one that stays there may count on either
// side. So these take sides as in the sample's [simplex.Solution], by a jitter
// less the tilt, and only those for which that is close are in the band.
type band struct {
	*reduction
	fit   trial
	tilt  pass.Coefficients
	later []trial // the rows that these have crossed are in it too

	off, on   distances // of the rows off the fit, and of the ties of those on it
	share     float64   // of the rows, that it takes
	scattered float64   // the share of rows that it takes wherever they are
}

// distances are a sample's from a fit, at a leverage of 1.
type distances struct {
	order.Sample
	limit float64 // of the band
}

func (d *distances) take(weight float64) {
	d.limit = math.Inf(1)
	if weight < floats.Sum(d.Weights) {
		d.limit, _ = d.Reach(weight)
	}
}

func (r *reduction) newBand(fit simplex.Solution, weights, leverages []float64) *band {
	n := &band{reduction: r, fit: r.newTrial(r.coefficients(fit.Coefficients)), tilt: r.direction(fit.Tilt)}
	for i, residual := range fit.Residuals[:len(leverages)] {
		kind := &n.off
		if residual == 0 {
			kind, residual = &n.on, fit.Ties[i]
		}
		kind.Add(math.Abs(residual)/math.Sqrt(leverages[i]), weights[i])
	}
	rank := float64(r.system.Factor.Rank())
	n.resize(8*math.Sqrt(r.tau*(1-r.tau)*rank/r.sampleRows) + 4*rank/r.sampleRows) // about four standard errors each way
	return n
}

// resize takes a share of the rows off the fit, and of those on it a share of all
// rows, since they must make up for the error of the whole sample.
func (n *band) resize(share float64) {
	n.share = share
	n.off.take(share * floats.Sum(n.off.Weights))
	n.on.take(share * n.plain.Weight)
}

// include widens the band, and adds the rows that w has crossed.
func (n *band) include(w []dd.Float) {
	n.later = append(n.later, n.newTrial(w))
	n.resize(1.5 * n.share)
}

// scatter widens a band that could not hold the fit. What it lacks may be far
// off, as a level's next value is, so it takes some rows from everywhere.
func (n *band) scatter() {
	n.scattered = n.share
	n.resize(2 * n.share)
}

// sides returns 0 for a row in the band, and for any other 1 or −1. Each pass gives a row the same.
func (n *band) sides(b *pass.Block) []float64 {
	sides, leverages := n.fit.residuals(b), n.leverages(b)
	var tilts []float64
	for i, side := range sides {
		// Multiples of the golden ratio are even in any stretch of rows, and at any stride.
		place, limit := float64(uint32(i)*0x9e3779b9)*0x1p-32, n.off.limit
		if side == 0 {
			if tilts == nil {
				tilts = b.Product(n.tilt)
			}
			side, limit = place-0.5-tilts[i], n.on.limit
		}
		sides[i] = math.Copysign(1, side)
		if math.Abs(side) < limit*math.Sqrt(leverages[i]) || place < n.scattered {
			sides[i] = 0
		}
	}
	for _, later := range n.later {
		for i, residual := range later.residuals(b) {
			if sides[i]*residual < 0 {
				sides[i] = 0
			}
		}
	}
	return sides
}
