package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A database may vanish without closing its connections, as in a failover. No
// timeout on a statement can tell that from a long query or a wait for a lock.
// So Ping keeps a connection of its own, on which nothing is slow, and takes
// the loss of that one for the loss of all.

// pingTimeout is how long the database may take to answer a query that needs no work.
const pingTimeout = 5 * time.Second

var errLost = fmt.Errorf("%w: the connection to the database was lost", ErrUnavailable)

// A generation is the connections made since the database was last lost.
type generation struct {
	*pgxpool.Pool
	lost context.Context
	lose context.CancelFunc
}

func newGeneration(config *pgxpool.Config) (*generation, error) {
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, classifyPostgres(err)
	}
	lost, lose := context.WithCancel(context.Background())
	return &generation{Pool: pool, lost: lost, lose: lose}, nil
}

// use runs work on the current generation, and interrupts it if that is lost.
func (p *postgresDB) use(ctx context.Context, work func(context.Context, *generation) error) error {
	g := p.current.Load()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.lost, cancel)()
	err := work(ctx, g)
	if errors.Is(err, ErrUnavailable) && g.lost.Err() != nil {
		return errLost
	}
	return err
}

// abandon fails every call that waits for the database. Later ones connect afresh.
func (p *postgresDB) abandon() error {
	next, err := newGeneration(p.config)
	if err != nil {
		return err
	}
	old := p.current.Swap(next)
	old.lose()
	go old.Close() // the driver gives each silent connection 15 seconds
	return nil
}

func (p *postgresDB) Ping(ctx context.Context) error {
	p.pinging.Lock()
	defer p.pinging.Unlock()
	connected := p.pinger != nil
	readOnly, err := p.askPinger(ctx)
	if err != nil {
		p.hangUp(ctx)
		lost := connected || errors.Is(err, context.DeadlineExceeded)
		if lost && ctx.Err() == nil {
			err = errors.Join(err, p.abandon())
		}
		return classifyPostgres(err)
	}
	if readOnly && !p.findWritable(ctx) {
		p.readOnly = true
		return ErrReadOnly
	}
	if readOnly || p.readOnly {
		p.current.Load().Reset()
	}
	p.readOnly = false
	return nil
}

// askPinger connects first if it must. That has its own timeout, for each host in turn.
func (p *postgresDB) askPinger(ctx context.Context) (readOnly bool, err error) {
	if p.pinger == nil {
		if p.pinger, err = pgx.ConnectConfig(ctx, p.config.ConnConfig); err != nil {
			return false, err
		}
	}
	return askReadOnly(ctx, p.pinger)
}

// findWritable tries a new session, and makes it the pinger if it takes writes. A read-only one may
// stay so for life, even once the setting has changed or the host's name leads to a new primary.
func (p *postgresDB) findWritable(ctx context.Context) bool {
	conn, err := pgx.ConnectConfig(ctx, p.config.ConnConfig)
	if err != nil {
		return false
	}
	if readOnly, err := askReadOnly(ctx, conn); readOnly || err != nil {
		_ = conn.Close(ctx)
		return false
	}
	p.hangUp(ctx)
	p.pinger = conn
	return true
}

func askReadOnly(ctx context.Context, conn *pgx.Conn) (readOnly bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	const query = `SELECT current_setting('transaction_read_only')::boolean, max(version) FROM gramian_migrations`
	err = conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&readOnly, nil)
	return readOnly, err
}

func (p *postgresDB) hangUp(ctx context.Context) {
	if p.pinger != nil {
		_ = p.pinger.Close(ctx) // the socket is closed either way
		p.pinger = nil
	}
}
