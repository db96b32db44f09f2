package family

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"example.com/gramian/solver/internal/arena"
)

// columnarLosses are the losses that work on columns, each with responses that reach all its formulas.
var columnarLosses = map[Smooth][]float64{
	Logistic{}:        {0, 1, 0.3, 1e-9},
	Poisson{}:         {0, 1, 2, 0.3, 40, 1e12},
	QuasiPoisson{}:    {0, 2},
	Gamma{}:           {1e-9, 1, 1.7, 40, 1e12},
	Tweedie{}:         {0, 1, 1.7, 40},
	Tweedie{Power: 2}: {0.3, 1, 40},
}

// callersOwn hides all of a loss but its Smooth methods.
type callersOwn struct{ Smooth }

// repeated returns enough copies of a value to fill vectors and leave a ragged end.
func repeated(value float64) []float64 { return slices.Repeat([]float64{value}, 11) }

// usedArena lends columns that hold NaN.
func usedArena() *arena.Arena {
	scratch := new(arena.Arena)
	for range 10 {
		copy(scratch.Floats(11), repeated(math.NaN()))
	}
	scratch.Reset()
	return scratch
}

func TestColumnsAgreeWithRows(t *testing.T) {
	agree := func(a, b float64) bool { return scalar.EqualWithinRel(a, b, 1e-13) }
	for loss, ys := range columnarLosses {
		if _, slow := byColumns(loss, nil).(rowByRow); slow {
			t.Errorf("%v is evaluated row by row", loss)
		}
		for _, y := range ys {
			for _, eta := range []float64{-1e300, -800, -600, -40, -1, 0.05, 0.5, 3.7, 27.6, 40, 600, 800, 1e300} {
				plain := Rows{Response: repeated(y), Linear: repeated(eta)}
				weighted := Rows{Response: repeated(y), Linear: repeated(eta - 2), Offsets: repeated(2), Weights: repeated(3)}
				for _, r := range []*Rows{&plain, &weighted} {
					for _, fromStart := range []bool{false, true} {
						got := Newton{Smooth: loss, FromStart: fromStart}.Linearise(r, usedArena())
						want := Newton{Smooth: callersOwn{loss}, FromStart: fromStart}.Linearise(r, usedArena())
						// At the start of a large count, the deviance is all rounding.
						sameDeviance := agree(got.Deviance, want.Deviance) || fromStart && math.Abs(got.Deviance-want.Deviance) < 1e-13
						if !sameDeviance || !slices.EqualFunc(got.Weights, want.Weights, agree) || !slices.EqualFunc(got.Residuals, want.Residuals, agree) {
							t.Errorf("%v of %v at %v, from the start %v:\ngot  %v\nwant %v", loss, y, eta, fromStart, got, want)
						}
					}
				}
			}
		}
	}
}

func TestRowsOfNoWeightCountForNothing(t *testing.T) {
	for loss := range columnarLosses {
		for _, n := range []Newton{{Smooth: loss}, {Smooth: loss, FromStart: true}, {Smooth: callersOwn{loss}}} {
			for _, eta := range []float64{0, 800, math.Inf(-1), math.NaN()} {
				w := n.Linearise(&Rows{Response: repeated(1), Linear: repeated(eta), Weights: repeated(0)}, usedArena())
				if w.Deviance != 0 || !slices.Equal(w.Weights, repeated(0)) || !slices.Equal(w.Residuals, repeated(0)) {
					t.Errorf("%+v at %v: %+v", n, eta, w)
				}
			}
		}
	}
}

func TestNoDevianceChangesOnlyTheDeviance(t *testing.T) {
	r := &Rows{Response: repeated(1), Linear: repeated(0.7)}
	for _, loss := range []Smooth{Logistic{}, Poisson{}, callersOwn{Poisson{}}} {
		got, want := Newton{Smooth: loss, NoDeviance: true}.Linearise(r, usedArena()), Newton{Smooth: loss}.Linearise(r, usedArena())
		if got.Deviance != 0 || !slices.Equal(got.Weights, want.Weights) || !slices.Equal(got.Residuals, want.Residuals) {
			t.Errorf("%v: got %+v, beside %+v", loss, got, want)
		}
	}
}

// overriding has Logistic's methods for columns, but formulas of its own.
type overriding struct{ Logistic }

func (overriding) Evaluate(_, _ float64) (deviance, score, curvature float64) { return 1, 6, 2 }

func TestALossThatEmbedsOneOfOursKeepsItsOwnFormulas(t *testing.T) {
	w := Newton{Smooth: overriding{}}.Linearise(&Rows{Response: repeated(1), Linear: repeated(0)}, usedArena())
	if w.Deviance != 11 || !slices.Equal(w.Weights, repeated(2)) || !slices.Equal(w.Residuals, repeated(3)) {
		t.Errorf("got %+v", w)
	}
}

func TestNewtonKeepsNoScratchButItsResults(t *testing.T) {
	scratch := usedArena()
	w := Newton{Smooth: Poisson{}, FromStart: true}.Linearise(&Rows{Response: repeated(1), Linear: repeated(0)}, scratch)
	if want := 8 * (len(w.Weights) + len(w.Residuals)); scratch.Bytes() != want {
		t.Errorf("%d bytes are lent, want %d", scratch.Bytes(), want)
	}
}

func TestAnUnlikelyOutcomeKeepsItsDigits(t *testing.T) {
	for y, eta := range map[float64]float64{0: -100, 1: 100} {
		w := Newton{Smooth: Logistic{}}.Linearise(&Rows{Response: repeated(y), Linear: repeated(eta)}, usedArena())
		unlikely := math.Exp(-100)
		if !scalar.EqualWithinRel(w.Weights[0], unlikely, 1e-15) || w.Residuals[0] != 2*y-1 || !scalar.EqualWithinRel(w.Deviance, 22*unlikely, 1e-14) {
			t.Errorf("%v at %v: %+v", y, eta, w)
		}
	}
}

func TestThePoissonDevianceOfACloseFitKeepsItsDigits(t *testing.T) {
	for _, x := range []float64{-0.0999, -0.01, -1e-9, 1e-14, 1e-5, 0.05, 0.0999} {
		sum, term := new(big.Float).SetPrec(200), new(big.Float).SetPrec(200).SetFloat64(2*x)
		for n := 2.0; n < 30; n++ {
			sum.Add(sum, term.Quo(term.Mul(term, big.NewFloat(x)), big.NewFloat(n)))
		}
		want, _ := sum.Float64()
		if got, _, _ := (Poisson{}).Evaluate(1, x); !scalar.EqualWithinRel(got, want, 5e-16) {
			t.Errorf("at %v: got %v, want %v", x, got, want)
		}
	}
}

func BenchmarkNewton(b *testing.B) {
	const rows, blocks = 2048, 64 // too many rows for their branches to be learnt
	for loss, outcomes := range map[Smooth]int{Logistic{}: 2, Poisson{}: 5} {
		rng, all := rand.New(rand.NewPCG(1, 2)), make([]Rows, blocks)
		for k := range all {
			for range rows {
				all[k].Response = append(all[k].Response, float64(rng.IntN(outcomes)))
				all[k].Linear = append(all[k].Linear, rng.NormFloat64())
			}
		}
		for name, n := range map[string]Newton{
			"columns": {Smooth: loss}, "no deviance": {Smooth: loss, NoDeviance: true}, "rows": {Smooth: callersOwn{loss}},
		} {
			b.Run(fmt.Sprintf("%v/%s", loss, name), func(b *testing.B) {
				var scratch arena.Arena
				for k := 0; b.Loop(); k++ {
					n.Linearise(&all[k%blocks], &scratch)
					scratch.Reset()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
