package store_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/gramian/server/store"
)

func tempFile(t *testing.T) string { return filepath.Join(t.TempDir(), "models.db") }

func size(path string) int64 { return must(os.Stat(path)).Size() }

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

var secret = regexp.MustCompile(`secret\d{6}`)

// secretsIn counts those that can be read in a store's file and its log.
func secretsIn(path string) int {
	log, _ := os.ReadFile(path + "-wal") // a closed store has none
	return len(secret.FindAll(slices.Concat(must(os.ReadFile(path)), log), -1))
}

// churn stores parts, half of them secret, in an order and with changes of size that move them between pages.
func churn(t *testing.T, s store.Store, m *store.Model, count, largest int) (secrets []store.PartKey, kept []store.Part) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := make([]store.Part, count)
	for range 2 {
		for at, i := range random.Perm(count) {
			label := fmt.Sprintf("%s%06d", []string{"secret", "public"}[i%2], i)
			sum := append([]byte(label), make([]byte, random.IntN(largest))...)
			parts[at] = store.Part{PartKey: store.PartKey{Step: int64(i), Label: label}, Sum: sum, Bytes: int64(len(sum))}
		}
		update(t, s, func(tx *store.Tx) { check(t, tx.PutParts(m, parts)) })
	}
	slices.SortFunc(parts, func(a, b store.Part) int { return a.Compare(b.PartKey) })
	for _, p := range parts {
		if secret.MatchString(p.Label) {
			secrets = append(secrets, p.PartKey)
		} else {
			kept = append(kept, p)
		}
	}
	return secrets, kept
}

func deleteParts(t *testing.T, s store.Store, m *store.Model, keys []store.PartKey) {
	update(t, s, func(tx *store.Tx) { check(t, tx.DeleteParts(m, keys, func(store.Part) error { return nil })) })
}

func intact(t *testing.T, s store.Store, m *store.Model, want []store.Part) {
	t.Helper()
	view(t, s, func(tx *store.Tx) {
		var got []store.Part
		check(t, tx.PartsIn(m, []store.Range{store.Whole("")}, collect(&got)))
		equal(t, got, want)
		equal(t, must(tx.Setting(`PRAGMA integrity_check`)), "ok")
	})
}

func TestASmallStoreIsErasedAtOnce(t *testing.T) {
	path := tempFile(t)
	s, m := open(t, path), newModel("m")
	secrets, kept := churn(t, s, m, 8000, 300)
	deleteParts(t, s, m, secrets)
	check(t, s.Erase(t.Context()))
	equal(t, secretsIn(path), 0)
	intact(t, s, m, kept)
}

func TestALargeStoreIsErasedBesideItsWriters(t *testing.T) {
	path := tempFile(t)
	s, m, other := open(t, path), newModel("m"), newModel("other")
	secrets, kept := churn(t, s, m, 6000, 6000) // some overflow their pages
	deleteParts(t, s, m, secrets)
	var step int64
	await(t, "the erasure", func() bool {
		step++
		update(t, s, func(tx *store.Tx) { check(t, tx.PutParts(other, []store.Part{part("", step, "")})) })
		return secretsIn(path) == 0
	})
	intact(t, s, m, kept)
}

func TestAnErasureOutlastsItsProcess(t *testing.T) {
	path, crashed := tempFile(t), tempFile(t)
	s, m := must(store.Open(t.Context(), path)), newModel("m")
	secrets, _ := churn(t, s, m, 8000, 300)
	view(t, s, func(tx *store.Tx) {
		must(tx.Model("m")) // the snapshot keeps both files as they are
		deleteParts(t, s, m, secrets)
		for _, suffix := range []string{"", "-wal"} {
			check(t, os.WriteFile(crashed+suffix, must(os.ReadFile(path+suffix)), 0o600))
		}
	})
	check(t, s.Close())
	equal(t, secretsIn(path), 0)

	equal(t, secretsIn(crashed) > 0, true)
	open(t, crashed)
	await(t, "the erasure", func() bool { return secretsIn(crashed) == 0 })
}

func TestAnOlderFileLosesWhatWasDeletedFromIt(t *testing.T) {
	path := tempFile(t)
	old := must(sql.Open("sqlite", path))
	must(old.Exec(`PRAGMA journal_mode = WAL; CREATE TABLE t (x);
		WITH RECURSIVE n(i) AS (SELECT 100000 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) INSERT INTO t SELECT 'secret' || i FROM n;
		DELETE FROM t`))
	check(t, old.Close())
	before := size(path)
	equal(t, secretsIn(path) > 0, true)
	open(t, path)
	equal(t, secretsIn(path), 0)
	equal(t, size(path) < before/10, true)
}

func TestAWideModelIsDeletedInShortTransactionsAndFreesItsDisk(t *testing.T) {
	path := tempFile(t)
	s, m := open(t, path), newModel("m")
	update(t, s, func(tx *store.Tx) {
		for step := range int64(20) {
			check(t, tx.PutParts(m, []store.Part{{PartKey: store.PartKey{Step: step}, Sum: make([]byte, 1<<20)}}))
		}
	})
	update(t, s, func(tx *store.Tx) { check(t, tx.DeleteModel(m)) })
	view(t, s, func(tx *store.Tx) { equal(t, len(must(tx.ListParts(m, store.FirstKey, 99))), 16) })
	for more := true; more; {
		update(t, s, func(tx *store.Tx) { more = must(tx.Sweep(time.Now())) })
	}
	check(t, s.Erase(t.Context()))
	equal(t, size(path)+size(path+"-wal") < 1<<20, true)
}

// rewriteOnePart adds a quarter of a MiB to the log each time, and returns the largest that it has been.
func rewriteOnePart(t *testing.T, s store.Store, path string, times int) (largest int64) {
	m := newModel("m")
	for i := range times {
		sum := slices.Repeat([]byte{byte(i)}, 256<<10)
		update(t, s, func(tx *store.Tx) { check(t, tx.PutParts(m, []store.Part{{Sum: sum}})) })
		largest = max(largest, size(path+"-wal"))
	}
	return largest
}

// Each snapshot here ends only once the next has begun, so SQLite alone would never start its log again.
func TestTheLogIsEmptiedUnderSteadyReaders(t *testing.T) {
	path := tempFile(t)
	s := open(t, path)
	reading, stop := context.WithCancel(t.Context())
	begun := make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	relay := func(tx *store.Tx, first bool) error {
		if _, err := tx.Model("m"); err != nil {
			return err
		}
		if !first {
			select {
			case begun <- struct{}{}:
			case <-reading.Done():
			}
		}
		time.Sleep(5 * time.Millisecond)
		select {
		case <-begun:
		case <-reading.Done():
		}
		return nil
	}
	for i := range 2 {
		readers.Go(func() {
			for first := i == 0; reading.Err() == nil; first = false {
				_ = s.View(reading, func(tx *store.Tx) error { return relay(tx, first) }) // it fails once stopped
			}
		})
	}
	const limit = 16 << 20
	if largest := rewriteOnePart(t, s, path, 400); largest <= limit || largest > 3*limit {
		t.Errorf("100 MiB of writes took the log to %d MiB", largest>>20)
	}
}

func TestALongSnapshotHoldsUpNoWriter(t *testing.T) {
	path := tempFile(t)
	s := open(t, path)
	view(t, s, func(tx *store.Tx) {
		must(tx.Model("m"))
		equal(t, rewriteOnePart(t, s, path, 100) > 24<<20, true)
	})
	await(t, "an empty log", func() bool { return size(path+"-wal") == 0 })
}

func TestAScratchStoreIsNewAndEndsWhenItIsClosed(t *testing.T) {
	path := tempFile(t)
	s := must(store.OpenScratch(t.Context(), path))
	for _, same := range []string{path, path + "/", filepath.Dir(path) + "/none/../" + filepath.Base(path)} {
		if _, err := store.OpenScratch(t.Context(), same); err == nil {
			t.Errorf("%s was opened again", same)
		}
	}
	check(t, s.Ping(t.Context()))
	check(t, s.Close())
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
