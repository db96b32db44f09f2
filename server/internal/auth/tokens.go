// Package auth decides who may call what: bearer tokens, each for predicting,
// reading or writing, and each perhaps held to a prefix of model ids.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Access is what a token may do. Each kind includes those before it.
type Access int

// The kinds of access.
const (
	// Predict allows predictions under a model's own options.
	Predict Access = iota + 1
	// Read allows every call that changes nothing.
	Read
	// Write allows every call.
	Write
)

var accessNames = []string{Predict: "predict", Read: "read", Write: "write"}

func (a Access) String() string { return accessNames[a] }

// A Grant is what a token allows.
type Grant struct {
	Access Access
	// Prefix starts the id of every model that the token can see.
	Prefix string
}

// Tokens holds the digests of the accepted tokens, never the tokens.
type Tokens struct {
	entries []entry
}

type entry struct {
	digest [sha256.Size]byte
	grant  Grant
}

// ReadTokens reads a file with lines of "TOKEN predict|read|write [PREFIX]".
func ReadTokens(path string) (*Tokens, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	tokens, err := parseTokens(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tokens, nil
}

// parseTokens quotes nothing in its errors: any word might be a token.
func parseTokens(data []byte) (*Tokens, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, err
	}
	tokens := &Tokens{}
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if err := tokens.add(words); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(tokens.entries) == 0 {
		return nil, errors.New("there is no token, so nobody could call")
	}
	return tokens, nil
}

func (t *Tokens) add(words []string) error {
	if comment := slices.Index(words, "#"); comment >= 0 {
		words = words[:comment]
	}
	if len(words) < 2 || len(words) > 3 || !slices.Contains(accessNames, words[1]) {
		return errors.New("expected TOKEN predict|read|write [PREFIX]")
	}
	if strings.ContainsFunc(words[0], func(r rune) bool { return r < '!' || r > '~' }) {
		return errors.New("a token must be printable ASCII, since it travels in a header")
	}
	if _, known := t.Find(words[0]); known {
		return errors.New("an earlier line has the same token")
	}
	grant := Grant{Access: Access(slices.Index(accessNames, words[1]))}
	if len(words) == 3 {
		grant.Prefix = words[2]
	}
	if strings.ContainsAny(grant.Prefix, `*#"'`) {
		return errors.New(`write the prefix bare, with no * or quotes, and start a comment with "# "`)
	}
	t.entries = append(t.entries, entry{sha256.Sum256([]byte(words[0])), grant})
	return nil
}

// Find returns a token's grant, in a time that says nothing of how near a guess was.
func (t *Tokens) Find(token string) (grant Grant, ok bool) {
	digest := sha256.Sum256([]byte(token))
	for _, e := range t.entries {
		if subtle.ConstantTimeCompare(digest[:], e.digest[:]) == 1 {
			grant, ok = e.grant, true
		}
	}
	return grant, ok
}
