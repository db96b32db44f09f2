package pass

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/refusal"
)

// By says what to sort a source's rows by: effects, clusters, folds or the time step.
type By struct {
	// Columns lists some crossings of columns, of which the first Keyed need their levels spelt.
	Columns [][]string
	Keyed   int
	Steps   bool
	Folds   int // so many are drawn
}

// Levels gives each of a source's cells its level of all that a By lists. On one machine each row is a cell.
type Levels struct {
	Cells   int64
	Several []bool // marks the cells of more than one row, or is nil if there is none

	Columns  []effects.Factor
	Keys     [][]byte       // of the first of those, as in an estimate.Effect
	Steps    effects.Factor // in order of time
	StepList []int64        // has the step of each of those
	Folds    effects.Factor
}

// Clash is a column that spells a level in two ways.
type Clash struct{ Column, Key, Other string }

func (c *Clash) Error() string { return "column " + c.Column + " spells a level in two ways" }

// Number makes a pass for the rows' levels. It may fail with a *Clash.
func (r *Rows) Number(ctx context.Context, c *estimate.Coding, by By) (*Levels, error) {
	const mostRows = 1<<31 - 1
	if r.size > mostRows {
		return nil, refusal.Exceeds("rows", r.size, mostRows, "a group has %d rows, over the %d that passes can take with effects, clusters or folds", r.size, mostRows)
	}
	n := &numberer{by: by, rows: r.size}
	if _, err := r.Run(ctx, Pass{Coding: c, Want: n}); err != nil {
		return nil, err
	}
	for _, f := range n.factors {
		if clash := f.findClash(c.Design); clash != nil {
			return nil, clash
		}
	}
	return n.levels(), nil
}

func (n *numberer) levels() *Levels {
	levels := &Levels{Cells: n.rows, StepList: slices.Sorted(maps.Keys(n.stepOf)), Folds: drawFolds(n.hashes, n.by.Folds)}
	levels.Steps = n.renumberSteps(levels.StepList)
	for k, f := range n.factors {
		levels.Columns = append(levels.Columns, f.Factor)
		if k < n.by.Keyed {
			levels.Keys = append(levels.Keys, f.spelt.Keys)
		}
	}
	return levels
}

// RowBytes is what the Levels take for a row.
func (by By) RowBytes() int64 {
	factors := len(by.Columns) + min(by.Folds, 1)
	if by.Steps {
		factors++
	}
	return 4 * int64(factors)
}

// numberer is both the Want and the Totals of a pass that takes the rows in order.
type numberer struct {
	by   By
	rows int64

	factors []*factor
	steps   effects.Factor
	stepOf  map[int64]int32
	hashes  []uint64
}

// Drawing folds sorts a hash and a place for each row.
const hashBytes = 24

func (n *numberer) Bytes(*Pass) int64 { return hashBytes * n.rows * int64(min(n.by.Folds, 1)) }

func (n *numberer) Start(*Pass) Totals {
	for _, columns := range n.by.Columns {
		n.factors = append(n.factors, newFactor(columns, n.rows))
	}
	if n.by.Steps {
		n.steps.Codes, n.stepOf = make([]int32, n.rows), map[int64]int32{}
	}
	if n.by.Folds > 0 {
		n.hashes = make([]uint64, n.rows)
	}
	return n
}

func (*numberer) Add(Totals) {}

func (n *numberer) Held() int64 {
	bytes := n.Bytes(nil) + entryBytes*int64(len(n.stepOf))
	for _, f := range n.factors {
		bytes += f.bytes()
	}
	return bytes
}

func (n *numberer) AddRows(b *Block) {
	for k, f := range n.factors {
		f.number(b.Frame.Levels, b.Run, b.Codes(f.Factor))
		if k < n.by.Keyed {
			f.spellNew(b.Frame, b.Run, b.Codes(f.Factor))
			f.countRows(b.Codes(f.Factor), b.Frequencies)
		}
	}
	if n.by.Steps {
		n.numberSteps(b)
	}
	if n.by.Folds > 0 {
		b.Frame.Hash(n.hashes[b.place:][:b.Len()], b.Run)
	}
}

func (n *numberer) numberSteps(b *Block) {
	codes := b.Codes(n.steps)
	for i := range codes {
		step := b.Frame.Step(b.Run.From + i)
		code, seen := n.stepOf[step]
		if !seen {
			code = int32(len(n.stepOf))
			n.stepOf[step] = code
		}
		codes[i] = code
	}
}

func (n *numberer) renumberSteps(inOrder []int64) effects.Factor {
	ranks := make([]int32, max(len(n.stepOf), 1)) // a partition may have no row in the window
	for rank, step := range inOrder {
		ranks[n.stepOf[step]] = int32(rank)
	}
	for row, code := range n.steps.Codes {
		n.steps.Codes[row] = ranks[code]
	}
	return effects.Factor{Codes: n.steps.Codes, Levels: len(inOrder)}
}

// drawFolds deals the rows out in the order of their hashes. So the folds are
// even, equal rows are spread over them, and the order of the rows plays no part.
func drawFolds(hashes []uint64, count int) effects.Factor {
	type row struct {
		hash  uint64
		place int32
	}
	rows := make([]row, len(hashes))
	for place, hash := range hashes {
		rows[place] = row{hash, int32(place)}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.hash, b.hash) })
	folds := effects.Factor{Codes: make([]int32, len(rows)), Levels: min(count, len(rows))}
	for rank, r := range rows {
		folds.Codes[r.place] = int32(rank % count)
	}
	return folds
}

// findClash returns the first of the factor's columns that spells a level in two ways, or nil.
func (f *factor) findClash(d *design.Design) *Clash {
	for i, column := range f.columns {
		if len(f.numberings[i].texts) == 0 {
			continue // an integer has one spelling
		}
		if clash := findClash(d, column, f.numberings[i].keys()); clash != nil {
			return clash
		}
	}
	return nil
}

func findClash(d *design.Design, column string, keys []string) *Clash {
	if clash, found := d.FindClash(1, nil, keys); found {
		return &Clash{column, keys[clash.Index], clash.Other}
	}
	return nil
}
