package solver

import (
	"iter"
	"maps"
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// Sum is the Gram matrix of some rows' design columns and response, with the
// counts that statistics need. Sums are only ever added: subtraction would
// leave the rounding of what was taken out.
type Sum struct {
	design    *Design
	rows      int64
	skipped   map[string]int64 // by column
	weight    dd.Float         // Σ w
	logWeight dd.Float         // Σ log w, for the likelihood

	// The rest is empty while there are no rows.
	centres []float64     // by variable
	blocks  []block       // those with keys, in the order of their columns
	offsets map[block]int // their first columns
	width   int           // columns, which gram catches up with in grow
	gram    linalg.Symmetric
	// wear is, for each column, the squared size of what moving its centre has
	// cancelled. Rounding is relative to that, and not to what is left.
	wear []float64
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
	bytes := 256 + 8*s.width*(s.width+2) + 8*len(s.centres) + 64*len(s.skipped)
	for _, b := range s.blocks {
		bytes += 80 + len(b.cell)
	}
	return bytes
}

// Clone returns a copy that shares nothing that changes.
func (s *Sum) Clone() *Sum {
	c := *s
	c.skipped, c.offsets = maps.Clone(s.skipped), maps.Clone(s.offsets)
	c.centres, c.blocks, c.wear = slices.Clone(s.centres), slices.Clone(s.blocks), slices.Clone(s.wear)
	c.gram = s.gram.Clone()
	return &c
}

// Add adds other's rows to s, matching levels by name. After an error s is
// unchanged.
func (s *Sum) Add(other *Sum) error {
	if err := s.design.Differs(other.design); err != nil {
		return err
	}
	return s.addScaled(other, 1)
}

// addScaled adds other with its weights multiplied by scale.
func (s *Sum) addScaled(other *Sum, scale float64) error {
	if other.rows > 0 {
		if err := s.addGram(other, scale); err != nil {
			return err
		}
	}
	s.rows += other.rows
	s.weight = s.weight.Add(other.weight.Scale(scale))
	s.logWeight = s.logWeight.Add(other.logWeight)
	for column, rows := range other.skipped {
		s.skip(column, rows)
	}
	return nil
}

func (s *Sum) addGram(other *Sum, scale float64) error {
	if s.rows == 0 {
		s.design = other.design // ours may have had undecided columns
		s.open()
		copy(s.centres, other.centres)
	}
	novel := slices.DeleteFunc(slices.Clone(other.blocks), func(b block) bool { return s.offset(b) >= 0 })
	if len(novel) > 0 && s.rows > 0 {
		if err := s.design.checkWidth(slices.Concat(s.blocks, novel)); err != nil {
			return err
		}
	}
	for _, b := range novel {
		s.addBlock(b)
	}
	s.grow()
	if !slices.Equal(s.centres, other.centres) {
		for v := range s.centres {
			if s.centres[v] != other.centres[v] {
				s.recentre(v, s.moments(v, 1).merge(other.moments(v, scale)).centre(s.centres[v]))
			}
		}
		other = other.centredAt(s.centres)
	}

	columns := make([]int, other.width)
	for b, offset := range other.allBlocks() {
		for slot := range s.design.terms[b.term].width {
			columns[offset+slot] = s.offset(b) + slot
		}
	}
	for i, column := range columns {
		s.wear[column] += scale * other.wear[i]
	}
	if slices.Equal(other.blocks, s.blocks[:len(other.blocks)]) {
		kernel.AddScaled(s.gram.Data[:len(other.gram.Data)], dd.New(scale), other.gram.Data)
	} else {
		s.gram.AddScattered(other.gram, columns, scale)
	}
	return nil
}

func (s *Sum) skip(column string, rows int64) {
	if s.skipped == nil {
		s.skipped = map[string]int64{}
	}
	s.skipped[column] += rows
}

// open numbers the columns that every sum has. Like addBlock, it leaves their
// memory to grow.
func (s *Sum) open() {
	if s.width == 0 {
		s.width, s.centres = s.design.fixedWidth, make([]float64, len(s.design.variables))
	}
}

// offset returns the first column of a block, or -1 if no row had its keys.
func (s *Sum) offset(b block) int {
	if t := &s.design.terms[b.term]; t.keyed == nil {
		return t.offset
	}
	if offset, ok := s.offsets[b]; ok {
		return offset
	}
	return -1
}

// addBlock numbers a new block's columns. They take no memory until grow, so
// that limits can be checked first.
func (s *Sum) addBlock(b block) int {
	if s.offsets == nil {
		s.offsets = map[block]int{}
	}
	s.offsets[b], s.blocks = s.width, append(s.blocks, b)
	s.width += s.design.terms[b.term].width
	return s.offsets[b]
}

func (s *Sum) grow() {
	s.gram.Grow(s.width)
	s.wear = append(s.wear, make([]float64, s.width-len(s.wear))...)
}

// allBlocks yields every block and its offset.
func (s *Sum) allBlocks() iter.Seq2[block, int] {
	return func(yield func(block, int) bool) {
		for i := range s.design.terms {
			if t := &s.design.terms[i]; t.keyed == nil && !yield(block{term: i}, t.offset) {
				return
			}
		}
		for _, b := range s.blocks {
			if !yield(b, s.offsets[b]) {
				return
			}
		}
	}
}

// blocksOf yields the blocks of one term and their offsets.
func (s *Sum) blocksOf(term int) iter.Seq2[block, int] {
	return func(yield func(block, int) bool) {
		if t := &s.design.terms[term]; t.keyed == nil {
			yield(block{term: term}, t.offset)
			return
		}
		for _, b := range s.blocks {
			if b.term == term && !yield(b, s.offsets[b]) {
				return
			}
		}
	}
}

// Between these, a sum of squares has all of its bits and room to be solved.
const (
	leastSquares = 1e-260
	mostSquares  = 1e295
)

// checkRange refuses a sum that has overflowed or lost bits to underflow.
func (s *Sum) checkRange() error {
	if s.rows == 0 {
		return nil
	}
	for b, offset := range s.allBlocks() {
		for i := offset; i < offset+s.design.terms[b.term].width; i++ {
			squares, size := math.Abs(s.gram.At(i, i).Hi), ""
			switch {
			case !(squares+s.wear[i] < mostSquares):
				size = "large"
			case squares > 0 && squares+s.wear[i] < leastSquares:
				size = "small"
			default:
				continue
			}
			name := s.design.termName(b.term)
			if b.term == interceptTerm {
				name = s.design.spec.Weights
			}
			return refuse(BadValue, "the weighted values of %s are too %s to square; rescale them to between 1e-100 and 1e100", name, size)
		}
	}
	return nil
}
