// Package client calls a Gramian server from Go.
//
// It takes and returns the API's own messages, and adds what plain stubs lack:
// tables of any size, iterators over pages, retries that count every row once,
// and errors that expose their reason.
//
// Tables are sent without being copied. Do not change one until the call
// returns or, with a [Writer], until it is acknowledged.
package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	grpcbackoff "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Config says how to reach a server. The zero value suits one on loopback.
type Config struct {
	// TLS encrypts the connection. See [LoadTLS].
	TLS *tls.Config
	// Token is sent with every call as a bearer token.
	Token string
	// CleartextToken allows Token without TLS to another machine, for a service
	// mesh that encrypts the traffic itself.
	CleartextToken bool
	// RetryFor is how long a repeatable call is tried again while the server is
	// unavailable or busy. 0 means 10 seconds, and a negative value never.
	RetryFor time.Duration
	// MessageBytes is the size that tables are cut to. 0 means about 2 MiB, and
	// up to 16 MiB for tables of hundreds of columns, or for a Writer whose
	// Spec has groups, partitions or random terms.
	MessageBytes int
	// DialOptions are passed to gRPC after the client's own.
	DialOptions []grpc.DialOption
}

// ErrCleartextToken is Dial's refusal to let a token cross a network unencrypted.
var ErrCleartextToken = errors.New("a token would travel to another machine unencrypted")

// A Client is a connection to a server, made by [Dial]. It is safe for concurrent use.
type Client struct {
	conn   *grpc.ClientConn
	config Config
}

func (c *Client) rpc() pb.RegressionServiceClient {
	if c.conn == nil {
		return pb.NewRegressionServiceClient(undialled{})
	}
	return pb.NewRegressionServiceClient(c.conn)
}

// undialled is the connection of the zero Client. It fails every call.
type undialled struct{}

var errUndialled = status.Error(codes.FailedPrecondition, "the client has no connection; make one with client.Dial")

func (undialled) Invoke(context.Context, string, any, any, ...grpc.CallOption) error {
	return errUndialled
}

func (undialled) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errUndialled
}

// Dial returns a client for "host:port", "unix:path" or any other gRPC target.
// It connects at the first call, and again whenever the connection breaks.
func Dial(address string, config Config) (*Client, error) {
	transport := insecure.NewCredentials()
	if config.TLS != nil {
		transport = credentials.NewTLS(config.TLS)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// A system call for every 32 KiB would take most of a large table's time. The buffers are pooled.
		grpc.WithWriteBufferSize(256 << 10),
		// Windows left to grow cost a ping and its answer for every small reply.
		grpc.WithStaticStreamWindowSize(8 << 20),
		grpc.WithStaticConnWindowSize(16 << 20),
		// Without pings, a call to a machine that lost power waits for hours.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 20 * time.Second}),
		// gRPC's own pauses grow to two minutes, long after a server has restarted.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           grpcbackoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: 20 * time.Second,
		}),
	}
	if isLocal(address) {
		options = append(options, grpc.WithNoProxy())
	}
	if config.Token != "" {
		if config.TLS == nil && !config.CleartextToken && !isLocal(address) {
			return nil, fmt.Errorf("%s: %w", address, ErrCleartextToken)
		}
		options = append(options, grpc.WithPerRPCCredentials(bearer(config.Token)))
	}
	conn, err := grpc.NewClient(address, append(options, config.DialOptions...)...)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, config: config}, nil
}

// Close ends the connection and every call on it. Close writers first.
func (c *Client) Close() error {
	if c.conn == nil {
		return nil
	}
	return c.conn.Close()
}

// Conn returns the connection, for health checks and the generated stubs.
func (c *Client) Conn() *grpc.ClientConn { return c.conn }

// LoadTLS reads PEM files. Without caFile the system's authorities are
// trusted. certFile and keyFile identify the client for mutual TLS, and may
// both be empty.
func LoadTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	if (certFile == "") != (keyFile == "") {
		return nil, errors.New("mutual TLS needs both a certificate and its key")
	}
	if certFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

func isLocal(address string) bool {
	// gRPC reads "unix:80" as a socket's path too.
	if strings.HasPrefix(address, "unix:") || strings.HasPrefix(address, "unix-abstract:") {
		return true
	}
	host, _, err := net.SplitHostPort(strings.TrimPrefix(address, "dns:///"))
	return err == nil && (host == "" || host == "localhost" || net.ParseIP(host).IsLoopback())
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity is false because Dial has decided that already.
func (bearer) RequireTransportSecurity() bool { return false }
