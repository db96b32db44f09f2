package infer

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// Sums match levels by name, so they can move to a model that orders its levels
// otherwise. Findings are by column, and so they keep the order that they are in.

// ordersIn cuts a spec's LevelOrders down to the levels that a total has. It never returns nil.
func ordersIn(total *sum.Sum, orders map[string][]string) map[string][]string {
	d, cut := total.Design(), map[string][]string{}
	for v := range d.Variables {
		column, _ := d.Variables[v].Input.Column()
		if d.Variables[v].Role != design.Factor || len(orders[column]) == 0 {
			continue
		}
		present := map[string]bool{}
		for _, level := range total.Levels(v, 0) {
			present[level] = true
		}
		cut[column] = slices.DeleteFunc(slices.Clone(orders[column]), func(level string) bool {
			return !present[d.Spec().LevelCase.Apply(level)]
		})
	}
	return cut
}

// reordered reports whether the design may order the total's levels otherwise than the findings.
func (found *Findings) reordered(d *design.Design, total *sum.Sum) bool {
	return !maps.EqualFunc(ordersIn(total, found.LevelOrders), ordersIn(total, d.Spec().LevelOrders), slices.Equal)
}

// meatOf returns the HC meat along an equation's directions, or nil if the stored one does not give it.
func (found *Findings) meatOf(ctx context.Context, q estimate.Equation, parts estimate.Selection) (*Meat, error) {
	meat, total := found.Meats[q.Stage], parts.Total(1)
	if q.Rank() == 0 || !found.reordered(q.Design, total) {
		return &meat, nil
	}
	system, err := estimate.NewSystem(ctx, q.Design.WithLevelOrders(found.LevelOrders), q.Model, parts)
	if err != nil {
		return nil, err
	}
	original, err := system.Solve(ctx, estimate.LeastSquares{})
	if err != nil {
		return nil, err
	}
	equations, stage := original.Equations(), 0
	if q.Stage > 0 { // it is of one column, which another order may move or leave out
		column := q.FirstStages()[q.Stage-1].Column
		stage = 1 + slices.IndexFunc(original.FirstStages(), func(s estimate.FirstStage) bool { return s.Column == column })
	}
	if q.Stage > 0 && stage == 0 || stage >= len(found.Meats) {
		return nil, nil
	}
	rotation, err := q.Rotation(ctx, equations[stage], total)
	if rotation == nil {
		return nil, err
	}
	meat = found.Meats[stage]
	var rotated mat.Dense
	rotated.Product(rotation, mat.NewSymDense(q.Rank(), meat.Matrix), rotation.T())
	meat.Matrix = rotated.RawMatrix().Data
	return &meat, nil
}
