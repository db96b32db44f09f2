package sum_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/sum"
)

func sumOf(tb testing.TB, d *design.Design, table design.Table) *sum.Sum {
	tb.Helper()
	if s := Must(sum.Table(tb.Context(), d, table))[design.PartKey{}]; s != nil {
		return s
	}
	return sum.New(d)
}

// addresses lists a sum's columns for every combination of its levels.
func addresses(s *sum.Sum) (columns []sum.Address) {
	for i, term := range s.Design().Terms {
		cells := [][]string{nil}
		for _, v := range term.Keyed {
			var wider [][]string
			for _, level := range s.Levels(v, 0) {
				for _, cell := range cells {
					wider = append(wider, append(slices.Clone(cell), level))
				}
			}
			cells = wider
		}
		for _, cell := range cells {
			for slot := range term.Width {
				columns = append(columns, sum.Address{Block: design.Block{Term: i, Cell: design.GroupKey(cell...)}, Slot: slot})
			}
		}
	}
	return columns
}

// plainValue evaluates an uncentred column in one row, from the table alone.
func plainValue(d *design.Design, a sum.Address, table design.Table, row int) float64 {
	value, keys, slot := 1.0, design.GroupValues(a.Cell), a.Slot
	for _, i := range d.Terms[a.Term].Variables {
		v := &d.Variables[i]
		name, _ := v.Input.Column()
		column := table[slices.IndexFunc(table, func(c design.Column) bool { return c.Name == name })]
		if v.Role.Keyed() {
			if v.Role == design.Counts {
				value *= float64(strings.Count(column.Strings[row], keys[0]))
			} else if column.Strings[row] != keys[0] {
				return 0
			}
			keys = keys[1:]
			continue
		}
		for range slot%v.Width + 1 {
			value *= column.Numbers[row]
		}
		slot /= v.Width
	}
	return value
}

func rowsOf(table design.Table, from, to int) (rows design.Table) {
	for _, c := range table {
		if c.Strings != nil {
			rows = append(rows, design.Column{Name: c.Name, Strings: c.Strings[from:to]})
		} else {
			rows = append(rows, design.Column{Name: c.Name, Numbers: c.Numbers[from:to]})
		}
	}
	return rows
}

// Small integers have exact products, however they are centred, stored and added.
func TestCellsAddUpToEveryProduct(t *testing.T) {
	const rows = 150
	for seed, formula := range []string{
		"y ~ x0 + poly(x1, 2)", "y ~ x0 + f + g", "y ~ f/poly(x0, 2) + g/x1", "y ~ f*x0 + g*x0*x1", "y ~ f:g + f:g:x0", "y ~ kmers(dna, 1)*f + x0*kmers(dna, 1)",
	} {
		for _, levels := range []int{3, 10} {
			rng, table := rand.New(rand.NewPCG(uint64(seed), 2)), randomTable(uint64(seed), rows, 2, levels)
			for _, c := range table {
				for i := range c.Numbers {
					c.Numbers[i] = float64(500 + rng.IntN(4))
				}
			}
			d := Must(design.New(design.Spec{Formula: formula}, table))
			total := sum.New(d)
			for from := 0; from < rows; {
				to := min(from+1+rng.IntN(1<<rng.IntN(8)), rows)
				if err := total.Add(Must(sum.Unmarshal(d, Must(sumOf(t, d, rowsOf(table, from, to)).MarshalBinary())))); err != nil {
					t.Fatal(err)
				}
				from = to
			}
			decoded := Must(sum.Unmarshal(d, Must(total.MarshalBinary())))
			if decoded.Bytes() != total.Bytes() {
				t.Errorf("%s: %d bytes were decoded as %d", formula, total.Bytes(), decoded.Bytes())
			}
			columns := addresses(total)
			gram := decoded.CentredAt(make([]sum.Centre, len(d.Variables))).Gram(columns)
			values := make([][]float64, len(columns))
			for j, column := range columns {
				for row := range rows {
					values[j] = append(values[j], plainValue(d, column, table, row))
				}
				for k := range j + 1 {
					want := 0.0
					for row := range rows {
						want += values[j][row] * values[k][row]
					}
					if got := gram.At(j, k).Hi; !(got-want < 1e-9 && want-got < 1e-9) {
						t.Fatalf("%s, %d levels: the product of %v and %v is %v, not %v", formula, levels, column, columns[k], got, want)
					}
				}
			}
		}
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestManyLevelsTakeLittleRoom(t *testing.T) {
	table := randomTable(1, 20_000, 1, 1000)
	d := Must(design.New(design.Spec{Formula: "y ~ x0 + f"}, table))
	s := sumOf(t, d, table)
	encoded := Must(s.MarshalBinary())
	before := liveBytes()
	decoded := Must(sum.Unmarshal(d, encoded))
	held := liveBytes() - before
	runtime.KeepAlive([]any{table, encoded})
	if levels := len(decoded.Levels(1, 0)); levels != 1000 || len(encoded) > 1<<17 || held > 1<<19 {
		t.Errorf("%d levels take %d bytes stored and %d in memory", levels, len(encoded), held)
	}
	if s.Bytes() < held*3/4 || s.Bytes() > held*3/2 {
		t.Errorf("a sum of %d bytes reports %d", held, s.Bytes())
	}
}
