package pass

import (
	"math"
	"slices"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/reml"
)

// Groupings has each row's level of each random term, and its cell: its level of all their columns together.
type Groupings struct {
	Terms []effects.Factor
	Cells effects.Factor
	// ofCells has, by term, each cell's level.
	ofCells [][]int32
}

// NewGroupings takes some of a source's [Levels].
func NewGroupings(terms []effects.Factor, cells effects.Factor) Groupings {
	g := Groupings{Terms: terms, Cells: cells}
	for _, t := range terms {
		levels := make([]int32, cells.Levels)
		for row, cell := range cells.Codes {
			levels[cell] = t.Codes[row]
		}
		g.ofCells = append(g.ofCells, levels)
	}
	return g
}

func (b *Block) addRandomEffects(dst []float64, byTerm []estimate.Floats) {
	columns := b.random
	for k, values := range byTerm {
		width, codes := len(b.pass.Coding.Random[k]), b.Codes(b.pass.Random.Terms[k])
		for j, column := range columns[:width] {
			for i, code := range codes {
				dst[i] += column[i] * values[int(code)*width+j]
			}
		}
		columns = columns[width:]
	}
}

// ByLevel wants the products of the random terms' columns in the linearised rows. Its totals are *LevelProducts.
type ByLevel struct{}

// LevelProducts are those.
type LevelProducts struct {
	reml.Sums
	groupings Groupings
}

// Bytes implements Want.
func (ByLevel) Bytes(p *Pass) int64 {
	sums := p.Coding.NewRandomSums()
	products := int64(p.Random.Cells.Levels) * int64(sums.GramSize())
	for k, t := range sums.Terms {
		products += int64(p.Random.Terms[k].Levels) * int64(t.Width*sums.Columns)
	}
	return 16 * products
}

// Start implements Want.
func (ByLevel) Start(p *Pass) Totals {
	sums := p.Coding.NewRandomSums()
	sums.Grams = make([]dd.Float, p.Random.Cells.Levels*sums.GramSize())
	for k := range sums.Terms {
		t := &sums.Terms[k]
		t.Levels, t.Cells = p.Random.Terms[k].Levels, p.Random.ofCells[k]
		t.Products = make([]dd.Float, t.Levels*t.Width*sums.Columns)
	}
	return &LevelProducts{sums, p.Random}
}

// AddRows implements Totals.
func (l *LevelProducts) AddRows(b *Block) {
	linearised, working := b.Linearised()
	others, random := asColumns(linearised.Columns(l.Columns, b.Scratch)), asColumns(b.random)
	roots := b.roots(working.Weights)
	cells, first := places(b.Codes(b.pass.Random.Cells), l.GramSize()), 0
	for i, column := range random {
		kernel.Scatter(l.Grams[i*(i+1)/2:], cells, column, random[:i+1], roots)
	}
	for k, t := range l.Terms {
		levels := places(b.Codes(b.pass.Random.Terms[k]), t.Width*l.Columns)
		for i, column := range random[first:][:t.Width] {
			kernel.Scatter(t.Products[i*l.Columns:], levels, column, others, roots)
		}
		first += t.Width
	}
}

// Add implements Totals.
func (l *LevelProducts) Add(other Totals) { l.Sums.Add(&other.(*LevelProducts).Sums) }

// AddShare implements Widener.
func (l *LevelProducts) AddShare(totals Totals, s *Share) {
	own := totals.(*LevelProducts)
	addAtLevels(l.Grams, own.Grams, s.Levels(l.groupings.Cells), l.GramSize())
	for k, t := range l.Terms {
		addAtLevels(t.Products, own.Terms[k].Products, s.Levels(l.groupings.Terms[k]), t.Width*l.Columns)
	}
}

func addAtLevels(all, own []dd.Float, levels []int32, width int) {
	for i, level := range levels {
		linalg.AddScaled(all[int(level)*width:][:width], dd.New(1), own[i*width:][:width])
	}
}

// MostProducts is how many a pass can place.
const MostProducts = math.MaxInt32

func places(codes []int32, stride int) []int32 {
	found := slices.Clone(codes)
	for i := range found {
		found[i] *= int32(stride)
	}
	return found
}

func asColumns(values [][]float64) []kernel.Column {
	columns := make([]kernel.Column, len(values))
	for j := range values {
		columns[j].Values = values[j]
	}
	return columns
}
