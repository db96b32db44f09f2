package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"

	"google.golang.org/grpc/health/grpc_health_v1"

	"example.com/gramian/server/internal/auth"
)

// ServeAdmin serves /livez, /healthz, /metrics and /debug/pprof/ on l until
// Shutdown, under the same Access as Serve. The first two need no credentials. It closes l.
func (s *Server) ServeAdmin(l net.Listener) error { return s.serveHTTP(s.admin, l) }

func (s *Server) newAdmin() *http.Server {
	// No cmdline: the command line may hold the store's password.
	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ALIVE") })
	mux.HandleFunc("GET /healthz", s.serveHealth)
	mux.Handle("GET /metrics", s.needCertificate(s.needToken(auth.Read|auth.Write, http.HandlerFunc(s.serveMetrics))))
	mux.Handle("GET /debug/pprof/", s.needCertificate(s.needToken(auth.Write, profiles)))
	// A kubelet has no certificate to send, so the pages ask for one and the handshake does not.
	return s.newHTTP(mux, tls.VerifyClientCertIfGiven)
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	reply, _ := s.health.Check(r.Context(), &grpc_health_v1.HealthCheckRequest{})
	if reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, reply.GetStatus())
}

func (s *Server) needCertificate(next http.Handler) http.Handler {
	if s.access.ClientCAFile == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "this page needs a client certificate", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// needToken lets through some kinds of token. Write alone, which is for the
// operator's pages, must be to every model.
func (s *Server) needToken(needed auth.Access, next http.Handler) http.Handler {
	if s.access.TokensFile == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch grant, ok := s.secrets.Load().tokens.Find(token); {
		case !ok || !strings.EqualFold(scheme, "bearer"):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this page needs a bearer token", http.StatusUnauthorized)
		case needed == auth.Write && (grant.Access != auth.Write || grant.Prefix != ""):
			http.Error(w, "this page needs a write token without a prefix", http.StatusForbidden)
		case !grant.Access.In(needed):
			http.Error(w, fmt.Sprintf("this page needs a %v token", needed), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r.WithContext(auth.WithGrant(r.Context(), grant)))
		}
	})
}
