// Package spool holds what is too large for memory in private temporary files,
// which no exit leaves behind.
package spool

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/gramian/internal/errno"
	"example.com/gramian/server/store"
)

// File is written once, in order, and may be read meanwhile.
type File struct {
	file *os.File
	size int64
}

// NewFile creates one in the system's temporary folder.
func NewFile() (*File, error) {
	file, err := createUnnamed(filepath.Join(os.TempDir(), "gramian-spool-"+rand.Text()))
	if err != nil {
		return nil, fileError(err)
	}
	return &File{file: file}, nil
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.size += int64(n)
	return n, fileError(err)
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(data []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(data, offset)
	return n, fileError(err)
}

// Size returns the bytes written.
func (f *File) Size() int64 { return f.size }

// Since returns what was written after the file had a size.
func (f *File) Since(size int64) *io.SectionReader {
	return io.NewSectionReader(f.file, size, f.size-size)
}

// Close deletes the file.
func (f *File) Close() { _ = f.file.Close() }

func fileError(err error) error {
	switch {
	case err == nil:
		return nil
	case errno.DiskFull(err):
		return fmt.Errorf("%w: %w", store.ErrFull, err)
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}
