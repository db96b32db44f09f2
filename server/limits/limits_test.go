package limits

import "testing"

func TestTheLongestKeyFromBothSides(t *testing.T) {
	if err := (Limits{KeyBytes: 1024}).Check(); err != nil {
		t.Error(err)
	}
	if (Limits{KeyBytes: 1025}).Check() == nil {
		t.Error("keys of 1,025 bytes were allowed")
	}
}
