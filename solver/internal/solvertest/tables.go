// Package solvertest has the tables, fits, checks and oracles that the solver's
// tests share. It reaches the engine only through package solver,
// and is imported with a dot.
package solvertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
)

// Seeded returns the same generator for the same seed.
func Seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// Numbers makes a column of them.
func Numbers(name string, values ...float64) solver.Column {
	return solver.Column{Name: name, Numbers: values}
}

// Texts makes a column of them.
func Texts(name string, values ...string) solver.Column {
	return solver.Column{Name: name, Strings: values}
}

// Generate returns the values of rows 0 to n − 1.
func Generate[T any](n int, value func(row int) T) []T {
	values := make([]T, n)
	for row := range values {
		values[row] = value(row)
	}
	return values
}

// Column finds one by its name.
func Column(t solver.Table, name string) solver.Column {
	return t[slices.IndexFunc(t, func(c solver.Column) bool { return c.Name == name })]
}

// RowCount counts the rows of a table of numbers and strings.
func RowCount(t solver.Table) int { return max(len(t[0].Numbers), len(t[0].Strings)) }

// Take returns the given rows of a table of numbers and strings.
func Take(t solver.Table, rows []int) solver.Table {
	return Generate(len(t), func(j int) solver.Column {
		c := t[j]
		if c.Strings != nil {
			return Texts(c.Name, Generate(len(rows), func(i int) string { return c.Strings[rows[i]] })...)
		}
		return Numbers(c.Name, Generate(len(rows), func(i int) float64 { return c.Numbers[rows[i]] })...)
	})
}

// Where returns the rows to keep.
func Where(t solver.Table, keep func(row int) bool) solver.Table {
	return Take(t, slices.DeleteFunc(Generate(RowCount(t), func(i int) int { return i }), func(i int) bool { return !keep(i) }))
}

// Panel is well-behaved data with a column for every role.
func Panel(rng *rand.Rand, n int) solver.Table {
	pick := func(values ...string) []string {
		return Generate(n, func(int) string { return values[rng.IntN(len(values))] })
	}
	x := Generate(n, func(int) float64 { return rng.NormFloat64() })
	z := Generate(n, func(int) float64 { return 100 + 20*rng.Float64() })
	g := pick("a", "b", "c")
	return solver.Table{
		Numbers("x", x...), Numbers("z", z...), Texts("g", g...), Texts("firm", pick("f1", "f2", "f3", "f4", "f5")...),
		Numbers("v", Generate(n, func(i int) float64 { return x[i] + rng.NormFloat64()/3 })...),
		Numbers("w", Generate(n, func(int) float64 { return float64(1 + rng.IntN(4)) })...),
		Numbers("day", Generate(n, func(int) float64 { return float64(rng.IntN(20)) })...),
		Numbers("y", Generate(n, func(i int) float64 { return 2*x[i] + z[i]/10 + float64(g[i][0]-'a') + rng.NormFloat64() })...),
	}
}

// LossPanel has a response that every loss takes.
func LossPanel(seed, n int) solver.Table {
	rng := Seeded(seed)
	table := Panel(rng, n)
	x := Column(table, "x").Numbers
	return append(table, Numbers("p", Generate(n, func(i int) float64 { return 1 / (1 + math.Exp(-x[i]-rng.NormFloat64())) })...))
}

// Careers is workers at firms, in so many islands that nobody moves between.
// Each worker moves with the given probability, and only to the next firm.
func Careers(rng *rand.Rand, n, workers, firms, islands int, mobility float64) solver.Table {
	worker := Generate(n, func(int) float64 { return float64(rng.IntN(workers)) })
	firm := Generate(n, func(i int) float64 {
		home := int(worker[i]) / islands
		if rng.Float64() < mobility {
			home++
		}
		return float64(home%firms*islands + int(worker[i])%islands)
	})
	year := Generate(n, func(int) float64 { return float64(2000 + rng.IntN(4)) })
	x := Generate(n, func(i int) float64 { return rng.NormFloat64() + math.Sin(worker[i]) + firm[i]/4 })
	z := Generate(n, func(i int) float64 { return 1e6 + rng.NormFloat64() + year[i] })
	return solver.Table{
		Numbers("worker", worker...), Numbers("firm", firm...), Numbers("year", year...), Numbers("x", x...), Numbers("z", z...),
		Numbers("y", Generate(n, func(i int) float64 { return x[i] - z[i] + math.Cos(worker[i]) + firm[i] + rng.NormFloat64() })...),
		Numbers("w", Generate(n, func(int) float64 { return math.Exp(2 * rng.NormFloat64()) })...),
		Numbers("count", Generate(n, func(int) float64 { return float64(1 + rng.IntN(3)) })...),
		Numbers("age", Generate(n, func(i int) float64 { return year[i] - 1950.1 - math.Sqrt(worker[i]) })...),
		Texts("g", Generate(n, func(int) string { return string(rune('a' + rng.IntN(3))) })...),
	}
}

// ManyGroups has 12 rows to a group, interleaved.
func ManyGroups(groups int) solver.Table {
	return append(LossPanel(1, 12*groups), Texts("id", Generate(12*groups, func(i int) string { return strconv.Itoa(i % groups) })...))
}

// YesNo returns text columns f0, f1 and so on, which spell each row's number in binary.
func YesNo(columns, rows int, number func(row int) uint64) solver.Table {
	values := Generate(rows, number)
	return Generate(columns, func(j int) solver.Column {
		return Texts(fmt.Sprint("f", j), Generate(rows, func(i int) string { return []string{"no", "yes"}[values[i]>>j&1] })...)
	})
}

// ShiftedPanel has groups, in column arm, that differ in their means and spreads.
func ShiftedPanel(n int) solver.Table {
	table := Panel(Seeded(7), n)
	z, x, y := Column(table, "z").Numbers, Column(table, "x").Numbers, Column(table, "y").Numbers
	for i := 0; i < n; i += 2 {
		z[i], x[i] = 3*z[i], x[i]/2-4
	}
	return append(table, Texts("arm", Generate(n, func(i int) string { return "ab"[i%2:][:1] })...),
		Numbers("event", Generate(n, func(i int) float64 { return math.Round(y[i] - math.Floor(y[i])) })...))
}

// ByHand spells a formula in the columns that WithScaled adds.
var ByHand = strings.NewReplacer("center(z)", "cz", "scale(z)", "sz", "scale(x)", "sx", "scale(v)", "sv", "scale(y)", "sy", "scale(z, center=FALSE)", "rz")

// WithScaled adds to a table its centred and scaled columns, by the constants of the fitted rows.
func WithScaled(table, fitted solver.Table) solver.Table {
	scaled := func(name, of string, centre, scale float64) solver.Column {
		x := Column(table, of).Numbers
		return Numbers(name, Generate(len(x), func(i int) float64 { return (x[i] - centre) / scale })...)
	}
	all := slices.Clone(table)
	for _, name := range []string{"x", "z", "v", "y"} {
		mean, sd := stat.MeanStdDev(Column(fitted, name).Numbers, nil)
		n := float64(RowCount(fitted))
		all = append(all, scaled("c"+name, name, mean, 1), scaled("s"+name, name, mean, sd), scaled("r"+name, name, 0, math.Sqrt(sd*sd+mean*mean*n/(n-1))))
	}
	return all
}
