//go:build !linux

package executor

import "os"

func widen(*os.File) {}

func mapFile(path string) (data []byte, unmap func(), err error) {
	data, err = os.ReadFile(path)
	return data, func() {}, err
}
