// Package solver fits linear models from a stream of rows, with R's answers.
//
// A least-squares fit needs only the Gram matrix of the design and the
// response, and that matrix is a sum over rows. So there are three steps:
//
//   - [NewDesign] compiles a formula against the data's columns.
//   - [Design.Sum] turns rows into [Parts]. Parts made apart, in any order and
//     on any machine, add up to the parts of all the rows.
//   - [Design.Solve] turns parts into a [Fit], under any [Options], without
//     the rows.
//
// Sums and solves carry about 100 bits, which more than pays for the squared
// condition number of the normal equations.
//
// A Design and a Fit never change and are safe for concurrent use. A Sum may
// be read concurrently, but not while something is added to it. Bad input
// gives an [*Error], never a panic. A statistic that is undefined is NaN, and
// a [Note] says why.
package solver

import "example.com/gramian/solver/internal/kernel"

// Kernel names the summing kernel that this CPU runs: "avx512", "avx2" or
// "portable".
func Kernel() string { return kernel.Name() }
