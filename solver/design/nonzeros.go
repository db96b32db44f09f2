package design

import (
	"math"
	"slices"

	"example.com/gramian/solver/internal/arena"
)

// A frame fills a sparse column in, a chunk at a time, unless it is a plain term
// of its own in a design without levels. Such a variable may be listed: it then
// has no Values, and each row lists its numbers among the frame's Nonzeros.

// Nonzeros has the numbers of a frame's listed variables, row by row.
type Nonzeros struct {
	starts    []int32 // by row, and one more
	variables []int32
	numbers   []float64
}

// Row returns the variables that a row lists, and their numbers.
func (n *Nonzeros) Row(row int) (variables []int32, numbers []float64) {
	from, to := n.starts[row], n.starts[row+1]
	return n.variables[from:to], n.numbers[from:to]
}

// Listing returns the needs of a caller that reads Nonzeros, and the Values of the given response.
func (n Needs) Listing(response int) Needs {
	n.listing, n.response = true, response
	return n
}

// Listed reports whether a variable that the frame has loaded is among its Nonzeros.
func (f *Frame) Listed(v int) bool { return f.Nonzeros != nil && f.Values[v] == nil }

// Numbers returns a run's rows of a variable's first column, whether or not it is listed.
func (f *Frame) Numbers(v int, r Run, scratch *arena.Arena) []float64 {
	if !f.Listed(v) {
		return r.Slice(f.Values[v][0])
	}
	column, x := f.table.sources[f.Design.listedInput(v, f.table)].Sparse, scratch.Floats(r.To-r.From)
	if f.order == nil {
		column.Fill(x, f.from+r.From)
		return x
	}
	for i := range x {
		x[i] = column.At(f.TableRow(r.From + i))
	}
	return x
}

// Where more than one row in so many has a number, the kernel is quicker to multiply the zeros.
const rowsPerNonzero = 8

// listedInput returns the input of a variable that can be listed, or -1.
func (d *Design) listedInput(variable int, t *BoundTable) int {
	if !t.sparse || len(d.Families) > 1 || variable == d.Response() {
		return -1
	}
	v := &d.Variables[variable]
	name, lone := v.Input.Column()
	if !lone || v.Role != powers || v.Width > 1 || len(v.Terms) != 1 || len(d.Terms[v.Terms[0]].Variables) > 1 {
		return -1
	}
	input := d.inputIndex[name]
	if s := &t.sources[input]; s.Sparse == nil || s.as != Numeric || len(s.Sparse.Rows) > s.Sparse.Length/rowsPerNonzero {
		return -1
	}
	return input
}

// stretch is what a frame's rows have of one listed variable.
type stretch struct {
	variable int32
	rows     []uint32
	numbers  []float64
}

// loadVariables lists those that it may, and evaluates the others.
func (f *Frame) loadVariables(n Needs) {
	var listed []stretch
	for _, v := range n.variables {
		input := -1
		if n.listing && v != n.response {
			input = f.Design.listedInput(v, f.table)
		}
		if input < 0 {
			f.loadVariable(v)
			continue
		}
		rows, numbers := f.table.sources[input].Sparse.between(f.from, f.from+f.Rows)
		listed = append(listed, stretch{int32(v), rows, numbers})
		f.checkListed(listed[len(listed)-1], input)
	}
	if listed != nil {
		f.Nonzeros = f.byRow(listed)
	}
}

func (f *Frame) checkListed(s stretch, input int) {
	for i, x := range s.numbers {
		switch row := int(s.rows[i]) - f.from; {
		case math.Abs(x) <= MaxValue:
		case math.IsNaN(x):
			f.flag(row, Missing, input, 0)
		case math.IsInf(x, 0):
			f.flag(row, Infinite, input, 0)
		default:
			f.flag(row, TooLarge, input, int(s.variable))
		}
	}
}

func (f *Frame) byRow(listed []stretch) *Nonzeros {
	starts := make([]int32, f.Rows+1)
	for _, s := range listed {
		for _, row := range s.rows {
			starts[int(row)-f.from+1]++
		}
	}
	for row := range f.Rows {
		starts[row+1] += starts[row]
	}
	count, next := int(starts[f.Rows]), slices.Clone(starts)
	n := &Nonzeros{starts, make([]int32, count), f.Scratch.Floats(count)}
	for _, s := range listed {
		for i, row := range s.rows {
			at := &next[int(row)-f.from]
			n.variables[*at], n.numbers[*at] = s.variable, s.numbers[i]
			*at++
		}
	}
	return n
}

// reordered returns the given rows.
func (n *Nonzeros) reordered(order []int32, scratch *arena.Arena) *Nonzeros {
	kept := &Nonzeros{make([]int32, 1, len(order)+1), make([]int32, 0, len(n.variables)), scratch.Floats(len(n.numbers))[:0]}
	for _, row := range order {
		variables, numbers := n.Row(int(row))
		kept.variables, kept.numbers = append(kept.variables, variables...), append(kept.numbers, numbers...)
		kept.starts = append(kept.starts, int32(len(kept.numbers)))
	}
	return kept
}

// UnlistDense gives Values to each listed variable that has a number in every row of some run.
// Such numbers may lie far from 0, and a sum then needs a centre for them, which a list cannot have.
func (f *Frame) UnlistDense(runs []Run) {
	n := f.Nonzeros
	if n == nil {
		return
	}
	counts, found := make([]int, len(f.Values)), false
	for _, r := range runs {
		listed := n.variables[n.starts[r.From]:n.starts[r.To]]
		for _, v := range listed {
			counts[v]++
			if counts[v] == r.To-r.From && f.Values[v] == nil {
				f.Values[v], found = [][]float64{f.Scratch.Zeros(f.Rows)}, true
			}
		}
		for _, v := range listed {
			counts[v] = 0
		}
	}
	if found {
		f.moveToValues()
	}
}

// moveToValues takes out of the Nonzeros the numbers of the variables that have Values.
func (f *Frame) moveToValues() {
	n, from, kept := f.Nonzeros, int32(0), int32(0)
	for row := range f.Rows {
		for at := from; at < n.starts[row+1]; at++ {
			if v := n.variables[at]; f.Values[v] != nil {
				f.Values[v][0][row] = n.numbers[at]
			} else {
				n.variables[kept], n.numbers[kept] = v, n.numbers[at]
				kept++
			}
		}
		from, n.starts[row+1] = n.starts[row+1], kept
	}
}
