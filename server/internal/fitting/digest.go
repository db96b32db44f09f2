package fitting

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"

	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/solver/design"
)

// digest tells a retry from other rows under the same batch id or position. It covers the
// columns that a design reads, and is the same whatever their order, however
// the rows are cut into tables, and however a value is encoded.
//
// Each column is hashed as eight bytes a row: a number's bits, a hash of text,
// or one NaN for whatever is missing.
type digest struct {
	columns map[string]*xxh3.Hasher
	words   []uint64
	filled  []float64 // a block of a sparse column
	// firstRow is of that row alone, by which a log is known however it is cut. It is 0 if the row has no value.
	firstRow uint64
	begun    bool
}

const (
	missingWord = 0x7ff8 << 48
	blockRows   = 4096
)

// A hasher is over a kilobyte, which is more than a small batch's rows.
var hashers = sync.Pool{New: func() any { return xxh3.New() }}

// newDigest returns nil, which ignores tables, for a write that has neither.
func newDigest(identified bool, columns []string) *digest {
	if !identified {
		return nil
	}
	d := &digest{columns: map[string]*xxh3.Hasher{}}
	for _, name := range columns {
		d.columns[name] = hashers.Get().(*xxh3.Hasher)
	}
	return d
}

// add takes any table, even one that the solver is about to refuse.
func (d *digest) add(t design.Table) {
	if d == nil {
		return
	}
	for i := range t {
		c := &t[i]
		hasher := d.columns[c.Name]
		if hasher == nil {
			continue
		}
		if !d.begun {
			d.firstRow += firstValue(c)
		}
		d.addColumn(hasher, c)
	}
	d.begun = true
}

func (d *digest) addColumn(hasher *xxh3.Hasher, c *design.Column) {
	switch {
	case c.Sparse != nil:
		for from := 0; from < c.Len(); from += blockRows {
			rows := min(blockRows, c.Len()-from)
			d.filled = slices.Grow(d.filled[:0], rows)[:rows]
			c.Sparse.Fill(d.filled, from)
			d.addColumn(hasher, &design.Column{Numbers: d.filled})
		}
	case len(c.Numbers) > 0 && len(c.Missing) == 0 && !math.IsNaN(floats.Sum(c.Numbers)):
		_, _ = hasher.Write(bytesOf(c.Numbers))
	default:
		d.encode(hasher, c)
	}
}

// firstValue hashes a column's name with its first value, or is 0 if that is missing.
func firstValue(c *design.Column) uint64 {
	word := wordAt(c, 0, dictionaryOf(c))
	if word == missingWord || slices.Contains(c.Missing, 0) {
		return 0
	}
	return xxh3.HashStringSeed(c.Name, word)
}

// content ends the digest.
func (d *digest) content() ledger.Content {
	if d == nil {
		return ledger.Content{}
	}
	return ledger.Content{Digest: d.sum(), FirstRow: int64(d.firstRow)}
}

// sum ends the digest.
func (d *digest) sum() []byte {
	columns := make([]byte, 0, 16*len(d.columns))
	for _, name := range slices.Sorted(maps.Keys(d.columns)) {
		hasher := d.columns[name]
		column := hasher.Sum128().Bytes()
		columns = append(columns, column[:]...)
		hasher.Reset()
		hashers.Put(hasher)
	}
	d.columns = nil
	sum := xxh3.Hash128(columns).Bytes()
	return sum[:]
}

// encode hashes a column whose values are not their own words, a block at a time.
func (d *digest) encode(hasher *xxh3.Hasher, c *design.Column) {
	dictionary := dictionaryOf(c)
	missing := slices.Sorted(slices.Values(c.Missing))
	for from, rows := 0, c.Len(); from < rows; from += blockRows {
		d.words = d.words[:0]
		for row := from; row < min(rows, from+blockRows); row++ {
			d.words = append(d.words, wordAt(c, row, dictionary))
		}
		for ; len(missing) > 0 && int(missing[0]) < from+len(d.words); missing = missing[1:] {
			d.words[int(missing[0])-from] = missingWord
		}
		_, _ = hasher.Write(bytesOf(d.words))
	}
}

// dictionaryOf returns the words that a column's codes stand for, if it has any.
func dictionaryOf(c *design.Column) (words []uint64) {
	if len(c.Codes) == 0 {
		return nil
	}
	for _, text := range c.Strings {
		words = append(words, textWord(text))
	}
	return words
}

func wordAt(c *design.Column, row int, dictionary []uint64) uint64 {
	switch {
	case c.Sparse != nil && row < c.Len() && !math.IsNaN(c.Sparse.At(row)):
		return math.Float64bits(c.Sparse.At(row))
	case row < len(c.Numbers) && !math.IsNaN(c.Numbers[row]):
		return math.Float64bits(c.Numbers[row])
	case row < len(c.Integers):
		n := c.Integers[row]
		if x := float64(n); x < 0x1p63 && int64(x) == n {
			return math.Float64bits(x)
		}
		return textWord(strconv.FormatInt(n, 10))
	case row < len(c.Booleans) && c.Booleans[row]:
		return math.Float64bits(1)
	case row < len(c.Booleans):
		return math.Float64bits(0)
	case row < len(c.Codes) && int(c.Codes[row]) < len(dictionary):
		return dictionary[c.Codes[row]]
	case row < len(c.Strings):
		return textWord(c.Strings[row])
	}
	return missingWord
}

func textWord(text string) uint64 {
	if text == "" {
		return missingWord
	}
	return xxh3.HashString(text)
}

// bytesOf spares a copy of every row. All the machines that Gramian builds for are little-endian.
func bytesOf[T float64 | int64 | uint64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
