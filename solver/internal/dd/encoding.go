package dd

import (
	"encoding/binary"
	"math"
	"slices"
)

// EncodedBytes is the size of a Float that is stored.
const EncodedBytes = 16

// Encode appends each number's Hi and then its Lo, little-endian.
func Encode(dst []byte, x []Float) []byte {
	start := len(dst)
	dst = slices.Grow(dst, EncodedBytes*len(x))[:start+EncodedBytes*len(x)]
	room := dst[start:]
	for i, value := range x {
		entry := (*[EncodedBytes]byte)(room[EncodedBytes*i:])
		binary.LittleEndian.PutUint64(entry[:8], math.Float64bits(value.Hi))
		binary.LittleEndian.PutUint64(entry[8:], math.Float64bits(value.Lo))
	}
	return dst
}

// Decode fills dst from what Encode wrote.
func Decode(dst []Float, data []byte) {
	for i := range dst {
		entry := (*[EncodedBytes]byte)(data[EncodedBytes*i:])
		dst[i].Hi = math.Float64frombits(binary.LittleEndian.Uint64(entry[:8]))
		dst[i].Lo = math.Float64frombits(binary.LittleEndian.Uint64(entry[8:]))
	}
}
