package sum_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/sum"
)

func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

// asFormat2 returns the body of a sum of a few rows, none skipped, as it was with findings of the pass 7.
func asFormat2(encoded []byte, findings string) []byte {
	const head, bases = 1 + 1 + 1 + 2*16, 1 // the version, the two counts and the weights
	pass := binary.LittleEndian.AppendUint64(nil, 7)
	return slices.Concat([]byte{2}, encoded[1:head], pass, []byte{byte(len(findings))}, []byte(findings), encoded[head+bases:len(encoded)-crc32.Size])
}

func TestFindingsComeOutOfFormat2(t *testing.T) {
	d, _, encoded := encodedSum(t)
	old := sealed(asFormat2(encoded, "found"))
	if pass, data := sum.Format2Findings(old); pass != 7 || string(data) != "found" {
		t.Errorf("got the pass %d and %q", pass, data)
	}
	stripped, had := sum.WithoutFormat2Findings(old)
	if !had || bytes.Contains(stripped, []byte("found")) {
		t.Error("the findings are still there")
	}
	for _, stored := range [][]byte{old, stripped} {
		if !bytes.Equal(Must(Must(d.UnmarshalSum(stored)).MarshalBinary()), encoded) {
			t.Error("the sum has changed")
		}
	}
	for _, other := range [][]byte{nil, encoded, stripped, old[:len(old)-1]} {
		if pass, data := sum.Format2Findings(other); pass != 0 || len(data) > 0 {
			t.Errorf("got the pass %d and %q", pass, data)
		}
	}
}

func FuzzFormat2Findings(f *testing.F) {
	d, _, encoded := encodedSum(f)
	f.Add(asFormat2(encoded, "found"))
	f.Fuzz(func(t *testing.T, body []byte) {
		old := sealed(body)
		_, data := sum.Format2Findings(old)
		stripped, had := sum.WithoutFormat2Findings(old)
		if _, left := sum.Format2Findings(stripped); len(left) > 0 || had != (len(data) > 0) {
			t.Fatalf("of %q, %q is left", data, left)
		}
		before, errBefore := d.UnmarshalSum(old)
		after, errAfter := d.UnmarshalSum(stripped)
		if (errBefore == nil) != (errAfter == nil) || errBefore == nil && !bytes.Equal(Must(before.MarshalBinary()), Must(after.MarshalBinary())) {
			t.Fatalf("the sum has changed: %v, then %v", errBefore, errAfter)
		}
	})
}
