package absorb

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/pass"
)

// byLevel wants each level's weighted totals of the linearised columns. The intercept's totals the weights.
type byLevel struct {
	uneven  bool
	weights []float64 // unless nil, it is filled in for each row
}

func (w byLevel) Bytes(p *pass.Pass) (bytes int64) {
	for _, f := range p.Effects {
		bytes += effects.TotalsBytes(f.Levels, p.Coding.Width(), int64(len(f.Codes)), w.uneven)
	}
	return bytes
}

func (w byLevel) Start(p *pass.Pass) pass.Totals {
	t := &levelTotals{factors: p.Effects, weights: w.weights, squares: make([]float64, p.Coding.Width())}
	for _, f := range p.Effects {
		t.byLevel = append(t.byLevel, effects.NewTotals(f.Levels, p.Coding.Width(), w.uneven))
	}
	return t
}

type levelTotals struct {
	factors  []effects.Factor
	weights  []float64
	byLevel  []*effects.Totals
	squares  []float64 // of each column
	deviance float64
	others   []*levelTotals
	rows     []float64
}

func (t *levelTotals) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	t.deviance += working.Deviance
	size := b.Len() * len(t.squares)
	t.rows = slices.Grow(t.rows[:0], size)[:size]
	columns.Fill(t.rows, len(t.squares), working.Weights)
	columns.AddSquares(t.squares, working.Weights)
	for k, f := range t.factors {
		t.byLevel[k].Add(b.Codes(f), t.rows)
	}
	if t.weights == nil {
		return
	}
	weights := t.weights[b.Place:][:b.Len()]
	for i := range weights {
		weights[i] = working.Weight(i)
	}
}

func (t *levelTotals) Add(other pass.Totals) { t.others = append(t.others, other.(*levelTotals)) }

func (t *levelTotals) finish() {
	for k, totals := range t.byLevel {
		var others []*effects.Totals
		for _, other := range t.others {
			others = append(others, other.byLevel[k])
		}
		totals.Finish(others...)
	}
	for _, other := range t.others {
		floats.Add(t.squares, other.squares)
		t.deviance += other.deviance
	}
	t.others = nil
}
