package formula_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/gramian/solver/formula"
)

func TestRandomTermsShareTheVariables(t *testing.T) {
	f := parse(t, "y ~ (w * x | a/b) + x + z + (0 + z || g)")
	got := fmt.Sprint(f.Variables, f.Random, f.AllTerms())
	if want := "[x z w] [{a true [[2] [0] [0 2]] false} {a:b true [[2] [0] [0 2]] false} {g false [[1]] true}] [[0] [1] [2] [0 2]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var texts []string
	f.ReadsPredictors(func(column string, as formula.Type) {
		if as == formula.TextType {
			texts = append(texts, column)
		}
	})
	if !slices.Equal(texts, []string{"a", "a", "b", "g"}) {
		t.Errorf("read %q as text", texts)
	}
	if g := f.Random[1].Grouping; !g.Equal(formula.Grouping{"b", "a"}) || g.Equal(formula.Grouping{"a:b"}) {
		t.Errorf("%v is compared wrongly", g)
	}
}
