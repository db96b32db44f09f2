package formula

import (
	"slices"
	"strings"
)

// A Match is what a name stands for.
type Match struct {
	// Term indexes the terms that have coefficients: the Endogenous, and then the Terms.
	Term int
	// Whole says that the name has no level, label or power.
	Whole bool
	// Coefficient is the name as summaries spell it, or "" if it is of a whole polynomial.
	Coefficient string
}

// Find reads the name of a term or a coefficient. The variables may be in any
// order, and each as summaries name it or as a formula could write it.
func (f *Formula) Find(name string, c Config) (Match, bool) {
	terms := slices.Concat(f.Endogenous, f.Terms)
	texts := SplitOutsideBrackets(name, ':')
	if !slices.ContainsFunc(terms, func(t Term) bool { return len(t) >= len(texts) }) {
		return Match{}, false
	}
	var mentions []mention
	for _, text := range texts {
		mentions = append(mentions, f.readMention(strings.TrimSpace(text), c)...)
	}
	for i, t := range terms {
		if match, ok := f.match(t, mentions); ok {
			match.Term = i
			return match, true
		}
	}
	return Match{}, false
}

// mention is one variable in a name.
type mention struct {
	stem  string // as it was typed, without spaces and backticks
	call  string // its canonical text, if it is a call
	key   string // its level, label or power
	power bool
}

var unspacer = strings.NewReplacer(" ", "", "`", "")

// Unspaced drops what does not count in a name: spaces and backticks.
func Unspaced(name string) string { return unspacer.Replace(name) }

// readMention returns two for i(f, x), and otherwise one.
func (f *Formula) readMention(text string, c Config) []mention {
	var m mention
	if at := IndexOutsideBrackets(text, "[^"); at < len(text) {
		m.power = text[at] == '^'
		key, closed := strings.CutSuffix(text[at+1:], "]")
		if key == "" || closed == m.power {
			return []mention{{}}
		}
		text, m.key = text[:at], key
	}
	m.stem = Unspaced(text)
	variables := f.readCall(text, c)
	if len(variables) == 0 {
		return []mention{m}
	}
	m.call = variables[0].text
	mentions := []mention{m}
	for _, v := range variables[1:] {
		mentions = append(mentions, mention{call: v.text})
	}
	return mentions
}

// readCall returns the variables of a text that is one call, or else none.
func (f *Formula) readCall(text string, c Config) []*Variable {
	if !strings.HasSuffix(text, ")") {
		return nil
	}
	text = f.Response.text + " ~ " + text
	tree, err := parseSyntax(text)
	if err != nil || tree.model.kind != callNode || tree.effects != nil || tree.endogenous != nil {
		return nil
	}
	typed, err := Parse(text, c.Unresolved())
	if err != nil || len(typed.Terms) != 1 {
		return nil
	}
	typed.ResolveFrom(f)
	return typed.Variables
}

func (f *Formula) match(t Term, mentions []mention) (Match, bool) {
	if len(t) != len(mentions) {
		return Match{}, false
	}
	left := slices.Clone(mentions)
	whole, oneColumn := true, true
	var names []string
	for _, index := range t {
		v := f.Variables[index]
		i := slices.IndexFunc(left, func(m mention) bool { return m.isOf(v) })
		if i < 0 {
			return Match{}, false
		}
		m := left[i]
		left = slices.Delete(left, i, i+1)
		names = append(names, v.ColumnName(m.key))
		whole = whole && m.key == ""
		if v.Degree > 1 && m.key == "" && m.call == v.text {
			oneColumn = false
		}
	}
	if !oneColumn {
		names = nil
	}
	return Match{Whole: whole, Coefficient: strings.Join(names, ":")}, true
}

func (m mention) isOf(v *Variable) bool {
	if m.power && v.Kind != Poly {
		return false
	}
	return m.call == v.text || m.stem == Unspaced(v.stem)
}

// IndexOutsideBrackets returns that of the first of chars that is in no
// brackets or backticks, or len(text).
func IndexOutsideBrackets(text, chars string) int {
	depth, quoted := 0, false
	for i, r := range text {
		switch {
		case r == '`':
			quoted = !quoted
		case quoted:
		case depth == 0 && strings.ContainsRune(chars, r):
			return i
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth = max(depth-1, 0)
		}
	}
	return len(text)
}

// SplitOutsideBrackets cuts text at each separator that is in no brackets or backticks.
func SplitOutsideBrackets(text string, separator rune) (pieces []string) {
	for more := true; more; {
		end := IndexOutsideBrackets(text, string(separator))
		pieces = append(pieces, text[:end])
		text, more = strings.CutPrefix(text[end:], string(separator))
	}
	return pieces
}
