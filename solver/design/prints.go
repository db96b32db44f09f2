package design

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/gramian/solver/formula"
)

// Zone returns that of dates, and of times without an offset.
func (d *Design) Zone() *time.Location { return d.zone }

// TimeOfKey returns the datetime that is spelt as a key.
func (d *Design) TimeOfKey(key string) (seconds float64, ok bool) {
	seconds, ok = formula.ParseTime(key, d.zone)
	return seconds, ok && timeKey(seconds, d.zone) == key
}

// Prints returns, for each key of a column that has them, the usual other texts that Predict is Certain of.
func (d *Design) Prints(keys []string) map[string][]string {
	prints := map[string][]string{}
	if d.KeepsSpellings() {
		return prints
	}
	held := map[string]bool{}
	for _, key := range keys {
		held[key] = true
	}
	like := d.FindLikeness(1, func() []string { return keys }, func(key string) bool { return held[key] })
	for _, key := range keys {
		normal := d.normalBoolean(key)
		x, ok := formula.ParseNumber(normal)
		if !ok {
			continue
		}
		texts := append([]string{normal, normal + ".0", strconv.FormatFloat(x, 'g', 17, 64)}, booleanPrints[normal]...)
		for _, text := range texts {
			if !held[text] && like(text) == (Likeness{key, true}) && !slices.Contains(prints[key], text) {
				prints[key] = append(prints[key], text)
			}
		}
	}
	return prints
}

var booleanPrints = map[string][]string{"0": {"false", "False", "FALSE", "f", "F"}, "1": {"true", "True", "TRUE", "t", "T"}}

// ComparedTexts lists those that the formula compares a column of text with.
func (d *Design) ComparedTexts(column string) []string {
	if texts := d.compared[column]; texts != nil {
		return slices.Sorted(maps.Keys(texts.exact))
	}
	return nil
}
