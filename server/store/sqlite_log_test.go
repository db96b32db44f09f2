package store

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// A checkpoint that meets another says nothing of the log, which must not pass for "all copied".
func TestOtherCheckpointsDoNotEndTheWaitForASnapshot(t *testing.T) {
	opened, err := openSQLite(t.Context(), filepath.Join(t.TempDir(), "models.db"))
	if err != nil {
		t.Fatal(err)
	}
	s := opened.(*sqliteDB)
	defer s.Close()
	write := func(script string) error {
		return s.write(t.Context(), func(open sqliteSession) error { return open.script(script) })
	}
	if err := write(`CREATE TABLE t (x)`); err != nil {
		t.Fatal(err)
	}
	err = s.borrow(t.Context(), s.viewers, func(backup sqliteSession) error {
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
