// Package effects fits columns on the indicators of factors that have too many
// levels for a Gram matrix. It needs only each row's levels and weight, and
// each level's totals of the columns.
package effects

import (
	"slices"

	"example.com/gramian/solver/internal/disjoint"
)

// Factor gives each row a level, counted from 0.
type Factor struct {
	Codes  []int32
	Levels int
	// Sizes counts the rows of each level of an effect, but no further than 2.
	Sizes []uint8
}

// Where returns the factor of the rows that are kept, or of all if that is nil. Its levels stay, so some may be empty.
func (f Factor) Where(kept []bool) Factor {
	if kept == nil {
		return f
	}
	some := Factor{Codes: make([]int32, 0, len(f.Codes)), Levels: f.Levels}
	for row, code := range f.Codes {
		if kept[row] {
			some.Codes = append(some.Codes, code)
		}
	}
	return some
}

// Used counts the levels that have rows.
func (f Factor) Used() (count int) {
	used := make([]bool, f.Levels)
	for _, code := range f.Codes {
		if code != Alone && !used[code] {
			used[code] = true
			count++
		}
	}
	return count
}

// ComponentsOf numbers the sets of levels of two factors that rows connect. It
// returns the number of each level of a, then of each level of b.
func ComponentsOf(a, b Factor) (numbers []int32, count int) {
	parents := disjoint.New(a.Levels + b.Levels)
	for row, code := range a.Codes {
		parents.Join(code, int32(a.Levels)+b.Codes[row])
	}
	return parents.Numbered()
}

// NestedIn reports whether the rows of each level share one level of outer.
func (f Factor) NestedIn(outer Factor) bool {
	owners := slices.Repeat([]int32{-1}, f.Levels)
	for row, code := range f.Codes {
		if owners[code] >= 0 && owners[code] != outer.Codes[row] {
			return false
		}
		owners[code] = outer.Codes[row]
	}
	return true
}

// Alone is the code that Cross gives to the only row of a pair of levels.
const Alone = -1

// Alone counts the rows that are.
func (f Factor) Alone() (count int) {
	for _, code := range f.Codes {
		if code == Alone {
			count++
		}
	}
	return count
}

// Cross returns the factor of the pairs of levels that several rows share. Several, unless nil, marks the rows that stand for more than one.
func Cross(a, b Factor, several []bool) (pairs Factor) {
	order, starts := a.sorted()
	pairs.Codes = make([]int32, len(a.Codes))
	firstRows := slices.Repeat([]int32{-1}, b.Levels) // within one level of a
	for level := range a.Levels {
		rows := order[starts[level]:starts[level+1]]
		for _, row := range rows {
			first := firstRows[b.Codes[row]]
			if first < 0 {
				firstRows[b.Codes[row]], pairs.Codes[row] = row, Alone
				continue
			}
			if pairs.Codes[first] == Alone {
				pairs.Codes[first] = int32(pairs.Levels)
				pairs.Levels++
			}
			pairs.Codes[row] = pairs.Codes[first]
		}
		for _, row := range rows {
			firstRows[b.Codes[row]] = -1
			if pairs.Codes[row] == Alone && several != nil && several[row] {
				pairs.Codes[row] = int32(pairs.Levels)
				pairs.Levels++
			}
		}
	}
	return pairs
}

// sorted lists the rows by level, with the factor's starts.
func (f Factor) sorted() (order, starts []int32) {
	order, starts = make([]int32, len(f.Codes)), f.starts()
	next := slices.Clone(starts)
	for row, code := range f.Codes {
		order[next[code]] = int32(row)
		next[code]++
	}
	return order, starts
}

// starts returns where each level's rows would begin if they were sorted, and where the last ends.
func (f Factor) starts() []int32 {
	starts := make([]int32, f.Levels+1)
	for _, code := range f.Codes {
		starts[code+1]++
	}
	for level := range f.Levels {
		starts[level+1] += starts[level]
	}
	return starts
}
