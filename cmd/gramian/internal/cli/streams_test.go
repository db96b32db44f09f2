package cli

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// draw writes files of seeded rows, with a response for each loss.
func draw(ts *testscript.TestScript, _ bool, files []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range files {
		text := []byte("day,g,firm,x,y,n,won\n")
		for range 200 {
			x, firm := random.NormFloat64(), random.IntN(8)
			y := x + float64(firm)/8 + random.NormFloat64()
			text = fmt.Appendf(text, "2024-01-0%d,%c,%d,%v,%v,%d,%t\n", 1+random.IntN(6), 'a'+random.IntN(2), firm, x, y, int(math.Exp(y/2)), y > 0)
		}
		ts.Check(os.WriteFile(ts.MkAbs(file), text, 0o600))
	}
}

// agrees compares the CSV in standard output with a file's, and its numbers to 6 digits.
func agrees(ts *testscript.TestScript, _ bool, args []string) {
	cells := func(file string) []string {
		table, err := csv.NewReader(strings.NewReader(ts.ReadFile(file))).ReadAll()
		ts.Check(err)
		return slices.Concat(table...)
	}
	near := func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-6*math.Abs(y)+1e-12
	}
	if !slices.EqualFunc(cells("stdout"), cells(args[0]), near) {
		ts.Fatalf("standard output differs from %s:\n%s", args[0], ts.ReadFile(args[0]))
	}
}

// streams requires that three ways of adding a, b and c.csv end at one fit of them, under a formula and flags.
func streams(ts *testscript.TestScript, _ bool, args []string) {
	formula, flags := args[0], args[1:]
	run := func(args ...string) { ts.Check(ts.Exec("gramian", args...)) }
	run(slices.Concat([]string{"fit", formula, "a.csv", "b.csv", "c.csv", "--csv"}, flags)...)
	ts.Check(os.WriteFile(ts.MkAbs("whole.csv"), []byte(ts.ReadFile("stdout")), 0o600))
	run(slices.Concat([]string{"update", "streamed", "c.csv", "--formula", formula}, flags)...)
	run("update", "streamed", "a.csv", "--follow")
	run("fit", formula, "b.csv", "--model", "streamed", "--add", "--csv")
	agrees(ts, false, []string{"whole.csv"})
	run("delete", "streamed")
}
