package estimate

import (
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Equation is all that a covariance needs of a regression. Its combinations are
// of the columns of the system's Gram matrix.
type Equation struct {
	*System
	Stage int // 0 for the model's own, and from 1 for its first stages
	// Directions are orthonormal. A row's scores are its values in them times its
	// value in Errors, and the covariance is that of the scores' totals.
	Directions [][]dd.Float
	Errors     []dd.Float
	RSS        dd.Float
	Parameters float64
	Shrinks    bool
}

// Equation returns the estimate's own.
func (e *Estimate) Equation() Equation {
	directions := e.Factor.Basis
	if e.Model.Instrumented() {
		directions = nil
		for _, unit := range e.Factor.Basis {
			directions = append(directions, e.projected(unit))
		}
	}
	return Equation{
		System: e.System, Directions: directions, Errors: e.Residual(e.Centred), RSS: e.RSS, Parameters: e.Parameters, Shrinks: e.Shrinks,
	}
}

// Equations returns the estimate's own, and then those of its first stages.
func (e *Estimate) Equations() []Equation {
	equations := []Equation{e.Equation()}
	for _, stage := range e.FirstStages() {
		equations = append(equations, stage.Equation)
	}
	return equations
}

// Rank returns the number of directions.
func (q Equation) Rank() int { return len(q.Directions) }

// Along sets dst to the value in each direction of a row, or of a total of rows.
func (q Equation) Along(dst []float64, row []dd.Float) {
	for k, direction := range q.Directions {
		dst[k] = linalg.Dot(direction, row).Hi
	}
}

// ErrorProducts returns, over a part's rows, the total of each column times the errors.
func (q Equation) ErrorProducts(part Part) []dd.Float {
	gram := q.GramOf(part.Sum)
	level, absorbed := q.Absorbed.Level(part.Label)
	if !absorbed {
		return gram.Times(q.Errors)
	}
	products := gram.Times(level.shifted(q.Errors))
	linalg.AddScaled(products, products[0], level.Shift)
	return products
}
