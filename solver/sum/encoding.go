package sum

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
)

// An encoded sum is little-endian. A count is a uvarint, text is a count and
// that many bytes, and a wide number is two float64s, the larger first.
//
//	version    one byte
//	rows       count
//	skipped    count, then for each column: text, count
//	only if rows > 0:
//	  weight, log weight    wide numbers
//	  moments               for each scaled variable: weight, mean and squares, as wide numbers
//	  bases                 count, which is 0 unless the sum is wide, then text for each variable
//	  cells                 count, then for each:
//	    family, key         count, text
//	    centres             for each a float64, and if it is bounded another for its limit
//	    cancellation        a float64 for each column
//	    gram                the lower triangle by rows, as wide numbers
//	    tiles               count, then the place of each one's earlier cell as a count, ascending
//	    products            each tile's by rows, as wide numbers
//	checksum   CRC-32C of all the above
//
// Version 2 has no moments or bases, and in their place what format2.go says. format1.go has version 1.
const sumVersion = 3

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// MarshalBinary encodes the sum with a format version and a checksum. It
// refuses one that has overflowed or underflowed.
func (s *Sum) MarshalBinary() ([]byte, error) {
	if err := s.CheckRange(); err != nil {
		return nil, err
	}
	size := s.Bytes() - cellOverhead*len(s.cells) - indexBytes*len(s.index)
	w := sumWriter(append(make([]byte, 0, size), sumVersion))
	w.count(s.rows)
	w.count(int64(len(s.skipped)))
	if len(s.skipped) > 0 {
		for _, column := range slices.Sorted(maps.Keys(s.skipped)) {
			w.text(column)
			w.count(s.skipped[column])
		}
	}
	if s.rows > 0 {
		w.wides([]dd.Float{s.weight, s.logWeight})
		w.moments(s)
		w.bases(s)
		w.count(int64(len(s.cells)))
		for i := range s.cells {
			w.cell(s, &s.cells[i])
		}
	}
	return binary.LittleEndian.AppendUint32(w, crc32.Checksum(w, castagnoli)), nil
}

type sumWriter []byte

func (w *sumWriter) count(n int64) { *w = binary.AppendUvarint(*w, uint64(n)) }

func (w *sumWriter) text(t string) {
	w.count(int64(len(t)))
	*w = append(*w, t...)
}

func (w *sumWriter) float(x float64) { *w = binary.LittleEndian.AppendUint64(*w, math.Float64bits(x)) }

func (w *sumWriter) wides(xs []dd.Float) { *w = dd.Encode(*w, xs) }

func (w *sumWriter) cell(s *Sum, c *cell) {
	w.count(int64(c.family))
	w.text(c.key)
	for j, v := range s.design.Families[c.family].Centred {
		w.float(c.centres[j].value)
		if bounded(&s.design.Variables[v]) {
			w.float(c.centres[j].limit)
		}
	}
	for _, x := range c.cancellation {
		w.float(x)
	}
	w.wides(c.gram.Data)
	w.count(int64(len(c.tiles)))
	for _, t := range c.tiles {
		w.count(int64(t.cell))
	}
	from, to := 0, 0 // tiles that lie in order are written together
	for _, t := range c.tiles {
		if int(t.start) != to {
			w.wides(c.products[from:to])
			from, to = int(t.start), int(t.start)
		}
		to += c.width() * s.cells[t.cell].width()
	}
	w.wides(c.products[from:to])
}
