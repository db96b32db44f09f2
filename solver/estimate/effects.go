package estimate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Effects is what passes over the rows found of a model's effects. Its columns
// are those of that model's Gram matrix.
type Effects struct {
	// Formula is the model's, or "" for the design's own under the squared loss.
	Formula string `cbor:"Formula,omitempty"`
	// Within is the Gram matrix of what the effects leave of the columns. Under
	// another loss that is the fit's Weighted, and this is empty.
	Within linalg.Symmetric `cbor:"Within"`
	// Scales are the least that the columns' can be, for the error of the iteration.
	Scales Floats   `cbor:"Scales"`
	Rank   int      `cbor:"Rank"`
	Each   []Effect `cbor:"Each"`
}

// Effect holds one effect's levels, in the order that their rows came.
type Effect struct {
	Levels int    `cbor:"Levels"`
	Keys   []byte `cbor:"Keys"` // see AppendKey
	// Empty counts the levels whose rows were all left out.
	Empty int `cbor:"Empty,omitempty"`
	// Singletons counts the others that have one row.
	Singletons int `cbor:"Singletons,omitempty"`
	// Values has, by level, what it fits of each column after the intercept.
	Values Floats `cbor:"Values"`
	// An effect that is alone has Weights, and one of several has Null, as in package effects.
	Weights Floats `cbor:"Weights"`
	Null    Floats `cbor:"Null"`
}

// keyEnd is in no EffectKey.
const keyEnd = "\x00\x00"

// AppendKey adds a level, by its EffectKey.
func (e *Effect) AppendKey(key string) {
	e.Keys = append(append(e.Keys, key...), keyEnd...)
	e.Levels++
}

// SplitKeys undoes AppendKey.
func SplitKeys(keys []byte) []string {
	split := strings.Split(string(keys), keyEnd)
	return split[:len(split)-1]
}

func countKeys(keys []byte) int { return bytes.Count(keys, []byte(keyEnd)) }

// Floats is stored as bytes, which are far quicker to read than a list.
type Floats []float64

// MarshalBinary implements encoding.BinaryMarshaler.
func (f Floats) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, []float64(f))
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (f *Floats) UnmarshalBinary(data []byte) error {
	*f = make(Floats, len(data)/8)
	_, err := binary.Decode(data, binary.LittleEndian, []float64(*f))
	return err
}

func (e *Effects) complete(count, columns int) bool {
	return len(e.Each) == count && len(e.Scales) == columns && e.Rank > 0 &&
		!slices.ContainsFunc(e.Each, func(effect Effect) bool {
			byLevel := effect.Null
			if count == 1 {
				byLevel = effect.Weights
			}
			return len(byLevel) != effect.Levels || len(effect.Values) != effect.Levels*(columns-1) ||
				countKeys(effect.Keys) != effect.Levels
		})
}

// storedEffects is Effects as one system reads them.
type storedEffects struct {
	*Effects
	columns []int      // where each of the system's is among the stored ones
	means   []dd.Float // of the system's columns
	indexes []*LevelIndex
}

// useEffects takes the effects that a pass found out of the Gram matrix.
func (s *System) useEffects(stored *Effects, total *sum.Sum) error {
	own := s.Coding
	if stored.Formula == "" && s.Model != s.Design.Model {
		own = newCoding(s.Design, s.Design.Model, total, s.Decayed, s.scalings, false, s.Coding)
	}
	columns, ok := s.placesIn(own)
	if !ok {
		return ErrOtherColumns
	}
	if !stored.Within.Complete(own.Width()) {
		return damagedEffects()
	}
	weight, centres := s.Gram.At(0, 0), means(s.Gram)
	s.Gram = stored.Within.Select(columns)
	s.Gram.AddOuter(weight, centres)
	if err := s.keepEffects(stored, own.Width(), columns, centres); err != nil {
		return err
	}
	for j, column := range columns {
		s.Scales[j] = max(s.Scales[j], stored.Scales[column])
	}
	return nil
}

// ErrOtherColumns says that a sub-model has columns that the stored effects were not taken out of.
var ErrOtherColumns = errors.New("a sub-model that codes its terms in other columns")

func damagedEffects() error {
	return refusal.New(refusal.Damaged, "what a stored fit holds of its absorbed effects does not fit its model")
}

// keepEffects lets rows be evaluated under effects that are stored in so many columns.
func (s *System) keepEffects(stored *Effects, width int, columns []int, means []dd.Float) error {
	if !stored.complete(len(s.Model.Formula.Effects), width) {
		return damagedEffects()
	}
	a := Absorbed{stored: &storedEffects{Effects: stored, columns: columns, means: means}, bytes: 16 * len(stored.Within.Data)}
	for k, effect := range stored.Each {
		index := newLevelIndex(s.Design, len(s.Model.Formula.Effects[k]), effect.Levels, effect.Keys)
		a.stored.indexes = append(a.stored.indexes, index)
		a.bytes += index.bytes() + 8*len(effect.Values) + 16*effect.Levels // with its weight, and its effect once that is listed
	}
	s.Absorbed = a
	return nil
}

// placesIn finds each column of the Gram matrix among those of another coding.
func (c *Coding) placesIn(other *Coding) (places []int, ok bool) {
	index := map[sum.Address]int{}
	for j, column := range other.gramColumns {
		index[column.address] = j
	}
	for _, column := range c.gramColumns {
		j, ok := index[column.address]
		if !ok || slices.ContainsFunc(column.picks, func(p pick) bool {
			return c.Centres[p.variable].Of(column.address.Cell) != other.Centres[p.variable].Of(column.address.Cell)
		}) {
			return nil, false
		}
		places = append(places, j)
	}
	return places, true
}

// scale is the least that a column's can be for the judging of one row. The iteration
// bounds the weighted error of all rows, and a faint one can have far more than its share.
func (a Absorbed) scale(column int) float64 {
	if a.stored == nil {
		return 0
	}
	return 1000 * a.stored.Scales[a.stored.columns[column]]
}
