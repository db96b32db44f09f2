package store

import (
	"context"
	"errors"
	"os"
	"time"
)

// SQLite starts its write-ahead log again only at a moment when no snapshot uses
// it. Under steady readers and writers none comes, unless the writers pause.

const (
	// logBytes is the size past which the log is emptied.
	logBytes = 16 << 20
	// Writers pause for between these times, if the snapshots take as long.
	shortestPause = 100 * time.Millisecond
	longestPause  = 10 * time.Second
	// briefAttempt is the longest that may fail and be repeated at once.
	briefAttempt = time.Second

	checkpointEvery = 10 * time.Millisecond
)

var errLogInUse = errors.New("a reader still uses the store's log")

// watchLog tells limitLog if a commit has left the log too long.
func (s *sqliteDB) watchLog() {
	if info, err := os.Stat(s.logPath()); err != nil || info.Size() <= logBytes {
		return
	}
	select {
	case s.logTooLong <- struct{}{}:
	default:
	}
}

func (s *sqliteDB) limitLog(ctx context.Context) {
	for {
		select {
		case <-s.logTooLong:
		case <-ctx.Done():
			return
		}
		start := time.Now()
		if s.emptyLog(ctx) == nil || time.Since(start) < briefAttempt {
			continue
		}
		// Without a rest, one long read after another would keep the writers paused.
		select {
		case <-time.After(restAfter(time.Since(start))):
		case <-ctx.Done():
			return
		}
	}
}

// emptyLog first lets the snapshots that are open end, while writes go on. So a
// backup holds up nobody, and the wait tells how long a pause the next ones need.
func (s *sqliteDB) emptyLog(ctx context.Context) error {
	start := time.Now()
	first, err := s.copyLog(ctx)
	for last := first; err == nil && last.copied < min(first.frames, last.frames); {
		time.Sleep(checkpointEvery)
		last, err = s.copyLog(ctx)
	}
	if err != nil {
		return err
	}
	// Those open now must end for the rest to be copied, and then those that began meanwhile.
	return s.truncateLog(ctx, pauseFor(time.Since(start)))
}

// pauseFor returns how long writers may be kept waiting for snapshots that take so long.
func pauseFor(snapshot time.Duration) time.Duration {
	return min(shortestPause+3*snapshot, longestPause)
}

// copyLog copies what the snapshots allow to the store's file. While a writer's own
// checkpoint runs, SQLite tells nothing of the log, so it asks again.
func (s *sqliteDB) copyLog(ctx context.Context) (checkpointResult, error) {
	for {
		if result, err := s.checkpoint(ctx, "PASSIVE"); !result.busy || err != nil {
			return result, err
		}
		time.Sleep(checkpointEvery)
	}
}

// truncateLog keeps this process's writers waiting until it succeeds, or the pause is over.
func (s *sqliteDB) truncateLog(ctx context.Context, pause time.Duration) error {
	return s.borrow(ctx, s.writer, func(sqliteSession) error {
		for end := time.Now().Add(pause); time.Now().Before(end); time.Sleep(checkpointEvery) {
			if result, err := s.checkpoint(ctx, "TRUNCATE"); !result.busy || err != nil {
				return err
			}
		}
		return errLogInUse
	})
}

type checkpointResult struct {
	busy           bool
	frames, copied int64 // in the log, and from there to the store's file
}

// checkpoint never waits for a reader. SQLite would wait for one lock, which later readers may keep for good.
func (s *sqliteDB) checkpoint(ctx context.Context, mode string) (result checkpointResult, err error) {
	err = s.borrow(ctx, s.checkpointer, func(open sqliteSession) error {
		if err := open.script(`PRAGMA busy_timeout = 0`); err != nil {
			return err
		}
		return open.once(`PRAGMA wal_checkpoint(`+mode+`)`, nil, func(r row) error { return r.Scan(&result.busy, &result.frames, &result.copied) })
	})
	return result, err
}

func (s *sqliteDB) logPath() string { return s.path + "-wal" }
