package kept

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generate[T any](n int, value func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value()
	}
	return values
}

func compile(spec design.Spec, sample design.Table) *design.Design {
	spec.KeepRows = true
	return must(design.New(spec, sample))
}

func split(t testing.TB, d *design.Design, tables ...design.Table) map[rowClass][]Block {
	blocks := map[rowClass][]Block{}
	all := func(yield func(design.Table, error) bool) {
		for _, table := range tables {
			yield(table, nil)
		}
	}
	must(0, Split(t.Context(), d, all, func(part design.PartKey, b Block) error {
		if head := must(Inspect(d, part, b.Data)).Head; head != b.Head {
			t.Fatalf("a block says %v of itself, and was made as %v", head, b.Head)
		}
		blocks[rowClass{part, b.Skipped}] = append(blocks[rowClass{part, b.Skipped}], b)
		return nil
	}))
	return blocks
}

func stored(blocks []Block) (rows Rows) {
	for _, b := range blocks {
		rows = append(rows, Stored{Head: b.Head, From: bytes.NewReader(b.Data), Bytes: len(b.Data)})
	}
	return rows
}

// spell writes a value as text, whatever form its column has.
func spell(c design.Column, row int) string {
	switch {
	case slices.Contains(c.Missing, uint32(row)):
		return "NaN"
	case c.Sparse != nil:
		return spell(design.Column{Numbers: []float64{c.Sparse.At(row)}}, 0)
	case c.Codes != nil && c.Strings[c.Codes[row]] == "":
		return "NaN"
	case c.Codes != nil:
		return c.Strings[c.Codes[row]]
	case c.Strings != nil:
		return c.Strings[row]
	case c.Integers != nil:
		return fmt.Sprint(c.Integers[row])
	case c.Numbers[row] == math.Trunc(c.Numbers[row]) && math.Abs(c.Numbers[row]) < 1<<53:
		return fmt.Sprint(int64(c.Numbers[row]))
	}
	return fmt.Sprint(c.Numbers[row])
}

// tally counts each row of a table whose columns are in order of their names.
func tally(counts map[string]int, t design.Table, by int) {
	for row := range t.Len() {
		var values []string
		for _, c := range t {
			values = append(values, spell(c, row))
		}
		counts[fmt.Sprintf("%q", values)] += by
	}
}

// anyTable has a group g, an id, a key k, and numbers x and y, each in a form that is drawn.
func anyTable(random *rand.Rand, n int) design.Table {
	few := func() int64 { return random.Int64N(3) }
	numbers := func(name string) design.Column {
		draws := []func() float64{
			func() float64 { return float64(few()) }, random.NormFloat64, func() float64 { return float64(random.Float32()) },
			func() float64 { return float64(random.IntN(1e5)-500) / 100 }, func() float64 { return 1.7e12 + float64(random.IntN(1e9)) },
			func() float64 { return []float64{math.NaN(), 1e-90, 0.1, 1 << 40}[random.IntN(4)] },
		}
		switch form := random.IntN(len(draws) + 2); form {
		case len(draws):
			return design.Column{Name: name, Integers: generate(n, few), Missing: []uint32{0}}
		case len(draws) + 1:
			return design.Column{Name: name, Sparse: &design.Sparse{Length: n, Rows: []uint32{uint32(n - 1)}, Numbers: []float64{2.5}}}
		default:
			return design.Column{Name: name, Numbers: generate(n, draws[form])}
		}
	}
	key := func(name string, base int64) design.Column {
		ids := generate(n, func() int64 { return base + few() })
		if random.IntN(2) == 0 {
			return design.Column{Name: name, Integers: ids}
		}
		c := design.Column{Name: name}
		for _, id := range ids {
			c.Strings = append(c.Strings, fmt.Sprint(id))
		}
		return c
	}
	return design.Table{key("g", 0), key("id", 1<<62), key("k", -1), numbers("x"), numbers("y")}
}

var anySpec = design.Spec{
	Formula: "y ~ x + factor(k) | id", GroupBy: []string{"g"},
	ColumnTypes: map[string]design.InputType{"x": design.Numeric, "y": design.Numeric, "id": design.Numeric},
}

func TestBlocksGiveBackEveryRowOnce(t *testing.T) {
	d := compile(anySpec, nil)
	for seed := range uint64(60) {
		random, counts := rand.New(rand.NewPCG(seed, 1)), map[string]int{}
		byClass := map[rowClass][]Block{}
		for range 1 + random.IntN(12) {
			tables := generate(1+random.IntN(2), func() design.Table { return anyTable(random, 1+random.IntN(1+int(seed*seed)/8)) })
			for _, table := range tables {
				tally(counts, table, 1)
			}
			for class, blocks := range split(t, d, tables...) {
				byClass[class] = append(byClass[class], blocks...)
				if random.IntN(3) == 0 {
					byClass[class] = must(Merge(d, byClass[class]))
				}
			}
		}
		for class, blocks := range byClass {
			for _, b := range blocks {
				must(Inspect(d, class.part, b.Data))
			}
			for table, err := range stored(blocks).Reader(d).Tables(nil) {
				tally(counts, must(table, err), -1)
			}
		}
		maps.DeleteFunc(counts, func(_ string, count int) bool { return count == 0 })
		if len(counts) > 0 {
			t.Fatalf("seed %d: these rows were lost, or gained: %v", seed, counts)
		}
	}
}

func TestNumbersTakeOnlyTheBytesThatTheyNeed(t *testing.T) {
	const n = 4000
	random := rand.New(rand.NewPCG(1, 1))
	for want, x := range map[int][]float64{
		0: generate(n, func() float64 { return 1e9 }),
		1: generate(n, func() float64 { return float64(1900 + random.IntN(200)) }),
		2: generate(n, func() float64 { return float64(random.IntN(60_000)) / 100 }),
		4: generate(n, func() float64 { return float64(float32(random.NormFloat64())) }),
		8: generate(n, random.NormFloat64),
	} {
		data := appendNumbers(nil, x)
		in := newDecoder(data, new(arena.Arena))
		if got := in.numbers(in.byte(), n); len(data)/n != want || !slices.Equal(got, x) {
			t.Errorf("%d bytes for each number, where %d hold it, or other numbers", len(data)/n, want)
		}
	}
}

func TestManyRowsAreCutIntoBlocksThatEachCanBeRead(t *testing.T) {
	const n = 2*mostRows + 5
	random := rand.New(rand.NewPCG(1, 1))
	table := design.Table{{Name: "x", Numbers: generate(n, random.Float64)}, {Name: "y", Numbers: make([]float64, n)}}
	d := compile(design.Spec{Formula: "y ~ x"}, table)
	blocks := split(t, d, table, table)[rowClass{}]
	for _, blocks := range [][]Block{blocks, must(Merge(d, blocks))} {
		if _, total := stored(blocks).Count(); total != 2*n || blocks[0].Open {
			t.Errorf("%d rows, of which the first block's are %v", total, blocks[0].Head)
		}
	}
}

func TestMergingWritesEachRowAFewTimes(t *testing.T) {
	const batches = 5000
	var open []Head
	written, most := 0, 0
	for range batches {
		open = append(open, Head{Rows: 1, Total: 1})
		count, merged := ToMerge(open), Head{}
		for _, h := range open[len(open)-count:] {
			merged.Rows, merged.Total = merged.Rows+h.Rows, merged.Total+h.Total
		}
		if count > 0 {
			open = append(open[:len(open)-count], merged)
		}
		written, most = written+merged.Rows, max(most, len(open))
	}
	if written > 15*batches || most > 24 {
		t.Errorf("%d rows were written for %d, and there were up to %d blocks", written, batches, most)
	}
}

// Its input lacks the checksum, which it is then given.
func FuzzInspect(f *testing.F) {
	d := compile(anySpec, nil)
	for seed := range uint64(8) {
		for _, blocks := range split(f, d, anyTable(rand.New(rand.NewPCG(seed, 1)), 12)) {
			f.Add(blocks[0].Data[:len(blocks[0].Data)-crc32.Size])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = binary.LittleEndian.AppendUint32(slices.Clip(data), crc32.Checksum(data, castagnoli))
		b, err := Inspect(d, design.PartKey{Group: "0"}, data)
		if err != nil {
			return
		}
		merged := stored(must(Merge(d, []Block{b, b})))
		if _, total := merged.Count(); total != 2*b.Total {
			t.Fatalf("twice %d rows are %d", b.Total, total)
		}
		must(merged.Reader(d).Load(0, new(arena.Arena)))
	})
}
