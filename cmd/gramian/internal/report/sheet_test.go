package report

import (
	"encoding/csv"
	"strings"
	"testing"
)

func FuzzRecord(f *testing.F) {
	for _, cell := range []string{"", "-", "-1.5", "--1", "=1+1", " a", "\u00a0a", `a"b`, "a,b", "a\nb", "a\rb", `\.`, "\xff", "\x1b[2J", "1-2"} {
		f.Add(cell, "x")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		var want strings.Builder
		if err := csv.NewWriter(&want).WriteAll([][]string{{Cell(a), Cell(b)}}); err != nil {
			t.Fatal(err)
		}
		if got := string(record{}.text(a, b).end()); got != want.String() {
			t.Errorf("got %q, want %q", got, want.String())
		}
	})
}
