package design

import (
	"math"
	"slices"
	"strings"

	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/vec"
)

// Canonical joins some tables, in the one form that each value has however it was sent. The design reads
// the result as it reads them. Its columns are the inputs in order of their names, and list no row as Missing:
//
//   - Keys are Integers if all were sent so, and otherwise a dictionary in which "" is missing.
//   - Anything else is Numbers or Sparse, in which NaN is missing and an infinity is invalid.
//
// It may share the tables' memory.
func (d *Design) Canonical(tables ...*BoundTable) Table {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *BoundTable) bool { return t.Rows == 0 })
	if len(tables) == 0 {
		return nil
	}
	joined := make(Table, len(d.inputs))
	sources := make([]source, len(tables))
	for input, in := range d.inputs {
		for i, t := range tables {
			sources[i] = t.sources[input]
		}
		joined[input] = joinColumn(in, sources)
		joined[input].Name = in.Name
	}
	slices.SortFunc(joined, func(a, b Column) int { return strings.Compare(a.Name, b.Name) })
	return joined
}

func joinColumn(in Input, sources []source) Column {
	keys := in.Type == Text || in.Type == Numeric && in.KeysByValue && slices.ContainsFunc(sources, source.hasLongIDs)
	switch {
	case keys && !slices.ContainsFunc(sources, source.needsSpelling):
		return Column{Integers: joinValues(sources, func(s source) []int64 { return s.Integers })}
	case keys:
		return joinKeys(sources)
	case slices.ContainsFunc(sources, func(s source) bool { return s.Sparse != nil }):
		return joinSparse(sources)
	}
	return Column{Numbers: joinValues(sources, source.canonicalNumbers)}
}

func (s source) needsSpelling() bool {
	return len(s.Integers) == 0 || s.missing != nil || s.Type == Datetime
}

// hasLongIDs reports whether some of a column's whole numbers may be too long for a double.
func (s source) hasLongIDs() bool {
	if s.holdsNumbers() {
		return false
	}
	return slices.ContainsFunc(s.canonicalNumbers(), func(x float64) bool { return math.Abs(x) >= 1<<53 && !math.IsInf(x, 0) })
}

func joinValues[T any](sources []source, values func(source) []T) []T {
	if len(sources) == 1 {
		return values(sources[0])
	}
	all := make([][]T, len(sources))
	for i, s := range sources {
		all[i] = values(s)
	}
	return slices.Concat(all...)
}

func (s source) canonicalNumbers() []float64 {
	if len(s.Numbers) > 0 && s.missing == nil {
		return s.Numbers
	}
	x := s.numbers(0, s.Len(), new(arena.Arena))
	if !s.holdsText() {
		return x
	}
	for row := range x {
		if math.IsNaN(x[row]) && !s.isMissing(row) {
			x[row] = math.Inf(1)
		}
	}
	return x
}

func joinKeys(sources []source) (joined Column) {
	index := map[string]uint32{}
	codeOf := func(key string) uint32 {
		if _, listed := index[key]; !listed {
			index[key] = uint32(len(joined.Strings))
			joined.Strings = append(joined.Strings, key)
		}
		return index[key]
	}
	for _, s := range sources {
		keys, first := s.keys(0, s.Len()), len(joined.Codes)
		codes := make([]uint32, len(keys.Levels))
		for code, key := range keys.Levels {
			codes[code] = codeOf(key)
		}
		joined.Codes = gatherTowards(0, joined.Codes, codes, keys.Codes)
		for row, x := range s.Numbers {
			if math.IsInf(x, 0) { // as text it would be a key like any other
				joined.Codes[first+row] = codeOf("")
			}
		}
	}
	return joined
}

func joinSparse(sources []source) Column {
	joined := new(Sparse)
	for _, s := range sources {
		if s.Sparse != nil {
			joined.appendRange(s.Sparse, 0, s.Len())
			continue
		}
		for row, x := range s.canonicalNumbers() {
			if x != 0 {
				joined.Rows, joined.Numbers = append(joined.Rows, uint32(joined.Length+row)), append(joined.Numbers, x)
			}
		}
		joined.Length += s.Len()
	}
	return Column{Sparse: joined}
}

// Take returns a copy of some rows of a table that is Canonical. Its dictionaries have only their keys.
func (t Table) Take(rows []int32) Table {
	taken := make(Table, len(t))
	for j := range t {
		from, to := &t[j], &taken[j]
		to.Name = from.Name
		switch {
		case from.Sparse != nil:
			to.Sparse = new(Sparse)
			to.Sparse.appendRows(from.Sparse, rows)
		case from.Codes != nil:
			codes := vec.Take(from.Codes, rows)
			keys := classifyNumbers(codes).named(func(row int) string { return from.Strings[codes[row]] })
			for row, code := range keys.Codes {
				codes[row] = uint32(code)
			}
			to.Codes, to.Strings = codes, keys.Levels
		case from.Integers != nil:
			to.Integers = vec.Take(from.Integers, rows)
		default:
			to.Numbers = vec.Take(from.Numbers, rows)
		}
	}
	return taken
}

// ReadsOnlyAsTime reports whether all that a fit learns from a column is the step.
func (d *Design) ReadsOnlyAsTime(column string) bool {
	if column != d.spec.Time.Column {
		return false
	}
	others := d.Summing
	others.time, others.Inputs = false, nil
	return !slices.Contains(d.withInputs(others).Inputs, d.inputIndex[column])
}
