//go:build !unix

package server

// createPrivately has nothing to do where a file takes its folder's permissions.
func createPrivately() (restore func()) {
	return func() {}
}
