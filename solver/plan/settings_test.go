package plan

import (
	"regexp"
	"slices"
	"testing"

	"example.com/gramian/solver/refusal"
)

func TestConflictsListTheSettingsInTheirWords(t *testing.T) {
	check := func(text string, listed []refusal.Setting) {
		var named []refusal.Setting
		for _, word := range regexp.MustCompile(`\w+_\w+|bounds`).FindAllString(text, -1) {
			named = append(named, refusal.Setting(word))
		}
		if !slices.Equal(listed, named) {
			t.Errorf("%q lists %q", text, listed)
		}
	}
	for f, name := range featureNames {
		check(name, featureSettings[f])
	}
	for _, r := range rules {
		check(r.reason, r.settings)
	}
}
