package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/gramian/server/limits"
)

// NoPrefix stands for the tokens without a prefix, in the file and in messages.
const NoPrefix = "*"

// ReadTokens reads a file with lines of "[NAME:] TOKEN ACCESS [PREFIX]" and of "PREFIX LIMIT=VALUE...".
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

// A line is the words of one, up to any comment.
type line struct {
	number int
	words  []string
}

// parseTokens quotes nothing in its errors: any word might be a token.
func parseTokens(data []byte) (*Tokens, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, err
	}
	tokens := &Tokens{grants: map[[sha256.Size]byte]Grant{}, prefixes: map[string]prefix{}}
	var shares []line // which may come before their tokens
	for _, l := range linesOf(text) {
		if l.isShare() {
			shares = append(shares, l)
		} else if err := tokens.addToken(l); err != nil {
			return nil, fmt.Errorf("line %d: %w", l.number, err)
		}
	}
	for _, l := range shares {
		if err := tokens.addShare(l); err != nil {
			return nil, fmt.Errorf("line %d: %w", l.number, err)
		}
	}
	if len(tokens.grants) == 0 {
		return nil, errors.New("there is no token, so nobody could call")
	}
	return tokens, nil
}

func linesOf(text string) (lines []line) {
	for i, one := range strings.Split(text, "\n") {
		words := strings.Fields(one)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if comment := slices.Index(words, "#"); comment >= 0 {
			words = words[:comment]
		}
		lines = append(lines, line{i + 1, words})
	}
	return lines
}

// isShare goes by more than an "=", with which a token in base64 may end.
func (l line) isShare() bool {
	return len(l.words) > 1 && strings.Contains(l.words[1], "=") && !l.hasAccessAt(2)
}

func (l line) hasAccessAt(word int) bool {
	return word < len(l.words) && accessNames[l.words[word]] != 0
}

func (t *Tokens) addToken(l line) error {
	grant := Grant{Name: fmt.Sprintf("line %d", l.number)}
	// A token may end with a colon too, and then its access follows.
	if name, named := strings.CutSuffix(l.words[0], ":"); named && name != "" && !l.hasAccessAt(1) {
		grant.Name, l.words = name, l.words[1:]
	} else if strings.Contains(name, ":") {
		t.runTogether = append(t.runTogether, l.number)
	}
	if len(l.words) > 3 || !l.hasAccessAt(1) {
		return errors.New("expected [NAME:] TOKEN predict|append|read|write [PREFIX]")
	}
	token := l.words[0]
	if strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }) {
		return errors.New("a token must be printable ASCII, since it travels in a header")
	}
	if _, known := t.Find(token); known {
		return errors.New("an earlier line has the same token")
	}
	if grant.Name == token {
		return errors.New("a name goes into the log, so it cannot be the token")
	}
	grant.Access = accessNames[l.words[1]]
	if len(l.words) == 3 {
		grant.Prefix = l.words[2]
	}
	if strings.ContainsAny(grant.Prefix, `*#"'`) {
		return errors.New(`write the prefix bare, with no * or quotes, and start a comment with "# "`)
	}
	t.grants[sha256.Sum256([]byte(token))] = grant
	t.prefixes[grant.Prefix] = prefix{access: t.prefixes[grant.Prefix].access | grant.Access}
	return nil
}

func (t *Tokens) addShare(l line) error {
	name := l.words[0]
	if name == NoPrefix {
		name = ""
	}
	p, known := t.prefixes[name]
	if !known {
		return errors.New("this share is for a prefix that no token has")
	}
	if p.share != (limits.Share{}) {
		return errors.New("an earlier line has this prefix's share")
	}
	for _, word := range l.words[1:] {
		if err := setLimit(&p.share, word); err != nil {
			return err
		}
	}
	t.prefixes[name] = p
	return nil
}

func setLimit(share *limits.Share, setting string) (err error) {
	switch name, value, _ := strings.Cut(setting, "="); name {
	case limits.PrefixStreams:
		share.Streams, err = parseCount(value)
	case limits.PrefixCalls:
		share.Calls, err = parseCount(value)
	case limits.PrefixBytes:
		share.Bytes, err = limits.ParseSize(value)
	default:
		err = fmt.Errorf("expected PREFIX [%s=N] [%s=N] [%s=SIZE]", limits.PrefixStreams, limits.PrefixCalls, limits.PrefixBytes)
	}
	return err
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n <= 0 {
		return 0, errors.New("expected a positive number of streams or calls")
	}
	return n, nil
}
