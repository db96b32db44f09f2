package ring

import (
	"os"
	"syscall"
)

// Map maps all of a file, for as long as the process lives: a call may outlast its server.
func Map(file *os.File) (Ring, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
}
