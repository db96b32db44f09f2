package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/internal/model"
)

// secrets are the contents of an Access's files. Each is nil if its file is not named.
type secrets struct {
	certificate *tls.Certificate
	clientCAs   *x509.CertPool
	tokens      *auth.Tokens
}

// Reload reads the certificates and tokens again. If any file is unusable, it
// changes nothing. Certificates apply to new connections, and tokens at once:
// open calls that they no longer allow are cut off.
func (s *Server) Reload() error {
	next, err := s.access.readSecrets(s.logger)
	if err != nil {
		return err
	}
	s.secrets.Store(next)
	if next.tokens != nil {
		s.guard.Review(next.tokens.Reauthenticate)
	}
	return nil
}

func (a Access) readSecrets(logger *slog.Logger) (*secrets, error) {
	if (a.CertFile == "") != (a.KeyFile == "") || a.CertFile == "" && a.ClientCAFile != "" {
		return nil, errors.New("TLS needs both the server's certificate (--tls-cert) and its key (--tls-key)")
	}
	var next secrets
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading %s and %s: %w", a.CertFile, a.KeyFile, err)
		}
		next.certificate = &pair
	}
	if a.ClientCAFile != "" {
		pem, err := os.ReadFile(a.ClientCAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the clients' authorities: %w", err)
		}
		next.clientCAs = x509.NewCertPool()
		if !next.clientCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", a.ClientCAFile)
		}
	}
	if a.TokensFile != "" {
		tokens, err := auth.ReadTokens(a.TokensFile)
		if err != nil {
			return nil, err
		}
		for _, line := range tokens.RunTogether() {
			logger.Warn(`a token has a colon, and all of it is read as the secret; to name a token, write "NAME: TOKEN" with a space`,
				"file", a.TokensFile, "line", line)
		}
		next.tokens = tokens
	}
	return &next, nil
}

// tlsConfig returns nil when there is to be no TLS.
func (s *Server) tlsConfig(clientAuth tls.ClientAuthType) *tls.Config {
	if s.access.CertFile == "" {
		return nil
	}
	if s.access.ClientCAFile == "" {
		clientAuth = tls.NoClientCert
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := s.secrets.Load()
		return &tls.Config{
			MinVersion:   tls.VersionTLS12,
			NextProtos:   []string{"h2", "http/1.1"},
			Certificates: []tls.Certificate{*current.certificate},
			ClientAuth:   clientAuth,
			ClientCAs:    current.clientCAs,
			// A resumed session would outlast a reload.
			SessionTicketsDisabled: true,
		}, nil
	}}
}

// authenticate checks a call's headers, before its request is read.
func (s *Server) authenticate(ctx context.Context) (context.Context, error) {
	if s.access.TokensFile == "" {
		return ctx, nil
	}
	grant, err := s.secrets.Load().tokens.Authenticate(ctx)
	if grant.Name != "" {
		logging.AddFields(ctx, logging.Fields{"token", grant.Name})
	}
	return auth.WithGrant(ctx, grant), err
}

// authorize checks each message of a call.
func (s *Server) authorize(ctx context.Context, request proto.Message) error {
	if s.access.TokensFile != "" {
		if err := s.secrets.Load().tokens.Authorize(ctx, request); err != nil {
			return err
		}
	}
	return s.service.admitSpec(ctx, request)
}

// authorizeRows checks that a caller may have the rows that a model keeps.
func (s *Server) authorizeRows(ctx context.Context, instead model.Advice) error {
	if s.access.TokensFile == "" {
		return nil
	}
	return s.secrets.Load().tokens.AuthorizeRows(ctx, instead)
}
