package sqlgen

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/formula"
)

// A database gives types to the columns of a file that it loads. So the file that
// a model was fitted to may have true for its key "yes", and 1.5 for "1.50".

var answers = map[string]string{"no": "0", "yes": "1"}

func isAnswer(text string) bool { return answers[strings.ToLower(text)] != "" }

// loaded returns the key of the value that a database may make of some text.
func (t *translator) loaded(text string) string {
	if isAnswer(text) {
		return answers[strings.ToLower(text)]
	}
	x, ok := formula.ParseNumber(text)
	if !ok {
		return text
	}
	like := t.design.FindLikeness(1, func() []string { return []string{text} }, func(key string) bool { return key == text })
	if number := formula.NumberKey(x); like(number).Key == text {
		return number
	}
	return text
}

// textPrints lists the other texts that match each of some keys. None matches two, or a join would repeat its rows.
func (t *translator) textPrints(held []string) map[string][]string {
	prints, taken := t.design.Prints(held), map[string]bool{}
	for _, key := range held {
		for _, text := range append(slices.Clip(prints[key]), key) {
			taken[text] = true
		}
	}
	for _, key := range held {
		if loaded := t.loaded(key); !taken[loaded] && !isAnswer(key) {
			prints[key], taken[loaded] = append(prints[key], loaded), true
		}
	}
	return prints
}

// singlePrints lists what a column of 32-bit floats holds for each of some sorted keys that is such a float's.
func singlePrints(held []string) map[string][]string {
	prints := map[string][]string{}
	for _, key := range held {
		x, _ := formula.ParseNumber(key)
		single := float64(float32(x))
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(single, 'g', -1, 32), 64)
		_, isHeld := slices.BinarySearch(held, formula.NumberKey(single))
		if shortest == x && !isHeld && single != math.Trunc(single) { // a whole one may be another id
			prints[key] = []string{spell(single)}
		}
	}
	return prints
}
