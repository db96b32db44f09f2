package simplex

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/dd"
)

func TestAProgramIsUnboundedOnlyWhereItsRowsCannotHoldTheGradient(t *testing.T) {
	p := NewProgram(0.5, 0, 2, 1)
	for _, y := range []float64{3, 1, 2, 5, 4} {
		p.AddRow(nil, []dd.Float{{Hi: 1}, {}}, y, 1)
	}
	s, err := p.Solve(t.Context(), []dd.Float{{}, {Hi: 7}})
	if err != nil || s.Unbounded || s.Coefficients[0].Hi != 3 || s.Coefficients[1].Hi != 7 {
		t.Errorf("want the median and the start, got %+v, %v", s, err)
	}
	p.Gradient[1] = 10
	s, err = p.Solve(t.Context(), []dd.Float{{}, {Hi: 7}})
	if err != nil || !s.Unbounded || s.Steps > 0 {
		t.Errorf("want no bound, and no step, got %+v, %v", s, err)
	}
}

// randomProgram has a sparse column for each level, and its rows written out. Its errors have heavy tails and uneven spreads.
func randomProgram(rows, levels, dense int, tau float64, tied bool) (*Program, *mat.Dense) {
	rng := rand.New(rand.NewPCG(uint64(rows), 1))
	p, x := NewProgram(tau, levels, dense, 2), mat.NewDense(rows, levels+dense, nil)
	for i := range rows {
		row := x.RawRowView(i)
		var entries []Entry
		if levels > 0 {
			entries, row[i%levels] = []Entry{{i % levels, 1}}, 1
		}
		values := make([]dd.Float, dense)
		for k := range values {
			if values[k].Hi = rng.NormFloat64(); tied {
				values[k].Hi = float64(rng.IntN(2))
			}
			row[levels+k] = values[k].Hi
		}
		y := floats.Sum(row) + math.Exp(values[0].Hi)*rng.NormFloat64()/math.Sqrt(rng.Float64())
		if tied {
			y = math.Round(y)
		}
		p.AddRow(entries, values, y, 0.1+rng.Float64())
	}
	return p, x
}

// A fit is optimal if the rows of its basis can balance the others with pulls that are within their bounds.
func TestTheInteriorStartLeavesFewStepsToAnOptimum(t *testing.T) {
	for _, shape := range [][3]int{{300, 0, 8}, {6000, 0, 30}, {700, 0, 70}, {3000, 60, 4}} {
		for _, tau := range []float64{0.5, 0.03, 0.9} {
			for _, tied := range []bool{false, true} {
				t.Run(fmt.Sprint(shape, tau, tied), func(t *testing.T) {
					p, x := randomProgram(shape[0], shape[1], shape[2], tau, tied)
					columns := len(p.Gradient)
					start := make([]dd.Float, columns)
					v := newVertex(p, start)
					nearest, _ := p.nearOptimum(t.Context(), p.residualsAt(start), v.jitter)
					v.enter(t.Context(), nearest)
					s, err := v.descend(t.Context())
					if err != nil || s.Unbounded || s.Steps > columns/4 {
						t.Fatalf("got %v, unbounded %t, after %d steps", err, s.Unbounded, s.Steps)
					}
					basis, gradient := mat.NewDense(columns, columns, nil), make([]float64, columns)
					for i, y := range p.y {
						for j, b := range s.Coefficients {
							y -= b.Hi * x.At(i, j)
						}
						onTheFit := math.Abs(y) < 1e-10
						if k := slices.Index(v.basis, i); k >= 0 && onTheFit {
							basis.SetCol(k, x.RawRowView(i))
							continue
						}
						pull := tau
						if onTheFit && s.Ties[i] < 0 || !onTheFit && y < 0 {
							pull--
						}
						floats.AddScaled(gradient, -p.weights[i]*pull, x.RawRowView(i))
					}
					var pulls mat.VecDense
					if err := pulls.SolveVec(basis, mat.NewVecDense(columns, gradient)); err != nil {
						t.Fatal(err)
					}
					for k, i := range v.basis {
						if pull := pulls.AtVec(k) / p.weights[i]; pull > tau+1e-6 || pull < tau-1-1e-6 {
							t.Fatalf("row %d would have to pull by %v", i, pull)
						}
					}
				})
			}
		}
	}
}

func TestAnInteriorThatFailsLeavesTheProgramToTheSimplexMethod(t *testing.T) {
	p, _ := randomProgram(2000, 0, 5, 0.5, false)
	p.Gradient[2] = 1e4
	if s, err := p.Solve(t.Context(), make([]dd.Float, 5)); err != nil || !s.Unbounded {
		t.Errorf("got %v, and unbounded %t", err, s.Unbounded)
	}
}
