package service

import (
	"slices"
	"strings"
	"testing"

	"example.com/gramian/server/internal/model"
)

func FuzzFieldNames(f *testing.F) {
	for _, lines := range []string{"rows\nestimate", "estimate((Intercept))\nstd_dev(x | g)", "estimate\nestimate(x)", "rows(x)", "edf(", "\x1b"} {
		f.Add(lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		names := strings.Split(lines, "\n")
		fields, err := findFields(names)
		if err != nil {
			if model.Refusal(err) == nil || strings.ContainsRune(err.Error(), '\x1b') {
				t.Fatalf("%q gives the error %q", names, err)
			}
			return
		}
		equal(t, convertAll(fields, func(f field) string { return f.name }), names)
		equal(t, len(slices.Compact(slices.Sorted(slices.Values(names)))), len(names))
	})
}
