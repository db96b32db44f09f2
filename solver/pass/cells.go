package pass

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/vec"
)

// A cell is the rows that share a level of all that a By lists. A partition puts its cells in the
// order of their keys, so it numbers them alike when its rows have been computed again in another order.

// cellList is a partition's cells. Its factors are a By's Columns, and then any steps.
type cellList struct {
	Keys    [][]string // by factor, in order
	Sizes   [][]uint8  // of the levels of each of the Columns, as in a Factor
	Codes   [][]int32  // by factor, each cell's place in those
	Several []bool     // the cell has more than one row
}

// listCells returns the cells of so many rows, whose levels all have keys, and the cell of each row.
func listCells(l *Levels, rows int) (list cellList, ofRows []int32) {
	factors := slices.Clip(l.Columns)
	for _, keys := range l.Keys {
		list.Keys = append(list.Keys, estimate.SplitKeys(keys))
	}
	if l.Steps.Codes != nil {
		var keys []string
		for _, step := range l.StepList {
			keys = append(keys, strconv.FormatInt(step, 10))
		}
		factors, list.Keys = append(factors, l.Steps), append(list.Keys, keys)
	}
	cells := effects.Factor{Codes: make([]int32, rows), Levels: 1}
	for k, f := range factors {
		ranks := sortWithRanks(list.Keys[k])
		for row, code := range f.Codes[:rows] {
			f.Codes[row] = ranks[code]
		}
		cells = crossInOrder(cells, f)
		sizes := make([]uint8, len(f.Sizes))
		for level, size := range f.Sizes {
			sizes[ranks[level]] = size
		}
		list.Sizes = append(list.Sizes, sizes)
	}
	list.Several = make([]bool, cells.Levels)
	seen := make([]bool, cells.Levels)
	for _, cell := range cells.Codes {
		list.Several[cell], seen[cell] = seen[cell], true
	}
	for _, f := range factors {
		codes := make([]int32, cells.Levels)
		for row, cell := range cells.Codes {
			codes[cell] = f.Codes[row]
		}
		list.Codes = append(list.Codes, codes)
	}
	return list, cells.Codes
}

// sortWithRanks sorts distinct values, and returns where each has gone.
func sortWithRanks[T cmp.Ordered](values []T) []int32 {
	order, ranks := make([]int32, len(values)), make([]int32, len(values))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
	copy(values, vec.Take(values, order))
	for rank, i := range order {
		ranks[i] = int32(rank)
	}
	return ranks
}

// crossInOrder numbers the pairs of levels that rows have, by a's and then by b's. It overwrites a's codes.
func crossInOrder(a, b effects.Factor) effects.Factor {
	var pairs []int64
	numbers := numbering{limit: 2*int64(len(a.Codes)) + 64}
	for row, code := range a.Codes {
		pair := int64(code)*int64(b.Levels) + int64(b.Codes[row])
		if a.Codes[row] = numbers.number(design.Level{Integer: pair}); int(a.Codes[row]) == len(pairs) {
			pairs = append(pairs, pair)
		}
	}
	return effects.Factor{Codes: vec.Gather(a.Codes, sortWithRanks(pairs), a.Codes), Levels: len(pairs)}
}

// cellUnion numbers the cells of all the partitions, in the order that they come.
type cellUnion struct {
	by        By
	factors   []effects.Factor // by cell
	keys      [][]string
	numbers   []numbering
	crossings []numbering // as in a factor
	several   []bool
}

func newCellUnion(by By) *cellUnion {
	count := len(by.Columns)
	if by.Steps {
		count++
	}
	return &cellUnion{
		by: by, factors: make([]effects.Factor, count), keys: make([][]string, count),
		numbers: make([]numbering, count), crossings: make([]numbering, count-1),
	}
}

// add returns the union's number for each of a partition's cells.
func (u *cellUnion) add(own cellList) []int32 {
	if len(own.Several) == 0 {
		return nil
	}
	for k, codes := range own.Codes {
		levels := u.numberKeys(k, own.Keys[k])
		vec.Gather(codes, levels, codes)
		f := &u.factors[k]
		f.Sizes = append(f.Sizes, make([]uint8, f.Levels-len(f.Sizes))...)
		for i, size := range own.Sizes[k] {
			f.Sizes[levels[i]] = min(f.Sizes[levels[i]]+size, 2)
		}
	}
	cells := slices.Clone(own.Codes[0])
	for k, codes := range own.Codes[1:] {
		for i, code := range codes {
			cells[i] = u.crossings[k].numberInteger(int64(cells[i])<<32 | int64(code))
		}
	}
	for i, cell := range cells {
		if int(cell) < len(u.several) {
			u.several[cell] = true
			continue
		}
		u.several = append(u.several, own.Several[i])
		for k := range u.factors {
			u.factors[k].Codes = append(u.factors[k].Codes, own.Codes[k][i])
		}
	}
	return cells
}

func (u *cellUnion) numberKeys(k int, keys []string) []int32 {
	numbers := make([]int32, len(keys))
	for i, key := range keys {
		if numbers[i] = u.numbers[k].numberText(key); int(numbers[i]) == len(u.keys[k]) {
			u.keys[k] = append(u.keys[k], key)
		}
	}
	u.factors[k].Levels = len(u.keys[k])
	return numbers
}

func (u *cellUnion) bytes() int64 {
	bytes := int64(len(u.several)) * (1 + u.by.RowBytes())
	for _, n := range u.numbers {
		bytes += 2 * n.bytes
	}
	for _, n := range u.crossings {
		bytes += n.bytes
	}
	return bytes
}

// levels may fail with a *Clash.
func (u *cellUnion) levels(d *design.Design) (*Levels, error) {
	l := &Levels{Columns: u.factors[:len(u.by.Columns)], Cells: int64(len(u.several)), Several: u.several}
	for k, columns := range u.by.Columns {
		if clash := findClashIn(d, columns, u.keys[k]); clash != nil {
			return nil, clash
		}
		if k < u.by.Keyed {
			var spelt estimate.Effect
			for _, key := range u.keys[k] {
				spelt.AppendKey(key)
			}
			l.Keys = append(l.Keys, spelt.Keys)
		}
	}
	if !u.by.Steps {
		return l, nil
	}
	l.Steps = u.factors[len(u.by.Columns)]
	for _, key := range u.keys[len(u.by.Columns)] {
		step, err := strconv.ParseInt(key, 10, 64)
		if err != nil {
			return nil, err
		}
		l.StepList = append(l.StepList, step)
	}
	vec.Gather(l.Steps.Codes, sortWithRanks(l.StepList), l.Steps.Codes)
	return l, nil
}

// findClashIn is findClash for the keys of a crossing of columns.
func findClashIn(d *design.Design, columns, keys []string) *Clash {
	for i, column := range columns {
		set := map[string]bool{}
		for _, key := range keys {
			set[design.GroupKey(design.GroupValues(key)[i])] = true
		}
		if clash := findClash(d, column, slices.Sorted(maps.Keys(set))); clash != nil {
			return clash
		}
	}
	return nil
}
