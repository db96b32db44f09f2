// Package sum adds a design's columns up into Gram matrices, one for each
// part of a model, and encodes them.
package sum

import (
	"maps"
	"math"
	"slices"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/moments"
	"example.com/gramian/solver/refusal"
)

// Sum is the Gram matrix of some rows' design columns and response, with the
// counts that statistics need. Sums are only ever added: subtraction would
// leave the rounding of what was taken out.
type Sum struct {
	design    *design.Design
	first     refusal.Place
	rows      int64
	skipped   map[string]int64 // by column
	weight    dd.Float         // Σ w
	logWeight dd.Float         // Σ log w, for the likelihood

	// The rest is empty while there are no rows.
	cells     []cell          // the first has the columns without keys
	index     map[cellKey]int // of the others
	cellBytes int
	bases     []string          // by variable, if the sum is wide; never changed
	scaled    []moments.Moments // of the design's Scaled variables
}

// Rows returns the number of rows summed.
func (s *Sum) Rows() int64 { return s.rows }

// Skipped returns the number of rows skipped for a missing or invalid value.
func (s *Sum) Skipped() (rows int64) {
	for _, n := range s.skipped {
		rows += n
	}
	return rows
}

// Bytes estimates the memory that the sum holds.
func (s *Sum) Bytes() int {
	return 128 + s.cellBytes + momentsBytes*len(s.scaled) + 64*len(s.skipped)
}

// Clone returns a copy that shares nothing that changes.
func (s *Sum) Clone() *Sum { return s.copyTo(nil) }

// copyTo is Clone in the memory of a sum that is no longer needed, or nil.
func (s *Sum) copyTo(c *Sum) *Sum {
	if c == nil {
		c = new(Sum)
	}
	cells := c.cells
	if cap(cells) < len(s.cells) {
		cells = make([]cell, len(s.cells))
	}
	*c = *s
	c.skipped, c.index = maps.Clone(s.skipped), maps.Clone(s.index)
	c.scaled, c.cells = slices.Clone(s.scaled), cells[:len(s.cells)]
	for i := range s.cells {
		s.cells[i].copyTo(&c.cells[i])
	}
	return c
}

// spares hold the copies that last for one call. Allocating a small one takes longer than the arithmetic on it.
var spares = sync.Pool{New: func() any { return new(Sum) }}

const largestSpareBytes = 64 << 10

func (s *Sum) giveBack() {
	if s.cellBytes <= largestSpareBytes {
		spares.Put(s)
	}
}

// Add adds other's rows to s, matching levels by name. After an error s is
// unchanged.
func (s *Sum) Add(other *Sum) error {
	if other == nil || other.design == nil {
		return nil
	}
	if s.design == nil {
		*s = *other.Clone()
		return nil
	}
	if err := s.design.CheckCompatible(other.design); err != nil {
		return err
	}
	return s.AddScaled(other, 1)
}

// AddScaled adds other with its weights multiplied by scale.
func (s *Sum) AddScaled(other *Sum, scale float64) error {
	spare := spares.Get().(*Sum)
	defer spare.giveBack()
	_, err := s.add(other, scale, spare)
	return err
}

// AddAndMatch is AddScaled, and returns other at the centres that s then has.
// That is quicker to add to further sums of the same rows.
func (s *Sum) AddAndMatch(other *Sum, scale float64) (*Sum, error) {
	return s.add(other, scale, nil)
}

// add copies other to spare, unless that is nil, if its centres must move.
func (s *Sum) add(other *Sum, scale float64, spare *Sum) (_ *Sum, err error) {
	if other.rows > 0 {
		if other, err = s.addGram(other, scale, spare); err != nil {
			return nil, err
		}
		for i, m := range other.scaled {
			s.addMoments(i, m.Scaled(scale))
		}
	}
	s.first = min(s.first, other.first)
	s.rows += other.rows
	s.weight = s.weight.Add(other.weight.Scale(scale))
	s.logWeight = s.logWeight.Add(other.logWeight)
	for column, rows := range other.skipped {
		s.skip(column, rows)
	}
	return other, nil
}

func (s *Sum) addGram(other *Sum, scale float64, spare *Sum) (*Sum, error) {
	if s.rows == 0 {
		s.design = other.design // ours may have had undecided columns
		s.bases = other.bases
	} else if novel := s.lacks(other); len(novel) > 0 {
		if _, err := s.admit(novel); err != nil {
			return nil, err
		}
	}
	other = other.basedAt(s.bases)
	places := s.placeCells(make([]int, 0, 8), other)
	other = s.matchCentres(other, places, scale, spare)
	for i := range other.cells {
		ours, theirs := &s.cells[places[i]], &other.cells[i]
		for j, x := range theirs.cancellation {
			ours.cancellation[j] += scale * x
		}
		kernel.AddScaled(ours.gram.Data, dd.New(scale), theirs.gram.Data)
		for _, t := range theirs.tiles {
			products := theirs.tile(t, other.cells[t.cell].width())
			s.addTile(places[i], places[t.cell], products, scale)
		}
	}
	return other, nil
}

// lacks returns the cells that other would add to s.
func (s *Sum) lacks(other *Sum) (novel []arrival) {
	for i := range other.cells {
		if c := &other.cells[i]; s.find(c.cellKey) < 0 && s.lists(c.cellKey) {
			novel = append(novel, c.arrival)
		}
	}
	return novel
}

// placeCells returns, in an empty buffer, where each of other's cells is in s. It
// adds those that s lacks, empty and with other's centres.
func (s *Sum) placeCells(buffer []int, other *Sum) []int {
	places := slices.Grow(buffer, len(other.cells))[:len(other.cells)]
	s.cells = slices.Grow(s.cells, max(len(other.cells)-len(s.cells), 0))
	for i := range other.cells {
		theirs := &other.cells[i]
		places[i] = s.find(theirs.cellKey)
		if places[i] < 0 {
			places[i] = len(s.cells)
			c := s.addCell(theirs.cellKey)
			c.first = theirs.first
			copy(c.centres, theirs.centres)
		}
		ours := &s.cells[places[i]]
		ours.first = min(ours.first, theirs.first)
	}
	return places
}

// countCells returns how many each family has, with some that are to come.
func (s *Sum) countCells(novel []arrival) []int {
	counts := countCells(s.design, novel)
	for i := range s.cells {
		counts[s.cells[i].family]++
	}
	return counts
}

func (s *Sum) skip(column string, rows int64) {
	if s.skipped == nil {
		s.skipped = map[string]int64{}
	}
	s.skipped[column] += rows
}

// Between these, a sum of squares has all of its bits and room to be solved.
const (
	minSumOfSquares = 1e-260
	maxSumOfSquares = 1e295
)

// CheckRange refuses a sum that has overflowed or lost bits to underflow.
func (s *Sum) CheckRange() error {
	for i := range s.cells {
		c := &s.cells[i]
		for j, cancelled := range c.cancellation {
			switch squares := math.Abs(c.gram.At(j, j).Hi); {
			case !(squares+cancelled < maxSumOfSquares):
				return s.outOfRange(c.family, j, "large")
			case squares > 0 && squares+cancelled < minSumOfSquares:
				return s.outOfRange(c.family, j, "small")
			}
		}
	}
	return nil
}

func (s *Sum) outOfRange(family, column int, size string) error {
	d := s.design
	name := d.Spec().Weights
	for _, t := range d.Families[family].Terms {
		if t != design.InterceptTerm && d.Terms[t].Offset <= column {
			name = d.TermName(t)
		}
	}
	return refusal.New(refusal.BadValue, "the weighted values of %s are too %s to square; rescale them to between 1e-100 and 1e100", name, size)
}
