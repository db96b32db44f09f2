package limits

import (
	"math"
	"testing"
)

func TestTheLongestKeyFromBothSides(t *testing.T) {
	if err := (Limits{KeyBytes: 1024}).Check(); err != nil {
		t.Error(err)
	}
	if (Limits{KeyBytes: 1025}).Check() == nil {
		t.Error("keys of 1,025 bytes were allowed")
	}
}

func TestDefaultShares(t *testing.T) {
	for prefixes, want := range map[int]int{1: 1024, 3: 341, 8: 128, 5000: 128} {
		if got := Default().DefaultShare(1024, prefixes); got != (Share{Streams: want, Calls: want, Bytes: 64 << 30}) {
			t.Errorf("each of %d prefixes gets %v", prefixes, got)
		}
	}
	if got := (Limits{OpenStreams: 1, ModelBytes: math.MaxInt64}).DefaultShare(1, 2); got != (Share{1, 1, math.MaxInt64 - 3}) {
		t.Errorf("at the extremes: %v", got)
	}
}
