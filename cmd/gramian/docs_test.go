//go:build unix

package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"gramian": main}) }

// TestPages runs the console blocks of each page, in order, in a folder that
// holds the examples' data and a new store. In such a block:
//
//   - "$ " starts a command for sh, which a final backslash continues.
//   - The lines up to the next command are all that it prints, on either stream.
//   - "go run ./cmd/gramian" is run as "gramian".
//   - A line of "..." stands for any lines.
//
// A page may be followed by a file of R's answers, which testdata/checks.R writes.
func TestPages(t *testing.T) {
	const root = "../.."
	for _, pages := range [][]string{
		{"README.md"}, {"docs/examples.md"}, {"docs/effects.md"}, {"docs/losses.md"}, {"docs/bounds.md"}, {"docs/marginal-effects.md", "docs/statistics.md"},
		{"docs/insurance.md", "cmd/gramian/testdata/insurance.md"},
		{"docs/lift.md", "cmd/gramian/testdata/lift.md"},
		{"docs/elasticities.md", "cmd/gramian/testdata/elasticities.md"},
		{"docs/forecast.md", "cmd/gramian/testdata/forecast.md"},
	} {
		t.Run(pages[0], func(t *testing.T) {
			t.Parallel()
			dir := workFolder(t, root)
			for _, page := range pages {
				runPage(t, filepath.Join(root, page), dir)
			}
		})
	}
}

func runPage(t *testing.T, page, dir string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	steps, err := parsePage(string(text))
	if err != nil || len(steps) == 0 {
		t.Fatalf("%s: found %d commands, error %v", page, len(steps), err)
	}
	for _, step := range steps {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(step.command, "go run ./cmd/gramian ", "gramian "))
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GORACE=atexit_sleep_ms=0"}
		output, err := cmd.CombinedOutput()
		if err != nil || !matches(step.output, lines(string(output))) {
			t.Errorf("%s:%d: %s\nprinted (error %v):\n%s\nbut the page has:\n%s", page, step.line, step.command, err, output, strings.Join(step.output, "\n"))
		}
	}
}

func workFolder(t *testing.T, root string) string {
	dir := t.TempDir()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.MkdirAll(filepath.Join(dir, "docs", "images"), 0o700))
	check(os.Mkdir(filepath.Join(dir, "examples"), 0o700))
	paths, err := filepath.Glob(filepath.Join(root, "examples", "*.csv"))
	check(err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(err)
		check(os.WriteFile(filepath.Join(dir, "examples", filepath.Base(path)), data, 0o600))
	}
	return dir
}

type step struct {
	line    int
	command string
	output  []string
}

func lines(text string) (all []string) {
	for line := range strings.Lines(text) {
		all = append(all, strings.TrimRight(line, " \r\n"))
	}
	return all
}

func parsePage(text string) (steps []*step, err error) {
	var last *step
	inside := false
	for i, line := range lines(text) {
		switch command, starts := strings.CutPrefix(line, "$ "); {
		case strings.HasPrefix(line, "```"):
			inside, last = line == "```console", nil
		case !inside:
		case starts:
			last = &step{line: i + 1, command: command}
			steps = append(steps, last)
		case last == nil:
			return nil, fmt.Errorf("line %d: output without a command", i+1)
		case strings.HasSuffix(last.command, `\`):
			last.command += "\n" + line
		default:
			last.output = append(last.output, line)
		}
	}
	return steps, nil
}

func matches(want, got []string) bool {
	switch {
	case len(want) == 0:
		return len(got) == 0
	case want[0] == "...":
		return matches(want[1:], got) || len(got) > 0 && matches(want, got[1:])
	}
	return len(got) > 0 && sameLine(want[0], got[0]) && matches(want[1:], got[1:])
}

var longNumber = regexp.MustCompile(`[0-9]+\.[0-9]{9,}(e[-+][0-9]+)?`)

// sameLine lets the last digits of an unrounded number vary, as they do between CPUs.
func sameLine(a, b string) bool {
	return slices.Equal(longNumber.Split(a, -1), longNumber.Split(b, -1)) &&
		slices.EqualFunc(longNumber.FindAllString(a, -1), longNumber.FindAllString(b, -1), func(a, b string) bool {
			x, _ := strconv.ParseFloat(a, 64)
			y, _ := strconv.ParseFloat(b, 64)
			return math.Abs(x-y) <= 1e-10*x
		})
}

func TestMatches(t *testing.T) {
	const got = "a\nb,-1.2345678901234567\nc 0.25\n"
	for want, ok := range map[string]bool{
		got:                             true,
		"...\nb,-1.234567890123\n...\n": true,
		"...\nb,-1.234567990123\n...\n": false,
		"...\nb,1.234567890123\n...\n":  false,
		"...\nc 0.26\n":                 false,
		"a\n":                           false,
		got + "d\n":                     false,
	} {
		if matches(lines(want), lines(got)) != ok {
			t.Errorf("matches(%q) is not %v", want, ok)
		}
	}
}
