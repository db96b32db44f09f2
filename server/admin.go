package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// ServeAdmin serves /metrics, /healthz and /debug/pprof/ on l until Shutdown,
// under the same Access as Serve. It closes l.
func (s *Server) ServeAdmin(l net.Listener) error {
	if err := s.access.allows(l.Addr()); err != nil {
		return errors.Join(err, l.Close())
	}
	var err error
	if s.access.CertFile != "" {
		err = s.admin.ServeTLS(l, "", "")
	} else {
		err = s.admin.Serve(l)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) newAdmin(tlsConfig *tls.Config) *http.Server {
	// No cmdline: the command line may hold the store's password.
	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.serveHealth)
	mux.Handle("GET /metrics", s.needToken(false, promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{})))
	mux.Handle("GET /debug/pprof/", s.needToken(true, profiles))
	return &http.Server{
		Handler:           mux,
		TLSConfig:         tlsConfig.Clone(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // it prints stacks
	}
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	reply, _ := s.health.Check(r.Context(), &grpc_health_v1.HealthCheckRequest{})
	if reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = w.Write([]byte(reply.GetStatus().String() + "\n"))
}

// needToken lets any token through or, for the operator's pages, only one that
// can write every model.
func (s *Server) needToken(operator bool, next http.Handler) http.Handler {
	if s.tokens == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch grant, ok := s.tokens.Find(token); {
		case !ok || !strings.EqualFold(scheme, "bearer"):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this page needs a bearer token", http.StatusUnauthorized)
		case operator && (!grant.Write || grant.Prefix != ""):
			http.Error(w, "this page needs a write token without a prefix", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
