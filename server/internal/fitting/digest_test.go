package fitting

import (
	"fmt"
	"math"
	"testing"

	"example.com/gramian/solver/design"
)

func TestTheDigestSpansBlocks(t *testing.T) {
	of := func(c design.Column) string {
		d := newDigest(true, []string{"y"})
		d.add(design.Table{c})
		return string(d.sum())
	}
	numbers, integers := make([]float64, 3*blockRows), make([]int64, 3*blockRows)
	for row := range numbers {
		numbers[row], integers[row] = float64(row), int64(row)
	}
	whole := of(design.Column{Name: "y", Numbers: numbers})
	if of(design.Column{Name: "y", Integers: integers}) != whole {
		t.Error("integers differ from the same numbers")
	}
	numbers[1], numbers[2*blockRows] = math.NaN(), math.NaN()
	gapped := of(design.Column{Name: "y", Integers: integers, Missing: []uint32{2 * blockRows, 1, 1}})
	if gapped == whole || gapped != of(design.Column{Name: "y", Numbers: numbers}) {
		t.Error("missing rows are not the same as NaN")
	}
}

func TestASparseColumnHasTheDigestOfItsNumbers(t *testing.T) {
	of := func(c design.Column) string {
		d := newDigest(true, []string{"y"})
		d.add(design.Table{c})
		return fmt.Sprint(d.content())
	}
	for _, first := range []uint32{0, 1} {
		sparse := &design.Sparse{Length: 2*blockRows + 5, Rows: []uint32{first, blockRows, 2*blockRows + 4}, Numbers: []float64{3, math.NaN(), -1}}
		numbers := make([]float64, sparse.Length)
		for i, row := range sparse.Rows {
			numbers[row] = sparse.Numbers[i]
		}
		want := of(design.Column{Name: "y", Numbers: numbers})
		if of(design.Column{Name: "y", Sparse: sparse}) != want {
			t.Error("the digests differ")
		}
		if sparse.Rows = []uint32{math.MaxUint32, 7, 2, 9}; of(design.Column{Name: "y", Sparse: sparse}) == want {
			t.Error("a malformed column has the same digest")
		}
	}
}
