//go:build unix

package main

import (
	"bufio"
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
//   - "$ " starts a command for sh, which a final backslash or an open single quote continues.
//   - The lines up to the next command are all that it prints, on either stream.
//   - A line of "..." stands for any lines, and "…" for any text within one.
//   - A command that ends in " &" starts the server that later ones call.
//
// A page is followed by the file of its name in testdata, if any: R's answers, which checks.R writes.
func TestPages(t *testing.T) {
	for _, page := range manualPages(t) {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			sh := &shell{dir: workFolder(t), addresses: strings.NewReplacer()}
			sh.runPage(t, page)
			if answers := "cmd/gramian/testdata/" + filepath.Base(page); exists(answers) {
				sh.runPage(t, answers)
			}
		})
	}
}

// The addresses that the manual gives its server.
const grpcAddress, httpAddress = "127.0.0.1:50051", "127.0.0.1:8080"

// shell runs the commands of one page.
type shell struct {
	dir       string
	addresses *strings.Replacer // from the manual's to those of the page's server
}

func (sh *shell) runPage(t *testing.T, page string) {
	for _, step := range stepsOf(t, page) {
		if serve, ok := strings.CutSuffix(step.command, " &"); ok {
			sh.serve(t, serve)
			continue
		}
		if program := strings.Fields(step.command)[0]; slices.Contains([]string{"grpcurl", "curl", "sqlite3"}, program) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
		}
		script := sh.addresses.Replace(step.command)
		if strings.Contains(script, grpcAddress) || strings.Contains(script, httpAddress) {
			t.Fatalf("%s:%d: the page calls a server that it has not started", page, step.line)
		}
		output, err := sh.command(t, script).CombinedOutput()
		if err != nil || !matches(step.output, lines(string(output))) {
			t.Errorf("%s:%d: %s\nprinted (error %v):\n%s\nbut the page has:\n%s", page, step.line, step.command, err, output, strings.Join(step.output, "\n"))
		}
	}
}

func (sh *shell) command(t *testing.T, script string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = sh.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + sh.dir, "TMPDIR=" + sh.dir,
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GORACE=atexit_sleep_ms=0",
	}
	return cmd
}

var servingLine = regexp.MustCompile(`msg="serving (gRPC|HTTP)" address=(\S+)`)

// serve starts a server on free ports, which runs until the test ends.
func (sh *shell) serve(t *testing.T, script string) {
	const anyPort = "127.0.0.1:0"
	cmd := sh.command(t, "exec "+strings.ReplaceAll(script, httpAddress, anyPort))
	cmd.Env = append(cmd.Env, "GRAMIAN_LISTEN="+anyPort)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	inManual := map[string]string{"gRPC": grpcAddress, "HTTP": httpAddress}
	var pairs, logged []string
	for log := bufio.NewScanner(stderr); log.Scan(); {
		logged = append(logged, log.Text())
		if found := servingLine.FindStringSubmatch(log.Text()); found != nil {
			pairs = append(pairs, inManual[found[1]], found[2])
		}
		if strings.Contains(log.Text(), "msg=ready") {
			sh.addresses = strings.NewReplacer(pairs...)
			return
		}
	}
	t.Fatalf("%s did not start: %q", script, logged)
}

func workFolder(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.MkdirAll(filepath.Join(dir, "docs", "images"), 0o700))
	check(t, os.Mkdir(filepath.Join(dir, "examples"), 0o700))
	for _, path := range glob(t, "examples/*.csv") {
		check(t, os.WriteFile(filepath.Join(dir, path), []byte(read(t, path)), 0o600))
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

func (s *step) continues() bool {
	return strings.HasSuffix(s.command, `\`) || strings.Count(s.command, "'")%2 == 1
}

func stepsOf(t *testing.T, page string) (steps []*step) {
	for _, block := range blocksOf(read(t, page)) {
		if block.language != "console" {
			continue
		}
		var last *step
		for i, line := range block.lines {
			switch command, starts := strings.CutPrefix(line, "$ "); {
			case starts:
				last = &step{line: block.line + 1 + i, command: command}
				steps = append(steps, last)
			case last == nil:
				t.Fatalf("%s:%d: output without a command", page, block.line)
			case last.continues():
				last.command += "\n" + line
			default:
				last.output = append(last.output, line)
			}
		}
	}
	return steps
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
	if strings.Contains(a, "…") {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(a), "…", ".*") + "$").MatchString(b)
	}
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
		"a\nb,…\nc…25\n":                true,
		"a\nb,…\nc…26\n":                false,
		"a\n":                           false,
		got + "d\n":                     false,
	} {
		if matches(lines(want), lines(got)) != ok {
			t.Errorf("matches(%q) is not %v", want, ok)
		}
	}
}
