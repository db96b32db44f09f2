package basis_test

import (
	"fmt"
	"log"
	"math"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// A plain function becomes a basis. The same registry goes in solver.Spec.Bases.
func ExampleFunc() {
	bases := basis.Registry{"tanh": basis.Func(math.Tanh)}

	f, err := formula.Parse("y ~ tanh(x/10)", formula.Config{Bases: bases})
	if err != nil {
		log.Fatal(err)
	}
	v, column := f.Variables[0], make([]float64, 2)
	v.Basis.(basis.Numeric).Expand([]float64{0, 1}, [][]float64{column})
	fmt.Printf("%s %.3f\n", v.ColumnName(""), column)
	// Output: tanh(x/10) [0.000 0.762]
}

// A basis with an argument: hinge(x, 5) is 0 up to 5, and x − 5 from there on.
func ExampleFactory() {
	hinge := basis.Factory{Params: []string{"at"}, Positional: 1, Identifying: 1,
		New: func(c *basis.Call) (basis.Basis, error) {
			at := c.Number("at")
			return basis.Func(func(x float64) float64 { return max(x-at, 0) }).New(c)
		},
	}
	config := formula.Config{Bases: basis.Registry{"hinge": hinge}}
	fmt.Println(formula.Parse("y ~ x + hinge(x, at=5)", config))
	_, err := formula.Parse("y ~ hinge(x)", config)
	fmt.Println(err)
	// Output:
	// y ~ x + hinge(x, 5) <nil>
	// formula, position 5: "hinge(x)": at is missing; give a number
}
