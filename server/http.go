package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/httpapi"
)

// ServeJSON takes calls over Connect, in JSON or binary, and over gRPC-Web, from l,
// until Shutdown, under the same Access and limits as Serve. It closes l.
func (s *Server) ServeJSON(l net.Listener) error { return s.serveHTTP(s.json, l) }

func (s *Server) newJSON(origins httpapi.Origins) *http.Server {
	desc := &gramianv1.RegressionService_ServiceDesc
	mux := http.NewServeMux()
	mux.Handle("/"+desc.ServiceName+"/", httpapi.New(desc, s.service, s.guard, s.httpMiddleware()))
	mux.Handle("GET /openapi.json", s.needToken(auth.Any, http.HandlerFunc(httpapi.OpenAPI)))
	return s.newHTTP(origins.Allow(mux), tls.RequireAndVerifyClientCert)
}

// newHTTP returns a server for HTTP/1.1 and 2, which asks this of clients' certificates if there is a ClientCAFile.
func (s *Server) newHTTP(handler http.Handler, clientAuth tls.ClientAuthType) *http.Server {
	if s.access.trustsThisMachine() {
		handler = httpapi.OnlyLocalHosts(handler)
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	// Calls that wait for memory leave their windows unread, which must not fill the connection's.
	const streams, window = 60, 64 << 10
	return &http.Server{
		Handler:   handler,
		Protocols: protocols,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          streams,
			MaxReceiveBufferPerStream:     window,
			MaxReceiveBufferPerConnection: (streams + 1) * window,
			SendPingTimeout:               pingAfter,
			PingTimeout:                   pingTimeout,
		},
		TLSConfig:         s.tlsConfig(clientAuth),
		ConnContext:       guard.ConnContext,
		ReadHeaderTimeout: handshakeTimeout,
		ReadTimeout:       guard.BodySilence, // for the bodies of refused requests; the guard renews it for those that it reads
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    guard.HeaderBytes,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // it prints stacks
	}
}

func (s *Server) serveHTTP(server *http.Server, l net.Listener) error {
	l, err := s.admitListener(l)
	if err != nil {
		return err
	}
	if s.access.CertFile != "" {
		err = server.ServeTLS(l, "", "")
	} else {
		err = server.Serve(l)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
