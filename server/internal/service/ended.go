package service

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"example.com/gramian/server/internal/roundtrip"
)

// proxyGrace is how long a reset from Node.js gets to cross a proxy, which answers pings itself.
const proxyGrace = 100 * time.Millisecond

// confirmEnd is for a stream that commits at its end. It returns io.EOF only
// once that end is known to be no cancellation.
func confirmEnd[T any](ctx context.Context, recv func() (*T, error)) func() (*T, error) {
	explicit := false // the stream says with "more" which message is its last
	return func() (*T, error) {
		message, err := recv()
		if m, ok := any(message).(interface{ GetMore() bool }); ok && m.GetMore() {
			explicit = true
		}
		if explicit || !errors.Is(err, io.EOF) {
			return message, err
		}
		if usesLibrary(ctx, "grpc-go/", "grpc-java-", "grpc-c/") { // these cancel with a reset alone
			return nil, io.EOF
		}
		if usesLibrary(ctx, "grpc-node-js/") {
			time.Sleep(proxyGrace)
		}
		if err := roundtrip.Await(ctx); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
}

func usesLibrary(ctx context.Context, names ...string) bool {
	agent := strings.Join(metadata.ValueFromIncomingContext(ctx, "user-agent"), " ")
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(agent, name) })
}
