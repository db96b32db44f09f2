package estimate

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"example.com/gramian/solver/design"
)

// LevelIndex finds a factor's levels by their keys, and sorts them. There may be millions, so it leaves
// the keys as an Effect joins them, and makes each of its tables when that is first wanted.
type LevelIndex struct {
	Levels int

	keys   []byte
	starts func() []int   // of each key, and then the end
	slots  func() []int32 // a hash table of levels plus 1, half full
	sorted func() []int32
	like   design.LikenessFinder
}

func newLevelIndex(d *design.Design, columns, levels int, keys []byte) *LevelIndex {
	x := &LevelIndex{Levels: levels, keys: keys}
	x.starts, x.slots, x.sorted = sync.OnceValue(x.findStarts), sync.OnceValue(x.fillSlots), sync.OnceValue(x.sort)
	x.like = d.FindLikeness(columns, func() []string { return SplitKeys(keys) }, func(key string) bool { return x.Find(key) >= 0 })
	return x
}

func (x *LevelIndex) bytes() int { return 256 + cap(x.keys) + (8+2*4+4)*x.Levels }

func (x *LevelIndex) findStarts() []int {
	starts := make([]int, x.Levels+1)
	for level := range x.Levels {
		starts[level+1] = starts[level] + bytes.Index(x.keys[starts[level]:], []byte(keyEnd)) + len(keyEnd)
	}
	return starts
}

func (x *LevelIndex) key(starts []int, level int32) []byte {
	return x.keys[starts[level] : starts[level+1]-len(keyEnd)]
}

// Key returns a level's.
func (x *LevelIndex) Key(level int) string { return string(x.key(x.starts(), int32(level))) }

func firstSlot(hash uint64, slots []int32) int {
	slot, _ := bits.Mul64(hash, uint64(len(slots)))
	return int(slot)
}

func (x *LevelIndex) fillSlots() []int32 {
	starts, slots := x.starts(), make([]int32, 2*x.Levels+1)
	for level := range int32(x.Levels) {
		slot := firstSlot(xxh3.Hash(x.key(starts, level)), slots)
		for slots[slot] != 0 {
			slot = (slot + 1) % len(slots)
		}
		slots[slot] = level + 1
	}
	return slots
}

// Find returns the level that has a key, or -1.
func (x *LevelIndex) Find(key string) int {
	starts, slots := x.starts(), x.slots()
	slot := firstSlot(xxh3.HashString(key), slots)
	for slots[slot] != 0 && string(x.key(starts, slots[slot]-1)) != key {
		slot = (slot + 1) % len(slots)
	}
	return int(slots[slot]) - 1
}

func (x *LevelIndex) sort() []int32 {
	starts, levels := x.starts(), make([]int32, x.Levels)
	for i := range levels {
		levels[i] = int32(i)
	}
	slices.SortFunc(levels, func(a, b int32) int { return bytes.Compare(x.key(starts, a), x.key(starts, b)) })
	return levels
}

// Sorted returns the level whose key is the ith in order.
func (x *LevelIndex) Sorted(i int) int { return int(x.sorted()[i]) }
