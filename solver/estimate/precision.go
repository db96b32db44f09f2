package estimate

import (
	"slices"

	"example.com/gramian/solver/design"
)

// singleRounding makes the tolerance for aliasing a few roundings of a 32-bit float.
const singleRounding = 1 << 18

// singlePrecision returns the variables whose rounding to 32 bits can hide a
// dependence. Those with powers, or times a basis, are left out: these are made
// of the rounded values, so their relations hold to every digit.
func singlePrecision(d *design.Design) map[int]bool {
	if len(d.Spec().SinglePrecision) == 0 {
		return nil
	}
	readers := map[string][]int{}
	for i, v := range d.Variables {
		if i == d.Response() {
			continue
		}
		for _, column := range v.Input.Columns() {
			readers[column] = append(readers[column], i)
		}
	}
	expands := func(term int) bool { return d.Terms[term].Width > 1 }
	single := map[int]bool{}
	for _, column := range d.Spec().SinglePrecision {
		if len(readers[column]) != 1 {
			continue
		}
		i := readers[column][0]
		v := &d.Variables[i]
		_, bare := v.Input.Column()
		_, scaled := v.Input.Scaling()
		alone := bare || scaled && len(v.Input.Columns()) == 1
		single[i] = alone && !v.Role.Keyed() && !slices.ContainsFunc(v.Terms, expands)
	}
	return single
}
