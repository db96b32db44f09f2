//go:build !linux

package ring

import (
	"errors"
	"os"
)

// Map needs Linux, where a file can be in memory alone.
func Map(*os.File) (Ring, error) { return nil, errors.ErrUnsupported }
