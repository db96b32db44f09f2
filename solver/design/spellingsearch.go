package design

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"example.com/gramian/solver/formula"
)

// Spellings are the keys that may clash with one key. They are too many to
// list, but From lets a few seeks in a sorted index find those that it has.
//
// A spelling takes one text from each element, in any letter case. Each element
// is sorted, and has its texts in the case that sorts first.
type Spellings [][]string

// Spellings returns those of a GroupKey.
func (d *Design) Spellings(key string) (s Spellings) {
	for i, value := range GroupValues(key) {
		if i > 0 {
			s = append(s, []string{"\x00"})
		}
		forms := d.forms(d.normalBoolean(value))
		for j, form := range forms {
			forms[j] = strings.Map(firstCase, GroupKey(form))
		}
		slices.Sort(forms)
		s = append(s, slices.Compact(forms), endings)
	}
	return s
}

// forms lists the ways in which programs write a value, given its normal one.
func (d *Design) forms(normal string) []string {
	forms := []string{normal, norm.NFD.String(normal), width.Widen.String(normal), width.Narrow.String(normal)}
	switch normal {
	case "0":
		forms = append(forms, "false", "f")
	case "1":
		forms = append(forms, "true", "t")
	}
	if x, ok := formula.ParseNumber(normal); ok {
		return append(forms, numberForms(normal, x)...)
	}
	if seconds, ok := formula.ParseTime(normal, d.zone); ok {
		return append(forms, timeForms(formula.Instant(seconds), d.zone)...)
	}
	return forms
}

func numberForms(normal string, x float64) []string {
	exponent := strconv.FormatFloat(x, 'e', -1, 64)
	mantissa, power, _ := strings.Cut(exponent, "e")
	n, _ := strconv.Atoi(power)
	forms := []string{
		exponent,                              // R's 1e+05
		mantissa + "e" + strconv.Itoa(n),      // Java's 1.5E7
		mantissa + ".0e" + strconv.Itoa(n),    // and 1.0E7
		strconv.FormatFloat(x, 'g', 17, 64),   // Excel's 1.1000000000000001
		strconv.FormatFloat(x, 'f', -1, 64),   // 0.00001
		strings.Replace(normal, "0.", ".", 1), // Stata's .5
	}
	padded := normal
	if !strings.Contains(padded, ".") {
		padded += "."
	}
	for range 6 { // a seek for the last finds any with more zeros
		padded += "0"
		forms = append(forms, padded)
	}
	return forms
}

func timeForms(t time.Time, zone *time.Location) (forms []string) {
	for _, clock := range []string{"15:04", "15:04:05.999999", "15:04:05.0", "15:04:05.000", "15:04:05.000000", "15:04:05.000000000"} {
		for _, layout := range []string{"2006-01-02 " + clock, "2006-01-02T" + clock} {
			local, utc := t.In(zone), t.UTC().Format(layout)
			forms = append(forms, local.Format(layout), local.Format(layout+"-07:00"), utc+"Z", utc+"+00:00")
		}
	}
	return forms
}

func firstCase(r rune) rune { return min(unicode.ToLower(r), unicode.ToUpper(r)) }

func lastCase(r rune) rune { return max(unicode.ToLower(r), unicode.ToUpper(r)) }

// First returns the least spelling.
func (s Spellings) First() (key string) {
	for _, texts := range s {
		key += texts[0]
	}
	return key
}

// From returns the least spelling that is not less than floor.
func (s Spellings) From(floor string) (least string, found bool) {
	if floor == "" || len(s) == 0 {
		return s.First(), floor == ""
	}
	for _, text := range s[0] {
		if key, ok := s[1:].behind(text, floor); ok && (!found || key < least) {
			least, found = key, true
		}
	}
	return least, found
}

// behind is From for the spellings that have a text before them.
func (s Spellings) behind(text, floor string) (string, bool) {
	if text == "" {
		return s.From(floor)
	}
	first, size := utf8.DecodeRuneInString(text)
	for _, letter := range [2]string{text[:size], string(lastCase(first))} {
		if rest, matches := strings.CutPrefix(floor, letter); matches {
			if tail, ok := s.behind(text[size:], rest); ok {
				return letter + tail, true
			}
		} else if letter > floor {
			return letter + text[size:] + s.First(), true
		}
		if lastCase(first) == first {
			break
		}
	}
	return "", false
}
