package executor

import (
	"encoding/binary"
	"errors"
	"unicode/utf8"
	"unsafe"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// A partition's rows come in blocks, which Blocks.java writes. Each is a word for its length and then, for
// each column, a word for its kind and some sections. A section is a word for its length and
// that many bytes, filled out to whole words. All is little-endian, and a block of length 0 is the end.
const (
	numbers  = iota // their values
	integers        // their values, and the rows that are missing
	booleans        // a byte for each, and the rows that are missing
	texts           // their codes, the end of each distinct text, and those texts
)

const wordBytes = 8

var errDamaged = errors.New("a block of rows is damaged, or cut short")

// words reads them, and notes whether it has run out.
type words struct {
	rest    []byte
	damaged bool
}

func (w *words) next() uint64 {
	if len(w.rest) < wordBytes {
		w.damaged = true
		return 0
	}
	word := binary.LittleEndian.Uint64(w.rest)
	w.rest = w.rest[wordBytes:]
	return word
}

func (w *words) section() []byte {
	length := w.next()
	if length > uint64(len(w.rest))/wordBytes*wordBytes {
		w.damaged = true
		return nil
	}
	section := w.rest[:length]
	w.rest = w.rest[(length+wordBytes-1)/wordBytes*wordBytes:]
	return section
}

func view[T any](data []byte) []T {
	var value T
	if len(data) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/int(unsafe.Sizeof(value)))
}

// decodeBlock gives some columns the values of a block, which must start at a whole word. It copies only text and booleans.
func decodeBlock(block []byte, columns design.Table) (design.Table, error) {
	w, table := words{rest: block}, make(design.Table, len(columns))
	for i, heading := range columns {
		c := &table[i]
		c.Name, c.Type, c.WallClock = heading.Name, heading.Type, heading.WallClock
		switch w.next() {
		case numbers:
			c.Numbers = view[float64](w.section())
		case integers:
			c.Integers, c.Missing = view[int64](w.section()), view[uint32](w.section())
		case booleans:
			for _, value := range w.section() {
				c.Booleans = append(c.Booleans, value != 0)
			}
			c.Missing = view[uint32](w.section())
		case texts:
			c.Codes = view[uint32](w.section())
			if err := readTexts(c, view[uint32](w.section()), string(w.section())); err != nil {
				return nil, err
			}
		default:
			return nil, errDamaged
		}
	}
	if w.damaged || len(w.rest) > 0 {
		return nil, errDamaged
	}
	return table, nil
}

func readTexts(c *design.Column, ends []uint32, all string) error {
	start := uint32(0)
	for _, end := range ends {
		if end < start || int(end) > len(all) {
			return errDamaged
		}
		text := all[start:end]
		if !utf8.ValidString(text) {
			return refusal.New(refusal.BadTable, "column %q has %.40q, which is not UTF-8", c.Name, text).At(c.Name, -1)
		}
		c.Strings, start = append(c.Strings, text), end
	}
	return nil
}
