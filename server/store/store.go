// Package store keeps models in SQLite or PostgreSQL.
//
// It knows keys, counts, opaque sums, blocks and Records, and no regression. Both databases run
// the same SQL; a backend supplies only connections, locks and the meaning of
// its errors.
package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Every error from the database wraps one of these. The rest of its text is
// the driver's: fit for a log, not for a caller.
var (
	ErrFull        = errors.New("the store is full")
	ErrDamaged     = errors.New("the store is damaged")
	ErrUnavailable = errors.New("the store is unavailable")
)

// ErrReadOnly is Ping's answer for a database that serves reads alone.
var ErrReadOnly = fmt.Errorf("%w: the database is read-only", ErrUnavailable)

// ErrTooNew refuses a store that a later release has migrated.
var ErrTooNew = errors.New("the store was written by a newer version of Gramian; upgrade to open it")

// Store is a database of models. Any number of processes may share one.
type Store interface {
	// Probe tells, in one point query, whether what is cached of a model and
	// one of its groups is current. A missing model gives the zero Probe.
	Probe(ctx context.Context, id, group string, horizon int64) (Probe, error)
	// View runs read on one snapshot, which holds every commit made before the call.
	View(ctx context.Context, read func(*Tx) error) error
	// Update runs write with the named models locked, whether they exist or not.
	// If write returns nil, its changes are on disk when Update does.
	Update(ctx context.Context, ids []string, write func(*Tx) error) error
	// Backlog returns the ids of the models that have pending rollups or a Rebuild.
	Backlog(ctx context.Context) ([]string, error)
	// Erase hastens the removal of deleted models and parts from the database's files, which goes on without it too.
	Erase(ctx context.Context) error
	// Writers is how many updates of different models can run at once.
	Writers() int
	// Ping fails unless the database answers and takes writes. If the database has
	// fallen silent, Ping also fails the calls that wait for it, so call it regularly.
	Ping(ctx context.Context) error
	// Close ends the connections. No call may be in progress.
	Close() error
}

// Open opens the store at a file path or a postgres:// URL, creating or
// migrating its tables as needed.
func Open(ctx context.Context, location string) (Store, error) {
	db, err := connect(ctx, location)
	if err != nil {
		return nil, err
	}
	return migrated(ctx, db)
}

// OpenScratch makes a new SQLite file, which Close removes. Its commits are not synced, nor its deletions erased.
func OpenScratch(ctx context.Context, path string) (Store, error) {
	db, err := openSQLite(ctx, path, true)
	if err != nil {
		return nil, err
	}
	return migrated(ctx, db)
}

func migrated(ctx context.Context, db backend) (Store, error) {
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &sqlStore{db}, nil
}

func connect(ctx context.Context, location string) (backend, error) {
	switch {
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		return openPostgres(ctx, location)
	case location == "", strings.Contains(location, "://"), strings.Contains(location, "password="):
		// A mistyped URL is not quoted, nor made into a file name: it may hold a password.
		return nil, errors.New("the store must be a file path or a postgres:// URL")
	default:
		return openSQLite(ctx, location, false)
	}
}

// A backend is what differs between the databases.
type backend interface {
	// point runs one short query outside any transaction, and never waits for one.
	point(ctx context.Context, query string, args []any, each func(row) error) error
	view(ctx context.Context, read func(session) error) error
	update(ctx context.Context, locks []string, write func(session) error) error
	// dialect fills in the placeholders of a migration.
	dialect() *strings.Replacer
	Erase(ctx context.Context) error
	Writers() int
	Ping(ctx context.Context) error
	Close() error
}

// A session is an open transaction.
type session interface {
	// run executes a statement's times in order, as fast as the database allows.
	run(statement) error
	// script executes several statements that have no arguments.
	script(text string) error
	// noteDeletion says that the transaction has deleted what must not stay readable.
	noteDeletion()
}

// A statement is a query to execute some times, each with its own arguments.
type statement struct {
	query string
	times int
	args  func(i int) []any
	each  func(i int, r row) error // may be nil
}

func newStatement(query string, times int, args func(int) []any, each func(row) error) statement {
	s := statement{query: query, times: times, args: args}
	if each != nil {
		s.each = func(_ int, r row) error { return each(r) }
	}
	return s
}

// hand passes on a row of the i-th execution.
func (s *statement) hand(i int, r row) error {
	if s.each == nil {
		return nil
	}
	return s.each(i, r)
}

type row interface{ Scan(into ...any) error }

type sqlStore struct{ backend }

// Probe is the state of a model and of one of its groups.
type Probe struct {
	UID               string
	Version, Revision int64
	Updated           time.Time
	Group             GroupState
}

func (s *sqlStore) Probe(ctx context.Context, id, group string, horizon int64) (Probe, error) {
	const query = `SELECT m.uid, m.version, m.definition_stamp, m.updated, coalesce(g.version, 0), coalesce(g.stamp, 0), g.coverage, ` + newestStep + `
		FROM gramian_models m LEFT JOIN gramian_groups g ON g.model = m.model AND g.grp = $3 WHERE m.id = $2`
	p := Probe{Group: GroupState{Key: group}}
	err := s.point(ctx, query, []any{horizon, []byte(id), []byte(group)}, func(r row) error {
		var updated int64
		err := r.Scan(&p.UID, &p.Version, &p.Revision, &updated, &p.Group.Version, &p.Group.Stamp, &p.Group.Coverage, &p.Group.Newest)
		p.Updated = time.UnixMicro(updated)
		return err
	})
	return p, err
}

func (s *sqlStore) View(ctx context.Context, read func(*Tx) error) error {
	return s.view(ctx, func(open session) error { return read(&Tx{open}) })
}

func (s *sqlStore) Update(ctx context.Context, ids []string, write func(*Tx) error) error {
	return s.update(ctx, ids, func(open session) error { return write(&Tx{open}) })
}

// Tx is a transaction. It serves one goroutine, and a callback that is handed
// rows must not use it.
type Tx struct{ session session }

func (tx *Tx) exec(query string, args ...any) error {
	return tx.query(query, nil, args...)
}

func (tx *Tx) query(query string, each func(row) error, args ...any) error {
	return tx.session.run(newStatement(query, 1, func(int) []any { return args }, each))
}

// forEach runs a statement for each item.
func forEach[T any](tx *Tx, query string, items []T, args func(T) []any, each func(row) error) error {
	if len(items) == 0 {
		return nil
	}
	return tx.session.run(newStatement(query, len(items), func(i int) []any { return args(items[i]) }, each))
}

// text scans a column of bytes into a string.
type text string

func (t *text) Scan(value any) error {
	data, ok := value.([]byte)
	if !ok {
		return fmt.Errorf("a key is a %T", value)
	}
	*t = text(data)
	return nil
}

// integers is a column of bytes that holds eight for each number.
type integers []int64

func (list *integers) Scan(value any) error {
	data, ok := value.([]byte)
	if !ok && value != nil || len(data)%8 != 0 {
		return errors.New("a list of numbers is malformed")
	}
	for *list = nil; len(data) > 0; data = data[8:] {
		*list = append(*list, int64(binary.LittleEndian.Uint64(data)))
	}
	return nil
}

func (list integers) bytes() []byte {
	data := make([]byte, 0, 8*len(list))
	for _, n := range list {
		data = binary.LittleEndian.AppendUint64(data, uint64(n))
	}
	return data
}

func collectText(all *[]string) func(row) error {
	return func(r row) error {
		var one text
		err := r.Scan(&one)
		*all = append(*all, string(one))
		return err
	}
}

// blob keeps nil from being stored as NULL.
func blob(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

// scanner reports a value of the wrong type as damage.
type scanner struct{ row }

func (s scanner) Scan(into ...any) error {
	if err := s.row.Scan(into...); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}
