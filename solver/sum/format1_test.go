package sum_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"testing"

	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/sum"
)

// The first release summed storedRows(0, 40) under each formula, with weights,
// into testdata/format1-N.sum.
var storedFormulas = []string{
	"y ~ t + x",
	"y ~ f/poly(t, 3) + x",
	"y ~ f*x*t + g + g:f",
	"y ~ poly(x, 2) + kmers(g, 1)*f",
}

func storedRows(from, to int) design.Table {
	table := design.Table{{Name: "t"}, {Name: "x"}, {Name: "w"}, {Name: "y"}, {Name: "f"}, {Name: "g"}}
	for i := from; i < to; i++ {
		for j, x := range []int{1_700_000_000 + 60*i, 1000 + i*i%17, 1 + i%3, 500 + i*i*i%11} {
			table[j].Numbers = append(table[j].Numbers, float64(x))
		}
		table[4].Strings = append(table[4].Strings, fmt.Sprint("f", i%(2+i/30)))
		table[5].Strings = append(table[5].Strings, []string{"AC", "CC", "GTA"}[i/2%3])
	}
	return table
}

func stored(tb testing.TB, i int) (*design.Design, []byte) {
	tb.Helper()
	d := Must(design.New(design.Spec{Formula: storedFormulas[i], Weights: "w"}, storedRows(0, 1)))
	return d, Must(os.ReadFile(fmt.Sprintf("testdata/format1-%d.sum", i)))
}

func TestFormat1DecodesAndAdds(t *testing.T) {
	for i, formula := range storedFormulas {
		d, encoded := stored(t, i)
		if encoded[0] != 1 {
			t.Fatalf("%s: the stored sum has version %d", formula, encoded[0])
		}
		got := Must(sum.Unmarshal(d, encoded))
		for _, rows := range []int{40, 90} {
			if err := got.Add(sumOf(t, d, storedRows(int(got.Rows()), rows))); err != nil {
				t.Fatal(err)
			}
			got = Must(sum.Unmarshal(d, Must(got.MarshalBinary())))
			want := sumOf(t, d, storedRows(0, rows))
			columns := addresses(want)
			a, b := got.CentredAt(want.Centres()).Gram(columns), want.Gram(columns)
			norms := b.Norms()
			for j := range columns {
				for k := range j + 1 {
					if off := a.At(j, k).Sub(b.At(j, k)).Hi; !(math.Abs(off) <= 1e-13*norms[j]*norms[k]) {
						t.Fatalf("%s, %d rows: the product of %v and %v is %v, not %v", formula, rows, columns[j], columns[k], a.At(j, k), b.At(j, k))
					}
				}
			}
		}
	}
}

// An imported sum can hold anything under a good checksum.
func FuzzUnmarshal(f *testing.F) {
	var sound []*sum.Sum
	for i := range storedFormulas {
		d, encoded := stored(f, i)
		sound = append(sound, sumOf(f, d, storedRows(20, 70)))
		for _, b := range [][]byte{encoded, Must(sumOf(f, d, storedRows(0, 4)).MarshalBinary())} {
			f.Add(uint8(i), b[:len(b)-crc32.Size])
		}
	}
	f.Fuzz(func(t *testing.T, i uint8, body []byte) {
		other := sound[int(i)%len(sound)]
		checked := binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
		s, err := sum.Unmarshal(other.Design(), checked)
		if err != nil {
			return
		}
		if s.Bytes() > 1024+32*len(body) {
			t.Fatalf("%d bytes decode into %d", len(body), s.Bytes())
		}
		encoded := Must(s.MarshalBinary())
		if again := Must(Must(sum.Unmarshal(other.Design(), encoded)).MarshalBinary()); !slices.Equal(again, encoded) {
			t.Fatal("the sum changed in a round trip")
		}
		if other.Clone().Add(s) == nil && s.Add(other) == nil {
			s.Gram(addresses(s))
		}
	})
}
