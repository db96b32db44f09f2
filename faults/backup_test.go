//go:build faults && linux

package faults

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/gramian/server/store/pgtest"
)

// manual runs the block of docs/operations.md that starts with a comment.
func manual(t *testing.T, comment, dir string, env ...string) {
	t.Helper()
	text, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	block := regexp.MustCompile("(?s)```sh\n(# " + comment + ".*?)```").FindSubmatch(text)
	if block == nil {
		t.Fatalf("the manual has no block %q", comment)
	}
	cmd := exec.Command("sh", "-ec", string(block[1]))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", comment, err, out)
	}
}

// backUpAndRestore takes a backup amid writes. The restored store must hold
// what was acknowledged before it, and count each row once when all are resent.
func backUpAndRestore(t *testing.T, store, restored string, backUp, restore func()) {
	t.Helper()
	p, tr := serve(t, binary, store), newTraffic()
	tr.start(t, p)
	tr.flow(t)
	mark := tr.mark()
	backUp()
	tr.flow(t)
	must(t, tr.finish())
	p.kill() // which leaves SQLite's log behind

	restore()
	p = serve(t, binary, restored)
	tr.holds(t, p, mark)
	if _, err := tr.compare(t.Context(), p, "plain"); !errors.Is(err, errMiscounted) {
		t.Fatalf("the restored store should lack the rows written after the backup: %v", err)
	}
	for _, f := range tr.feeds {
		f.acknowledged.Store(0)
	}
	tr.start(t, p)
	tr.verify(t, p)
}

func TestBackupOfSQLite(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("sqlite3 is not installed (on Debian: apt-get install sqlite3)")
	}
	store := newStore(t)
	dir := filepath.Dir(store)
	backUpAndRestore(t, store, store,
		func() { manual(t, "Back up SQLite", dir) },
		func() { manual(t, "Restore SQLite", dir) })
	for _, name := range []string{"backup.db", "models.db"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestBackupOfPostgres(t *testing.T) {
	postgres, dir := pgtest.Start(t), t.TempDir()
	store, empty := postgres.Database(t), postgres.Database(t)
	backUpAndRestore(t, store, empty,
		func() { manual(t, "Back up PostgreSQL", dir, "GRAMIAN_STORE="+store) },
		func() { manual(t, "Restore PostgreSQL", dir, "GRAMIAN_STORE="+empty) })
}
