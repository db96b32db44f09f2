package linalg

import (
	"bytes"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

func FuzzSymmetricIsReadWholeOrRefused(f *testing.F) {
	for _, size := range []int{0, 1, 16, 32, 48, 96, 160} {
		f.Add(bytes.Repeat([]byte{1, 2, 3, 4, 5, 6, 7}, size)[:size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole := false
		for n := 0; dd.EncodedBytes*triangle(n) <= len(data); n++ {
			whole = dd.EncodedBytes*triangle(n) == len(data)
		}
		var s Symmetric
		if err := s.UnmarshalBinary(data); (err == nil) != whole {
			t.Fatalf("%d bytes gave %v", len(data), err)
		}
		if again, _ := s.MarshalBinary(); whole && (!s.Complete(s.N) || !bytes.Equal(again, data)) {
			t.Errorf("%d bytes came back as %d others, in %d columns", len(data), len(again), s.N)
		}
	})
}
