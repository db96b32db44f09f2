//go:build unix

package pgtest

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A Relay stands on loopback before a server, as a load balancer would.
type Relay struct {
	listener net.Listener
	route    atomic.Pointer[route]
	received atomic.Int64
}

// A route carries bytes only while it is the relay's current one.
type route struct{ server *Server }

// Relay runs one until the test ends.
func (s *Server) Relay(t testing.TB) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &Relay{listener: listener}
	r.Switch(s)
	var running sync.WaitGroup
	ended := make(chan struct{})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.serve(client, ended) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		close(ended)
		running.Wait()
	})
	return r
}

// URL turns that of a database on the relay's server into one that leads through the relay.
func (r *Relay) URL(direct string) string {
	return strings.Replace(direct, r.route.Load().server.address(), r.listener.Addr().String(), 1)
}

// Switch leads new connections to a server, or with nil to nothing. Those that
// are open fall silent, and stay open.
func (r *Relay) Switch(to *Server) { r.route.Store(&route{to}) }

// Received returns the bytes that servers have sent to their clients.
func (r *Relay) Received() int64 { return r.received.Load() }

func (s *Server) address() string { return fmt.Sprint("127.0.0.1:", s.port) }

func (r *Relay) serve(client net.Conn, ended <-chan struct{}) {
	defer client.Close()
	taken := r.route.Load()
	if taken.server == nil {
		<-ended
		return
	}
	server, err := net.Dial("tcp", taken.server.address())
	if err != nil {
		return
	}
	defer server.Close()
	closed := make(chan struct{}, 2)
	go r.pass(taken, server, client, new(atomic.Int64), closed)
	go r.pass(taken, client, server, &r.received, closed)
	select {
	case <-closed:
	case <-ended:
	}
}

// pass copies bytes until either end closes, which it reports, or until the route is left.
func (r *Relay) pass(taken *route, to, from net.Conn, count *atomic.Int64, closed chan<- struct{}) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if r.route.Load() != taken {
			return
		}
		count.Add(int64(n))
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			closed <- struct{}{}
			return
		}
	}
}
