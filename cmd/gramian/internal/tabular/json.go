package tabular

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
	"example.com/gramian/solver/formula"
)

var jsonPattern = regexp.MustCompile("^((```|#|//).*\n)*" + `[\s\[]*\{\s*"`)

// pythonPattern matches the words that Python writes and JSON lacks, and the strings that may hide them.
var pythonPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

// parseObject returns a line that is valid JSON, and else one that does not exist.
func parseObject(line string) gjson.Result {
	if gjson.Valid(line) {
		return gjson.Parse(line)
	}
	mended := pythonPattern.ReplaceAllStringFunc(line, func(s string) string { return cmp.Or(map[string]string{"NaN": "null", "Infinity": "1e999"}[s], s) })
	if mended == line {
		return gjson.Result{}
	}
	return parseObject(mended)
}

// openJSON takes the columns of JSON Lines from --names and from the keys in head.
func (f *file) openJSON(head string) (splitter, error) {
	f.typed, f.Quotes, f.SkipFooter, f.decimal, f.header = true, "ignore", 0, 0, slices.Clone(f.Names)
	f.advice = ". If a key first appears further down, list it in --names"
	columns := map[string]int{}
	for j, name := range f.header {
		columns[name] = j
	}
	split := func(text string, at Place, visit func(row) error) error {
		return eachObject(text, at, func(line int, object gjson.Result) error {
			cells := make([]string, len(f.header))
			for key, field := range object.ForEach {
				if j, known := columns[key.Str]; known {
					cells[j] = jsonCell(field, f.respells[j])
				}
			}
			return visit(row{line, cells})
		})
	}
	return split, eachObject(head, f.place.at(1), func(_ int, object gjson.Result) error {
		for key := range object.ForEach {
			if _, known := columns[key.Str]; !known {
				columns[key.Str] = len(f.header)
				f.header = append(f.header, value.Clean(key.Str))
			}
		}
		return nil
	})
}

// eachObject visits the lines of text that are not blank.
func eachObject(text string, at Place, visit func(line int, object gjson.Result) error) error {
	for line := range strings.Lines(text) {
		if filled(line) {
			object := parseObject(value.Trim(line))
			if !object.IsObject() {
				return at.errorf("JSON Lines need one whole, valid object on each line (jq -c '.[]' makes them from an array)")
			}
			if err := visit(at.Line, object); err != nil {
				return err
			}
		}
		at.Line++
	}
	return nil
}

// jsonCell spells 7.0 and true as the server does, if they are keys.
func jsonCell(field gjson.Result, isKey bool) string {
	switch {
	case field.Type == gjson.String || field.Type == gjson.Null:
		return field.Str
	case isKey && (field.IsBool() || field.Type == gjson.Number && strings.ContainsAny(field.Raw, ".eE")):
		return formula.NumberKey(field.Float())
	}
	return field.Raw
}
