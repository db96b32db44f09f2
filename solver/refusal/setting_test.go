package refusal

import (
	"fmt"
	"slices"
	"testing"
)

func TestAnErrorListsTheSettingsThatItNames(t *testing.T) {
	cause := fmt.Errorf("because %w", New(BadSpec, "of %s", Setting("group_by")))
	e := New(BadOptions, "%s, unlike column %q, %s %v", Setting("l1_ratio"), "as_of", Say("needs %s", Setting("lasso_cv")), cause).
		Advise("lower %s, or set %s", Setting("l1_ratio"), Setting("half_life"))
	if want := `l1_ratio, unlike column "as_of", needs lasso_cv because of group_by; lower l1_ratio, or set half_life`; e.Message != want {
		t.Errorf("the message is %q", e.Message)
	}
	if want := []Setting{"l1_ratio", "lasso_cv", "group_by", "half_life"}; !slices.Equal(e.Settings, want) {
		t.Errorf("got %q, want %q", e.Settings, want)
	}
}
