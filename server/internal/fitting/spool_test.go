package fitting

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/solver/design"
)

func FuzzSpool(f *testing.F) {
	f.Add("a,,é", math.NaN(), int64(-1), uint32(2), uint16(0))
	f.Add("", math.Inf(-1), int64(math.MaxInt64), uint32(0), uint16(3000))
	f.Fuzz(func(t *testing.T, text string, x float64, n int64, code uint32, mostHeld uint16) {
		levels := strings.Split(strings.ToValidUTF8(text, ""), ",") // as the guard ensures
		table := design.Table{
			{Name: "x", Numbers: []float64{x, -x}, Type: design.Datetime},
			{Name: "n", Integers: []int64{n, 0}, Missing: []uint32{code}},
			{Name: "b", Booleans: []bool{n > 0, x > 0}},
			{Name: "g", Strings: levels, Codes: []uint32{code, 0}},
		}
		s := &tableSpool{mem: budget.New(1<<30, 0).Lease(), mostHeld: int64(mostHeld), mostBytes: 1 << 30}
		defer s.close()
		for range 3 {
			if err := s.add(t.Context(), table); err != nil {
				t.Fatal(err)
			}
		}
		for got, err := range s.tables(table.Names()) {
			if err != nil || fmt.Sprint(got) != fmt.Sprint(table) {
				t.Fatalf("%v came back as %v, with the error %v", table, got, err)
			}
		}
	})
}
