package errno

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, err error, want [3]bool) {
	t.Helper()
	if got := [...]bool{DiskFull(err), Refused(err), ClosedPipe(err)}; got != want {
		t.Errorf("%v: got %v, want %v", err, got, want)
	}
}

func TestAFullDisk(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	_, err = full.WriteString("x")
	expect(t, err, [...]bool{true, false, false})
}

func TestAStaleSocket(t *testing.T) {
	address := &net.UnixAddr{Name: filepath.Join(t.TempDir(), "s")}
	listener := must(net.ListenUnix("unix", address))
	listener.SetUnlinkOnClose(false)
	must(0, listener.Close())
	_, err := net.Dial("unix", address.Name)
	expect(t, err, [...]bool{false, true, false})
}

func TestAClosedPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(0, err)
	defer writer.Close()
	must(0, reader.Close())
	_, err = writer.WriteString("x")
	expect(t, err, [...]bool{false, false, true})
}
