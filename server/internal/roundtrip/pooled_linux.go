package roundtrip

import (
	"cmp"
	"errors"
	"io"
	"net"
	"syscall"

	"google.golang.org/grpc/mem"
)

// withPooledReads keeps what grpc-go does for a bare socket on Linux: it lends
// one a read buffer only while there is data, so idle connections cost little.
func withPooledReads(c *conn) net.Conn {
	var socket syscall.Conn
	switch bare := c.Conn.(type) {
	case *net.TCPConn:
		socket = bare
	case *net.UnixConn:
		socket = bare
	default:
		return c // one of TLS offers its socket too, whose bytes are encrypted
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return c
	}
	return &pooledConn{c, raw}
}

type pooledConn struct {
	*conn
	raw syscall.RawConn
}

// ReadOnReady is the method that grpc-go looks for.
func (c *pooledConn) ReadOnReady(size int, pool mem.BufferPool) (buffer *[]byte, n int, err error) {
	c.beforeRead()
	waitErr := c.raw.Read(func(fd uintptr) (done bool) {
		buffer = pool.Get(size)
		n, err = syscall.Read(int(fd), *buffer)
		if n <= 0 {
			pool.Put(buffer)
			buffer = nil // or the wait for data would keep it alive
		}
		return !errors.Is(err, syscall.EAGAIN)
	})
	if n <= 0 {
		return nil, 0, cmp.Or(waitErr, err, io.EOF)
	}
	c.afterRead((*buffer)[:n])
	return buffer, n, nil
}
