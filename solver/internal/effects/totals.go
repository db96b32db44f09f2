package effects

import (
	"gonum.org/v1/gonum/floats"

	"example.com/gramian/internal/wire"
	"example.com/gramian/solver/internal/dd"
)

// Totals adds up rows by level. A level's total is good to a few roundings
// however many rows it has, since every few are carried into a double-double.
type Totals struct {
	width   int
	recent  []float64 // by level: a total for each column, then the count of their rows
	carried map[int32][]dd.Float
	lows    []float64 // what rounding took from recent, if a faint row may be all that is left of it
}

const carryRows = 64

// NewTotals returns those of no rows. It takes whether their weights may lie so far apart that faint rows need care.
func NewTotals(levels, columns int, uneven bool) *Totals {
	t := &Totals{width: columns + 1, recent: make([]float64, levels*(columns+1)), carried: map[int32][]dd.Float{}}
	if uneven {
		t.lows = make([]float64, len(t.recent))
	}
	return t
}

// TotalsBytes bounds the memory that the totals of so many rows take.
func TotalsBytes(levels, columns int, rows int64, uneven bool) int64 {
	recent := 8 * int64(levels) * int64(columns+1)
	if uneven {
		recent *= 2
	}
	return recent + min(int64(levels), rows/carryRows)*int64(64+16*columns)
}

// Add takes rows, one after another.
func (t *Totals) Add(codes []int32, rows []float64) {
	Prefetch(t.recent, codes, t.width)
	Prefetch(t.lows, codes, t.width)
	columns := t.width - 1
	for i, code := range codes {
		at := int(code) * t.width
		totals := t.recent[at:][:columns+1]
		if row := rows[i*columns:][:columns]; t.lows != nil {
			addEachExactly(totals, t.lows[at:], row)
		} else {
			for j, x := range row {
				totals[j] += x
			}
		}
		totals[columns]++
		if totals[columns] == carryRows {
			t.carry(code, totals)
		}
	}
}

func addEachExactly(highs, lows, values []float64) {
	for j, x := range values {
		addExactly(&highs[j], &lows[j], x)
	}
}

func (t *Totals) carry(code int32, totals []float64) {
	carried := t.carried[code]
	if carried == nil {
		carried = make([]dd.Float, t.width-1)
		t.carried[code] = carried
	}
	for j := range carried {
		carried[j] = carried[j].Add(dd.New(totals[j]))
	}
	clear(totals)
}

// Finish ends the additions, and adds the totals of other rows.
func (t *Totals) Finish(others ...*Totals) {
	for code, carried := range t.carried {
		at := int(code) * t.width
		for j, x := range carried {
			x = x.Add(dd.New(t.recent[at+j]))
			t.recent[at+j] = x.Hi
			if t.lows != nil {
				t.lows[at+j] += x.Lo
			}
		}
	}
	t.carried = nil
	for _, other := range others {
		other.Finish()
		if t.lows == nil {
			floats.Add(t.recent, other.recent)
			continue
		}
		addEachExactly(t.recent, t.lows, other.recent)
		floats.Add(t.lows, other.lows)
	}
}

// sentTotals are finished Totals, as they go to another machine.
type sentTotals struct{ Highs, Lows []float64 }

// MarshalBinary implements encoding.BinaryMarshaler, for totals that are only to be given to AddAt. It finishes them.
func (t *Totals) MarshalBinary() ([]byte, error) {
	t.Finish()
	return wire.Encode(sentTotals{t.recent, t.lows})
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (t *Totals) UnmarshalBinary(data []byte) error {
	var sent sentTotals
	err := wire.Decode(data, &sent)
	t.recent, t.lows = sent.Highs, sent.Lows
	return err
}

// AddAt adds the finished totals of some of the levels, as if each were one row.
func (t *Totals) AddAt(levels []int32, some *Totals) {
	for i, level := range levels {
		t.Add(levels[i:i+1], some.recent[i*t.width:])
		if t.lows != nil {
			floats.Add(t.lows[int(level)*t.width:][:t.width], some.lows[i*t.width:][:t.width])
		}
	}
}

// exactly returns a level's finished totals of some columns, under uneven weights.
func (t *Totals) exactly(level, from, to int) wideQuad {
	return wideQuad{quadOf(t.of(level)[from:to]), quadOf(t.lows[level*t.width:][from:to])}
}

func (t *Totals) of(level int) []float64 { return t.recent[level*t.width:][:t.width-1] }

// cachedValues fit in a core's own cache.
const cachedValues = 1 << 15

// Prefetch reads some levels' values, of which each has width. In so short a loop
// many misses of the cache overlap, where the loop that follows would wait for each.
//
//go:noinline
func Prefetch(values []float64, codes []int32, width int) (total float64) {
	if len(values) > cachedValues {
		for _, code := range codes {
			total += values[int(code)*width] + values[int(code)*width+width-1]
		}
	}
	return total
}
