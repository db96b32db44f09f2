package design

import (
	"slices"

	"example.com/gramian/solver/refusal"
)

// Without returns the needs of a fit that has no use for some variables, in ascending order.
func (d *Design) Without(n Needs, variables []int) Needs {
	if len(variables) == 0 {
		return n
	}
	n.omitted, n.Inputs = variables, nil
	n.variables = slices.DeleteFunc(slices.Clone(n.variables), func(v int) bool { return holds(variables, v) })
	return d.withInputs(n)
}

func holds(sorted []int, v int) bool {
	_, found := slices.BinarySearch(sorted, v)
	return found
}

// Omits reports whether the frame was loaded Without a variable.
func (f *Frame) Omits(v int) bool { return holds(f.omitted, v) }

// Lacking returns those of some variables that read a column which a table does not have.
func (d *Design) Lacking(t Table, variables []int) (lacking []int) {
	present := make([]bool, len(d.inputs))
	for i := range t {
		if input, ok := d.inputIndex[t[i].Name]; ok {
			present[input] = true
		}
	}
	for _, v := range variables {
		if slices.ContainsFunc(d.inputsOf(v), func(input int) bool { return !present[input] }) {
			lacking = append(lacking, v)
		}
	}
	return lacking
}

// CheckBound refuses a table that was bound without a column which is needed after all.
func (d *Design) CheckBound(t *BoundTable, n Needs) error {
	for _, input := range n.Inputs {
		if t.Rows > 0 && t.sources[input].Column == nil {
			return refuseAbsent(d.inputs[input].Name)
		}
	}
	return nil
}

func refuseAbsent(name string) error {
	return refusal.New(refusal.BadTable, "the table has no column %q, which the model needs", name).At(name, -1)
}
