package pass

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/vec"
)

// Block is some of a source's rows in a pass.
type Block struct {
	estimate.Block
	// Rows has no Linear until the block is Evaluated.
	family.Rows
	// Each row's weight is the product of its precision and of these. Nil means 1.
	Frequencies, Decays []float64
	// Trials are those of a response of successes and failures. They are part of the precisions.
	Trials []float64
	random [][]float64 // the columns of any random terms

	Frame *design.Frame
	Run   design.Run
	place int // of the first row, among all the source's

	// These last for one call of AddRows.
	Scratch   *arena.Arena
	Workspace *estimate.Workspace
	pass      *Pass
	working   *family.Working // once it is Linearised
}

// newBlock evaluates what no pass changes.
func newBlock(c *estimate.Coding, tally *estimate.Tally, f *design.Frame, r design.Run, scratch *arena.Arena) Block {
	b := Block{Block: c.Block(f, r, scratch), Trials: r.Slice(f.Trials()), Frame: f, Run: r, Scratch: scratch}
	b.loadResponse(c)
	if len(c.Random) > 0 {
		b.random, _ = c.RandomColumns(f, r, scratch)
	}
	if c.Design.Spec().FrequencyWeights {
		b.Frequencies = r.Slice(f.Weights)
	} else {
		b.Precisions = r.Slice(f.Weights)
	}
	b.Frequencies = b.product(b.Frequencies, r.Slice(f.Counts))
	if tally.Decayed() {
		b.Decays = b.Floats()
		for i := range b.Decays {
			b.Decays[i] = tally.Decay(f.Step(r.From + i))
		}
	}
	b.Precisions = b.product(b.Precisions, b.Trials)
	b.Weights = b.product(b.product(b.Precisions, b.Frequencies), b.Decays)
	return b
}

// loadResponse counts the response's centre as an offset.
func (b *Block) loadResponse(c *estimate.Coding) {
	v, f := c.Model.Response, b.Frame
	b.Targets = c.ScaledColumn(v, b.Run.Slice(f.Values[v][0]), b.Scratch)
	b.Response, b.Offsets = b.Targets, b.Run.Slice(f.Offset)
	if b.Offsets != nil {
		b.Response = c.ScaledColumn(v, b.Run.Slice(f.Response), b.Scratch)
	}
	centre := c.ResponseCentre()
	if centre == 0 {
		return
	}
	b.Targets = b.shifted(b.Targets, -centre)
	if _, smooth := c.Design.Spec().Loss.(family.Smooth); smooth { // the others need only the targets
		b.Offsets = b.shifted(b.Offsets, centre)
	}
}

// shifted takes nil for 0.
func (b *Block) shifted(x []float64, by float64) []float64 {
	y := b.Floats()
	clear(y[copy(y, x):])
	floats.AddConst(by, y)
	return y
}

// product takes nil for 1.
func (b *Block) product(x, y []float64) []float64 {
	if x == nil {
		return y
	}
	if y == nil {
		return x
	}
	return b.Scratch.Product(x, y)
}

// roots takes nil for 1.
func (b *Block) roots(weights []float64) []float64 {
	if weights == nil {
		return nil
	}
	roots := b.Floats()
	for i, w := range weights {
		roots[i] = math.Sqrt(w)
	}
	return roots
}

// Len returns the number of rows.
func (b *Block) Len() int { return b.Block.Rows }

// Floats returns a value for each row, which holds anything.
func (b *Block) Floats() []float64 { return b.Scratch.Floats(b.Len()) }

// Frequency returns that of a row.
func (b *Block) Frequency(i int) float64 {
	if b.Frequencies == nil {
		return 1
	}
	return b.Frequencies[i]
}

// count returns how many equal rows one stands for.
func (b *Block) count(i int) int64 {
	if b.Frame.Counts == nil {
		return 1
	}
	return int64(b.Frame.Counts[b.Run.From+i])
}

// Decay returns that of a row.
func (b *Block) Decay(i int) float64 {
	if b.Decays == nil {
		return 1
	}
	return b.Decays[i]
}

// Codes returns the rows' levels of a factor.
func (b *Block) Codes(f effects.Factor) []int32 {
	if b.pass.cells == nil {
		return f.Codes[b.place:][:b.Len()]
	}
	return vec.Take(f.Codes, b.pass.cells[b.place:][:b.Len()])
}

// Cell returns a row's, by which [Levels] are listed.
func (b *Block) Cell(i int) int {
	if b.pass.cells == nil {
		return b.place + i
	}
	return int(b.pass.cells[b.place+i])
}

// Product returns what some coefficients add to each row's linear predictor.
func (b *Block) Product(c Coefficients) []float64 {
	products := b.Floats()
	b.Times(products, linalg.Rounded(c.Columns, len(c.Columns)))
	for k, values := range c.Effects {
		for i, code := range b.Codes(b.pass.Effects[k]) {
			products[i] += values[code]
		}
	}
	b.addRandomEffects(products, c.Random)
	return products
}

// Gather returns a block of some of the rows, which serves only for their Product and their loss.
func (b *Block) Gather(rows []int32) *Block {
	some := &Block{Block: b.Block.Gather(rows, b.Scratch), Scratch: b.Scratch, pass: &Pass{}}
	take := func(values []float64) []float64 {
		if values == nil {
			return nil
		}
		return vec.Gather(some.Floats(), values, rows)
	}
	some.Rows = family.Rows{Response: take(b.Response), Offsets: take(b.Offsets), Targets: take(b.Targets), Weights: take(b.Weights), Precisions: take(b.Precisions)}
	for _, f := range b.pass.Effects {
		some.pass.Effects = append(some.pass.Effects, effects.Factor{Codes: vec.Take(b.Codes(f), rows)})
	}
	return some
}

// Evaluated returns the rows at the pass's coefficients.
func (b *Block) Evaluated() *family.Rows {
	if b.Linear == nil {
		b.Linear = b.Product(b.pass.At)
	}
	return &b.Rows
}

// Linearised returns the rows' part in the pass's least-squares problem. Its
// columns have the working residuals as their response, and nothing that the pass has Absorbed.
func (b *Block) Linearised() (estimate.Block, family.Working) {
	p := b.pass
	working := b.linearise()
	whole := b.With(len(p.Coding.Columns), working.Residuals)
	if p.Absorbed == nil {
		return whole, working
	}
	columns := whole.Columns(p.Coding.Width(), b.Scratch)[1:]
	for k, values := range p.Absorbed {
		codes := b.Codes(p.Effects[k])
		effects.Prefetch(values, codes, len(columns))
		for j, column := range columns {
			fitted := values[j:]
			for i, code := range codes {
				column[i] -= fitted[int(code)*len(columns)]
			}
		}
	}
	return estimate.DenseBlock(1, columns), working
}

// linearise gives the residuals any random effects back, since each iteration finds those anew.
func (b *Block) linearise() family.Working {
	if b.working == nil {
		b.working = new(b.pass.Loss.Linearise(b.Evaluated(), b.Scratch))
		if effects := b.pass.At.Random; effects != nil {
			b.working.Residuals = b.shifted(b.working.Residuals, 0)
			b.addRandomEffects(b.working.Residuals, effects)
		}
	}
	return *b.working
}

// applyGuesses follows applySelection, which needs every response.
func (b *Block) applyGuesses() {
	if len(b.pass.Select.Guesses) == 0 {
		return
	}
	low, high := b.pass.Coding.Design.Spec().Loss.Range()
	b.Response = b.shifted(b.Response, 0)
	for _, guess := range b.pass.Select.Guesses {
		for i, move := range b.Product(guess) {
			if Short(Margin(low, high, b.Response[i]), move) {
				b.Response[i] = math.NaN()
			}
		}
	}
}

// applySelection gives the rows the weights that the pass selects.
func (b *Block) applySelection() {
	s := b.pass.Select
	if s.Thin <= 1 && !s.Masks() {
		return
	}
	weights, scale := b.Floats(), float64(max(s.Thin, 1))
	for i := range weights {
		weights[i] = scale * b.Weight(i)
	}
	b.Weights = weights
	if s.Folds.Levels > 0 {
		for i, fold := range b.Codes(s.Folds) {
			if (fold == s.Fold) != s.HeldOut {
				weights[i] = 0
			}
		}
	}
	loss := b.pass.Coding.Design.Spec().Loss
	for _, escape := range s.Escapes {
		for i, move := range b.Product(escape) {
			if move != 0 && Limit(loss, move) == b.Response[i] {
				weights[i] = 0
			}
		}
	}
}
