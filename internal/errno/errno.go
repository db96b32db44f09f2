// Package errno recognises the system's errors. On Windows, package syscall's
// ENOSPC, ECONNREFUSED and EPIPE are made-up values that no call returns.
package errno

import (
	"errors"
	"slices"
	"syscall"
)

// DiskFull reports whether the disk, or the user's quota on it, has no room.
func DiskFull(err error) bool { return isAny(err, diskFull) }

// Refused reports whether nothing listens where a connection was tried.
func Refused(err error) bool { return isAny(err, refused) }

// ClosedPipe reports whether a pipe's reader has gone.
func ClosedPipe(err error) bool { return isAny(err, closedPipe) }

func isAny(err error, codes []syscall.Errno) bool {
	code, ok := errors.AsType[syscall.Errno](err)
	return ok && slices.Contains(codes, code)
}
