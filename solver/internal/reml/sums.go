// Package reml chooses the variances of penalised terms by restricted maximum
// likelihood, from sums of products alone. Random effects and smooths are both such terms.
//
// The levels of the largest factor, with any others that tie few of them together, make small independent
// blocks. Those are eliminated one at a time, and leave a dense border of all the other columns.
// Variances are in units of the residual one, as lme4's θ².
package reml

import (
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Sums are the products of the random terms' columns. A cell is the rows that have the same level of every term.
type Sums struct {
	// Columns counts the others: those with coefficients, and the response.
	Columns int        `cbor:"Columns"`
	Terms   []TermSums `cbor:"Terms"`
	// Grams has, for each cell, that of all the terms' columns, as a linalg.Symmetric holds it.
	Grams Products `cbor:"Grams"`
}

// TermSums are those of one term.
type TermSums struct {
	Width  int     `cbor:"Width"`
	Levels int     `cbor:"Levels"`
	Cells  []int32 `cbor:"Cells"` // has the level of each
	// Products has, for each level and each of the term's columns, those with the other Columns.
	Products Products `cbor:"Products"`
}

// Width counts the columns of all the terms.
func (s *Sums) Width() (columns int) {
	for _, t := range s.Terms {
		columns += t.Width
	}
	return columns
}

// GramSize is the number of products in a cell's Gram matrix.
func (s *Sums) GramSize() int { return s.Width() * (s.Width() + 1) / 2 }

func (s *Sums) cells() int {
	if len(s.Terms) == 0 {
		return 0
	}
	return len(s.Terms[0].Cells)
}

// grams returns the way to a cell's.
func (s *Sums) grams() func(cell int) linalg.Symmetric {
	width, size := s.Width(), s.GramSize()
	return func(cell int) linalg.Symmetric { return linalg.Symmetric{N: width, Data: s.Grams[cell*size:][:size]} }
}

// Complete reports whether sums that were stored are whole.
func (s *Sums) Complete() bool {
	return len(s.Grams) == s.cells()*s.GramSize() && !slices.ContainsFunc(s.Terms, func(t TermSums) bool {
		return len(t.Cells) != s.cells() || t.Levels > len(t.Cells) || len(t.Products) != t.Levels*t.Width*s.Columns || !t.hasEachLevel()
	})
}

// hasEachLevel reports whether the cells have those levels, and no others.
func (t TermSums) hasEachLevel() bool {
	seen := make([]bool, max(t.Levels, 1))
	for _, level := range t.Cells {
		if level < 0 || int(level) >= t.Levels {
			return false
		}
		seen[level] = true
	}
	return !slices.Contains(seen, false)
}

// Products are stored as bytes, which are far quicker to read than a list.
type Products []dd.Float

// MarshalBinary implements encoding.BinaryMarshaler.
func (p Products) MarshalBinary() ([]byte, error) { return dd.Encode(nil, p), nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (p *Products) UnmarshalBinary(data []byte) error {
	*p = make(Products, len(data)/dd.EncodedBytes)
	dd.Decode(*p, data)
	return nil
}

// Add adds the products of other rows, in the same cells.
func (s *Sums) Add(other *Sums) {
	linalg.AddScaled(s.Grams, dd.New(1), other.Grams)
	for k := range s.Terms {
		linalg.AddScaled(s.Terms[k].Products, dd.New(1), other.Terms[k].Products)
	}
}

// Squares returns the sum of squares of what some effects of the kth term, by level, add to the rows.
func (s *Sums) Squares(k int, effects []float64) (total float64) {
	t, first, gramOf := &s.Terms[k], 0, s.grams()
	for _, earlier := range s.Terms[:k] {
		first += earlier.Width
	}
	for cell, level := range t.Cells {
		gram, own := gramOf(cell), effects[int(level)*t.Width:][:t.Width]
		for i, x := range own {
			for j, y := range own {
				total += x * y * gram.At(first+i, first+j).Hi
			}
		}
	}
	return math.Abs(total)
}

// AddToResponse adds to it a combination of the columns before it.
func (s *Sums) AddToResponse(combination []dd.Float) {
	for _, t := range s.Terms {
		for row := range slices.Chunk(t.Products, s.Columns) {
			row[s.Columns-1] = row[s.Columns-1].Add(linalg.Dot(combination, row))
		}
	}
}
