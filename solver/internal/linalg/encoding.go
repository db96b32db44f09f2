package linalg

import (
	"encoding/binary"
	"errors"
	"math"

	"example.com/gramian/solver/internal/dd"
)

const entryBytes = 16

// MarshalBinary implements encoding.BinaryMarshaler: it gives the entries, little-endian.
// CBOR stores those in two thirds of the bytes of a struct, and still reads a matrix that it stored as one.
func (s Symmetric) MarshalBinary() ([]byte, error) {
	data := make([]byte, 0, entryBytes*len(s.Data))
	for _, x := range s.Data {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x.Hi))
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x.Lo))
	}
	return data, nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (s *Symmetric) UnmarshalBinary(data []byte) error {
	n := int(math.Sqrt(float64(2 * (len(data) / entryBytes))))
	if len(data) != entryBytes*triangle(n) {
		return errors.New("a matrix's entries make no triangle")
	}
	*s = NewSymmetric(n)
	for i := range s.Data {
		entry := data[entryBytes*i:]
		s.Data[i] = dd.Float{Hi: math.Float64frombits(binary.LittleEndian.Uint64(entry)), Lo: math.Float64frombits(binary.LittleEndian.Uint64(entry[8:]))}
	}
	return nil
}
