package solvertest

import (
	"math/big"
	"slices"
)

// Rat is x exactly.
func Rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// Times multiplies its factors.
func Times(factors ...*big.Rat) *big.Rat {
	product := Rat(1)
	for _, f := range factors {
		product.Mul(product, f)
	}
	return product
}

// PowersOf returns the powers of x from 0 to the degree.
func PowersOf(x *big.Rat, degree int) []*big.Rat {
	return Generate(degree+1, func(k int) *big.Rat { return Times(slices.Repeat([]*big.Rat{x}, k)...) })
}

// ExactFit solves the normal equations in rational arithmetic. Each row is the
// design's columns and then the response.
func ExactFit(rows [][]*big.Rat, weights []float64) (estimates, stdErrors []float64) {
	p := len(rows[0]) - 1
	a := Generate(p+1, func(i int) []*big.Rat {
		return Generate(p+1, func(j int) *big.Rat {
			sum := new(big.Rat)
			for r, row := range rows {
				sum.Add(sum, Times(row[i], row[j], Rat(weights[r])))
			}
			return sum
		})
	})
	// The sweep operator leaves the inverse, the solution and the RSS in place.
	for k := range p {
		pivot := new(big.Rat).Inv(a[k][k])
		a[k][k] = Rat(1)
		for j := range a[k] {
			a[k][j] = Times(a[k][j], pivot)
		}
		for i := range a {
			if factor := a[i][k]; i != k {
				a[i][k] = new(big.Rat)
				for j := range a[i] {
					a[i][j] = new(big.Rat).Sub(a[i][j], Times(factor, a[k][j]))
				}
			}
		}
	}
	for j := range p {
		estimate, _ := a[j][p].Float64()
		variance := new(big.Float).SetRat(Times(a[j][j], a[p][p], big.NewRat(1, int64(len(rows)-p))))
		stdError, _ := variance.Sqrt(variance).Float64()
		estimates, stdErrors = append(estimates, estimate), append(stdErrors, stdError)
	}
	return estimates, stdErrors
}
