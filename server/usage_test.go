package server

import (
	"testing"
	"time"
)

func TestWhenAPrefixsBytesAreCountedAgain(t *testing.T) {
	const allowed = 100
	now, earlier := time.Now().Add(time.Hour), time.Now().Add(-time.Minute) // the first stays fresh on any machine
	for name, c := range map[string]struct {
		used   usage
		growth int64
		known  bool
	}{
		"within":                    {usage{bytes: 50, grown: 40, counted: now}, 10, true},
		"out of date":               {usage{bytes: 50, counted: earlier}, 10, false},
		"as old, of many models":    {usage{bytes: 50, models: 100_000_000, counted: earlier}, 10, true},
		"over":                      {usage{bytes: 50, models: fewModels, counted: now}, 51, false},
		"over, of many models":      {usage{bytes: 50, models: fewModels + 1, counted: now}, 51, true},
		"over, by growth uncounted": {usage{bytes: 50, grown: 40, models: fewModels + 1, counted: now}, 11, false},
	} {
		s := &shares{stored: map[string]usage{"a-": c.used}}
		if bytes, known := s.grow("a-", c.growth, allowed); known != c.known || bytes != c.used.bytes+c.used.grown+c.growth {
			t.Errorf("%s: %d, %t", name, bytes, known)
		}
	}
}
