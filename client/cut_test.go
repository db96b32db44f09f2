package client

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// cells spells out a column, so that two encodings of it compare equal.
func cells(c *pb.Column) []string {
	out := make([]string, length(c))
	for row := range out {
		switch {
		case slices.Contains(c.Missing, uint32(row)):
			out[row] = "missing"
		case isSparse(c):
			if i := slices.Index(c.SparseRows, uint32(row)); i >= 0 {
				out[row] = fmt.Sprint(c.SparseNumbers[i])
			}
		case len(c.Numbers) > 0:
			out[row] = fmt.Sprint(c.Numbers[row])
		case len(c.Integers) > 0:
			out[row] = fmt.Sprint(c.Integers[row])
		case len(c.Booleans) > 0:
			out[row] = fmt.Sprint(c.Booleans[row])
		case len(c.Codes) > 0:
			out[row] = c.Strings[c.Codes[row]]
		default:
			out[row] = c.Strings[row]
		}
	}
	return out
}

func randomTable(rng *rand.Rand, rows int) *pb.Table {
	levels := make([]string, 1+rng.IntN(2*rows))
	for i := range levels {
		levels[i] = fmt.Sprint(i, strings.Repeat("x", rng.IntN(40)))
	}
	table := Table(Numbers("n", nil), Integers("i", nil), Strings("s", nil), &pb.Column{Name: "c", Strings: levels}, &pb.Column{Name: "b"})
	c := table.Columns
	for row := range rows {
		c[0].Numbers = append(c[0].Numbers, rng.Float64())
		c[1].Integers = append(c[1].Integers, -rng.Int64())
		c[2].Strings = append(c[2].Strings, levels[rng.IntN(len(levels))])
		c[3].Codes = append(c[3].Codes, rng.Uint32N(uint32(len(levels))))
		c[4].Booleans = append(c[4].Booleans, rng.IntN(2) == 0)
		if column := rng.IntN(12); column < len(c) {
			c[column].Missing = slices.Insert(c[column].Missing, 0, uint32(row)) // in no useful order
		}
	}
	for range rng.IntN(3) {
		sparse := Sparse("z", uint32(rows), nil, nil)
		for row := rng.IntN(rows); row < rows; row += 1 + rng.IntN(3) {
			sparse.SparseRows, sparse.SparseNumbers = append(sparse.SparseRows, uint32(row)), append(sparse.SparseNumbers, rng.Float64())
		}
		table.Columns = append(table.Columns, sparse)
	}
	return table
}

func TestPiecesAddUpToTheTable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		table := randomTable(rng, 1+rng.IntN(300))
		before := proto.CloneOf(table)
		c := &Client{config: Config{MessageBytes: 400 + rng.IntN(4000)}}
		joined := make([][]string, len(table.Columns))
		for p, err := range c.cut(table, 7) {
			if err != nil {
				t.Fatal(err)
			}
			start := len(joined[0])
			if p.from != (location{7, start}) || p.last != (start+Rows(p.table) == Rows(table)) {
				t.Fatalf("the piece from row %d says %v, last %v", start, p.from, p.last)
			}
			if size := proto.Size(p.table); size > c.config.MessageBytes && Rows(p.table) > 1 {
				t.Fatalf("a piece has %d bytes, over %d", size, c.config.MessageBytes)
			}
			if &p.table.Columns[0].Numbers[0] != &table.Columns[0].Numbers[start] {
				t.Fatal("the numbers were copied")
			}
			for i, column := range p.table.Columns {
				joined[i] = append(joined[i], cells(column)...)
			}
		}
		for i, column := range table.Columns {
			if !slices.Equal(joined[i], cells(column)) {
				t.Fatalf("column %s came out as %v, want %v", column.Name, joined[i], cells(column))
			}
		}
		if !proto.Equal(table, before) {
			t.Fatal("cutting changed the table")
		}
	}
}

func TestCuttingHidesNoFault(t *testing.T) {
	long := make([]float64, 1000)
	for name, bad := range map[string]*pb.Column{
		"shorter":           Numbers("bad", long[:999]),
		"longer":            Numbers("bad", make([]float64, 1001)),
		"empty":             Numbers("bad", nil),
		"two kinds":         {Name: "bad", Numbers: long, Strings: []string{"a"}},
		"missing past rows": {Name: "bad", Numbers: long, Missing: []uint32{1000}},
		"unsorted":          Sparse("bad", 1000, []uint32{900, 3}, long[:2]),
		"listed past rows":  Sparse("bad", 1000, []uint32{1000}, long[:1]),
		"too few numbers":   Sparse("bad", 1000, []uint32{3}, nil),
	} {
		c := &Client{config: Config{MessageBytes: 1000}}
		for _, err := range c.cut(Table(Numbers("x", long), bad), 0) {
			if e, ok := errors.AsType[*Error](err); !ok || e.Reason != "BAD_TABLE" || e.Column != "bad" {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestTokensStayOffOtherMachinesInClear(t *testing.T) {
	// Dial connects at the first call, so none of these addresses is contacted.
	for address, allowed := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": true, "dns:///localhost:1": true, "unix:/run/g.sock": true,
		"192.0.2.1:1": false, "localhost.invalid:1": false, "127.0.0.1.invalid:1": false, "dns://192.0.2.1/localhost:1": false, "models.invalid": false,
	} {
		c, err := Dial(address, Config{Token: "t"})
		if (err == nil) != allowed || !allowed && !errors.Is(err, ErrCleartextToken) {
			t.Errorf("%s: got %v", address, err)
		}
		if err != nil {
			if c, err = Dial(address, Config{Token: "t", CleartextToken: true}); err != nil {
				t.Fatalf("%s, when asked: %v", address, err)
			}
		}
		_ = c.Close()
	}
}

func TestSlice(t *testing.T) {
	table := randomTable(rand.New(rand.NewPCG(3, 4)), 100)
	for i, column := range Slice(table, 31, 77).Columns {
		if got, want := cells(column), cells(table.Columns[i])[31:77]; !slices.Equal(got, want) {
			t.Errorf("column %s: got %v, want %v", column.Name, got, want)
		}
	}
}

func TestPiecesKeepWhatAColumnSaysOfItself(t *testing.T) {
	for _, column := range []*pb.Column{
		{Name: "at", Numbers: []float64{1, 2}, Type: pb.InputType_INPUT_TYPE_DATETIME, WallClock: true},
		{Name: "id", Strings: []string{"1", "2"}, FromObjects: true},
	} {
		if got := Slice(Table(column), 0, 2).Columns[0]; !proto.Equal(got, column) {
			t.Errorf("%v became %v", column, got)
		}
	}
}
