package design

import (
	"math"

	"github.com/zeebo/xxh3"

	"example.com/gramian/solver/internal/arena"
)

// Hash sets dst to a hash of all that a fit reads of each of a run's rows. Equal
// rows get equal hashes, however they were sent.
func (f *Frame) Hash(dst []uint64, r Run) {
	clear(dst)
	var scratch arena.Arena
	for v := range f.Values {
		if f.Listed(v) {
			scratch.Reset()
			hashNumbers(dst, f.Numbers(v, r, &scratch))
		}
		for _, column := range f.Values[v] {
			hashNumbers(dst, r.Slice(column))
		}
		if texts := f.Texts[v]; texts.Codes != nil {
			for i := range dst {
				dst[i] = mix(dst[i], xxh3.HashString(texts.At(r.From+i)))
			}
		}
	}
	hashNumbers(dst, r.Slice(f.Weights))
	hashNumbers(dst, r.Slice(f.Offset))
	for _, column := range f.Design.levelColumns() {
		levels := f.Levels(column)
		for i := range dst {
			level := levels.At(r.From + i)
			dst[i] = mix(dst[i], xxh3.HashString(level.Text)+uint64(level.Integer))
		}
	}
	if f.Steps != nil {
		for i := range dst {
			dst[i] = mix(dst[i], uint64(f.Step(r.From+i)))
		}
	}
}

func hashNumbers(dst []uint64, values []float64) {
	for i, x := range values {
		dst[i] = mix(dst[i], math.Float64bits(x+0)) // adding 0 takes the sign off -0
	}
}

// mix is a round of SplitMix64.
func mix(hash, value uint64) uint64 {
	x := (hash ^ value) + 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
