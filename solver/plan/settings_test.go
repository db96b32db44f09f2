package plan

import (
	"regexp"
	"slices"
	"testing"

	"example.com/gramian/solver/design"
)

func TestConflictsListTheSettingsInTheirWords(t *testing.T) {
	check := func(text string, listed []design.Setting) {
		var named []design.Setting
		for _, word := range regexp.MustCompile(`\w+_\w+|bounds`).FindAllString(text, -1) {
			named = append(named, design.Setting(word))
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
