//go:build unix

package server

import (
	"sync"
	"syscall"
)

var umask sync.Mutex

// createPrivately keeps new files from other users until restore is called. A
// chmod afterwards would leave a moment in which they could connect to a socket.
func createPrivately() (restore func()) {
	umask.Lock()
	old := syscall.Umask(0o077)
	return func() {
		syscall.Umask(old)
		umask.Unlock()
	}
}
