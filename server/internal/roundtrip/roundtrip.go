// Package roundtrip lets a handler wait until it has all that its client had decided to send.
//
// Node.js cancels a stream by ending it, and resets it only at a later turn of
// its event loop, or never if the program exits. The end alone is like any other,
// and no length of waiting is sure to be enough. An HTTP/2 ping is: its answer
// comes from that same loop. grpc-go has no way to send one, so this package does.
package roundtrip

import (
	"context"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// Credentials returns creds, with connections on which Await works.
func Credentials(creds credentials.TransportCredentials) credentials.TransportCredentials {
	return pingable{creds}
}

type pingable struct {
	credentials.TransportCredentials
}

func (p pingable) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := p.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		return nil, nil, err
	}
	return withPooledReads(newConn(secured)), info, nil
}

func (p pingable) Clone() credentials.TransportCredentials {
	return pingable{p.TransportCredentials.Clone()}
}

// Await returns once the client of a gRPC call has shown that it has not cancelled
// it, or else with ctx's error. For any other call it returns at once.
func Await(ctx context.Context) error {
	p, _ := peer.FromContext(ctx)
	if p == nil {
		return nil
	}
	local, ok := p.LocalAddr.(address)
	if !ok {
		return nil
	}
	// An answer may overtake a reset that waits beside it, but a second cannot.
	for range 2 {
		select {
		case <-local.conn.ping():
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
