package cli

import (
	"bufio"
	"encoding/csv"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// unfollowed has the start of each message that no script can follow, and why.
var unfollowed = map[string]string{
	"--insecure: this server relies": "a line of the log, which advises nothing",
	"stopped at --stop-timeout":      "a line of the log, which advises nothing",
	"other machines could connect":   "following it opens a port to other machines",
	"%w; give --tls or --ca":         "it takes a server on another machine",
	"To go on from the last row":     "it takes a rollback in mid-run, which a test of processes follows",
	"with client authentication":     "the rest of that message",
	"pages from %q may not call":     "a reply to a browser, which the HTTP tests follow",
	"behind a proxy give it":         "a reply to a browser, which the HTTP tests follow",
}

// TestAdvice runs the scripts in testdata/advice, and requires that they follow every
// message in the source that names a flag. They have the commands of [TestTranscripts], and:
//
//	refused ARGS...   runs gramian, which must fail
//	noted ARGS...     runs gramian, which must succeed; what it prints is the message
//	follow FLAGS...   runs that again with more flags, as its message spells them; in --flag=value the value is the user's
//	instead ARGS...   runs gramian otherwise
//	fits SLOPE        requires a fit of four rows as CSV, with that last coefficient
//	shows PATTERN     requires a match in standard output
//	build FILE [N] TEXT...  writes a file of texts with Go's escapes, each N times
//
// A message counts as followed once a flag that it names has changed, and fits or shows has judged the result.
// After "! follow", the new message is the one to follow, and the same result judges both.
func TestAdvice(t *testing.T) {
	book := &adviceBook{}
	params := scriptParams(t, "testdata/advice")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Values["reader"] = &reader{book: book}
		return setup(env)
	}
	for name, command := range map[string]func(*reader, *testscript.TestScript, bool, []string){
		"refused": (*reader).refused, "noted": (*reader).noted, "follow": (*reader).follow, "instead": (*reader).instead,
		"fits": (*reader).fits, "shows": (*reader).shows,
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, fails bool, args []string) {
			command(ts.Value("reader").(*reader), ts, fails, args)
		}
	}
	params.Cmds["build"] = build
	passed := t.Run("scripts", func(t *testing.T) { testscript.Run(t, params) })
	if !passed || strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
		return
	}
	messages := flagMessages(t)
	for start := range unfollowed {
		before := len(messages)
		messages = slices.DeleteFunc(messages, func(m sourceText) bool { return strings.HasPrefix(m.format, start) })
		if len(messages) == before {
			t.Errorf("no message starts with %q any more", start)
		}
	}
	for _, m := range messages {
		if !book.covers(m.format) {
			t.Errorf("%v: no script in testdata/advice follows %q", m.position, m.format)
		}
	}
}

// A step is a message, and the flags that its reader then changed.
type step struct {
	message string
	changed []string
}

// An adviceBook has the steps that led to a right result.
type adviceBook struct {
	mu    sync.Mutex
	steps []step
}

var (
	flagPattern = regexp.MustCompile(`--[a-z][a-z0-9-]*`)
	verbPattern = regexp.MustCompile(`%(\\\[\d\\\])?[a-z]`) // in a quoted format
)

func (b *adviceBook) covers(format string) bool {
	pattern := regexp.MustCompile(verbPattern.ReplaceAllString(regexp.QuoteMeta(format), ".*"))
	return slices.ContainsFunc(b.steps, func(s step) bool {
		named := flagPattern.FindAllString(pattern.FindString(s.message), -1)
		return slices.ContainsFunc(named, func(name string) bool { return slices.Contains(s.changed, name) })
	})
}

// A reader follows the messages of one script.
type reader struct {
	book    *adviceBook
	args    []string // of the command that was refused
	message string
	steps   []step // not yet judged
}

func (r *reader) refused(ts *testscript.TestScript, _ bool, args []string) {
	r.steps = nil
	r.run(ts, true, args)
}

func (r *reader) noted(ts *testscript.TestScript, _ bool, args []string) {
	r.steps = nil
	r.run(ts, false, args)
	r.message = ts.ReadFile("stdout")
}

func (r *reader) run(ts *testscript.TestScript, fails bool, args []string) {
	var err error
	if r.args = args; args[0] == "serve" {
		r.message, err = serveBriefly(ts, args[1:])
	} else {
		err = ts.Exec("gramian", args...)
		r.message = ts.ReadFile("stderr")
	}
	if (err != nil) != fails {
		ts.Fatalf("unexpected outcome (error: %v): %s", err, r.message)
	}
}

// serveBriefly stops a server once it has printed its first line.
func serveBriefly(ts *testscript.TestScript, flags []string) (stderr string, err error) {
	cmd := exec.Command("gramian", append([]string{"serve", "--store", ts.MkAbs("served.db"), "--listen", "127.0.0.1:0", "--stop-on-stdin-close"}, flags...)...)
	var messages strings.Builder
	cmd.Stderr = &messages
	stdin, err := cmd.StdinPipe()
	ts.Check(err)
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	fmt.Fprint(ts.Stdout(), line)
	stdin.Close()
	err = cmd.Wait()
	return messages.String(), err
}

func (r *reader) follow(ts *testscript.TestScript, fails bool, flags []string) {
	for _, setting := range settings(flags) {
		if spelt, _, _ := strings.Cut(setting, "="); !strings.Contains(strings.ReplaceAll(r.message, "'", ""), spelt) {
			ts.Fatalf("the message does not advise %s", spelt)
		}
	}
	r.instead(ts, fails, slices.Concat(r.args, flags))
}

func (r *reader) instead(ts *testscript.TestScript, fails bool, args []string) {
	s, before, after := step{message: r.message}, settings(r.args), settings(args)
	for _, setting := range slices.Concat(before, after) {
		if slices.Contains(before, setting) != slices.Contains(after, setting) {
			s.changed = append(s.changed, flagPattern.FindString(setting))
		}
	}
	r.steps = append(r.steps, s)
	r.run(ts, fails, args)
}

// settings returns each flag with the words that follow it.
func settings(args []string) (list []string) {
	for _, arg := range args {
		if strings.HasPrefix(arg, "--") {
			list = append(list, arg)
		} else if list != nil {
			list[len(list)-1] += " " + arg
		}
	}
	return list
}

func (r *reader) fits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.ParseFloat(args[0], 64)
	ts.Check(err)
	table, err := csv.NewReader(strings.NewReader(ts.ReadFile("stdout"))).ReadAll()
	ts.Check(err)
	last := func(column string) string { return table[len(table)-1][slices.Index(table[0], column)] }
	got, err := strconv.ParseFloat(last("estimate"), 64)
	ts.Check(err)
	if !(math.Abs(got/want-1) < 1e-6) || last("rows") != "4" {
		ts.Fatalf("got %v from %s rows, want %v from 4", got, last("rows"), want)
	}
	r.approve()
}

func (r *reader) shows(ts *testscript.TestScript, _ bool, args []string) {
	if !regexp.MustCompile("(?m)" + args[0]).MatchString(ts.ReadFile("stdout")) {
		ts.Fatalf("no match for %q in standard output", args[0])
	}
	r.approve()
}

func (r *reader) approve() {
	r.book.mu.Lock()
	defer r.book.mu.Unlock()
	r.book.steps, r.steps = append(r.book.steps, r.steps...), nil
}

func build(ts *testscript.TestScript, _ bool, args []string) {
	var content strings.Builder
	times := 1
	for _, arg := range args[1:] {
		if n, err := strconv.Atoi(arg); err == nil {
			times = n
			continue
		}
		text, err := strconv.Unquote(`"` + strings.ReplaceAll(arg, `"`, `\"`) + `"`)
		ts.Check(err)
		content.WriteString(strings.Repeat(text, times))
		times = 1
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(content.String()), 0o600))
}

type sourceText struct {
	position token.Position
	format   string
}

// namesFlagPattern also matches a format that will hold a flag.
var namesFlagPattern = regexp.MustCompile(`(^|[^-])--[a-z%]`)

// flagMessages returns every string in the binary's own source that names a flag, apart from the help.
func flagMessages(t *testing.T) (messages []sourceText) {
	const root = "../../../.."
	files := token.NewFileSet()
	visit := func(node ast.Node) bool {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value)
			if strings.HasSuffix(text, "--") { // A name will be added.
				text += "%s"
			}
			if namesFlagPattern.MatchString(text) {
				messages = append(messages, sourceText{files.Position(literal.Pos()), text})
			}
		}
		return !isHelp(node)
	}
	for _, folder := range []string{"cmd", "server", "client", "solver"} {
		err := filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "python" || entry.Name() == "pgtest": // PostgreSQL's own flags
				return filepath.SkipDir
			case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
				return nil
			}
			file, err := parser.ParseFile(files, path, nil, 0)
			if err == nil {
				ast.Inspect(file, visit)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return messages
}

// isHelp reports whether a node describes a command or defines a flag.
func isHelp(node ast.Node) bool {
	isNamed := func(e ast.Expr, names ...string) bool {
		name, ok := e.(*ast.Ident)
		return ok && slices.Contains(names, name.Name)
	}
	switch node := node.(type) {
	case *ast.KeyValueExpr:
		return isNamed(node.Key, "Short", "Long", "Example")
	case *ast.CallExpr:
		method, ok := node.Fun.(*ast.SelectorExpr)
		if !ok || strings.HasPrefix(method.Sel.Name, "Visit") {
			return false
		}
		return isNamed(method.X, "flags") || strings.HasSuffix(method.Sel.Name, "Flag")
	}
	return false
}
