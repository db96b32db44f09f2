package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

var updateScripts = flag.Bool("update", false, "rewrite the expected output in testdata")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"gramian": func() { os.Exit(Main()) }})
}

const testToken, readToken = "0123456789abcdef0123456789abcdef", "fedcba9876543210fedcba9876543210"

// TestTranscripts runs the scripts in testdata, with binary files in $FIXTURES and the examples' data in $EXAMPLES.
// Beside testscript's commands they have:
//
//	exits CODE ARGS...   runs gramian, which must end with that code
//	round                rounds the numbers in standard output to 6 digits, which every CPU agrees on
//	holds FILE           requires that the JSON in standard output has all of the file's keys and values
//	empty DIR            requires that nothing is in a folder
//	server [secure]      starts a server at $ADDRESS; a secure one wants $CA, $CERT, $KEY and $TOKEN or $READ_TOKEN
//	draw, agrees, streams   see those functions
func TestTranscripts(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata")) }

func scriptParams(t *testing.T, folder string) testscript.Params {
	root, err := filepath.Abs("../../../..")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir:           folder,
		UpdateScripts: *updateScripts,
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, "data"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("FIXTURES", filepath.Join(root, "cmd/gramian/internal/tabular/testdata"))
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Values["t"] = env.T()
			data, err := os.ReadFile(filepath.Join(root, "examples/penguins.csv"))
			return errors.Join(err, os.WriteFile(filepath.Join(env.WorkDir, "penguins.csv"), data, 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "round": round, "holds": holds, "empty": empty, "server": startServer,
			"draw": draw, "agrees": agrees, "streams": streams,
		},
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("gramian", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit code %s", err, args[0])
	}
}

var longNumber = regexp.MustCompile(`[0-9]+\.[0-9]{7,}(e[-+][0-9]+)?`)

func round(ts *testscript.TestScript, _ bool, _ []string) {
	fmt.Fprint(ts.Stdout(), longNumber.ReplaceAllStringFunc(ts.ReadFile("stdout"), func(text string) string {
		x, err := strconv.ParseFloat(text, 64)
		ts.Check(err)
		return strconv.FormatFloat(x, 'g', 6, 64)
	}))
}

func holds(ts *testscript.TestScript, _ bool, args []string) {
	var got, want any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &want))
	if !contains(got, want) {
		ts.Fatalf("standard output lacks some of %s", args[0])
	}
}

func contains(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, value := range want {
			ok = ok && contains(object[key], value)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, contains)
	}
	return got == want
}

func empty(ts *testscript.TestScript, _ bool, args []string) {
	if entries, err := os.ReadDir(ts.MkAbs(args[0])); err != nil || len(entries) > 0 {
		ts.Fatalf("%s holds %v (%v)", args[0], entries, err)
	}
}

func startServer(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value("t").(testing.TB)
	var config server.Config
	if len(args) > 0 {
		certs, tokens := servertest.NewCertificates(t), ts.MkAbs("tokens")
		ts.Check(os.WriteFile(tokens, []byte(testToken+" write\n"+readToken+" read\npage predict\nfeed append\n"), 0o600))
		config.Access = server.Access{CertFile: certs.ServerCert, KeyFile: certs.ServerKey, ClientCAFile: certs.CA, TokensFile: tokens}
		for name, value := range map[string]string{"CA": certs.CA, "CERT": certs.ClientCert, "KEY": certs.ClientKey, "TOKEN": testToken, "READ_TOKEN": readToken} {
			ts.Setenv(name, value)
		}
	}
	ts.Setenv("ADDRESS", servertest.StartWith(t, config).Address)
}
