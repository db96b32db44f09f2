package covariance

import "testing"

// SetWindowBytes lasts until the test ends.
func SetWindowBytes(t *testing.T, bytes int) {
	old := windowBytes
	windowBytes = bytes
	t.Cleanup(func() { windowBytes = old })
}
