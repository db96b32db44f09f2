package formula_test

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/gramian/solver/formula"
)

// answers reads a file that testdata/answers.R wrote.
func answers(t testing.TB, name string) [][]string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	var rows [][]string
	for line := range strings.Lines(string(data)) {
		rows = append(rows, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
	}
	return rows
}

func TestTermsMatchR(t *testing.T) {
	config := formula.Config{Columns: []string{"a", "y", "b", "c", "d", "e", "g", "f"}}
	for _, row := range answers(t, "terms.tsv") {
		text, intercept := row[0], row[1] == "1"
		var want []string
		for label := range strings.FieldsSeq(row[2]) {
			if label != "y" { // R drops it later, in model.matrix
				want = append(want, label)
			}
		}
		f, err := formula.Parse(text, config)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if got := labels(f); got != strings.Join(want, " ") || f.Intercept != intercept {
			t.Errorf("%s\n got %v %s\nwant %v %s", text, f.Intercept, got, intercept, want)
		}
		checkRoundTrip(t, f)
	}
}

func TestArithmeticMatchesR(t *testing.T) {
	data := map[string][]float64{"a": {1.5}, "b": {0.25}, "c": {3}, "d": {7}}
	for _, row := range answers(t, "arithmetic.tsv") {
		e := parse(t, "y ~ "+row[0]).Variables[0].Input
		if e.String() != row[1] {
			t.Errorf("%s is written %s, and by R %s", row[0], e, row[1])
		}
		want, err := strconv.ParseFloat(row[2], 64)
		if err != nil {
			t.Fatal(err)
		}
		got := eval(e, data)[0]
		if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-12*math.Abs(want) {
			t.Errorf("%s = %v, and in R %v", e, got, want)
		}
	}
}
