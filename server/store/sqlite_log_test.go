package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func openWithTable(t *testing.T) (s *sqliteDB, write func(script string) error) {
	opened, err := openSQLite(t.Context(), filepath.Join(t.TempDir(), "models.db"), false)
	if err != nil {
		t.Fatal(err)
	}
	s = opened.(*sqliteDB)
	t.Cleanup(func() { s.Close() })
	write = func(script string) error {
		return s.write(t.Context(), func(open sqliteSession) error { return open.script(script) })
	}
	if err := write(`CREATE TABLE t (x)`); err != nil {
		t.Fatal(err)
	}
	return s, write
}

func TestTheLogsSizeFromBothSides(t *testing.T) {
	s := &sqliteDB{path: filepath.Join(t.TempDir(), "log"), logTooLong: make(chan struct{}, 1)}
	for over := range 2 {
		if err := os.WriteFile(s.logPath(), make([]byte, 16<<20+over), 0o600); err != nil {
			t.Fatal(err)
		}
		s.watchLog()
		if len(s.logTooLong) != over {
			t.Errorf("%d bytes over the limit: %d requests to empty the log", over, len(s.logTooLong))
		}
	}
}

func TestTheWritersPauseFromBothSides(t *testing.T) {
	if short, long := pauseFor(3*time.Second), pauseFor(time.Hour); short >= 10*time.Second || long != 10*time.Second {
		t.Errorf("pauses of %v and %v", short, long)
	}
	s, write := openWithTable(t)
	err := s.borrow(t.Context(), s.viewers, func(reader sqliteSession) error {
		if err := errors.Join(reader.script(`BEGIN; SELECT * FROM t`), write(`INSERT INTO t VALUES (1)`)); err != nil {
			return err
		}
		if err := s.truncateLog(t.Context(), shortestPause); !errors.Is(err, errLogInUse) {
			t.Errorf("a read that outlasts the pause: got %v", err)
		}
		if err := write(`INSERT INTO t VALUES (2)`); err != nil {
			return err
		}
		emptied := make(chan error)
		go func() { emptied <- s.truncateLog(t.Context(), time.Hour) }()
		return errors.Join(reader.script(`COMMIT`), <-emptied)
	})
	if err != nil {
		t.Fatal(err)
	}
	if log, err := os.Stat(s.logPath()); err != nil || log.Size() > 0 {
		t.Errorf("a read that ends within the pause left the log %v: %v", log, err)
	}
}

// A checkpoint that meets another says nothing of the log, which must not pass for "all copied".
func TestOtherCheckpointsDoNotEndTheWaitForASnapshot(t *testing.T) {
	s, write := openWithTable(t)
	err := s.borrow(t.Context(), s.viewers, func(backup sqliteSession) error {
		if err := errors.Join(backup.script(`BEGIN; SELECT * FROM t`), write(`INSERT INTO t VALUES (1)`)); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		var others sync.WaitGroup
		defer others.Wait()
		defer cancel()
		others.Go(func() {
			for ctx.Err() == nil {
				_ = s.borrow(ctx, s.probes, func(open sqliteSession) error { return open.script(`PRAGMA wal_checkpoint(PASSIVE)`) })
			}
		})
		if err := s.emptyLog(ctx); ctx.Err() == nil {
			t.Errorf("writers were paused during the snapshot: %v", err)
		}
		return backup.script(`COMMIT`)
	})
	if err != nil {
		t.Fatal(err)
	}
}
