package design

import (
	"slices"
	"strings"
	"testing"
)

func FuzzGroupKey(f *testing.F) {
	f.Add("a", "b", "a\x00", "")
	f.Add("\x01\x01", "\x00", "\x01", "\x02")
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		GroupValues(a) // an import may hold any key
		one, other := []string{a, b}, []string{c, d}
		if got := GroupValues(GroupKey(one...)); !slices.Equal(got, one) {
			t.Fatalf("%q came back as %q", one, got)
		}
		if strings.Compare(GroupKey(one...), GroupKey(other...)) != slices.Compare(one, other) {
			t.Fatalf("the keys of %q and %q sort otherwise than they do", one, other)
		}
	})
}

func FuzzLabel(f *testing.F) {
	f.Add(`a:\`, `\:b`)
	f.Add("", ":")
	d, err := New(Spec{Formula: "y ~ (1 | a/b)"}, nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		d.SplitLabel(a) // whatever a user types
		if got := d.SplitLabel(JoinLabel(a, b)); !slices.Equal(got, []string{a, b}) {
			t.Errorf("the label of %q and %q splits into %q", a, b, got)
		}
	})
}
