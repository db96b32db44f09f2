package ledger

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"example.com/gramian/solver/design"
)

func TestEachColumnKeepsTheFingerprintsOfItsFirstKeys(t *testing.T) {
	d, err := design.New(design.Spec{Formula: "y ~ (1 | a) + (1 | b)"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var s fingerprints
	for column, keys := range []int{mostFingerprints + 100, 5} {
		for i := range keys {
			s.add(newFingerprint(d, column, fmt.Sprint("key", i)))
		}
	}
	stored := s.before([]byte{1, 2})
	read, levelSet := cutFingerprints(stored)
	if len(s) != mostFingerprints+5 || !slices.Equal(read, s) || !bytes.Equal(levelSet, []byte{1, 2}) {
		t.Fatalf("kept %d, and read %d before %v", len(s), len(read), levelSet)
	}
	for _, c := range []struct {
		column  int
		key     string
		respelt bool
	}{{0, "key1", false}, {0, "Key2047", true}, {0, "Key2048", false}, {1, "Key4", true}, {1, "Key5", false}} {
		if got := read.add(newFingerprint(d, c.column, c.key)); got != c.respelt {
			t.Errorf("%+v: got %t", c, got)
		}
	}
	if cut, rest := cutFingerprints(stored[:100]); cut != nil || len(rest) != 100 {
		t.Errorf("a damaged set gave %d fingerprints", len(cut))
	}
}

func FuzzStoredFingerprints(f *testing.F) {
	f.Add(fingerprints{1, 1 << 60}.before([]byte{1, 2, 1, 'a'}))
	f.Add([]byte{fingerprintsMark, 0xff, 0xff, 0xff, 0xff, 0x0f})
	f.Fuzz(func(t *testing.T, stored []byte) {
		found, levelSet := cutFingerprints(stored)
		if !bytes.HasSuffix(stored, levelSet) || 8*len(found)+len(levelSet) > len(stored) {
			t.Fatalf("%x is cut into %x and %x", stored, found, levelSet)
		}
		if len(found) > 0 {
			if again, rest := cutFingerprints(found.before(levelSet)); !slices.Equal(again, found) || !bytes.Equal(rest, levelSet) {
				t.Fatalf("%x and %x came back as %x and %x", found, levelSet, again, rest)
			}
		}
		found.add(7 << ownBits) // damage may have left them out of order
	})
}
