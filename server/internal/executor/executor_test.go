package executor

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver/design"
)

func word(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }

func section(values any) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return slices.Concat(word(uint64(len(data))), data, make([]byte, -len(data)&7))
}

var (
	headings = design.Table{{Name: "t", Type: design.Datetime, WallClock: true}, {Name: "id"}, {Name: "on"}, {Name: "city"}}
	oneBlock = section(slices.Concat(
		word(numbers), section([]float64{1.5, math.Inf(-1), 3}),
		word(integers), section([]int64{1 << 60, 0, -7}), section([]uint32{1}),
		word(booleans), section([]byte{1, 0, 0}), section([]uint32{2}),
		word(texts), section([]uint32{0, 1, 0}), section([]uint32{5, 5}), section([]byte("Bodø")),
	))
)

func TestBlocksReadAlikeFromAFileAndAPipe(t *testing.T) {
	want := design.Table{
		{Name: "t", Type: design.Datetime, WallClock: true, Numbers: []float64{1.5, math.Inf(-1), 3}},
		{Name: "id", Integers: []int64{1 << 60, 0, -7}, Missing: []uint32{1}},
		{Name: "on", Booleans: []bool{true, false, false}, Missing: []uint32{2}},
		{Name: "city", Codes: []uint32{0, 1, 0}, Strings: []string{"Bodø", ""}},
	}
	path := filepath.Join(t.TempDir(), "blocks")
	stream := slices.Concat(oneBlock, oneBlock, word(0))
	if err := os.WriteFile(path, stream, 0o600); err != nil {
		t.Fatal(err)
	}
	data, unmap, err := mapFile(path)
	if err != nil {
		t.Fatal(err)
	}
	defer unmap()
	for _, blocks := range []blocks{mappedBlocks(data), (&piped{in: bytes.NewReader(stream), keeps: true}).blocks} {
		p := &partition{blocks: blocks, columns: headings}
		for range 2 {
			for table, err := range p.tables(nil) {
				if err != nil || !reflect.DeepEqual(table, want) {
					t.Fatalf("got %+v, %v", table, err)
				}
			}
			if !slices.Equal(p.starts, []int{0, 3, 6}) {
				t.Errorf("the tables start at %v", p.starts)
			}
		}
	}
}

func TestRowsThatAreCutShortAreAnError(t *testing.T) {
	stream := slices.Concat(oneBlock, word(0))
	for end := range stream {
		for _, blocks := range []blocks{mappedBlocks(stream[:end]), (&piped{in: bytes.NewReader(stream[:end])}).blocks} {
			var last error
			for _, last = range (&partition{blocks: blocks, columns: headings}).tables(nil) { //nolint:revive // only the last is wanted
			}
			if last == nil || last.Error() == "EOF" { // which a sum would take for the end of its rows
				t.Fatalf("after %d bytes of %d: %v", end, len(stream), last)
			}
		}
	}
}

func TestATaskOfAnotherReleaseIsRefusedAndItsRowsAreDrained(t *testing.T) {
	request := slices.Concat([]byte{0, 0, 0, 1, 'x', 0, 0, 0, 0}, oneBlock, word(0))
	var out bytes.Buffer
	if err := Serve(t.Context(), bytes.NewReader(slices.Concat(request, request)), &out); err != nil {
		t.Fatal(err)
	}
	if refusals := strings.Count(out.String(), "install the same wheel"); refusals != 2 {
		t.Errorf("there are %d refusals in %q", refusals, out.String())
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add(slices.Concat(oneBlock, word(0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		aligned := make([]byte, len(data), len(data)+16)
		copy(aligned, data)
		for table, err := range (&partition{blocks: mappedBlocks(aligned), columns: headings}).tables(nil) {
			if err == nil && table.Len() > len(data) {
				t.Fatalf("%d bytes gave %d rows", len(data), table.Len())
			}
		}
	})
}
