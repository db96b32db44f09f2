package infer

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
)

// Sums match levels by name, so they can move to a model that orders its levels
// otherwise. A record is by column, and so it keeps the order that it is in.

// reordered reports whether the design may order the levels otherwise than the record.
func (r *read) reordered() bool {
	return r.record.Reordered(r.plan.Design, r.parts.Total(1))
}

// rotatedMeat returns the record's meat along an equation's directions, or nil if that does not give it.
func (r *read) rotatedMeat(kind covariance.Kind, q estimate.Equation) (*covariance.Meat, error) {
	system, err := estimate.NewSystem(r.ctx, q.Design.WithLevelOrders(r.record.LevelOrders), q.Model, r.parts)
	if err != nil {
		return nil, err
	}
	original, err := system.Solve(r.ctx, estimate.LeastSquares{})
	if err != nil {
		return nil, err
	}
	stage := 0
	if q.Stage > 0 { // it is of one column, which another order may move or leave out
		column := q.FirstStages()[q.Stage-1].Column
		stage = 1 + slices.IndexFunc(original.FirstStages(), func(s estimate.FirstStage) bool { return s.Column == column })
		if stage == 0 {
			return nil, nil
		}
	}
	recorded := original.Equations()[stage]
	meat, err := r.record.Meat(r.ctx, kind, recorded)
	if meat == nil || len(meat.Matrix) == 0 || err != nil {
		return meat, err
	}
	rotation, err := q.Rotation(r.ctx, recorded, r.parts.Total(1))
	if rotation == nil {
		return nil, err
	}
	var rotated mat.Dense
	rotated.Product(rotation, mat.NewSymDense(q.Rank(), meat.Matrix), rotation.T())
	meat.Matrix = rotated.RawMatrix().Data
	return meat, nil
}
