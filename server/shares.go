package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// usageLifetime is how long a server goes without seeing what its replicas have stored for a prefix.
const usageLifetime = time.Second

// shares divides a server among the prefixes of its tokens.
type shares struct {
	limits limits.Limits
	calls  int
	given  limits.Share // for every prefix, unless the tokens' file says otherwise
	tokens func() *auth.Tokens

	mu     sync.Mutex
	stored map[string]usage // by prefix
}

// usage is the bytes that were counted in the store, and all growth through this server since.
type usage struct {
	bytes   int64
	counted time.Time
}

func (s *shares) of(tokens *auth.Tokens, prefix string) limits.Share {
	return tokens.Share(prefix).Or(s.given).Or(s.limits.DefaultShare(s.calls, tokens.CountPrefixes()))
}

// team returns whom a call counts against.
func (s *shares) team(ctx context.Context) guard.Team {
	grant, ok := auth.GrantOf(ctx)
	if !ok {
		return guard.Team{}
	}
	return guard.Team{Name: teamName(grant.Prefix), Share: s.of(s.tokens(), grant.Prefix)}
}

func teamName(prefix string) string { return cmp.Or(prefix, auth.NoPrefix) }

// checkBytes refuses a model whose growth takes its prefix over its share, whoever writes it.
// Only a fresh count refuses, so room that a deletion makes can be used at once.
func (s *shares) checkBytes(tx *store.Tx, id string, growth int64) error {
	tokens := s.tokens()
	if tokens == nil {
		return nil
	}
	prefix, owned := tokens.Owner(id)
	if !owned {
		return nil
	}
	allowed := s.of(tokens, prefix).Bytes
	if s.grow(prefix, growth, allowed) {
		return nil
	}
	used := usage{counted: time.Now()}
	err := tx.ModelBytes(prefix, func(id string, bytes int64) {
		if owner, _ := tokens.Owner(id); owner == prefix {
			used.bytes += bytes
		}
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored[prefix] = used
	if used.bytes <= allowed {
		return nil
	}
	return model.Errorf(model.OverLimit,
		"the models of the prefix %q would take %d bytes, over its limit %s of %d; delete a model or some parts, or ask for a larger share",
		teamName(prefix), used.bytes, limits.PrefixBytes, allowed).
		WithLimit(limits.PrefixBytes, used.bytes, allowed).With("prefix", teamName(prefix))
}

// grow adds to a prefix's usage, and reports whether that is known to be within its share.
func (s *shares) grow(prefix string, growth, allowed int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.stored[prefix]
	used.bytes += growth
	s.stored[prefix] = used
	return used.bytes <= allowed && time.Since(used.counted) < usageLifetime
}
