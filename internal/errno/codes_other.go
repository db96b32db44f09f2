//go:build !windows

package errno

import "syscall"

var (
	diskFull   = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT}
	refused    = []syscall.Errno{syscall.ECONNREFUSED}
	closedPipe = []syscall.Errno{syscall.EPIPE}
)
