package pass

import (
	"encoding/gob"
	"reflect"
	"slices"

	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/effects"
)

func init() {
	Register(Both{}, Gram{}, Score{}, Count{}, ByLevel{}, Margins{})
	Register(family.Squared{}, family.Zero{}, family.Newton{}, family.Clipped{}, family.Quantile{})
}

// A Task is a pass as one partition is sent it.
type Task struct {
	Group string
	// The partition makes the pass's coding again from these.
	Tally             []byte
	OwnModel, Forward bool
	// By is nil unless the pass needs the rows' cells. Without a Want, the task is to list them.
	By *By

	Effects, RandomTerms []effects.Factor
	RandomCells          effects.Factor
	Select               Selection
	At                   Coefficients
	Loss                 family.Linearisation
	Absorbed             [][]float64
	Want                 Want
}

// describe fills in the partition's part of its pass.
func (s *Share) describe(t *Task) {
	p := s.pass
	t.Effects, t.RandomTerms, t.RandomCells = s.factors(p.Effects), s.factors(p.Random.Terms), s.factor(p.Random.Cells)
	t.Select = p.Select
	folds, numbers := s.Narrow(p.Select.Folds)
	t.Select.Folds, t.Select.Fold = folds, int32(slices.Index(numbers, p.Select.Fold))
	t.Select.Escapes, t.Select.Guesses = s.EachCoefficients(p.Select.Escapes), s.EachCoefficients(p.Select.Guesses)
	t.At, t.Loss = s.Coefficients(p.At), p.Loss
	t.Absorbed, t.Want = ofLevels(s, p.Effects, p.Absorbed), s.want(p.Want)
}

// needsCells reports whether a pass asks for any row's level.
func (p *Pass) needsCells() bool {
	return len(p.Effects) > 0 || p.Random.Terms != nil || p.Select.Folds.Levels > 0 || byCell(p.Want)
}

// ByCell is a Want that may ask for the rows' levels in a pass that has no effects, random terms or folds.
type ByCell interface{ NeedsCells() bool }

func byCell(w Want) bool {
	if both, ok := w.(Both); ok {
		return byCell(both[0]) || byCell(both[1])
	}
	asked, ok := w.(ByCell)
	return ok && asked.NeedsCells()
}

func encodeTotals(out *gob.Encoder, t Totals) error {
	pair, ok := t.(Pair)
	if !ok {
		return out.Encode(t)
	}
	if err := encodeTotals(out, pair[0]); err != nil {
		return err
	}
	return encodeTotals(out, pair[1])
}

// addTotals adds what encodeTotals wrote of the partition's rows.
func (s *Share) addTotals(t Totals, in *gob.Decoder) error {
	if pair, ok := t.(Pair); ok {
		if err := s.addTotals(pair[0], in); err != nil {
			return err
		}
		return s.addTotals(pair[1], in)
	}
	own := reflect.New(reflect.TypeOf(t).Elem()).Interface().(Totals)
	if err := in.Decode(own); err != nil {
		return err
	}
	if widener, ok := t.(Widener); ok {
		widener.AddShare(own, s)
	} else {
		t.Add(own)
	}
	return nil
}
