package estimate

import (
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// Rows is a run of a frame's rows, fitted or new, in an estimate's centred columns. They are
// double-doubles, since a row far from the centre would lose its own digits to the centre's.
// What it says of a row with a fault or an unseen level means nothing.
type Rows struct {
	estimate *Estimate
	// Absorbed effects move a row: own is the columns before that, and moved after.
	own, moved WideBlock
	// responseShift is how they move the response.
	responseShift kernel.Wide
	offsets       []float64 // nil means 0

	Unseen UnseenLevels
	// Disconnected marks the rows whose effects have a sum that the fitted rows leave open. It may be nil.
	Disconnected []bool
	levels       [][]int32 // by stored effect, each row's
	// levelLeverages are what the rows' own levels add to their leverages. Nil means 0.
	levelLeverages []float64
	random         randomRows
}

// Evaluate takes a run. The result lasts as long as the frame and the arena.
func (e *Estimate) Evaluate(f *design.Frame, run design.Run, scratch *arena.Arena) Rows {
	b := e.exactBlock(f, run, scratch)
	r := Rows{estimate: e, own: b.Wide(len(e.Columns), scratch), offsets: run.Slice(f.Offset), Unseen: b.unseen}
	r.moved = r.own
	switch {
	case len(e.Random) > 0:
		r.evaluateRandom(f, run)
	case !e.Model.Absorbs():
	case e.Absorbed.stored != nil:
		r.move(r.effectShifts(f, run))
	default:
		r.move(r.labelShifts(f, run))
	}
	return r
}

// newShifts returns zeros for each column and for the response.
func (r *Rows) newShifts() []kernel.Wide {
	shifts := make([]kernel.Wide, len(r.estimate.Columns)+1)
	for j := range shifts {
		shifts[j] = r.own.constant(dd.Float{})
	}
	return shifts
}

func (r *Rows) move(shifts []kernel.Wide) {
	columns := len(r.estimate.Columns)
	for j, shift := range shifts[:columns] {
		r.moved.entries = append(r.moved.entries, wideColumn{Wide: shift, column: j})
	}
	r.responseShift = shifts[columns]
}

// Offset returns the part of a row's fitted value that has no coefficient.
func (r *Rows) Offset(i int) float64 {
	if r.offsets == nil {
		return 0
	}
	return r.offsets[i]
}

// Fitted returns the rows' fitted values.
func (r *Rows) Fitted() kernel.Wide {
	e := r.estimate
	values := r.moved.constant(dd.New(e.ResponseCentre()))
	r.moved.addTimes(values, e.Centred)
	if e.Model.Absorbs() {
		values.AddScaled(dd.New(-1), r.responseShift)
	}
	r.addRandomEffects(values)
	for i, offset := range r.offsets {
		values.Add(i, dd.New(offset))
	}
	return values
}

// Whiten takes the rows into the basis of the estimate's Hat, as a WideBlock does. A row's sum
// of squares, with its LevelLeverage, is its leverage: x'(X'X)⁻¹x, penalised under ridge.
func (r *Rows) Whiten(loadings []float64) (squares []float64) {
	return r.moved.Whiten(r.estimate.hatBasis(), loadings)
}

// LevelLeverage returns the part of a row's leverage that is not in its loadings.
func (r *Rows) LevelLeverage(i int) float64 {
	if r.levelLeverages == nil {
		return 0
	}
	return r.levelLeverages[i]
}

// AbsorbedLeverage returns the leverage that a row has from its absorbed
// level alone, or 0 if the model absorbs nothing.
func (r *Rows) AbsorbedLeverage(i int) float64 {
	if !r.estimate.Model.Absorbs() {
		return 0
	}
	return r.LevelLeverage(i) + 1/r.estimate.Weight
}

// Breaches has, by row, the aliased column of the first relation that it breaks. It is nil if no row breaks one.
type Breaches []*Column

// Of returns a row's, or nil.
func (b Breaches) Of(i int) *Column {
	if b == nil {
		return nil
	}
	return b[i]
}

// A row may miss a relation by this fraction of the relation's rounding scale.
const estimableTolerance = 1e-11

// Breaches holds the rows to some relations.
func (r *Rows) Breaches(relations [][]dd.Float) (breaches Breaches) {
	e, scratch := r.estimate, r.moved.scratch
	var row []dd.Float
	for _, null := range relations {
		mark, last := scratch.Mark(), len(null)-1
		// Most rows are within the part of their scale that the aliased column gives to any.
		misses, least := r.moved.Times(null), estimableTolerance*math.Abs(null[last].Hi)*e.rowScale(last)
		for i := range r.moved.rows {
			miss := math.Abs(misses.Rounded(i))
			if !(miss > least) || breaches.Of(i) != nil {
				continue
			}
			if row == nil {
				row = make([]dd.Float, len(e.Columns))
			}
			r.moved.row(row, i)
			if !(miss > estimableTolerance*e.roundingScale(null, row)) {
				continue
			}
			if breaches == nil {
				breaches = make(Breaches, r.moved.rows)
			}
			breaches[i] = &e.Columns[last]
		}
		scratch.Release(mark)
	}
	return breaches
}

// roundingScale is that of a combination's value in one row.
func (s *System) roundingScale(combination, row []dd.Float) (scale float64) {
	for j, x := range combination {
		scale += math.Abs(x.Hi) * max(math.Abs(row[j].Hi), s.rowScale(j))
	}
	return scale
}

// rowScale is the least scale of a column in one row.
func (s *System) rowScale(column int) float64 {
	return max(s.Scales[column], s.Absorbed.scale(column)) / math.Sqrt(s.Weight)
}

// Along returns how far some coefficients, and values for the levels of any effects, move each row.
func (r *Rows) Along(columns []dd.Float, effects []Floats) []float64 {
	products, moves := r.own.Times(columns), r.own.scratch.Floats(r.own.rows)
	for i := range moves {
		moves[i] = products.Rounded(i)
	}
	for k, values := range effects {
		for i, level := range r.levels[k] {
			moves[i] += values[level]
		}
	}
	return moves
}
