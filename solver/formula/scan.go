package formula

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	symbolToken           // an operator, a bracket or a comma
	numberToken
	nameToken
	backtickToken
	stringToken
)

type token struct {
	span
	kind   tokenKind
	text   string // without quotes and escapes
	number float64
}

var numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

// foreign holds notation from R and Python that we lack.
var foreign = []struct{ prefix, advice string }{
	{"&&", "write &"},
	{"::", "write the function's name without its package, as in bs(x, df=5)"},
	{"$", "write the column's name alone, without its table"},
}

// symbols lists the operators, the brackets and the comma, longest first.
var symbols = strings.Fields("%in% %/% %% ** || == != <= >= < > ! & | ~ + - * / : ^ ( ) [ ] , =")

// scan reads the first token at or after the offset from.
func (s source) scan(from int) (token, error) {
	rest := strings.TrimLeftFunc(string(s[from:]), isBlank)
	start := len(s) - len(rest)
	first := func(kind tokenKind, size int) token {
		return token{span: span{start, start + size}, kind: kind, text: rest[:size]}
	}
	if rest == "" {
		return first(endToken, 0), nil
	}
	for _, f := range foreign {
		if strings.HasPrefix(rest, f.prefix) {
			return token{}, s.errorf(span{start, start + len(f.prefix)}, "%s", f.advice)
		}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			t := first(symbolToken, len(symbol))
			if symbol == "**" {
				t.text = "^"
			}
			return t, nil
		}
	}
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case r == '`' || r == '"' || r == '\'':
		return s.scanQuoted(start)
	case startsNumber(rest):
		t := first(numberToken, len(numberPattern.FindString(rest)))
		if glued := nameLength(rest[len(t.text):]); glued > 0 {
			return t, s.errorf(span{start, t.end + glued}, "not a number; write a product as I(2 * x), and put backticks around a name that starts with a digit")
		}
		var err error
		if t.number, err = strconv.ParseFloat(t.text, 64); err != nil {
			return t, s.errorf(t.span, "the number is too large")
		}
		return t, nil
	case startsName(r):
		return first(nameToken, nameLength(rest)), nil
	case r >= utf8.RuneSelf:
		return token{}, s.errorf(span{start, start + size}, "unexpected character; operators and quotes must be plain ASCII, and a name with this in it needs backticks")
	}
	return token{}, s.errorf(span{start, start + size}, "unexpected character; if it is part of a column's name, put backticks around the name")
}

// scanQuoted reads a string or a backticked name, with backslash escapes.
func (s source) scanQuoted(start int) (token, error) {
	mark := s[start]
	var text []byte
	for rest := string(s[start+1:]); rest != ""; {
		at := len(s) - len(rest)
		switch {
		case rest[0] == mark:
			t := token{span: span{start, at + 1}, kind: stringToken, text: string(text)}
			if mark == '`' {
				t.kind = backtickToken
			}
			if !utf8.Valid(text) {
				return t, s.errorf(t.span, "not valid UTF-8")
			}
			if mark == '`' && len(text) == 0 {
				return t, s.errorf(t.span, "a column's name cannot be empty")
			}
			return t, nil
		case rest[0] != '\\':
			text, rest = append(text, rest[0]), rest[1:]
		case len(rest) > 1 && strings.IndexByte("`'\"", rest[1]) >= 0:
			text, rest = append(text, rest[1]), rest[2:]
		default:
			r, multibyte, tail, err := strconv.UnquoteChar(rest, 0)
			if err != nil {
				return token{}, s.errorf(span{at, at + 1}, "unknown escape; double the backslash to mean a backslash")
			}
			rest = tail
			if multibyte {
				text = utf8.AppendRune(text, r)
			} else {
				text = append(text, byte(r))
			}
		}
	}
	return token{}, s.errorf(span{start, len(s)}, "the closing %c is missing", mark)
}

// isBlank includes the byte-order mark that a formula read from a file may start with.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func startsNumber(s string) bool {
	s = strings.TrimPrefix(s, ".")
	return s != "" && '0' <= s[0] && s[0] <= '9'
}

func startsName(r rune) bool { return unicode.IsLetter(r) || r == '.' || r == '_' }

// nameLength counts the leading bytes of s that can be part of a name.
func nameLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return startsName(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}))
}

// QuoteName writes a column's name so that it is read back as that column.
func QuoteName(name string) string {
	r, _ := utf8.DecodeRuneInString(name)
	if startsName(r) && !startsNumber(name) && nameLength(name) == len(name) && name != "." && name != "pi" && !slices.Contains(booleanWords, name) {
		return name
	}
	return quote(name, '`')
}

// quote is the inverse of scanQuoted.
func quote(text string, mark rune) string {
	var b strings.Builder
	b.WriteRune(mark)
	for _, r := range text {
		switch {
		case r == mark || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	b.WriteRune(mark)
	return b.String()
}

// formatNumber writes the fewest digits that read back as x, in the shorter of
// the two notations, as R does.
func formatNumber(x float64) string {
	fixed, scientific := strconv.FormatFloat(x, 'f', -1, 64), strconv.FormatFloat(x, 'e', -1, 64)
	if len(scientific) < len(fixed) {
		return scientific
	}
	return fixed
}
