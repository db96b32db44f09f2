package query

import (
	"bytes"
	"strings"
	"testing"

	"example.com/gramian/server/internal/budget"
)

func FuzzSpillBuffer(f *testing.F) {
	f.Add([]byte{1, 0, 200, 3, 255, 7}, int64(-1), "label", uint16(4000))
	f.Add([]byte{0, 0}, int64(1<<62), "", uint16(0))
	f.Fuzz(func(t *testing.T, sizes []byte, step int64, label string, capacity uint16) {
		sizes = sizes[:min(len(sizes), 64)]
		record := func(i int) (int64, string, []byte) {
			return step >> i, strings.Repeat(label, i%3), bytes.Repeat([]byte{byte(i)}, 100*int(sizes[i]))
		}
		s := &spillBuffer{mem: budget.New(1<<30, 0).Lease(), capacity: int(capacity)}
		defer s.close()
		for i := range sizes {
			if err := s.put(record(i)); err != nil {
				t.Fatal(err)
			}
		}
		list := s.list(nil, section{0, len(sizes)})
		for k := range 2 * len(sizes) {
			i := min(k, 2*len(sizes)-1-k) // there and back
			wantStep, wantLabel, want := record(i)
			if step, label, data, err := list.entry(i); err != nil || step != wantStep || label != wantLabel || !bytes.Equal(data, want) {
				t.Fatalf("record %d came back with step %d, label %q, %d bytes and the error %v", i, step, label, len(data), err)
			}
		}
	})
}
