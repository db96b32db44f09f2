package kept

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/kernel"
)

// Each pass of a refit decodes every block, so the compression is only what
// decodes about as fast as memory is read. A column starts with its kind.
const (
	doubles    = iota // as they are in memory: every machine that Gramian builds for is little-endian
	singles           // numbers that 32 bits hold exactly
	decimals          // a byte for the places, and whole numbers: 19.99 is 1999
	integers          // whole numbers
	dictionary        // the number of keys, their lengths as whole numbers, their bytes, and whole numbers for codes
	sparse            // how many are listed, their rows as whole numbers, and a column of their numbers
)

// Whole numbers are the least of them, a byte for the width, and each one's excess in so many bytes.
type whole interface{ float64 | int64 | uint32 }

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func appendColumn(data []byte, c *design.Column) []byte {
	switch {
	case c.Sparse != nil:
		data = binary.AppendUvarint(append(data, sparse), uint64(len(c.Sparse.Rows)))
		data = appendWhole(data, c.Sparse.Rows, 0, uint32(c.Sparse.Length))
		return appendNumbers(data, c.Sparse.Numbers)
	case c.Codes != nil:
		return appendDictionary(data, c)
	case c.Integers != nil:
		return appendWhole(append(data, integers), c.Integers, slices.Min(c.Integers), slices.Max(c.Integers))
	}
	return appendNumbers(data, c.Numbers)
}

func appendDictionary(data []byte, c *design.Column) []byte {
	lengths := make([]int64, len(c.Strings))
	for i, key := range c.Strings {
		lengths[i] = int64(len(key))
	}
	data = binary.AppendUvarint(append(data, dictionary), uint64(len(c.Strings)))
	data = appendWhole(data, lengths, 0, slices.Max(lengths))
	for _, key := range c.Strings {
		data = append(data, key...)
	}
	return appendWhole(data, c.Codes, 0, uint32(len(c.Strings)-1))
}

func appendNumbers(data []byte, x []float64) []byte {
	if places, ok := decimalPlaces(x); ok {
		scaled := make([]float64, len(x))
		for i := range x {
			scaled[i] = math.Round(x[i] * powersOfTen[places])
		}
		if low, high := kernel.Range(scaled); high-low <= math.MaxUint32 {
			return appendWhole(append(data, decimals, byte(places)), scaled, low, high)
		}
	}
	if slices.ContainsFunc(x, func(x float64) bool { return float64(float32(x)) != x && !math.IsNaN(x) }) {
		return appendAligned(append(data, doubles), x)
	}
	narrow := make([]float32, len(x))
	for i, value := range x {
		narrow[i] = float32(value)
	}
	return appendAligned(append(data, singles), narrow)
}

// decimalPlaces returns the fewest that give all of x exactly.
func decimalPlaces(x []float64) (places int, ok bool) {
	for places, scale := range powersOfTen {
		inexact := func(x float64) bool {
			scaled := math.Round(x * scale)
			return scaled/scale != x || math.Abs(scaled) > 1<<52
		}
		if len(x) > 0 && !slices.ContainsFunc(x, inexact) {
			return places, true
		}
	}
	return 0, false
}

func appendWhole[T whole](data []byte, values []T, low, high T) []byte {
	least := int64(low)
	data = binary.AppendVarint(data, least)
	switch spread := uint64(int64(high) - least); {
	case spread == 0:
		return append(data, 0)
	case spread <= math.MaxUint8:
		return appendExcess[uint8](append(data, 1), values, least)
	case spread <= math.MaxUint16:
		return appendExcess[uint16](append(data, 2), values, least)
	case spread <= math.MaxUint32:
		return appendExcess[uint32](append(data, 4), values, least)
	}
	return appendExcess[uint64](append(data, 8), values, least)
}

type excess interface {
	uint8 | uint16 | uint32 | uint64
}

func appendExcess[E excess, T whole](data []byte, values []T, least int64) []byte {
	narrow := make([]E, len(values))
	for i, value := range values {
		narrow[i] = E(int64(value) - least)
	}
	return appendAligned(data, narrow)
}

// fixed are the types whose values lie in a block as they do in memory.
type fixed interface{ excess | float32 | float64 }

// appendAligned pads data to a multiple of the values' size, so that they can be used where they lie.
func appendAligned[T fixed](data []byte, values []T) []byte {
	for len(data)%int(unsafe.Sizeof(T(0))) != 0 {
		data = append(data, 0)
	}
	return append(data, bytesOf(values)...)
}

// aligned returns room for some bytes, which starts where a double may.
func aligned(scratch *arena.Arena, bytes int) []byte {
	return bytesOf(scratch.Floats((bytes + 7) / 8))[:bytes]
}

func bytesOf[T fixed](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// decoder reads a block. Once it has failed, what it returns must not be used.
type decoder struct {
	data       []byte // what is left
	size       int
	scratch    *arena.Arena
	valuesLeft int // since a column of one value takes no room, however long it is
	failed     bool
}

func newDecoder(data []byte, scratch *arena.Arena) *decoder {
	if uintptr(unsafe.Pointer(unsafe.SliceData(data)))%8 != 0 {
		data = append(aligned(scratch, len(data))[:0], data...)
	}
	return &decoder{data: data, size: len(data), scratch: scratch}
}

// view takes n values, which stay where they are.
func view[T fixed](d *decoder, n int) []T {
	width := int(unsafe.Sizeof(T(0)))
	start := (len(d.data) - d.size) & (width - 1)
	end := start + n*width
	if end > len(d.data) {
		d.failed = true
		return nil
	}
	taken := d.data[start:end]
	d.data = d.data[end:]
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&taken[0])), n)
}

func (d *decoder) byte() byte {
	if taken := view[byte](d, 1); taken != nil {
		return taken[0]
	}
	return 0
}

func (d *decoder) count(most int) int {
	n, size := binary.Uvarint(d.data)
	if size <= 0 || n > uint64(most) {
		d.failed = true
		return 0
	}
	d.data = d.data[size:]
	return int(n)
}

// wholeHead reads what comes before the excesses of some whole numbers.
func (d *decoder) wholeHead() (least int64, width byte) {
	least, size := binary.Varint(d.data)
	d.data, d.failed = d.data[max(size, 0):], d.failed || size <= 0
	return least, d.byte()
}

func readWhole[T whole](d *decoder, values []T) []T {
	least, width := d.wholeHead()
	return readExcess(d, values, least, width)
}

func readExcess[T whole](d *decoder, values []T, least int64, width byte) []T {
	switch width {
	case 0:
		for i := range values {
			values[i] = T(least)
		}
	case 1:
		widen(values, view[uint8](d, len(values)), least)
	case 2:
		widen(values, view[uint16](d, len(values)), least)
	case 4:
		widen(values, view[uint32](d, len(values)), least)
	case 8:
		widen(values, view[uint64](d, len(values)), least)
	default:
		d.failed = true
	}
	return values
}

func widen[T whole, E excess](values []T, narrow []E, least int64) {
	values = values[:len(narrow)]
	for i, e := range narrow {
		values[i] = T(least + int64(e))
	}
}

// maxCount keeps the total of a block's counts exact.
const maxCount = 1 << 53 / mostRows

// counts returns nil if each is 1.
func (d *decoder) counts(n int) []float64 {
	least, width := d.wholeHead()
	if least == 1 && width == 0 {
		return nil
	}
	counts := readExcess(d, d.scratch.Floats(n), least, width)
	if low, high := kernel.Range(counts); !(low >= 1 && high <= maxCount) {
		d.failed = true
	}
	return counts
}

func (d *decoder) column(n int) design.Column {
	kind := d.byte()
	if kind == sparse {
		listed := d.count(min(n, len(d.data)))
		rows := readWhole(d, make([]uint32, listed))
		d.failed = d.failed || !slices.IsSorted(rows) || listed > 0 && int(rows[listed-1]) >= n
		return design.Column{Sparse: &design.Sparse{Length: n, Rows: rows, Numbers: d.numbers(d.byte(), listed)}}
	}
	d.valuesLeft -= n
	d.failed = d.failed || d.valuesLeft < 0
	switch kind {
	case integers:
		return design.Column{Integers: readWhole(d, make([]int64, n))}
	case dictionary:
		keys := d.keys(d.count(n))
		codes := readWhole(d, make([]uint32, n))
		d.failed = d.failed || int(slices.Max(codes)) >= len(keys)
		return design.Column{Strings: keys, Codes: codes}
	}
	return design.Column{Numbers: d.numbers(kind, n)}
}

func (d *decoder) keys(n int) []string {
	lengths, total := readWhole(d, make([]uint32, n)), 0
	for _, length := range lengths {
		total += int(length)
	}
	text, keys := string(view[byte](d, total)), make([]string, n)
	for i := 0; i < n && !d.failed; i++ {
		keys[i], text = text[:lengths[i]], text[lengths[i]:]
		d.failed = !utf8.ValidString(keys[i])
	}
	return keys
}

func (d *decoder) numbers(kind byte, n int) []float64 {
	switch kind {
	case doubles:
		return view[float64](d, n)
	case singles:
		x := d.scratch.Floats(n)
		for i, value := range view[float32](d, n) {
			x[i] = float64(value)
		}
		return x
	case decimals:
		return d.decimals(n)
	}
	d.failed = true
	return nil
}

func (d *decoder) decimals(n int) []float64 {
	places := d.count(len(powersOfTen) - 1)
	x := readWhole(d, d.scratch.Floats(n))
	if places == 0 {
		return x
	}
	for i := range x {
		x[i] /= powersOfTen[places] // rounds as reading the decimal did, which a product would not
	}
	return x
}
