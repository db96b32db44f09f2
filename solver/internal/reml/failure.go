package reml

import "fmt"

// Failure says why a model has no fit.
type Failure struct {
	Cause Cause
	// Terms are those at fault. They count the random ones, and then the smooths.
	Terms []int
	// Columns is how many would be needed, if that is too many.
	Columns int
}

// Cause is that of a Failure.
type Cause int

// The causes.
const (
	TooManyColumns Cause = iota
	Confounded           // the free directions explain all that the terms could
	Unidentified         // other variances would fit the rows just as well
	NoResidual           // the terms explain the response exactly
	NotConverged
)

func (f *Failure) Error() string {
	return fmt.Sprintf("reml: failure %d of terms %v", f.Cause, f.Terms)
}
