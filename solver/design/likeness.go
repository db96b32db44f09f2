package design

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/gramian/solver/formula"
)

// Likeness is a held key that may spell the value of one that is not held.
type Likeness struct {
	Key string // "" if there is none
	// Certain says that the two differ only as programs print numbers and
	// booleans, so a row with the one is answered as the other.
	Certain bool
}

// A LikenessFinder takes a GroupKey that is not held. It is safe for concurrent use.
type LikenessFinder func(key string) Likeness

// FindLikeness returns the finder for some held GroupKeys of so many columns. It lists them when first used.
func (d *Design) FindLikeness(columns int, list func() []string, holds func(key string) bool) LikenessFinder {
	if d.KeepsSpellings() {
		return func(string) Likeness { return Likeness{} }
	}
	index := sync.OnceValues(func() (func(string) string, map[string]string) {
		held := list()
		normal, unusual := d.normalizer(columns, held), map[string]string{}
		for _, key := range held {
			if text := normal(key); text != key {
				unusual[text] = key
			}
		}
		return normal, unusual
	})
	return func(key string) Likeness {
		normal, unusual := index()
		text := normal(key)
		other := unusual[text]
		if holds(text) {
			other = text
		}
		if other == "" {
			return Likeness{}
		}
		return Likeness{other, printAlike(GroupValues(key), GroupValues(other), GroupValues(text))}
	}
}

func printAlike(ours, theirs, normal []string) bool {
	for i := range normal {
		if ours[i] != theirs[i] && (!prints(ours[i], normal[i]) || !prints(theirs[i], normal[i])) {
			return false
		}
	}
	return true
}

// prints reports whether text is how a program prints a number or a boolean, given its normal text.
func prints(text, normal string) bool {
	x, ok := formula.ParseNumber(normal)
	if !ok {
		return false
	}
	if _, digits := formula.ParseNumber(text); !digits {
		return slices.Contains(booleanKeys, normal)
	}
	return text == normal || text == normal+".0" || strings.EqualFold(text, strconv.FormatFloat(x, 'g', 17, 64))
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
