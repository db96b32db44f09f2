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

func init() { pass.Register(byRow{}, expected{}, byGroup{}) }

// Rows gives the meats of a fit's last least-squares problem, by passes over its rows.
type Rows struct {
	Source pass.Source
	// Pass poses that problem, and Bread is its system.
	Pass  pass.Pass
	Bread *estimate.System
	// Equations get a meat each.
	Equations []estimate.Equation
	// EffectLeverages are what any effects give each cell's rows, per unit of its weight.
	// Only HC2, HC3 and Classical need them.
	EffectLeverages []float64
	// Kept marks the cells that the pass selects, or is nil for all. Several is as in [pass.Levels].
	Kept, Several []bool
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
	want := byRow{Kind: kind, Errors: r.errors(), EffectLeverages: r.EffectLeverages}
	if kind.LeveragePower() != 0 {
		want.Basis = r.Bread.Basis(r.Bread.Factor)
	}
	totals, err := pass.Run[*rowSquares](ctx, r.Source, r.Pass, want)
	if err != nil {
		return nil, err
	}
	if totals.Saturated {
		totals.Grams = nil
	}
	return r.along(ctx, Meat{Kind: kind}, totals.Grams)
}

type byRow struct {
	Kind            Kind
	Errors          [][]float64
	Basis           estimate.Basis // the bread's, if leverages are needed
	EffectLeverages []float64
}

func (w byRow) Bytes(p *pass.Pass) int64 {
	return int64(len(w.Errors)) * pass.TriangleBytes(p.Coding.Width())
}

func (w byRow) Start(p *pass.Pass) pass.Totals {
	t := &rowSquares{byRow: w}
	for range w.Errors {
		t.Grams = append(t.Grams, linalg.NewSymmetric(p.Coding.Width()))
	}
	return t
}

func (w byRow) Narrow(s *pass.Share) pass.Want {
	w.EffectLeverages = pass.OfCells(s, w.EffectLeverages)
	return w
}

type rowSquares struct {
	byRow
	Grams     []linalg.Symmetric
	Saturated bool
}

func (t *rowSquares) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	inflations := t.inflations(b, columns, working)
	if t.Saturated = t.Saturated || floats.HasNaN(inflations); t.Saturated {
		return
	}
	for i, errors := range t.Errors {
		roots := multipliers(b, columns, working, errors)
		floats.Mul(roots, inflations)
		columns.AddProducts(t.Grams[i], roots, b.Workspace)
	}
}

// inflations also allow for frequencies: each of the rows that one stands for has a score of its own.
func (t *rowSquares) inflations(b *pass.Block, columns estimate.Block, working family.Working) []float64 {
	inflations := b.Floats()
	for i := range inflations {
		inflations[i] = 1 / math.Sqrt(b.Frequency(i))
	}
	if t.Kind.LeveragePower() == 0 {
		return inflations
	}
	for i, squares := range columns.Wide(t.Basis.Columns, b.Scratch).Whiten(t.Basis, nil) {
		weight := working.Weight(i) / b.Frequency(i)
		if weight == 0 {
			continue
		}
		ofEffects := 0.0
		if t.EffectLeverages != nil {
			ofEffects = weight * t.EffectLeverages[b.Cell(i)]
		}
		inflations[i] *= t.Kind.Inflation(ofEffects+weight*squares, ofEffects)
	}
	return inflations
}

func (t *rowSquares) Add(other pass.Totals) {
	o := other.(*rowSquares)
	t.Saturated = t.Saturated || o.Saturated
	for i, gram := range o.Grams {
		linalg.AddScaled(t.Grams[i].Data, dd.New(1), gram.Data)
	}
}

// Classical returns the meats of scores whose variances are their working
// weights, and not their squares. A decay is no precision, so it enters twice.
// byPrecision is for a loss whose scores do not shrink with their precision.
func (r *Rows) Classical(ctx context.Context, byPrecision bool) ([]Meat, error) {
	totals, err := pass.Run[*expectedSquares](ctx, r.Source, r.Pass, expected{byPrecision, r.unit(), r.EffectLeverages})
	if err != nil {
		return nil, err
	}
	grams := make([]linalg.Symmetric, len(r.Equations))
	for i := range grams {
		grams[i] = totals.Gram
	}
	return r.along(ctx, Meat{Kind: Classical, EffectsTrace: totals.EffectsTrace}, grams)
}

type expected struct {
	ByPrecision     bool
	Unit            float64
	EffectLeverages []float64
}

func (w expected) Narrow(s *pass.Share) pass.Want {
	w.EffectLeverages = pass.OfCells(s, w.EffectLeverages)
	return w
}

func (expected) Bytes(p *pass.Pass) int64 { return pass.TriangleBytes(p.Coding.Width()) }

func (w expected) Start(p *pass.Pass) pass.Totals {
	return &expectedSquares{expected: w, Gram: linalg.NewSymmetric(p.Coding.Width())}
}

type expectedSquares struct {
	expected
	Gram         linalg.Symmetric
	EffectsTrace float64
}

func (t *expectedSquares) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	roots := b.Floats()
	for i := range roots {
		variance := working.Weight(i) * b.Decay(i)
		if t.EffectLeverages != nil && variance > 0 {
			t.EffectsTrace += variance * t.EffectLeverages[b.Cell(i)]
		}
		roots[i] = math.Sqrt(variance) / t.Unit
		if t.ByPrecision {
			roots[i] *= math.Sqrt(b.Precision(i))
		}
	}
	columns.AddProducts(t.Gram, roots, b.Workspace)
}

func (t *expectedSquares) Add(other pass.Totals) {
	o := other.(*expectedSquares)
	linalg.AddScaled(t.Gram.Data, dd.New(1), o.Gram.Data)
	t.EffectsTrace += o.EffectsTrace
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
