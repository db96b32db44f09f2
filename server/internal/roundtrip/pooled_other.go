//go:build !linux

package roundtrip

import "net"

// withPooledReads has nothing to keep, since grpc-go lends read buffers only on Linux.
func withPooledReads(c *conn) net.Conn { return c }
