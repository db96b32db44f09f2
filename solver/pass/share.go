package pass

import (
	"encoding/gob"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/vec"
)

// Register lets some wants and losses go to other machines. Their exported fields
// travel there, and the exported fields of a want's totals, which must be a pointer, travel back.
func Register(examples ...any) {
	for _, example := range examples {
		gob.Register(example)
	}
}

// Narrower is a Want that has something by level or by cell.
type Narrower interface {
	// Narrow returns the want in a share's own numbering.
	Narrow(*Share) Want
}

// Widener is Totals that have something by level or by cell.
type Widener interface {
	// AddShare is Add for totals in a share's own numbering.
	AddShare(Totals, *Share)
}

// A Share is one partition's part in a pass. The partition numbers only the
// levels and cells that it has, so what it is sent does not grow with the others'.
type Share struct {
	// Cells has the source's number for each of the partition's.
	Cells []int32
	pass  *Pass
	seen  *[]int32 // all 0 between uses
}

// Narrow returns a factor in the partition's numbering, and the source's number for each of its levels.
func (s *Share) Narrow(f effects.Factor) (own effects.Factor, levels []int32) {
	if f.Levels == 0 && f.Codes == nil {
		return f, nil
	}
	*s.seen = vec.Resize(*s.seen, f.Levels)
	numbersPlusOne := *s.seen
	own.Codes = OfCells(s, f.Codes)
	for i, level := range own.Codes {
		if level < 0 {
			continue
		}
		if numbersPlusOne[level] == 0 {
			levels = append(levels, level)
			numbersPlusOne[level] = int32(len(levels))
		}
		own.Codes[i] = numbersPlusOne[level] - 1
	}
	for _, level := range levels {
		numbersPlusOne[level] = 0
	}
	own.Levels = len(levels)
	return own, levels
}

// Levels returns the source's number for each of the partition's levels of a factor.
func (s *Share) Levels(f effects.Factor) []int32 {
	_, levels := s.Narrow(f)
	return levels
}

// OfCells returns the partition's part of some values by cell, which may be nil.
func OfCells[T any](s *Share, values []T) []T {
	if values == nil {
		return nil
	}
	return vec.Take(values, s.Cells)
}

// ofLevels returns the partition's part of the values that each level of each factor has.
func ofLevels[Values ~[]float64](s *Share, factors []effects.Factor, byFactor []Values) (own []Values) {
	for k, values := range byFactor {
		width, levels := len(values)/factors[k].Levels, s.Levels(factors[k])
		some := make(Values, 0, width*len(levels))
		for _, level := range levels {
			some = append(some, values[int(level)*width:][:width]...)
		}
		own = append(own, some)
	}
	return own
}

// Coefficients returns the partition's part of some.
func (s *Share) Coefficients(c Coefficients) Coefficients {
	return Coefficients{
		Columns: c.Columns,
		Effects: ofLevels[estimate.Floats](s, s.pass.Effects, c.Effects),
		Random:  ofLevels[estimate.Floats](s, s.pass.Random.Terms, c.Random),
	}
}

// EachCoefficients is Coefficients for several.
func (s *Share) EachCoefficients(all []Coefficients) (own []Coefficients) {
	for _, c := range all {
		own = append(own, s.Coefficients(c))
	}
	return own
}

func (s *Share) factor(f effects.Factor) effects.Factor {
	own, _ := s.Narrow(f)
	return own
}

func (s *Share) factors(all []effects.Factor) (own []effects.Factor) {
	for _, f := range all {
		own = append(own, s.factor(f))
	}
	return own
}

func (s *Share) want(w Want) Want {
	if narrower, ok := w.(Narrower); ok {
		return narrower.Narrow(s)
	}
	return w
}

// Narrow implements Narrower.
func (b Both) Narrow(s *Share) Want { return Both{s.want(b[0]), s.want(b[1])} }
