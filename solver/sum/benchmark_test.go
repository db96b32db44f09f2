package sum_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/sum"
)

// randomTable has y, numbers x0, x1, …, and the text columns f, g and dna.
func randomTable(seed uint64, rows, columns, levels int) design.Table {
	rng := rand.New(rand.NewPCG(seed, 1))
	var table design.Table
	for j := range columns + 1 {
		c := design.Column{Name: fmt.Sprint("x", j), Numbers: make([]float64, rows)}
		for i := range rows {
			c.Numbers[i] = rng.NormFloat64()
		}
		table = append(table, c)
	}
	table[columns].Name = "y"
	f, g, dna := make([]string, rows), make([]string, rows), make([]string, rows)
	for i := range rows {
		f[i], g[i] = fmt.Sprint("f", rng.IntN(levels)), fmt.Sprint("g", rng.IntN(levels))
		bases := make([]byte, 40)
		for k := range bases {
			bases[k] = "ACGT"[rng.IntN(4)]
		}
		dna[i] = string(bases)
	}
	return append(table, design.Column{Name: "f", Strings: f}, design.Column{Name: "g", Strings: g}, design.Column{Name: "dna", Strings: dna})
}

func BenchmarkSum(b *testing.B) {
	const numbers = "y ~ . - f - g - dna"
	for _, c := range []struct {
		name, formula         string
		rows, columns, levels int
	}{
		{"one row", numbers, 1, 5, 1},
		{"one wide row", numbers, 1, 200, 1},
		{"narrow", numbers, 32, 5, 1},
		{"wide", numbers, 1024, 1000, 1},
		{"cubic", "y ~ poly(x0, 3)", 4096, 1, 1},
		{"few levels", "y ~ f*x0 + x1", 4096, 2, 4},
		{"many levels", "y ~ x0 + f", 20_000, 1, 1000},
		{"a slope for each level", "y ~ f/x0", 20_000, 1, 500},
		{"many levels and columns", "y ~ . - g - dna", 20_000, 50, 500},
		{"crossed", "y ~ x0 + f + g", 100_000, 1, 300},
		{"kmers", "y ~ kmers(dna, 4)", 2048, 1, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			table := randomTable(1, c.rows, c.columns, c.levels)
			d := Must(design.New(design.Spec{Formula: c.formula}, table))
			first := Must(sum.Table(b.Context(), d, table))[design.PartKey{}]
			second := Must(sum.Table(b.Context(), d, randomTable(2, c.rows, c.columns, c.levels)))[design.PartKey{}]
			encoded := Must(first.MarshalBinary())
			b.Run("rows", func(b *testing.B) {
				for b.Loop() {
					Must(sum.Table(b.Context(), d, table))
				}
			})
			b.Run("encode", func(b *testing.B) {
				for b.Loop() {
					Must(first.MarshalBinary())
				}
				b.ReportMetric(float64(len(encoded)), "stored-bytes")
			})
			b.Run("decode", func(b *testing.B) {
				for b.Loop() {
					Must(sum.Unmarshal(d, encoded))
				}
			})
			b.Run("add", func(b *testing.B) {
				for b.Loop() {
					if err := first.Add(second); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
