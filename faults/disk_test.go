//go:build faults && linux

package faults

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// overflow writes until every feed is refused, checks that reads go on and
// nothing is lost, and returns one of the refusals.
func overflow(t *testing.T, p *process, tr *traffic) error {
	t.Helper()
	eventually(t, "every feed is refused", func() bool { return len(tr.failures) == len(tr.feeds) })
	refusal := tr.finish()
	tr.holds(t, p, tr.mark())
	_, err := p.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "plain"})
	must(t, err)
	tr.retryFor = time.Minute
	return refusal
}

// smallDisk returns a folder with room for 32 MiB.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m"); err != nil {
		t.Skipf("cannot mount a small disk without root: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func TestFullDisk(t *testing.T) {
	dir := smallDisk(t)
	ballast := filepath.Join(dir, "ballast")
	must(t, os.WriteFile(ballast, make([]byte, 29<<20), 0o600))

	p, tr := serve(t, binary, filepath.Join(dir, "models.db")), newTraffic()
	tr.start(t, p)
	if err := overflow(t, p, tr); client.Reason(err) != "STORE_FULL" {
		t.Errorf("the writers were told: %v", err)
	}
	p.kill()
	p.start() // on a disk that is still full
	tr.holds(t, p, tr.mark())

	must(t, os.Remove(ballast))
	tr.start(t, p)
	tr.flow(t)
	tr.verify(t, p)
}

// A limit on the size of files fails writes with another error, and needs no root.
func TestFileSizeLimit(t *testing.T) {
	p, tr := serve(t, binary, newStore(t)), newTraffic()
	var original unix.Rlimit
	must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &original))
	must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 3 << 20, Max: original.Max}, nil))
	tr.retryFor = 2 * time.Second
	tr.start(t, p)
	t.Logf("the writers were told: %.150v", overflow(t, p, tr))

	must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &original, nil))
	tr.start(t, p)
	tr.flow(t)
	tr.verify(t, p)
}
