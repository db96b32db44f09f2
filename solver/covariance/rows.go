package covariance

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
)

// Rows gives the meats of a fit's last least-squares problem, by passes over its rows.
type Rows struct {
	Source pass.Source
	// Pass poses that problem, and Bread is its system.
	Pass  pass.Pass
	Bread *estimate.System
	// Equations get a meat each.
	Equations []estimate.Equation
	// EffectLeverages are what any effects give each row, per unit of its weight.
	// Only HC2, HC3 and Classical need them.
	EffectLeverages []float64
	// Kept marks the rows that the pass selects, or is nil for all.
	Kept []bool
}

// multipliers returns what each row's columns are multiplied by in its score.
func multipliers(b *pass.Block, columns estimate.Block, working family.Working, errors []float64) []float64 {
	scores := b.Floats()
	columns.Times(scores, errors)
	if working.Weights != nil {
		floats.Mul(scores, working.Weights)
	}
	return scores
}

// unit is a power of 2 near the root of a row's weight. Scores are added up in it, or the squares of weights could overflow.
func (r *Rows) unit() float64 {
	q := r.Equations[0]
	return math.Ldexp(1, math.Ilogb(q.Weight/float64(q.Rows))/2)
}

// errors returns each equation's, in that unit.
func (r *Rows) errors() (combinations [][]float64) {
	for _, q := range r.Equations {
		combinations = append(combinations, linalg.Rounded(linalg.Scaled(q.Errors, dd.New(1/r.unit())), q.Gram.N))
	}
	return combinations
}

// along turns each equation's meat in the columns into one in its directions.
func (r *Rows) along(ctx context.Context, template Meat, inColumns []linalg.Symmetric) ([]Meat, error) {
	meats := make([]Meat, len(r.Equations))
	for i, q := range r.Equations {
		meats[i], meats[i].Stage = template, q.Stage
		if q.Rank() == 0 || inColumns == nil {
			continue
		}
		matrix, err := inColumns[i].GramOf(ctx, q.Directions)
		if err != nil {
			return nil, err
		}
		meats[i].Matrix = r.outOfUnit(matrix.RawSymmetric().Data)
	}
	return meats, nil
}

func (r *Rows) outOfUnit(matrix []float64) []float64 {
	floats.Scale(r.unit()*r.unit(), matrix)
	return matrix
}

// Saturation is how near 1 a leverage may be before the rest is rounding, or the error of the effects' iteration.
const Saturation = 1e-10

// Inflation returns what multiplies a row's score under an HC kind, given its
// leverage and the part of that which its effects give it. It is NaN if the row alone decides a coefficient.
func (k Kind) Inflation(leverage, ofEffects float64) float64 {
	switch {
	case k.LeveragePower() == 0:
		return 1
	case ofEffects > 1-Saturation:
		return 0 // the effects fit the row exactly, so it has no say in the slopes
	case leverage > 1-Saturation:
		return math.NaN()
	case k.LeveragePower() == 1:
		return 1 / math.Sqrt(1-leverage)
	}
	return 1 / (1 - leverage)
}

// HC returns the meats in which each row is a cluster of its own.
func (r *Rows) HC(ctx context.Context, kind Kind) ([]Meat, error) {
	want := byRow{Rows: r, kind: kind}
	if kind.LeveragePower() != 0 {
		want.basis = r.Bread.Basis(r.Bread.Factor)
	}
	totals, err := pass.Run[*rowSquares](ctx, r.Source, r.Pass, want)
	if err != nil {
		return nil, err
	}
	if totals.saturated {
		totals.grams = nil
	}
	return r.along(ctx, Meat{Kind: kind}, totals.grams)
}

type byRow struct {
	*Rows
	kind  Kind
	basis estimate.Basis // the bread's, if leverages are needed
}

func (w byRow) Bytes(p *pass.Pass) int64 {
	return int64(len(w.Equations)) * pass.TriangleBytes(p.Coding.Width())
}

func (w byRow) Start(p *pass.Pass) pass.Totals {
	t := &rowSquares{byRow: w, errors: w.errors()}
	for range w.Equations {
		t.grams = append(t.grams, linalg.NewSymmetric(p.Coding.Width()))
	}
	return t
}

type rowSquares struct {
	byRow
	errors    [][]float64
	grams     []linalg.Symmetric
	saturated bool
}

func (t *rowSquares) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	inflations := t.inflations(b, columns, working)
	if t.saturated = t.saturated || floats.HasNaN(inflations); t.saturated {
		return
	}
	for i, errors := range t.errors {
		roots := multipliers(b, columns, working, errors)
		floats.Mul(roots, inflations)
		columns.AddProducts(t.grams[i], roots, b.Workspace)
	}
}

// inflations also allow for frequencies: each of the rows that one stands for has a score of its own.
func (t *rowSquares) inflations(b *pass.Block, columns estimate.Block, working family.Working) []float64 {
	inflations := b.Floats()
	for i := range inflations {
		inflations[i] = 1 / math.Sqrt(b.Frequency(i))
	}
	if t.kind.LeveragePower() == 0 {
		return inflations
	}
	for i, squares := range columns.Wide(t.basis.Columns, b.Scratch).Whiten(t.basis, nil) {
		weight := working.Weight(i) / b.Frequency(i)
		if weight == 0 {
			continue
		}
		ofEffects := 0.0
		if t.EffectLeverages != nil {
			ofEffects = weight * t.EffectLeverages[b.Place+i]
		}
		inflations[i] *= t.kind.Inflation(ofEffects+weight*squares, ofEffects)
	}
	return inflations
}

func (t *rowSquares) Add(other pass.Totals) {
	o := other.(*rowSquares)
	t.saturated = t.saturated || o.saturated
	for i, gram := range o.grams {
		linalg.AddScaled(t.grams[i].Data, dd.New(1), gram.Data)
	}
}

// Classical returns the meats of scores whose variances are their working
// weights, and not their squares. A decay is no precision, so it enters twice.
// byPrecision is for a loss whose scores do not shrink with their precision.
func (r *Rows) Classical(ctx context.Context, byPrecision bool) ([]Meat, error) {
	totals, err := pass.Run[*expectedSquares](ctx, r.Source, r.Pass, expected{r, byPrecision})
	if err != nil {
		return nil, err
	}
	grams := make([]linalg.Symmetric, len(r.Equations))
	for i := range grams {
		grams[i] = totals.gram
	}
	return r.along(ctx, Meat{Kind: Classical, EffectsTrace: totals.effectsTrace}, grams)
}

type expected struct {
	*Rows
	byPrecision bool
}

func (expected) Bytes(p *pass.Pass) int64 { return pass.TriangleBytes(p.Coding.Width()) }

func (w expected) Start(p *pass.Pass) pass.Totals {
	return &expectedSquares{expected: w, gram: linalg.NewSymmetric(p.Coding.Width())}
}

type expectedSquares struct {
	expected
	gram         linalg.Symmetric
	effectsTrace float64
}

func (t *expectedSquares) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	roots, unit := b.Floats(), t.unit()
	for i := range roots {
		variance := working.Weight(i) * b.Decay(i)
		if t.EffectLeverages != nil && variance > 0 {
			t.effectsTrace += variance * t.EffectLeverages[b.Place+i]
		}
		roots[i] = math.Sqrt(variance) / unit
		if t.byPrecision {
			roots[i] *= math.Sqrt(b.Precision(i))
		}
	}
	columns.AddProducts(t.gram, roots, b.Workspace)
}

func (t *expectedSquares) Add(other pass.Totals) {
	o := other.(*expectedSquares)
	linalg.AddScaled(t.gram.Data, dd.New(1), o.gram.Data)
	t.effectsTrace += o.effectsTrace
}

// Enclose puts each meat between two inverses of a bread, for directions in which that
// is not the identity. A singular bread leaves no covariance. It overwrites the bread.
func Enclose(meats []Meat, bread *mat.SymDense) {
	var factor mat.Cholesky
	invertible := factor.Factorize(bread) && factor.InverseTo(bread) == nil
	inverse := mat.DenseCopyOf(bread)
	for i, m := range meats {
		if !invertible || m.Matrix == nil {
			meats[i].Matrix = nil
			continue
		}
		var half, whole mat.Dense
		half.Mul(inverse, mat.DenseCopyOf(mat.NewSymDense(bread.SymmetricDim(), m.Matrix)))
		whole.Mul(&half, inverse)
		meats[i].Matrix = whole.RawMatrix().Data
	}
}
