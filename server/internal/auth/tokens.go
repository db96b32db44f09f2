// Package auth decides who may call what: bearer tokens, each for predicting, appending,
// reading or writing, and each perhaps held to a prefix of model ids, which has a share of the server.
package auth

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"example.com/gramian/server/limits"
)

// Access is a kind of token, or a set of them.
type Access int

// The kinds of access.
const (
	// Predict allows predictions under a model's own options.
	Predict Access = 1 << iota
	// Append allows rows to be added, and shows nothing of those that a model has.
	Append
	// Read allows every call that changes nothing.
	Read
	// Write allows every call.
	Write

	// Any is every kind.
	Any = Predict | Append | Read | Write
)

var accessNames = map[string]Access{"predict": Predict, "append": Append, "read": Read, "write": Write}

// In reports whether a kind is one of a set.
func (a Access) In(set Access) bool { return a&set != 0 }

func (a Access) String() string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(accessNames)) {
		if accessNames[name].In(a) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// A Grant is what a token allows.
type Grant struct {
	// Name stands for the token in logs.
	Name   string
	Access Access
	// Prefix starts the id of every model that the token can see.
	Prefix string
}

type grantKey struct{}

// WithGrant returns the context of a call that has been authenticated.
func WithGrant(ctx context.Context, g Grant) context.Context {
	return context.WithValue(ctx, grantKey{}, g)
}

// GrantOf returns the grant that a call began with, if it needed a token.
func GrantOf(ctx context.Context) (g Grant, ok bool) {
	g, _ = ctx.Value(grantKey{}).(Grant)
	return g, g.Access != 0
}

// Tokens holds the digests of the accepted tokens, never the tokens.
type Tokens struct {
	grants map[[sha256.Size]byte]Grant
	// prefixes has those of the tokens, and "" if some token has none.
	prefixes    map[string]prefix
	runTogether []int
}

type prefix struct {
	access Access // of all its tokens
	share  limits.Share
}

// Find returns a token's grant. It compares digests, so its time says nothing of how near a guess was.
func (t *Tokens) Find(token string) (grant Grant, ok bool) {
	grant, ok = t.grants[sha256.Sum256([]byte(token))]
	return grant, ok
}

// RunTogether returns the lines that may lack the space after a name. Each is read as one token, since a token may hold a colon.
func (t *Tokens) RunTogether() []int { return t.runTogether }

// Prefixes returns those of the tokens, in order. The tokens without one count as "".
func (t *Tokens) Prefixes() []string { return slices.Sorted(maps.Keys(t.prefixes)) }

// CountPrefixes returns the length of Prefixes.
func (t *Tokens) CountPrefixes() int { return len(t.prefixes) }

// Share returns as much of a prefix's share as the file sets.
func (t *Tokens) Share(prefix string) limits.Share { return t.prefixes[prefix].share }

// Stores reports whether a prefix has a share of stored bytes: the file sets one, or it is of a team that can add rows.
func (t *Tokens) Stores(prefix string) bool {
	p := t.prefixes[prefix]
	return p.share.Bytes > 0 || prefix != "" && p.access.In(Append|Write)
}

// Owner returns the prefix that a model's bytes count against: the longest that Stores.
func (t *Tokens) Owner(id string) (prefix string, ok bool) {
	for end := len(id); end >= 0; end-- {
		if t.Stores(id[:end]) {
			return id[:end], true
		}
	}
	return "", false
}
