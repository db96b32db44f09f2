// Package absorb takes fixed effects out of a pass's columns. It fits every
// column on the effects, and later passes then sum what is left. An error in
// that fit is orthogonal to what should be left, so it enters those sums only squared.
package absorb

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Effects are those of one model, among one selection of a source's rows.
type Effects struct {
	source    pass.Source
	workers   int
	factors   []effects.Factor
	kept      []bool
	weighted  bool
	structure *effects.Structure // made with the first projection
	weights   []float64          // of the last pass, if the solver needs them
}

// New takes each cell's levels, and the cells that are selected, or nil for all.
// weighted says that some pass will give them weights.
func New(source pass.Source, workers int, factors []effects.Factor, kept []bool, weighted bool) *Effects {
	e := &Effects{source: source, workers: workers, factors: factors, kept: kept, weighted: weighted}
	if weighted && len(factors) > 1 {
		e.weights = make([]float64, len(factors[0].Codes))
	}
	return e
}

// Bytes bounds the memory that projecting so many columns takes, beside that of the pass.
func Bytes(factors []effects.Factor, weighted bool, width, workers int) int64 {
	bytes := effects.SolverBytes(factors, weighted, width-1, workers)
	for _, f := range factors {
		bytes += 8 * int64(f.Levels) * int64(width+1)
	}
	if weighted && len(factors) > 1 {
		bytes += 8 * int64(len(factors[0].Codes))
	}
	return bytes
}

// Projection is the fit of each column on the effects, under one pass's weights.
type Projection struct {
	// Norms are those of the columns themselves, and Scales the least that they can have for the iteration's error.
	Norms, Scales []float64
	Deviance      float64 // of the pass
	Rank          int     // of the effects' dummies

	width   int // of each level's values: the columns after the intercept
	factors []effects.Factor
	effects []*effects.Effect
	solver  *effects.Solver
}

// iterationScale is the scale, over a column's norm, at which rounding would
// do what the iteration's tolerance does.
const iterationScale = effects.Tolerance / 1e-14

// ErrOverCeiling says that the deviance was too high for the pass to be worth projecting.
var ErrOverCeiling = errors.New("the deviance is over its ceiling")

// Project makes a pass, and fits its linearised columns. Unless exact is set,
// faint rows may keep an error that the next step of an iteration will mend.
func (e *Effects) Project(ctx context.Context, p pass.Pass, exact bool, ceiling float64) (*Projection, error) {
	totals, err := e.addUp(ctx, p, exact)
	if err != nil {
		return nil, err
	}
	if totals.Deviance > ceiling {
		return nil, ErrOverCeiling
	}
	solver := e.structure.NewSolver(totals.ByLevel, e.weights, totals.Squares[1:])
	err = e.solve(ctx, solver)
	if errors.Is(err, effects.ErrNotConverged) {
		return nil, notConverged(p.Coding.Model, solver.Unevenness())
	}
	if err != nil {
		return nil, err
	}
	width := p.Coding.Width()
	found := &Projection{Scales: make([]float64, width), Deviance: totals.Deviance, Rank: e.structure.Rank, width: width - 1, factors: e.factors, effects: solver.Effects(), solver: solver}
	for _, squares := range totals.Squares {
		found.Norms = append(found.Norms, math.Sqrt(squares))
	}
	if len(e.factors) > 1 {
		floats.ScaleTo(found.Scales[1:], iterationScale, solver.Within)
	}
	for _, effect := range found.effects {
		effect.Totals = nil
	}
	return found, nil
}

// solve reserves more memory only if the levels turn out to be weakly connected.
func (e *Effects) solve(ctx context.Context, solver *effects.Solver) error {
	var reserved atomic.Int64
	defer func() { _ = sum.Meter(ctx, -reserved.Load()) }() // giving back is never refused
	solver.Start()
	parts, solve := solver.Parts(ctx, effects.MaxIterations, func(bytes int64) error {
		err := sum.Meter(ctx, bytes)
		if err == nil {
			reserved.Add(bytes)
		}
		return err
	})
	return pass.InParallel(ctx, e.workers, parts, solve)
}

// addUp makes the pass. The structure is of the levels alone, so it need not wait for that.
func (e *Effects) addUp(ctx context.Context, p pass.Pass, exact bool) (totals *levelTotals, err error) {
	clear(e.weights)
	want := byLevel{Uneven: exact && e.weights != nil, Weighs: e.weights != nil, weights: e.weights}
	err = pass.InParallel(ctx, e.workers, 2, func(ctx context.Context, task int) (err error) {
		if task == 0 {
			totals, err = pass.Run[*levelTotals](ctx, e.source, p, want)
		} else if e.structure == nil {
			e.structure = effects.NewStructure(e.factors, e.kept, e.weighted)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	totals.finish()
	return totals, nil
}

func notConverged(m *design.Model, unevenness float64) error {
	const uneven = 1e3
	if unevenness > uneven {
		return refusal.New(refusal.NotConverged, "the effects %s did not converge under weights that are %.3g times apart; "+
			"leave out the faintest rows, or absorb fewer effects", m.EffectNames(), unevenness)
	}
	return refusal.New(refusal.NotConverged, "the effects %s did not converge in %d iterations, since too few rows connect their levels; "+
		"absorb fewer, or fit the sets of levels that hardly meet as groups", m.EffectNames(), effects.MaxIterations)
}

// MayMissFaintRows reports whether the weights are so far apart that the iteration may not feel some rows.
func (p *Projection) MayMissFaintRows() bool {
	return len(p.effects) > 1 && p.solver.Unevenness() > 1e8
}

// Values returns what a pass has Absorbed.
func (p *Projection) Values() [][]float64 {
	values := make([][]float64, len(p.effects))
	for k, e := range p.effects {
		values[k] = e.Values
	}
	return values
}

// Of returns, by effect and level, the fit of a combination of the columns.
func (p *Projection) Of(combination []float64) []estimate.Floats {
	fits := make([]estimate.Floats, len(p.effects))
	for k, e := range p.effects {
		fits[k] = make([]float64, e.Levels)
		for level := range e.Levels {
			for j, x := range combination[1:] {
				fits[k][level] += x * e.Values[level*p.width+j]
			}
		}
	}
	return fits
}

// Squares returns the weighted sum of squares of some values for the levels, one effect at a time.
func (p *Projection) Squares(values []estimate.Floats) (total float64) {
	for k, byLevel := range values {
		for level, x := range byLevel {
			total += p.effects[k].Weights[level] * x * x
		}
	}
	return total
}

// Null returns values for the levels under which a row is estimable only if its own add up to 0.
func (p *Projection) Null() []estimate.Floats {
	null := make([]estimate.Floats, len(p.effects))
	for k, e := range p.effects {
		null[k] = make([]float64, e.Levels)
		copy(null[k], e.Null)
		for level, weight := range e.Weights {
			if weight == 0 {
				null[k][level] = math.NaN()
			}
		}
	}
	return null
}

// Stored returns the effects as a record keeps them, given the keys of their levels.
func (p *Projection) Stored(keys [][]byte) *estimate.Effects {
	stored, null := &estimate.Effects{Scales: p.Scales, Rank: p.Rank}, p.Null()
	for k, e := range p.effects {
		effect := estimate.Effect{Levels: e.Levels, Keys: keys[k], Values: e.Values, Null: null[k]}
		effect.Empty = floats.Count(math.IsNaN, null[k])
		for level, size := range p.factors[k].Sizes {
			if size == 1 && e.Weights[level] > 0 {
				effect.Singletons++
			}
		}
		if len(p.effects) == 1 {
			effect.Weights, effect.Null = e.Weights, nil
		}
		stored.Each = append(stored.Each, effect)
	}
	return stored
}

// StoredAt is Stored for the effects of given coefficients, in place of the projection's own fit of the response.
func (p *Projection) StoredAt(keys [][]byte, at pass.Coefficients) *estimate.Effects {
	stored, response := p.Stored(keys), len(at.Columns)-1
	for k, slopes := range p.Of(linalg.Rounded(at.Columns, len(at.Columns))) {
		values := slices.Clone(stored.Each[k].Values)
		for level, fit := range slopes {
			values[level*p.width+response] = at.Effects[k][level] + fit
		}
		stored.Each[k].Values = values
	}
	return stored
}
