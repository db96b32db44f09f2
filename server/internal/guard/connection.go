package guard

import (
	"context"
	"crypto/tls"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// A connection is what the calls of one client share. It travels as their peer's AuthInfo.
type connection struct {
	credentials.AuthInfo
	socket net.Conn
	// private says that it is gRPC over a unix socket, which only the server's user can open.
	private bool

	// Under the backlog's lock.
	unread      map[*reply]bool
	unreadBytes int64
}

func connectionOf(ctx context.Context) *connection {
	p, _ := peer.FromContext(ctx)
	return p.AuthInfo.(*connection)
}

// withConnections gives each of a grpc.Server's sockets a connection.
type withConnections struct {
	credentials.TransportCredentials
}

func (w withConnections) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := w.TransportCredentials.ServerHandshake(socket)
	return secured, &connection{AuthInfo: info, socket: socket, private: socket.LocalAddr().Network() == "unix"}, err
}

// ConnContext does the same for an http.Server whose calls are guarded.
func ConnContext(ctx context.Context, socket net.Conn) context.Context {
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn() // whose Close does not wait for the client
	}
	return peer.NewContext(ctx, &peer.Peer{Addr: socket.RemoteAddr(), LocalAddr: socket.LocalAddr(), AuthInfo: &connection{socket: socket}})
}
