package cores

import "slices"

// Loads counts the rows that each goroutine has been dealt. It deals the same
// input the same way each time, so that its sums round alike.
type Loads []int

// Assign gives some rows to the goroutine that has fewest. Taking turns would not do:
// tables that each end in a short chunk could give one goroutine all the long ones.
func (l Loads) Assign(rows int) (goroutine int) {
	goroutine = slices.Index(l, slices.Min(l))
	l[goroutine] += rows
	return goroutine
}
