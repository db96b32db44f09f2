// Package basis turns one input into several design columns: splines,
// harmonics, radial bumps, k-mer counts, or functions of your own.
//
// A formula names a basis as a call, such as fourier(t, 24, 2). The first
// argument is the input, and a [Factory] builds the basis from the others. To
// add one, put its Factory in a [Registry]; [Func] makes one of plain functions.
package basis

import "strconv"

// A Basis is either a [Numeric] or a [Text]. It is stateless, so a row's
// columns never depend on other rows, and it is safe for concurrent use.
type Basis any

// Numeric is a basis that turns a number into a fixed set of columns.
type Numeric interface {
	// Labels names the columns, each differently. Do not change the result.
	Labels() []string
	// Expand sets columns[j][i] to column j's value at x[i], for every j and i.
	// NaN marks an x outside the domain.
	Expand(x []float64, columns [][]float64)
}

// A DatetimeChecker is a basis whose arguments may not suit a datetime input.
type DatetimeChecker interface {
	// CheckDatetime explains what is wrong if the input is in seconds.
	CheckDatetime() error
}

// A Spline is a Numeric basis that extrapolates beyond its boundary knots.
type Spline interface {
	Boundary() (low, high float64)
}

// A Smooth is a spline whose roughness is penalised, by as much as the data choose.
type Smooth interface {
	Numeric
	Spline
	// Roughness returns rows R over the columns, one fewer than they are. For
	// coefficients c, ‖R·c‖² is the integral of the squared second derivative.
	Roughness() [][]float64
	// Knots returns them all, in order. Do not change the result.
	Knots() []float64
}

// Text is a basis that turns a string into counts, with a column for each key seen.
type Text interface {
	// Count calls add once for each occurrence of a key in s.
	Count(s string, add func(key string))
}

// A Factory builds a Basis from a call's constant arguments.
type Factory struct {
	// Params names the arguments that follow the input, in positional order.
	Params []string
	// Positional is how many of the first Params are written without their names.
	Positional int
	// Identifying is how many of the first Params appear in coefficient names,
	// as the period does in fourier(t, 24)[sin1].
	Identifying int
	// New reads the arguments and builds the basis.
	New func(*Call) (Basis, error)
}

// A Registry holds factories under the names that formulas call them by.
type Registry map[string]Factory

var builtIn = Registry{
	"bs":      bsFactory,
	"fourier": fourierFactory,
	"kmers":   kmersFactory,
	"ns":      nsFactory,
	"rbf":     rbfFactory,
	"s":       smoothFactory,
}

// Lookup finds a factory in r, which may be nil, or else among the built-in
// ones. So a built-in basis added later never changes a model that uses yours.
func (r Registry) Lookup(name string) (Factory, bool) {
	if f, ok := r[name]; ok {
		return f, true
	}
	f, ok := builtIn[name]
	return f, ok
}

// labels implements Numeric's Labels for the bases that embed it.
type labels []string

func (l labels) Labels() []string { return l }

// numbered labels n columns "1", "2" and so on.
func numbered(n int) labels {
	l := make(labels, n)
	for i := range l {
		l[i] = strconv.Itoa(i + 1)
	}
	return l
}
