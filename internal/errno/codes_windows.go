package errno

import (
	"syscall"

	"golang.org/x/sys/windows"
)

var (
	diskFull   = []syscall.Errno{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED}
	refused    = []syscall.Errno{windows.WSAECONNREFUSED}
	closedPipe = []syscall.Errno{windows.ERROR_BROKEN_PIPE, windows.ERROR_NO_DATA}
)
