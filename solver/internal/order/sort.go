package order

import (
	"math/bits"
	"slices"
)

// Sort sorts keys in linear time, with a scratch at least as long. It deals them
// into bins that divide their range evenly, and then likewise those of each crowded bin.
func Sort(keys, scratch []uint64) {
	const few, mostBits = 24, 11
	if len(keys) <= few {
		slices.Sort(keys)
		return
	}
	low, high := keys[0], keys[0]
	for _, key := range keys {
		low, high = min(low, key), max(high, key)
	}
	if low == high {
		return
	}
	shift := uint(max(bits.Len64(high-low)-min(bits.Len(uint(len(keys)))+1, mostBits), 0)) & 63
	var room [1 << mostBits]int32
	next := room[:(high-low)>>shift+1]
	for _, key := range keys {
		next[(key-low)>>shift]++
	}
	var start, largest int32
	for bin, count := range next {
		next[bin], start, largest = start, start+count, max(largest, count)
	}
	for _, key := range keys {
		at := &next[(key-low)>>shift]
		scratch[*at] = key
		*at++
	}
	if largest > few {
		start = 0
		for _, end := range next {
			if end-start > few {
				Sort(scratch[start:end], keys[start:end])
			}
			start = end
		}
	}
	for i, key := range scratch[:len(keys)] { // by insertion, since none is far from its place
		for ; i > 0 && keys[i-1] > key; i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = key
	}
}
