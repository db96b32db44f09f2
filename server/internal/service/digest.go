package service

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/zeebo/xxh3"

	"example.com/gramian/solver"
)

// digest tells a retry from other rows under the same batch id. It covers the
// columns that a design reads, and is the same whatever their order, however
// the rows are cut into tables, and however a value is encoded.
//
// Each column is hashed as eight bytes a row: a number's bits, a hash of text,
// or one NaN for whatever is missing.
type digest struct {
	columns map[string]*xxh3.Hasher
	words   []uint64
}

const missingWord = 0x7ff8 << 48

// newDigest returns nil, which ignores tables, for a write that has no batch id.
func newDigest(batchID string, design *solver.Design) *digest {
	if batchID == "" {
		return nil
	}
	d := &digest{columns: map[string]*xxh3.Hasher{}}
	for _, input := range design.Inputs() {
		d.columns[input.Name] = xxh3.New()
	}
	return d
}

// add takes any table, even one that the solver is about to refuse.
func (d *digest) add(t solver.Table) {
	if d == nil {
		return
	}
	for i := range t {
		c := &t[i]
		switch hasher := d.columns[c.Name]; {
		case hasher == nil:
		case len(c.Numbers) > 0 && len(c.Missing) == 0 && !slices.ContainsFunc(c.Numbers, math.IsNaN):
			_, _ = hasher.Write(bytesOf(c.Numbers))
		default:
			d.words = appendWords(d.words[:0], c)
			_, _ = hasher.Write(bytesOf(d.words))
		}
	}
}

func (d *digest) sum() []byte {
	all := xxh3.New()
	for _, name := range slices.Sorted(maps.Keys(d.columns)) {
		column := d.columns[name].Sum128().Bytes()
		_, _ = all.Write(column[:])
	}
	sum := all.Sum128().Bytes()
	return sum[:]
}

func appendWords(words []uint64, c *solver.Column) []uint64 {
	for _, x := range c.Numbers {
		if math.IsNaN(x) {
			words = append(words, missingWord)
		} else {
			words = append(words, math.Float64bits(x))
		}
	}
	for _, n := range c.Integers {
		if x := float64(n); x < 0x1p63 && int64(x) == n {
			words = append(words, math.Float64bits(x))
		} else {
			words = append(words, textWord(strconv.FormatInt(n, 10)))
		}
	}
	for _, text := range c.Strings {
		words = append(words, textWord(text))
	}
	if len(c.Codes) > 0 {
		dictionary := words
		words = make([]uint64, len(c.Codes))
		for row, code := range c.Codes {
			if int64(code) < int64(len(dictionary)) {
				words[row] = dictionary[code]
			}
		}
	}
	for _, row := range c.Missing {
		if int64(row) < int64(len(words)) {
			words[row] = missingWord
		}
	}
	return words
}

func textWord(text string) uint64 {
	if text == "" {
		return missingWord
	}
	return xxh3.HashString(text)
}

// bytesOf spares a copy of every row. All the machines that Gramian builds for are little-endian.
func bytesOf[T float64 | uint64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
