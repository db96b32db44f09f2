package sum

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/refusal"
)

// Unmarshal decodes a sum of this design.
func Unmarshal(d *design.Design, b []byte) (*Sum, error) {
	body, ok := checkedBody(b)
	if !ok {
		return nil, refusal.New(refusal.Damaged, "a stored sum fails its checksum")
	}
	version := body[0]
	if version < 1 || version > sumVersion {
		return nil, refusal.New(refusal.Damaged, "a stored sum has format version %d, and this release reads versions 1 to %d", version, sumVersion)
	}
	r := &sumReader{rest: body[1:]}
	s := r.head()
	s.design = d
	if s.rows > 0 {
		if version == 1 {
			r.format1(s)
		} else {
			r.cells(s, version)
		}
	}
	if r.bad || len(r.rest) > 0 || s.rows > 0 && !s.wellFormed() {
		return nil, refusal.New(refusal.Damaged, "a stored sum does not match its model")
	}
	return s, nil
}

// checkedBody returns all but an encoded sum's checksum, if that is right.
func checkedBody(encoded []byte) (body []byte, ok bool) {
	end := len(encoded) - crc32.Size
	if end < 1 || crc32.Checksum(encoded[:end], castagnoli) != binary.LittleEndian.Uint32(encoded[end:]) {
		return nil, false
	}
	return encoded[:end], true
}

// sumReader reads zeros once anything is amiss.
type sumReader struct {
	rest []byte
	bad  bool
}

// require notes whether something holds, and reports whether all has so far.
func (r *sumReader) require(holds bool) bool {
	if !holds {
		r.rest, r.bad = nil, true
	}
	return !r.bad
}

// has requires so many more bytes. No length may decide an allocation before that.
func (r *sumReader) has(bytes float64) bool { return r.require(bytes <= float64(len(r.rest))) }

func (r *sumReader) take(n int64) []byte {
	if !r.require(n <= int64(len(r.rest))) {
		return make([]byte, min(n, 8))
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *sumReader) count() int64 {
	n, size := binary.Uvarint(r.rest)
	if !r.require(size > 0 && n <= 1<<53) {
		return 0
	}
	r.rest = r.rest[size:]
	return int64(n)
}

// below reads a count that must be less than n.
func (r *sumReader) below(n int) int {
	i := r.count()
	if !r.require(i < int64(n)) {
		return 0
	}
	return int(i)
}

func (r *sumReader) text() string { return string(r.take(r.count())) }

func (r *sumReader) float() float64 {
	x := math.Float64frombits(binary.LittleEndian.Uint64(r.take(8)))
	r.require(vec.Finite(x))
	return x
}

func (r *sumReader) wide() dd.Float { return dd.Sum(r.float(), r.float()) }

func (r *sumReader) wides(dst []dd.Float) {
	if !r.has(16 * float64(len(dst))) {
		return
	}
	b, finite := r.take(16*int64(len(dst))), true
	for i := range dst {
		entry := (*[16]byte)(b[16*i:])
		x := dd.Float{Hi: math.Float64frombits(binary.LittleEndian.Uint64(entry[:8])), Lo: math.Float64frombits(binary.LittleEndian.Uint64(entry[8:]))}
		if x.Hi+x.Lo-x.Hi != 0 { // it is not finite, or not normalised
			x = dd.Sum(x.Hi, x.Lo)
			finite = finite && vec.Finite(x.Hi)
		}
		dst[i] = x
	}
	r.require(finite)
}

// head reads the counts and weights, with which every version starts.
func (r *sumReader) head() *Sum {
	s := &Sum{rows: r.count()}
	for n := r.count(); n > 0 && !r.bad; n-- {
		s.skip(r.text(), r.count())
	}
	if s.rows > 0 {
		s.weight, s.logWeight = r.wide(), r.wide()
	}
	return s
}

// leastCellBytes is the encoded size of a cell of one column.
const leastCellBytes = 27

func (r *sumReader) cells(s *Sum, version byte) {
	if version == 2 {
		r.findings()
	} else {
		r.moments(s)
		r.bases(s)
	}
	cells := r.below(len(r.rest)/leastCellBytes + 1)
	s.cells = make([]cell, 0, min(cells, s.design.Limits.Columns))
	for len(s.cells) < cells && !r.bad {
		r.cell(s)
	}
}

func (r *sumReader) cell(s *Sum) {
	d, place := s.design, len(s.cells)
	key := cellKey{r.below(len(d.Families)), r.text()}
	family := &d.Families[key.family]
	if !r.require((key.family == 0) == (place == 0) && s.find(key) < 0) || !r.has(8*float64(family.Width)*float64(family.Width)) {
		return
	}
	c := s.addCell(key)
	for j, v := range family.Centred {
		c.centres[j].value = r.float()
		if bounded(&d.Variables[v]) {
			c.centres[j].limit = r.float()
		}
	}
	for j := range c.cancellation {
		c.cancellation[j] = r.float()
	}
	r.wides(c.gram.Data)

	r.tiles(s, c, place)
}

func (r *sumReader) tiles(s *Sum, c *cell, place int) {
	tiles := r.below(place + 1)
	if !r.has(16 * float64(tiles)) {
		return
	}
	c.tiles = make([]tile, tiles)
	size, last := 0, -1
	for i := range c.tiles {
		earlier := r.below(place)
		c.tiles[i] = tile{int32(earlier), int32(size)}
		size += c.width() * s.cells[earlier].width()
		if !r.require(earlier > last && size <= len(r.rest)/16) {
			return
		}
		last = earlier
	}
	c.products = make([]dd.Float, size)
	r.wides(c.products)
	s.cellBytes += tileBytes*tiles + productBytes*size
}

// wellFormed checks what the arithmetic on a sum takes for granted.
func (s *Sum) wellFormed() bool {
	d := s.design
	for i := range s.cells {
		c := &s.cells[i]
		keyed, keys := d.Families[c.family].Keyed, design.GroupValues(c.key)
		if len(keys) != len(keyed) || design.GroupKey(keys...) != c.key || slices.Min(c.cancellation) < 0 || !s.lists(c.cellKey) {
			return false
		}
		for j, v := range keyed {
			if len(keyed) > 1 && s.find(cellKey{d.AnchorFamily(v), design.GroupKey(keys[j])}) < 0 {
				return false
			}
		}
	}
	return d.LayoutFixed() && len(s.cells) > 0 && s.weight.Hi > 0 && s.cells[0].gram.At(0, 0).Hi > 0 && s.CheckRange() == nil
}
