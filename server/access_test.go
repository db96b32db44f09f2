package server_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

// closedListener claims an address, and opens no socket.
type closedListener struct{ address net.Addr }

func (l closedListener) Addr() net.Addr          { return l.address }
func (closedListener) Close() error              { return nil }
func (closedListener) Accept() (net.Conn, error) { return nil, net.ErrClosed }

func TestOtherMachinesNeedTLSAndAuthentication(t *testing.T) {
	c, tokens := servertest.NewCertificates(t), tokensFile(t)
	for name, test := range map[string]struct {
		access  server.Access
		allowed bool
	}{
		"nothing":        {server.Access{}, false},
		"tokens alone":   {server.Access{TokensFile: tokens}, false},
		"TLS alone":      {server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey}, false},
		"TLS and tokens": {server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey, TokensFile: tokens}, true},
		"mutual TLS":     {server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey, ClientCAFile: c.CA}, true},
		"insecure":       {server.Access{Insecure: true}, true},
	} {
		s := servertest.StartWith(t, server.Config{Access: test.access})
		for ip, local := range map[string]bool{
			"127.0.0.1": true, "127.8.8.8": true, "::1": true, "::ffff:127.0.0.1": true,
			"": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "2001:db8::1": false,
		} {
			for _, serve := range []func(net.Listener) error{s.Serve, s.ServeJSON, s.ServeAdmin} {
				err := serve(closedListener{&net.TCPAddr{IP: net.ParseIP(ip)}})
				if refused := errors.Is(err, server.ErrExposed); refused == (local || test.allowed) {
					t.Errorf("%s on %q: %v", name, ip, err)
				}
			}
		}
	}
}

func TestListen(t *testing.T) {
	l, err := server.Access{}.Listen("localhost:0")
	must(t, err)
	defer l.Close()
	if !l.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("localhost became %v", l.Addr())
	}
	for address, says := range map[string]string{
		":0": "--insecure", "0.0.0.0:0": "--insecure", "[::]:0": "--insecure",
		"": "host:port", "50051": "host:port", "unix:": "path", "unix:@gramian": "abstract",
	} {
		if _, err := (server.Access{}).Listen(address); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestAUnixSocketIsPrivateAndReplacesOnlyADeadOne(t *testing.T) {
	t.Chdir(t.TempDir())
	dead, err := net.ListenUnix("unix", &net.UnixAddr{Name: "s"})
	must(t, err)
	dead.SetUnlinkOnClose(false)
	must(t, dead.Close())

	l, err := server.Access{}.Listen("unix:s")
	must(t, err)
	s := servertest.Start(t)
	go func() { _ = s.Serve(l) }()
	info, err := os.Stat("s")
	must(t, err)
	if info.Mode().Perm()&0o077 != 0 {
		t.Errorf("the socket has mode %v", info.Mode())
	}
	must(t, os.WriteFile("file", nil, 0o600))
	for _, taken := range []string{"unix:s", "unix:file"} {
		if _, err := (server.Access{}).Listen(taken); err == nil {
			t.Errorf("%s was replaced", taken)
		}
	}
	must(t, list(t, server.Target(l), insecure.NewCredentials()))
}

func list(t *testing.T, target string, transport credentials.TransportCredentials) error {
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(transport))
	must(t, err)
	defer conn.Close()
	_, err = pb.NewRegressionServiceClient(conn).ListModels(t.Context(), &pb.ListModelsRequest{})
	return err
}

func TestMutualTLS(t *testing.T) {
	c, other := servertest.NewCertificates(t), servertest.NewCertificates(t)
	s := servertest.StartWith(t, server.Config{Access: server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey, ClientCAFile: c.CA}})
	with := func(cert, key string) credentials.TransportCredentials {
		config, err := client.LoadTLS(c.CA, cert, key)
		must(t, err)
		return credentials.NewTLS(config)
	}
	must(t, list(t, s.Address, with(c.ClientCert, c.ClientKey)))
	for name, transport := range map[string]credentials.TransportCredentials{
		"no TLS": insecure.NewCredentials(), "no certificate": with("", ""), "a stranger's": with(other.ClientCert, other.ClientKey),
	} {
		if list(t, s.Address, transport) == nil {
			t.Errorf("%s got in", name)
		}
	}
}

func TestBadAccessLeavesNoStore(t *testing.T) {
	c := servertest.NewCertificates(t)
	store := filepath.Join(t.TempDir(), "models.db")
	for says, access := range map[string]server.Access{
		"--tls-key":      {CertFile: c.ServerCert},
		"--tls-cert":     {ClientCAFile: c.CA},
		"does not match": {CertFile: c.ServerCert, KeyFile: c.ClientKey},
		"holds no PEM":   {CertFile: c.ServerCert, KeyFile: c.ServerKey, ClientCAFile: c.ClientKey},
		"tokens":         {TokensFile: store},
	} {
		if _, err := server.New(t.Context(), server.Config{Store: store, Access: access}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v", access, err)
		}
	}
	if _, err := os.Stat(store); err == nil {
		t.Error("the store was created")
	}
}

func TestReloadChangesTheCertificates(t *testing.T) {
	old, renewed := servertest.NewCertificates(t), servertest.NewCertificates(t)
	access := server.Access{CertFile: old.ServerCert, KeyFile: old.ServerKey, ClientCAFile: old.CA}
	s := servertest.StartWith(t, server.Config{Access: access})
	config, err := client.LoadTLS(old.CA, old.ClientCert, old.ClientKey)
	must(t, err)
	before := credentials.NewTLS(config)
	config, err = client.LoadTLS(renewed.CA, renewed.ClientCert, renewed.ClientKey)
	must(t, err)
	after, member := credentials.NewTLS(config), httpsClient(t, renewed.CA, renewed.ClientCert, renewed.ClientKey)

	must(t, os.Rename(renewed.ServerCert, access.CertFile))
	if s.Reload() == nil {
		t.Error("a certificate was taken without its key")
	}
	must(t, list(t, s.Address, before))

	must(t, os.Rename(renewed.ServerKey, access.KeyFile))
	must(t, os.Rename(renewed.CA, access.ClientCAFile))
	must(t, s.Reload())
	must(t, list(t, s.Address, after))
	if list(t, s.Address, before) == nil {
		t.Error("the old certificates still work")
	}
	if code, body := get(t.Context(), member, "https://"+s.HTTPAddress+"/openapi.json", ""); code != 200 {
		t.Errorf("over HTTP: %d %.100s", code, body)
	}
}
