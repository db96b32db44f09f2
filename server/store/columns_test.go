package store

import (
	"bytes"
	"testing"
)

// FuzzPackedColumns covers a position's spans and a group's coverage.
func FuzzPackedColumns(f *testing.F) {
	f.Add(integers{0, 5, 9, 12}.bytes())
	f.Add([]byte("seven b"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var spans integers
		if err := spans.Scan(data); (err == nil) != bytes.Equal(spans.bytes(), data) {
			t.Fatalf("%x is read as %v, with the error %v", data, spans, err)
		}
		var c, again Coverage
		if c.Scan(data) == nil && (again.Scan(c.bytes()) != nil || again != c) {
			t.Fatalf("%+v came back as %+v", c, again)
		}
	})
}
