package httpapi

import (
	"strings"
	"testing"
)

func FuzzOrigins(f *testing.F) {
	for _, text := range []string{"https://app.example.com", " HTTP://localhost:80/", "http://[::1]:3000", "null", "https://*.example.com", "https://a@b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		origins, err := ParseOrigins([]string{text})
		if err != nil {
			return
		}
		// Neither a pattern nor "null", which any sandboxed page sends, may be let in.
		scheme, host, ok := strings.Cut(origins[0], "://")
		if !ok || scheme == "" || strings.ContainsAny(host, "*/?#@ ") {
			t.Fatalf("%q is taken for the origin %q", text, origins[0])
		}
	})
}
