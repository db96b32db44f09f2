package httpapi

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

// Origins are the sites whose pages may call, spelt as browsers spell them.
type Origins []string

// ParseOrigins reads origins such as https://app.example.com.
func ParseOrigins(texts []string) (Origins, error) {
	var origins Origins
	for _, text := range texts {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
		u, err := url.Parse(origin)
		if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
			return nil, fmt.Errorf("%q is not an origin: give a scheme and one host, as in https://app.example.com or http://localhost:3000", text)
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		origins = append(origins, strings.TrimSuffix(origin, defaultPort))
	}
	return origins, nil
}

// Allow refuses requests from the pages of all other origins, even one that
// seems to be the server's own: it has no pages. A browser names the origin in
// every POST, and other clients name none.
func (o Origins) Allow(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Vary", "Origin")
		origin := r.Header.Get("Origin")
		if origin == "" {
			next.ServeHTTP(w, r)
			return
		}
		if !slices.Contains(o, origin) {
			forbid(w, "pages from %q may not call this server, unless --http-allow-origin lists them", origin)
			return
		}
		header.Set("Access-Control-Allow-Origin", origin)
		if r.Method != http.MethodOptions {
			header.Set("Access-Control-Expose-Headers", "Grpc-Status, Grpc-Message, Grpc-Status-Details-Bin") // where gRPC-Web may have its errors
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Methods", "GET, POST")
		header.Set("Access-Control-Allow-Headers",
			"Authorization, Content-Type, Connect-Protocol-Version, Connect-Timeout-Ms, Grpc-Timeout, X-Grpc-Web, X-User-Agent, Traceparent, Tracestate")
		header.Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
	})
}

// OnlyLocalHosts refuses a request that names any host but this machine. A site
// can point its own name at 127.0.0.1, and its pages then count as ours.
func OnlyLocalHosts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, overUnixSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr) // which no page can reach
		if overUnixSocket || isLocalHost(r.Host) {
			next.ServeHTTP(w, r)
			return
		}
		forbid(w, "this server has no authentication, so it answers only to localhost or 127.0.0.1, and not to %q; "+
			"behind a proxy give it --tokens, or --insecure if the proxy authenticates", r.Host)
	})
}

func isLocalHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func forbid(w http.ResponseWriter, format string, args ...any) {
	refuse(w, http.StatusForbidden, rpcerr.Errorf(model.NotAllowed, format, args...))
}
