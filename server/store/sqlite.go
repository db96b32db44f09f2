package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// busyTimeout is how long to wait for another process's write.
	busyTimeout   = 60 * time.Second
	sqliteReaders = 8
)

// sqliteDB keeps its connections in separate pools, so that a point query waits
// for no snapshot and a snapshot for no write.
type sqliteDB struct {
	name                                  string // for the driver
	closed                                atomic.Bool
	writer, viewers, probes, checkpointer *sqlitePool

	path       string
	logTooLong chan struct{}
	scratch    bool        // see OpenScratch
	hasDeleted atomic.Bool // whether this process has
	stop       context.CancelFunc
	running    sync.WaitGroup
}

func openSQLite(ctx context.Context, path string, scratch bool) (backend, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = createPrivate(path, scratch)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path) // as SQLite does, to place its log
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	// FULL makes a commit outlive a power cut. On macOS that also takes fullfsync, since fsync there stops at the drive's cache.
	safety := "_synchronous=FULL&_pragma=fullfsync(1)&_pragma=secure_delete(1)"
	if scratch {
		safety = "_synchronous=OFF"
	}
	// The size limit shrinks the log after a large write.
	settings := fmt.Sprintf("_busy_timeout=%d&_pragma=journal_size_limit(%d)&%s", busyTimeout.Milliseconds(), logBytes, safety)
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings}
	background, stop := context.WithCancel(context.Background())
	s := &sqliteDB{
		name: name.String(), writer: newPool(1), viewers: newPool(sqliteReaders), probes: newPool(sqliteReaders / 2), checkpointer: newPool(1),
		path: path, logTooLong: make(chan struct{}, 1), scratch: scratch, stop: stop,
	}
	if err := s.useWAL(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the store %s: %w", path, err), s.Close())
	}
	if !scratch {
		_ = s.rewrite(ctx) // a store must open on a full disk too, and Erase then says what is missing
		s.running.Go(func() { s.followDeletions(background) })
	}
	s.running.Go(func() { s.limitLog(background) })
	return s, nil
}

// creating orders the creation of a file before any connection to it in this
// process: closing a file drops all the locks that the process has on it.
var creating sync.Mutex

// createPrivate makes a missing store readable by its owner alone. SQLite gives
// the -wal and -shm files the same mode.
func createPrivate(path string, mustBeNew bool) error {
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	case err != nil:
		return err
	case mustBeNew:
		return fmt.Errorf("a scratch store must be a new file, and %s exists", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file", path)
	case info.Size() == 0 && info.Mode().Perm()&0o077 != 0:
		return os.Chmod(path, 0o600)
	}
	return nil
}

// useWAL lets readers run beside the writer. SQLite does not wait for the lock
// that the switch needs, so two processes that open a new file must retry.
func (s *sqliteDB) useWAL(ctx context.Context) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(5 * time.Millisecond) {
		err := s.borrow(ctx, s.writer, func(open sqliteSession) error { return open.script(`PRAGMA journal_mode = WAL`) })
		if sqliteCode(err)&0xff != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *sqliteDB) borrow(ctx context.Context, pool *sqlitePool, use func(sqliteSession) error) error {
	c, err := pool.take(ctx)
	if err != nil {
		return err
	}
	defer pool.put(c)
	if c.conn == nil {
		if c.conn, err = s.connect(); err != nil {
			return classifySQLite(err)
		}
	}
	return use(sqliteSession{ctx, c})
}

func (s *sqliteDB) connect() (driverConn, error) {
	if s.closed.Load() {
		return nil, errors.New("the database is closed")
	}
	conn, err := new(sqlite.Driver).Open(s.name)
	if err != nil {
		return nil, err
	}
	return conn.(driverConn), nil
}

func (s *sqliteDB) point(ctx context.Context, query string, args []any, each func(row) error) error {
	return s.borrow(ctx, s.probes, func(open sqliteSession) error { return open.once(query, args, each) })
}

func (s *sqliteDB) view(ctx context.Context, read func(session) error) error {
	return s.borrow(ctx, s.viewers, func(open sqliteSession) error { return open.transact(`BEGIN`, read) })
}

// update needs no locks on models: SQLite has one writer at a time.
func (s *sqliteDB) update(ctx context.Context, _ []string, write func(session) error) error {
	return s.write(ctx, func(open sqliteSession) error {
		open.deleted = false
		if err := write(open); !open.deleted || s.scratch || err != nil {
			return err
		}
		s.hasDeleted.Store(true)
		return open.setMark(newMark())
	})
}

func (s *sqliteDB) write(ctx context.Context, body func(sqliteSession) error) error {
	defer s.watchLog()
	return s.borrow(ctx, s.writer, func(open sqliteSession) error {
		return open.transact(`BEGIN IMMEDIATE`, func(session) error { return body(open) })
	})
}

func (s *sqliteDB) dialect() *strings.Replacer {
	return strings.NewReplacer("{{bytes}}", "BLOB", "{{clustered}}", "WITHOUT ROWID")
}

func (s *sqliteDB) Writers() int { return 1 }

func (s *sqliteDB) Ping(ctx context.Context) error {
	return s.point(ctx, `SELECT max(version) FROM gramian_migrations`, nil, nil)
}

func (s *sqliteDB) Close() error {
	s.stop()
	s.running.Wait()
	if s.hasDeleted.Swap(false) {
		ctx, cancel := context.WithTimeout(context.Background(), eraseOnClose)
		defer cancel()
		_ = s.eraseFully(ctx) // or else the next process to open the store does
	}
	s.closed.Store(true)
	var errs []error
	for _, pool := range []*sqlitePool{s.probes, s.viewers, s.writer, s.checkpointer} {
		errs = append(errs, pool.close())
		defer pool.reopen() // a late call then finds the database closed
	}
	if s.scratch {
		errs = append(errs, os.RemoveAll(s.path)) // SQLite has removed its log
	}
	return errors.Join(errs...)
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return sqlite3.SQLITE_OK
}

func classifySQLite(err error) error {
	if err == nil {
		return nil
	}
	kind := ErrUnavailable
	switch code := sqliteCode(err); {
	case code == sqlite3.SQLITE_FULL, code == sqlite3.SQLITE_IOERR_SHMSIZE:
		kind = ErrFull
	case code&0xff == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		kind = ErrDamaged
	}
	return fmt.Errorf("%w: %w", kind, err)
}
