package design

import (
	"slices"

	"example.com/gramian/solver/internal/vec"
)

// PartKey names the sum of one group, time step and partition label. A key
// that the spec does not use is zero. Rows skipped for want of a key are
// counted under the Group "", the Step NoStep or the Label "".
type PartKey struct {
	Group string // see GroupKey
	Step  int64
	Label string
}

// Run is a stretch of the frame's rows that belong to one part.
type Run struct {
	Key      PartKey
	From, To int
}

// Slice returns the run's rows of a column, which may be nil.
func (r Run) Slice(column []float64) []float64 {
	if column == nil {
		return nil
	}
	return column[r.From:r.To]
}

// SortIntoRuns drops the rows that have a fault and brings each part's together.
func (f *Frame) SortIntoRuns() []Run {
	keys := slices.DeleteFunc([][]int32{f.groups.Codes, classify(f.Steps).codes, f.labels.Codes},
		func(codes []int32) bool { return len(codes) == 0 })
	if len(keys) == 0 {
		if len(f.Faults) == 0 {
			return []Run{{To: f.Rows}}
		}
		keys = append(keys, make([]int32, f.Rows))
	}
	parts := cross(keys...)
	runs := make([]Run, len(parts.first))
	for row, part := range parts.codes {
		if f.Fault(row).Kind == Sound {
			runs[part].To++
		}
	}
	kept := 0
	for part, row := range parts.first {
		rows := runs[part].To
		runs[part] = Run{f.PartKey(int(row)), kept, kept}
		kept += rows
	}
	order := make([]int32, kept)
	for row, part := range parts.codes {
		if f.Fault(row).Kind == Sound {
			order[runs[part].To] = int32(row)
			runs[part].To++
		}
	}
	if kept < f.Rows || !slices.IsSorted(order) {
		f.reorder(order)
	}
	return slices.DeleteFunc(runs, func(r Run) bool { return r.From == r.To })
}

// SortIntoGroups is SortIntoRuns with one run for each group, for a frame that has no labels.
func (f *Frame) SortIntoGroups() []Run {
	steps := f.Steps
	f.Steps = nil
	runs := f.SortIntoRuns()
	f.Steps = steps
	return runs
}

// Step returns that of a row, in a frame that may have been sorted.
func (f *Frame) Step(row int) int64 { return f.Steps[f.TableRow(row)-f.from] }

// Drop takes some rows out of a frame that has been sorted into runs, and returns the runs that are left.
func (f *Frame) Drop(runs []Run, dropped []bool) (left []Run) {
	order := make([]int32, 0, f.Rows)
	for _, r := range runs {
		from := len(order)
		for row := r.From; row < r.To; row++ {
			if !dropped[row] {
				order = append(order, int32(row))
			}
		}
		if len(order) > from {
			left = append(left, Run{r.Key, from, len(order)})
		}
	}
	places := f.order
	f.reorder(order)
	if places != nil {
		f.order = vec.Take(places, order)
	}
	return left
}

// TableRow returns where one of the frame's rows is in its table.
func (f *Frame) TableRow(row int) int {
	if f.order != nil {
		row = int(f.order[row])
	}
	return f.from + row
}

// reorder keeps the given rows of the variables and the weights.
func (f *Frame) reorder(order []int32) {
	f.Rows, f.order = len(order), order
	for v := range f.Values {
		for j, column := range f.Values[v] {
			f.Values[v][j] = vec.Gather(f.Scratch.Floats(f.Rows), column, order)
		}
		if text := &f.Texts[v]; text.Codes != nil {
			text.Codes = vec.Take(text.Codes, order)
		}
	}
	if f.Nonzeros != nil {
		f.Nonzeros = f.Nonzeros.reordered(order, &f.Scratch)
	}
	if f.Weights != nil {
		f.Weights = vec.Gather(f.Scratch.Floats(f.Rows), f.Weights, order)
	}
	if f.Counts != nil {
		f.Counts = vec.Gather(f.Scratch.Floats(f.Rows), f.Counts, order)
	}
	if f.Offset != nil {
		f.Offset = vec.Gather(f.Scratch.Floats(f.Rows), f.Offset, order)
		f.Response = vec.Gather(f.Scratch.Floats(f.Rows), f.Response, order)
	} else {
		f.Response = f.Values[f.Design.Response()][0]
	}
}

// Groups returns the keys of a table's groups, and for each row the index of
// its key, or -1 if it has none. A design without groups has the one key "", and no indexes.
func (d *Design) Groups(t Table) (keys []string, rows []int32, err error) {
	if len(d.spec.GroupBy) == 0 {
		return []string{""}, nil, nil
	}
	n := d.withInputs(Needs{})
	table, err := d.bindWhole(t, n.Inputs)
	if err != nil {
		return nil, nil, err
	}
	if table.Rows == 0 {
		return nil, nil, nil
	}
	var f Frame
	f.Load(d, n, table, 0, table.Rows)
	index, byCode := map[string]int32{"": -1}, make([]int32, len(f.groups.Levels))
	for code, key := range f.groups.Levels {
		if _, ok := index[key]; !ok {
			index[key], keys = int32(len(keys)), append(keys, key)
		}
		byCode[code] = index[key]
	}
	return keys, vec.Take(byCode, f.groups.Codes), nil
}
