package estimate

import (
	"encoding/binary"
	"hash/crc32"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// An encoded tally is this header, little-endian, its CRC-32, and then its sums.
type tallyHeader struct {
	HalfLife             float64
	Present, First, Last int64
	Observations         [2]float64
	Lengths              [decayPowers]uint64
}

// MarshalBinary encodes the tally. It refuses one whose sums have overflowed or underflowed.
func (t *Tally) MarshalBinary() ([]byte, error) {
	header := tallyHeader{HalfLife: t.halfLife, Present: t.present, First: t.first, Last: t.last, Observations: t.observations}
	var sums []byte
	for i := range t.powers() {
		data, err := t.Total(i + 1).MarshalBinary()
		if err != nil {
			return nil, err
		}
		header.Lengths[i] = uint64(len(data))
		sums = append(sums, data...)
	}
	b, err := binary.Append(nil, binary.LittleEndian, &header)
	if err != nil {
		return nil, err
	}
	return append(binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b)), sums...), nil
}

// UnmarshalTally decodes a tally of this design.
func UnmarshalTally(d *design.Design, b []byte) (*Tally, error) {
	var header tallyHeader
	n, err := binary.Decode(b, binary.LittleEndian, &header)
	if err != nil || len(b) < n+crc32.Size || crc32.ChecksumIEEE(b[:n]) != binary.LittleEndian.Uint32(b[n:]) {
		return nil, refusal.New(refusal.Damaged, "a stored sum over steps fails its checksum")
	}
	b = b[n+crc32.Size:]
	t := &Tally{
		design: d, halfLife: header.HalfLife, present: header.Present,
		observations: header.Observations, first: header.First, last: header.Last,
	}
	for i := range t.powers() {
		length := min(header.Lengths[i], uint64(len(b))) // a sum that is cut short fails its own checksum
		if t.sums[i], err = sum.Unmarshal(d, b[:length]); err != nil {
			return nil, err
		}
		b = b[length:]
	}
	return t, nil
}
