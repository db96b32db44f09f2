package absorb

import (
	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/pass"
)

func init() { pass.Register(byLevel{}, ends{}) }

// byLevel wants each level's weighted totals of the linearised columns. The intercept's totals the weights.
type byLevel struct {
	Uneven bool
	// Weighs asks for each cell's weight too.
	Weighs  bool
	weights []float64 // has room for those, unless the want has travelled
}

func (w byLevel) Bytes(p *pass.Pass) (bytes int64) {
	for _, f := range p.Effects {
		bytes += effects.TotalsBytes(f.Levels, p.Coding.Width(), int64(len(f.Codes)), w.Uneven)
	}
	return bytes
}

func (w byLevel) Start(p *pass.Pass) pass.Totals {
	t := &levelTotals{factors: p.Effects, Weights: w.weights, Squares: make([]float64, p.Coding.Width())}
	if w.Weighs && w.weights == nil {
		t.Weights = make([]float64, len(p.Effects[0].Codes))
	}
	for _, f := range p.Effects {
		t.ByLevel = append(t.ByLevel, effects.NewTotals(f.Levels, p.Coding.Width(), w.Uneven))
	}
	return t
}

type levelTotals struct {
	Weights  []float64
	ByLevel  []*effects.Totals
	Squares  []float64 // of each column
	Deviance float64

	factors []effects.Factor
	others  []*levelTotals
	rows    []float64
}

func (t *levelTotals) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	t.Deviance += working.Deviance
	t.rows = vec.Resize(t.rows, b.Len()*len(t.Squares))
	columns.Fill(t.rows, len(t.Squares), working.Weights)
	columns.AddSquares(t.Squares, working.Weights)
	for k, f := range t.factors {
		t.ByLevel[k].Add(b.Codes(f), t.rows)
	}
	if t.Weights == nil {
		return
	}
	for i := range b.Len() {
		t.Weights[b.Cell(i)] += working.Weight(i)
	}
}

func (t *levelTotals) AddShare(totals pass.Totals, s *pass.Share) {
	own := totals.(*levelTotals)
	for k, f := range t.factors {
		t.ByLevel[k].AddAt(s.Levels(f), own.ByLevel[k])
	}
	for i, weight := range own.Weights {
		t.Weights[s.Cells[i]] += weight
	}
	floats.Add(t.Squares, own.Squares)
	t.Deviance += own.Deviance
}

func (t *levelTotals) Add(other pass.Totals) { t.others = append(t.others, other.(*levelTotals)) }

func (t *levelTotals) finish() {
	for k, totals := range t.ByLevel {
		var others []*effects.Totals
		for _, other := range t.others {
			others = append(others, other.ByLevel[k])
		}
		totals.Finish(others...)
	}
	for _, other := range t.others {
		floats.Add(t.Squares, other.Squares)
		t.Deviance += other.Deviance
	}
	t.others = nil
}
