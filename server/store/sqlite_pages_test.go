package store

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// Zeroing the middle of any page must spare its header, the pointers to its cells, and the cells.
func FuzzUnusedMiddle(f *testing.F) {
	f.Add([]byte{leafTable, 0, 0, 0, 2, 1, 0, 0})
	f.Add([]byte{interiorIndex, 0, 0, 0xff, 0xff, 0, 0, 0})
	f.Fuzz(func(t *testing.T, start []byte) {
		page := bytes.Repeat([]byte{0xaa}, 512)
		copy(page, start)
		pointersEnd := min(8+2*int(binary.BigEndian.Uint16(page[3:])), len(page))
		cellsStart := min(int(binary.BigEndian.Uint16(page[5:])), len(page))
		before := bytes.Clone(page)
		clear(unusedMiddle(page))
		if !bytes.Equal(page[:pointersEnd], before[:pointersEnd]) || !bytes.Equal(page[cellsStart:], before[cellsStart:]) {
			t.Fatalf("%x became %x", before, page)
		}
	})
}
