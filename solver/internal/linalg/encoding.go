package linalg

import (
	"errors"
	"math"

	"example.com/gramian/solver/internal/dd"
)

// MarshalBinary implements encoding.BinaryMarshaler: it gives the entries, little-endian.
// CBOR stores those in two thirds of the bytes of a struct, and still reads a matrix that it stored as one.
func (s Symmetric) MarshalBinary() ([]byte, error) { return dd.Encode(nil, s.Data), nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (s *Symmetric) UnmarshalBinary(data []byte) error {
	n := int(math.Sqrt(float64(2 * (len(data) / dd.EncodedBytes))))
	if len(data) != dd.EncodedBytes*triangle(n) {
		return errors.New("a matrix's entries make no triangle")
	}
	*s = NewSymmetric(n)
	dd.Decode(s.Data, data)
	return nil
}
