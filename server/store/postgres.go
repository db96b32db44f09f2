package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"
)

const (
	defaultConnections = 16
	// pipelineDepth is how many statements share a round trip.
	pipelineDepth = 2000

	// Settings are local to a transaction, so they work behind a pooler. Every
	// statement here has an index, and a plan cached while a table was small
	// must not scan it once it is large.
	beginView = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off; SET LOCAL jit = off`
	// The timeout frees the locks of a replica that has frozen or vanished. A commit
	// is acknowledged to a caller, so it waits for the disk whatever the database's
	// default; only remote_apply promises more than "on".
	beginUpdate = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
		SET LOCAL idle_in_transaction_session_timeout = '60s';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply'`
)

// PostgreSQL's error codes.
const (
	readOnlyTransaction   = "25006"
	insufficientPrivilege = "42501"
	diskFull              = "53100"
	dataCorrupted         = "XX001"
	indexCorrupted        = "XX002"
)

type postgresDB struct {
	config  *pgxpool.Config
	current atomic.Pointer[generation]
	// Snapshots take at most half of the pool and writers a quarter, which leaves room for point queries.
	viewers *semaphore.Weighted
	writers int

	pinging  sync.Mutex
	pinger   *pgx.Conn // nil until Ping has connected again
	readOnly bool      // when last pinged
}

func openPostgres(ctx context.Context, location string) (backend, error) {
	config, err := pgxpool.ParseConfig(location)
	// With a bare "/", "?" or "#" in the password, part of it would be taken for
	// the host or the database, which errors quote. The parser's error may quote it too.
	_, rest, _ := strings.Cut(location, "://")
	if at := strings.LastIndex(rest, "@"); err != nil || at >= 0 && strings.ContainsAny(rest[:at], "/?#@") {
		return nil, errors.New("the store's postgres:// URL is not valid: check its settings and the files that they name, " +
			"and percent-encode any of @ / ? # % in a name or password")
	}
	if !strings.Contains(location, "pool_max_conns=") {
		config.MaxConns = defaultConnections
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	size := int(config.MaxConns)
	p := &postgresDB{config: config, viewers: semaphore.NewWeighted(int64(max(1, size/2))), writers: max(1, size/4)}
	if p.pinger, err = pgx.ConnectConfig(ctx, config.ConnConfig); err != nil {
		return nil, classifyPostgres(err)
	}
	pooled, err := behindPooler(ctx, p.pinger)
	if err != nil {
		p.hangUp(ctx)
		return nil, classifyPostgres(err)
	}
	if pooled && !strings.Contains(location, "default_query_exec_mode=") {
		// A pooler may give each transaction another session, which lacks our prepared statements.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	first, err := newGeneration(config)
	if err != nil {
		p.hangUp(ctx)
		return nil, err
	}
	p.current.Store(first)
	return p, nil
}

// behindPooler says whether something such as PgBouncer stands before the
// database. It must make up the process id that it announces to a client.
func behindPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer cancel()
	var pid uint32
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
		return false, err
	}
	return pid != conn.PgConn().PID(), nil
}

func (p *postgresDB) point(ctx context.Context, query string, args []any, each func(row) error) error {
	return p.use(ctx, func(ctx context.Context, g *generation) error {
		rows, _ := g.Query(ctx, query, args...) // the rows carry the error
		defer rows.Close()
		return drain(rows, each, g.classify)
	})
}

func (p *postgresDB) view(ctx context.Context, read func(session) error) error {
	return p.use(ctx, func(ctx context.Context, g *generation) error {
		if err := p.viewers.Acquire(ctx, 1); err != nil {
			return g.classify(err)
		}
		defer p.viewers.Release(1)
		return g.transact(ctx, beginView, read)
	})
}

// update takes advisory locks, which unlike row locks cover a model that does
// not exist yet. Taking them in one order rules out deadlock.
func (p *postgresDB) update(ctx context.Context, locks []string, write func(session) error) error {
	keys := make([]int64, len(locks))
	for i, name := range locks {
		keys[i] = int64(xxh3.HashString("gramian/" + name))
	}
	slices.Sort(keys)
	lockAndWrite := func(open session) error {
		lock := func(key int64) []any { return []any{key} }
		if err := forEach(&Tx{open}, `SELECT pg_advisory_xact_lock($1)`, slices.Compact(keys), lock, nil); err != nil {
			return err
		}
		return write(open)
	}
	return p.use(ctx, func(ctx context.Context, g *generation) error { return g.transact(ctx, beginUpdate, lockAndWrite) })
}

func (g *generation) transact(ctx context.Context, begin string, body func(session) error) error {
	tx, err := g.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return g.classify(err)
	}
	defer tx.Rollback(ctx) //nolint:errcheck // a failed rollback closes the connection
	if err := body(postgresSession{ctx, g, tx}); err != nil {
		return err
	}
	return g.classify(tx.Commit(ctx))
}

func (p *postgresDB) dialect() *strings.Replacer {
	return strings.NewReplacer("{{bytes}}", "BYTEA", "{{clustered}}", "")
}

// Erase leaves deleted rows to PostgreSQL's own vacuuming.
func (p *postgresDB) Erase(context.Context) error { return nil }

func (p *postgresDB) Writers() int { return p.writers }

func (p *postgresDB) Close() error {
	p.hangUp(context.Background())
	p.current.Load().Close()
	return nil
}

// classify also drops the idle connections once one is found cut, so that a
// restart of the database fails one call and not one for each connection. It
// drops them too when one is read-only, since a new one may not be.
func (g *generation) classify(err error) error {
	if err == nil {
		return nil
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	cancelled := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	useless := answered && (refusal.SeverityUnlocalized == "FATAL" || refusal.Code == readOnlyTransaction)
	if useless || !answered && !cancelled {
		g.Reset()
	}
	return classifyPostgres(err)
}

func classifyPostgres(err error) error {
	kind := ErrUnavailable
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch e.Code {
		case diskFull:
			kind = ErrFull
		case dataCorrupted, indexCorrupted:
			kind = ErrDamaged
		case insufficientPrivilege:
			err = fmt.Errorf("%w; the role must own Gramian's tables, and to create them needs GRANT CREATE ON SCHEMA public", err)
		}
	}
	return fmt.Errorf("%w: %w", kind, err)
}

type postgresSession struct {
	ctx context.Context
	db  *generation
	tx  pgx.Tx
}

func (s postgresSession) run(st statement) error {
	for start := 0; start < st.times; start += pipelineDepth {
		if err := s.send(st, start, min(st.times, start+pipelineDepth)); err != nil {
			return err
		}
	}
	return nil
}

// send makes one round trip for a statement's executions from start up to end.
func (s postgresSession) send(st statement, start, end int) error {
	var batch pgx.Batch
	for i := start; i < end; i++ {
		batch.Queue(st.query, st.args(i)...)
	}
	results := s.tx.SendBatch(s.ctx, &batch)
	defer results.Close()
	for i := start; i < end; i++ {
		rows, _ := results.Query() // the rows carry the error
		err := drain(rows, func(r row) error { return st.hand(i, r) }, s.db.classify)
		rows.Close()
		if err != nil {
			return err
		}
	}
	return s.db.classify(results.Close())
}

func (postgresSession) noteDeletion() {}

func (s postgresSession) script(text string) error {
	_, err := s.tx.Exec(s.ctx, text)
	return s.db.classify(err)
}

// drain hands every row to each. An error of the driver's goes through classify.
func drain(rows pgx.Rows, each func(row) error, classify func(error) error) error {
	for rows.Next() {
		if each == nil {
			continue
		}
		if err := each(scanner{rows}); err != nil {
			return err
		}
	}
	return classify(rows.Err())
}
