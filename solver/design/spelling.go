package design

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Text is a key as it is written, since only its writer knows whether "1.10" is
// the number 1.1. So two keys that may spell one value are never merged. The
// second is refused, unless the spec says to keep them apart.

// endings are what programs and people leave after a value.
var endings = []string{"", " ", ".", "。"}

// fraction matches a number that is not written as an integer. It leaves out codes such as 007.0 and 1e5.
var fraction = regexp.MustCompile(`^-?(0|[1-9]\d*)?(\.\d+(e[-+]?\d+)?|e[-+]\d+)$`)

var booleanWords = map[string]string{"false": "0", "true": "1"}

// booleanLetters are PostgreSQL's and R's. They are booleans only in a column that has nothing else.
var booleanLetters = map[string]string{"f": "0", "t": "1"}

// normal returns the text that all spellings of a value have in common.
func (d *Design) normal(value string) string {
	text := value
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = strings.ToUpper(norm.NFC.String(width.Fold.String(text))) // a letter may have two lower cases
		text = strings.TrimRight(text, "。")
	}
	text = strings.ToLower(strings.TrimRight(text, " ."))
	switch {
	case text == "":
		return value
	case text[0] > '9':
		return cmp.Or(booleanWords[text], text)
	case strings.ContainsAny(text, ".e") && fraction.MatchString(text):
		return normalNumber(text)
	case strings.Contains(text, ":"):
		if seconds, ok := formula.ParseTime(text, d.zone); ok {
			return timeKey(seconds, d.zone)
		}
	}
	return text
}

func normalNumber(text string) string {
	whole, decimals, found := strings.Cut(text, ".")
	if found && len(whole) > 15 && strings.Trim(decimals, "0") == "" {
		return whole // an id keeps the digits that a double would lose
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return text
	}
	return formula.NumberKey(x)
}

// normalBoolean is normal in a column that may hold booleans alone.
func (d *Design) normalBoolean(value string) string {
	text := d.normal(value)
	return cmp.Or(booleanLetters[text], text)
}

// KeepsSpellings reports whether keys that look alike are different values.
func (d *Design) KeepsSpellings() bool { return d.spec.LevelCase == KeepCase }

// Clash is a key that spells the value of another in a second way.
type Clash struct {
	Index int    // among the keys that were sent
	Other string // the other's spelling
}

// FindClash returns the first of the sent keys that respells a held or an
// earlier one. Each is the GroupKey of so many columns. Held keys never clash.
func (d *Design) FindClash(columns int, held, sent []string) (Clash, bool) {
	if d.KeepsSpellings() || len(sent) == 0 {
		return Clash{}, false
	}
	keys := slices.Concat(held, sent)
	normalize, normal := d.normalizer(columns, keys), make([]string, len(keys))
	// Of two spellings one is not the normal one, so only such values are watched.
	first := map[string]string{}
	for i, key := range keys {
		normal[i] = normalize(key)
		if normal[i] != key {
			first[normal[i]] = ""
		}
	}
	known := map[string]bool{}
	for i, key := range keys {
		other, watched := first[normal[i]]
		switch {
		case !watched || known[key]:
		case other == "":
			first[normal[i]], known[key] = key, true
		case i < len(held):
			known[key] = true
		default:
			return Clash{i - len(held), other}, true
		}
	}
	return Clash{}, false
}

// normalizer returns normal for each value of a GroupKey, given the keys that its columns have.
func (d *Design) normalizer(columns int, keys []string) func(key string) string {
	normals := make([]func(string) string, columns)
	for column := range normals {
		notBoolean := func(key string) bool {
			return key != "" && !slices.Contains(booleanKeys, d.normalBoolean(GroupValues(key)[column]))
		}
		normals[column] = d.normalBoolean
		if slices.ContainsFunc(keys, notBoolean) {
			normals[column] = d.normal
		}
	}
	if columns == 1 {
		return normals[0]
	}
	return func(key string) string {
		values := GroupValues(key)
		for column, value := range values {
			values[column] = normals[column](value)
		}
		return GroupKey(values...)
	}
}

// RefuseClash refuses a key of some columns that is another spelling of other.
func (d *Design) RefuseClash(columns []string, key, other string) *refusal.Error {
	ours, theirs := GroupValues(key), GroupValues(other)
	i := 0
	for ours[i] == theirs[i] {
		i++
	}
	return refusal.New(refusal.BadValue, "%s", clashMessage(columns[i], ours[i], theirs[i])).At(columns[i], -1)
}

func clashMessage(column, value, other string) refusal.Phrase {
	advice := refusal.Say("spell them alike if they are one value")
	if strings.EqualFold(value, other) {
		advice = refusal.Say("set %s to lower in a new model, or %s", refusal.Setting("level_case"), advice)
	}
	return refusal.Say("column %q has %.80q, which looks like another spelling of %.80q; %s, or set %s to keep if they are two",
		column, value, other, advice, refusal.Setting("level_case"))
}

// FindKey returns the first row of a stream that has a GroupKey in a column.
func (d *Design) FindKey(tables iter.Seq2[Table, error], column, key string) refusal.Place {
	input, batch := d.inputIndex[column], 0
	for t, err := range tables {
		if err != nil {
			break
		}
		table, err := d.Bind(t, []int{input})
		if err != nil {
			break
		}
		for row := range table.Rows {
			if GroupKey(table.sources[input].key(row)) == key {
				return refusal.PlaceOf(batch, row)
			}
		}
		batch++
	}
	return 0
}

// NamedLevels returns the GroupKeys of the levels that the formula names for one of the Variables.
func (d *Design) NamedLevels(variable int) (keys []string) {
	v := &d.Variables[variable]
	for _, level := range slices.Concat(v.Levels, v.Omit, []string{v.Ref}) {
		if level != "" {
			keys = append(keys, GroupKey(level))
		}
	}
	return keys
}

// Key returns the key under which a column's value is held, given a request's text for it.
func (d *Design) Key(column, text string) string {
	sent := Column{Strings: []string{text}}
	in := d.inputs[d.inputIndex[column]]
	if x, ok := formula.ParseNumber(text); ok && in.Type == Datetime {
		sent = Column{Numbers: []float64{x}}
	}
	return cmp.Or(d.newSource(&sent, in).key(0), text)
}

// Hashes returns one of a key as it is spelt, and one that all its spellings share.
func (d *Design) Hashes(value string) (own, shared uint64) {
	return xxh3.HashString(value), xxh3.HashString(d.normal(value))
}
