package ring

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	testStart  = 8
	testTicket = 7
)

// filled returns a ring whose one slot has three codes, and then three numbers.
func filled() Ring {
	r := make(Ring, testStart, 128)
	r, _ = binary.Append(r, binary.LittleEndian, []uint64{testTicket, 0})
	r, _ = binary.Append(r, binary.LittleEndian, []uint32{1, 0, 1, 99})
	r, _ = binary.Append(r, binary.LittleEndian, []float64{1.5, -2, 3})
	return r
}

func referring(start, ticket, rows uint64, kinds ...byte) *pb.Table {
	words, _ := binary.Append(nil, binary.LittleEndian, []uint64{start, ticket, rows})
	return &pb.Table{Ring: append(words, kinds...), Columns: []*pb.Column{
		{Name: "f", Strings: []string{"a", "b"}}, {Name: "z", Numbers: []float64{4, 5, 6}}, {Name: "x"},
	}}
}

func find(t *testing.T, r Ring) (*pb.Table, *Slot) {
	t.Helper()
	table := referring(testStart, testTicket, 3, codes, inMessage, numbers)
	slot, err := r.Find(table)
	if err != nil {
		t.Fatal(err)
	}
	return table, slot
}

func headerOf(r Ring) [2]uint64 {
	return [2]uint64{binary.LittleEndian.Uint64(r[testStart:]), binary.LittleEndian.Uint64(r[testStart+wordBytes:])}
}

func TestACopyOutlivesItsSlot(t *testing.T) {
	r := filled()
	table, slot := find(t, r)
	if err := slot.Copy(); err != nil || headerOf(r) != [2]uint64{} || slot.Bytes() != 36 {
		t.Fatalf("error %v, header %v, %d bytes", err, headerOf(r), slot.Bytes())
	}
	clear(r)
	c := table.GetColumns()
	if !slices.Equal(c[0].GetCodes(), []uint32{1, 0, 1}) || !slices.Equal(c[1].GetNumbers(), []float64{4, 5, 6}) ||
		!slices.Equal(c[2].GetNumbers(), []float64{1.5, -2, 3}) || table.GetRing() != nil {
		t.Errorf("got %v", table)
	}
	if _, again := find(t, r); !errors.Is(again.Copy(), ErrWithdrawn) {
		t.Error("a slot was read twice")
	}
}

func TestASenderSeesAReaderAndKeepsItsNewTicket(t *testing.T) {
	r := filled()
	_, reading := find(t, r)
	_, late := find(t, r)
	if err := reading.Lend(); err != nil {
		t.Fatal(err)
	}
	r[testStart]++ // the sender has abandoned the call, and tries to take the slot
	if err := late.Lend(); !errors.Is(err, ErrWithdrawn) || headerOf(r) != [2]uint64{testTicket + 1, 1} {
		t.Errorf("a late reader: error %v, header %v", err, headerOf(r))
	}
	if reading.Leave(); headerOf(r) != [2]uint64{testTicket + 1, 0} {
		t.Errorf("header %v", headerOf(r))
	}
}

func TestBadReferences(t *testing.T) {
	for _, c := range []struct {
		table *pb.Table
		want  string
	}{
		{referring(testStart, 1, 3, codes), "has 25 bytes, but 3 columns need 27"},
		{referring(4, 1, 3, 0, 0, 0), "names no slot"},
		{referring(56, 1, 3, 0, 0, 0), "names no slot"},
		{referring(math.MaxUint64-7, 1, 3, 0, 0, 0), "names no slot"},
		{referring(testStart, 0, 3, 0, 0, 0), "names no slot"},
		{referring(testStart, 1, 3, 0, 0, 3), `column "x" the unknown kind 3`},
		{referring(testStart, 1, 3, 0, numbers, 0), `column "z" values beside`},
		{referring(testStart, 1, 4, codes, 0, numbers), `column "x" beyond the end`},
		{referring(testStart, 1, 1<<61, numbers, 0, 0), `column "f" beyond the end`},
	} {
		if _, err := filled().Find(c.table); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add(referring(testStart, testTicket, 3, codes, inMessage, numbers).GetRing())
	f.Fuzz(func(t *testing.T, reference []byte) {
		r, table := slices.Clip(filled()), referring(0, 0, 0)
		table.Ring = reference
		slot, err := r.Find(table)
		if err != nil || slot.Copy() != nil {
			return
		}
		c := table.GetColumns()
		bytes := 8*(len(c[0].GetNumbers())+len(c[2].GetNumbers())) + 4*(len(c[0].GetCodes())+len(c[2].GetCodes()))
		if int64(bytes) != slot.Bytes() || bytes > len(r)-headerBytes {
			t.Errorf("%d bytes were counted as %d", bytes, slot.Bytes())
		}
	})
}
