package order

import (
	"math/bits"
	"slices"

	"example.com/gramian/solver/cores"
)

const (
	few      = 24 // keys that insertion sorts as quickly
	mostBits = 11
	perCore  = 1 << 15 // keys that are worth a goroutine
)

// Sort sorts keys in linear time, with a scratch at least as long. It deals them
// into bins that divide their range evenly, and then likewise those of each crowded bin.
func Sort(keys, scratch []uint64) {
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
		sortCrowded(scratch, keys, next)
	}
	for i, key := range scratch[:len(keys)] { // by insertion, since none is far from its place
		for ; i > 0 && keys[i-1] > key; i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = key
	}
}

// sortCrowded sorts each bin of more than a few keys, given where the bins end.
func sortCrowded(keys, scratch []uint64, ends []int32) {
	var crowded [][2]int32
	var start int32
	for _, end := range ends {
		if end-start > few {
			crowded = append(crowded, [2]int32{start, end})
		}
		start = end
	}
	cores.Each(len(crowded), int(start/perCore), func(i int) {
		from, to := crowded[i][0], crowded[i][1]
		Sort(keys[from:to], scratch[from:to])
	})
}
