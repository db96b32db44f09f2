//go:build faults && linux

package faults

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/gramian/client"
)

var (
	kills    = flag.Int("kills", 5, "how often to kill the server")
	restarts = flag.Int("restarts", 1, "how often to crash PostgreSQL")
	seed     = flag.Uint64("seed", 1, "the seed of the rows and of the faults' timing")

	binary string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "gramian-faults")
	if err == nil {
		binary = filepath.Join(dir, "gramian")
		err = build(binary)
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func build(path string, flags ...string) error {
	out, err := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"../cmd/gramian"})...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a minute passed, and still not: " + what)
		}
	}
}

func newStore(t *testing.T) string { return filepath.Join(t.TempDir(), "models.db") }

// A process is `gramian serve`. It keeps its address from one run to the next.
type process struct {
	*client.Client
	t       *testing.T
	program string
	flags   []string
	address string
	cmd     *exec.Cmd
	log     bytes.Buffer // to read only while it is not running
}

func serve(t *testing.T, program, store string, flags ...string) *process {
	t.Helper()
	p := &process{t: t, program: program, flags: append(flags, "--store", store), address: "127.0.0.1:0"}
	t.Cleanup(func() {
		p.kill()
		if log := p.log.String(); strings.Contains(log, "panic") || strings.Contains(log, "fatal error") || t.Failed() {
			t.Errorf("the server's log ends:\n%s", log[max(0, len(log)-3000):])
		}
	})
	p.start()
	var err error
	p.Client, err = client.Dial(p.address, client.Config{RetryFor: time.Minute})
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

// launch starts the process without waiting until it serves.
func (p *process) launch() *bufio.Reader {
	p.t.Helper()
	p.cmd = exec.Command(p.program, append([]string{"serve", "--listen", p.address, "--stop-on-stdin-close"}, p.flags...)...)
	p.cmd.Env = []string{"TMPDIR=" + os.TempDir()} // no GRAMIAN_*, OTEL_* or GOMEMLIMIT from outside
	p.cmd.Stderr = &p.log
	_, err := p.cmd.StdinPipe() // closes even if the test is killed
	must(p.t, err)
	out, err := p.cmd.StdoutPipe()
	must(p.t, err)
	must(p.t, p.cmd.Start())
	return bufio.NewReader(out)
}

func (p *process) start() {
	p.t.Helper()
	line, _ := p.launch().ReadString('\n')
	address, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !ok {
		p.t.Fatalf("the server did not start: %v", p.cmd.Wait())
	}
	p.address = address
}

func (p *process) kill() {
	if p.cmd != nil && p.cmd.Process != nil && p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}

// terminate sends SIGTERM and waits for a clean exit.
func (p *process) terminate() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	process := p.cmd.Process
	defer time.AfterFunc(time.Minute, func() { _ = process.Kill() }).Stop()
	must(p.t, p.cmd.Wait())
}

// peakBytes returns the most memory that the process has had resident.
func (p *process) peakBytes() int64 {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	must(p.t, err)
	match := regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)
	if match == nil {
		p.t.Fatal("the server has died")
	}
	kib, err := strconv.ParseInt(string(match[1]), 10, 64)
	must(p.t, err)
	return kib << 10
}
