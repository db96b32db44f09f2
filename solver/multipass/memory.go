package multipass

import (
	"context"

	"example.com/gramian/solver/absorb"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// reservation is memory that the context's meter has granted.
type reservation struct {
	ctx   context.Context
	bytes int64
}

func (r *reservation) add(bytes int64) error {
	err := sum.Meter(r.ctx, bytes)
	if err == nil {
		r.bytes += bytes
	}
	return err
}

func (r *reservation) release() {
	_ = sum.Meter(r.ctx, -r.bytes) // giving back is never refused
	r.bytes = 0
}

// systemTriangles is what a system takes: its Gram matrix, and two for its factor.
const systemTriangles = 3

// columnBytes estimates what a fit holds for its columns. Its source counts the totals of its passes.
func columnBytes(p *plan.Plan, c *estimate.Coding) int64 {
	triangles := int64(systemTriangles)
	_, smooth := p.Design.Spec().Loss.(family.Smooth)
	squared := p.Design.Spec().Loss == nil
	if !smooth && (!squared || p.Model.Absorbs()) {
		triangles += systemTriangles - 1 // it has the system of the rows' own weights beside another
	}
	if !squared && !p.Estimator.Traits().HasStdErrors {
		triangles += systemTriangles
	}
	if p.ValidatesRows() {
		triangles += systemTriangles
	}
	if p.Covariance != covariance.Classical {
		triangles++
	}
	return 4<<10 + triangles*pass.TriangleBytes(c.Width())
}

// levelBytes estimates what a fit holds once it knows its levels.
func (f *fitter) levelBytes() (int64, error) {
	p, cells := f.plan, f.levels.Cells
	var bytes int64
	for _, keys := range f.levels.Keys {
		bytes += int64(cap(keys))
	}
	if len(f.levels.clusters) == 2 {
		bytes += 8 * cells
	}
	if p.Design.Spec().Loss != nil || p.ValidatesRows() {
		bytes += 2 * f.levels.by.RowBytes() * cells // for the levels of those that are kept
	}
	if own := f.levels.ownEffects; own != nil {
		bytes += absorb.Bytes(own, f.weighted(), f.selected.Total(1).Width()+1, f.workers)
	}
	if f.pass.Random.Terms != nil {
		products := pass.ByLevel{}.Bytes(&f.pass)
		if products/16 > pass.MostProducts {
			return 0, refusal.Exceeds("columns", products/16, pass.MostProducts, "the random terms' levels have too many products with the columns; use fewer of either")
		}
		bytes += 2 * products // the last fit's, beside those of the pass
	}
	factors := f.pass.Effects
	if len(factors) == 0 {
		return bytes, nil
	}
	bytes += absorb.Bytes(factors, f.weighted(), f.plain.Width(), f.workers) + f.iterates()*valueBytes(factors)
	if !f.needsEffectLeverages() {
		return bytes, nil
	}
	neededBy := refusal.Say("%v", p.Covariance)
	if p.Covariance.LeveragePower() == 0 {
		neededBy = refusal.Say("%s", refusal.Setting("half_life"))
	}
	leverages, err := absorb.LeverageBytes(factors, p.Design.Limits, neededBy)
	return bytes + leverages, err
}

// iterates bounds the sets of coefficients that a fit holds at once.
func (f *fitter) iterates() int64 {
	switch {
	case f.plan.LassoCV:
		return iteratesAtOnce + 8
	case f.plan.Design.Spec().Loss != nil:
		return 8 + int64(f.plain.Width()) // and the last projection beside the next
	}
	return 0
}

func valueBytes(factors []effects.Factor) (bytes int64) {
	for _, f := range factors {
		bytes += 8 * int64(f.Levels)
	}
	return bytes
}
