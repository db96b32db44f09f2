package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"example.com/gramian/internal/errno"
)

// Access says who can reach a server. The zero value allows only this machine.
type Access struct {
	// CertFile and KeyFile, in PEM, turn on TLS.
	CertFile, KeyFile string
	// ClientCAFile, in PEM, holds the authorities of which one must have
	// signed every client's certificate.
	ClientCAFile string
	// TokensFile has lines of "[NAME:] TOKEN predict|append|read|write [PREFIX]". Every
	// call but a health check must then bear one of the tokens.
	TokensFile string
	// Insecure allows other machines without TLS or without authentication,
	// for a service mesh that supplies them.
	Insecure bool
	// Origins, such as https://app.example.com, are the sites whose pages may
	// call over HTTP. No other page may.
	Origins []string
}

// ErrExposed refuses an address that other machines could reach unprotected.
var ErrExposed = errors.New("other machines could connect, so it needs TLS (--tls-cert and --tls-key) " +
	"with client authentication (--tokens or --client-ca), or --insecure behind a service mesh that supplies both")

// Protected says whether connections are both encrypted and authenticated.
func (a Access) Protected() bool {
	return a.CertFile != "" && (a.ClientCAFile != "" || a.TokensFile != "")
}

// trustsThisMachine says whether a caller's only credential is to be on this machine.
func (a Access) trustsThisMachine() bool {
	return a.CertFile == "" && a.TokensFile == "" && !a.Insecure
}

func (a Access) allows(address net.Addr) error {
	if a.Protected() || a.Insecure || isLocal(address) {
		return nil
	}
	return fmt.Errorf("refusing to listen on %s: %w", address, ErrExposed)
}

func isLocal(address net.Addr) bool {
	switch address := address.(type) {
	case *net.TCPAddr:
		return address.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	default:
		return address.Network() == "bufconn" // grpc-go's listener in memory
	}
}

// Listen listens on "host:port" or "unix:path", if a allows it. A host name is
// judged by the address that it resolves to, and that same address is bound.
func (a Access) Listen(address string) (net.Listener, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return listenUnix(strings.TrimPrefix(path, "//"))
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("cannot listen on %q: expected host:port or unix:path", address)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if err := a.allows(resolved); err != nil {
		return nil, err
	}
	return net.Listen("tcp", resolved.String())
}

// Target returns l's address as a gRPC client dials it.
func Target(l net.Listener) string {
	if l.Addr().Network() == "unix" {
		return "unix:" + l.Addr().String()
	}
	return l.Addr().String()
}

func listenUnix(path string) (net.Listener, error) {
	if path == "" || path[0] == '@' || path[0] == 0 {
		return nil, errors.New("a unix socket needs a file's path: an abstract one is open to every user")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if abandoned(path) {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	defer createPrivately()()
	return net.Listen("unix", path)
}

// abandoned says whether path is a socket left by a server that was killed.
func abandoned(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	}
	return errno.Refused(err)
}
