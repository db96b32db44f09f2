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

const (
	// A count of a prefix's bytes serves for this long, or for longer if it is of many models, and so was slow.
	usageLifetime    = time.Second
	lifetimePerModel = 50 * time.Microsecond
	fewModels        = 1000
)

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
	bytes, grown int64
	models       int
	counted      time.Time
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
	bytes, known := s.grow(prefix, growth, allowed)
	if !known {
		used, err := countUsage(tx, tokens, prefix)
		if err != nil {
			return err
		}
		bytes = used.bytes
		if bytes > allowed {
			used.bytes -= growth // which will be undone
		}
		s.mu.Lock()
		s.stored[prefix] = used
		s.mu.Unlock()
	}
	if bytes <= allowed {
		return nil
	}
	return model.Errorf(model.OverLimit,
		"the models of the prefix %q would take %d bytes, over its limit %s of %d; delete a model or some parts, or ask for a larger share",
		teamName(prefix), bytes, limits.PrefixBytes, allowed).
		WithLimit(limits.PrefixBytes, bytes, allowed).With("prefix", teamName(prefix))
}

// grow returns a prefix's bytes with some growth, and whether they decide it without a new count.
func (s *shares) grow(prefix string, growth, allowed int64) (bytes int64, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used, counted := s.stored[prefix]
	if !counted {
		return 0, false
	}
	bytes = used.bytes + used.grown + growth
	fresh := time.Since(used.counted) < max(usageLifetime, time.Duration(used.models)*lifetimePerModel)
	if bytes > allowed {
		// A new count finds the room that a deletion has made. A large team's retries must not each cost one.
		return bytes, fresh && used.models > fewModels && used.grown == 0
	}
	used.grown += growth
	if !fresh {
		used.counted = time.Now() // so that only this write counts
	}
	s.stored[prefix] = used
	return bytes, fresh
}

func countUsage(tx *store.Tx, tokens *auth.Tokens, prefix string) (used usage, err error) {
	err = tx.ModelBytes(prefix, func(id string, bytes int64) {
		used.models++
		if owner, _ := tokens.Owner(id); owner == prefix {
			used.bytes += bytes
		}
	})
	used.counted = time.Now()
	return used, err
}
