// Package pass goes over one group's rows. A [Pass] is a value that says which
// rows to take, where to evaluate them and what to add up, and its [Totals] add.
// So a fit never sees where its rows are, nor how many cores read them.
package pass

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
)

// A Source holds the rows of one group, and gives them in the same order each time.
type Source interface {
	Run(context.Context, Pass) (Totals, error)
}

// Pass says what to add up over a source's rows.
type Pass struct {
	Coding  *estimate.Coding
	Effects []effects.Factor // each cell's levels, from [Levels]
	Random  Groupings
	Select  Selection

	// The rows are linearised At some coefficients, under a Loss.
	At   Coefficients
	Loss family.Linearisation
	// Absorbed has, by effect and level, what to take from each column after the intercept.
	Absorbed [][]float64

	Want Want

	cells []int32 // of each row, if it is not a cell of its own
}

// A Want is what a pass adds up.
type Want interface {
	// Bytes is the memory that one goroutine's Totals take.
	Bytes(*Pass) int64
	// Start returns the totals of no rows.
	Start(*Pass) Totals
}

// Totals are those of some rows. They serve one goroutine.
type Totals interface {
	AddRows(*Block)
	// Add takes the totals of other rows, from the same Want.
	Add(Totals)
}

// Growing is Totals that hold more the more rows they are given. The source asks for that memory as they go.
type Growing interface {
	Totals
	Held() int64
}

// Run makes a pass for totals of a known type.
func Run[T Totals](ctx context.Context, s Source, p Pass, want Want) (totals T, err error) {
	p.Want = want
	found, err := s.Run(ctx, p)
	if err != nil {
		return totals, err
	}
	return found.(T), nil
}

// Both is two wants in one pass, whose blocks are cut to suit the first. Its totals are a Pair.
type Both [2]Want

// Pair is the totals of Both.
type Pair [2]Totals

// Bytes implements Want.
func (b Both) Bytes(p *Pass) int64 { return b[0].Bytes(p) + b[1].Bytes(p) }

// Start implements Want.
func (b Both) Start(p *Pass) Totals { return Pair{b[0].Start(p), b[1].Start(p)} }

// AddRows implements Totals.
func (p Pair) AddRows(b *Block) {
	p[0].AddRows(b)
	p[1].AddRows(b)
}

// Add implements Totals.
func (p Pair) Add(other Totals) {
	p[0].Add(other.(Pair)[0])
	p[1].Add(other.(Pair)[1])
}

// Coefficients multiply a coding's columns, and give a value to each level of any effects. What they lack is 0.
type Coefficients struct {
	Columns []dd.Float        `cbor:"Columns"`
	Effects []estimate.Floats `cbor:"Effects,omitempty"`
	// Random has, for each random term and level, an effect for each of its columns.
	Random []estimate.Floats `cbor:"Random,omitempty"`
}

// Plus returns the coefficients with a multiple of others added.
func (c Coefficients) Plus(scale float64, other Coefficients) Coefficients {
	sum := Coefficients{Columns: make([]dd.Float, max(len(c.Columns), len(other.Columns)))}
	copy(sum.Columns, c.Columns)
	linalg.AddScaled(sum.Columns[:len(other.Columns)], dd.New(scale), other.Columns)
	sum.Effects, sum.Random = plus(c.Effects, scale, other.Effects), plus(c.Random, scale, other.Random)
	return sum
}

func plus(these []estimate.Floats, scale float64, those []estimate.Floats) (sums []estimate.Floats) {
	for _, values := range these {
		sums = append(sums, slices.Clone(values))
	}
	for k, values := range those {
		if k == len(sums) {
			sums = append(sums, make([]float64, len(values)))
		}
		floats.AddScaled(sums[k], scale, values)
	}
	return sums
}

// Minus returns the step from other coefficients to these.
func (c Coefficients) Minus(other Coefficients) Coefficients { return c.Plus(-1, other) }

// LargestEffects bounds what the effects add to a row.
func (c Coefficients) LargestEffects() (bound float64) {
	for _, values := range c.Effects {
		bound += floats.Norm(values, math.Inf(1))
	}
	return bound
}

// Selection says which rows count. The others stay in their blocks, with a weight of 0.
type Selection struct {
	// Thin, if over 1, takes one in so many rows of each stretch, with as many
	// times the weight. Such a pass cannot tell a row's levels.
	Thin int
	// Escapes leave out the rows that they separate.
	Escapes []Coefficients
	// Guesses at an escape take the rows that fall [Short] of them off the ends of the loss's range: their responses are NaN.
	Guesses []Coefficients
	// Folds, unless it has no levels, leaves out the rows of one Fold, or with HeldOut all the others.
	Folds   effects.Factor
	Fold    int32
	HeldOut bool
}

// Masks reports whether some rows may have a weight of 0.
func (s Selection) Masks() bool { return len(s.Escapes) > 0 || s.Folds.Levels > 0 }

// LeastEscape is how far an escape must move a row's linear predictor for the
// row to go with it. It moves the nearest by about 1.
const LeastEscape = 1e-3

// Limit returns the end of a loss's range that a move of the linear predictor heads for, or NaN if it is too short to count.
func Limit(loss design.Loss, move float64) float64 {
	low, high := loss.Range()
	switch {
	case move < -LeastEscape:
		return low
	case move > LeastEscape:
		return high
	}
	return math.NaN()
}

// Margin is the way, 1 or −1, towards the end of a loss's range at which a response is, or 0 if it is at neither.
func Margin(low, high, response float64) float64 {
	switch response {
	case low:
		return -1
	case high:
		return 1
	}
	return 0
}

// Short reports whether a move of the linear predictor falls short of a row's Margin.
func Short(margin, move float64) bool {
	const unsettled = 1e-4
	return margin != 0 && margin*move < 1-unsettled
}
