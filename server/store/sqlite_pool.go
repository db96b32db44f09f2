package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync"
)

// driverConn is used without database/sql, whose locks and conversions take as long as SQLite does to find a row.
type driverConn interface {
	driver.Conn
	driver.ExecerContext
}

// sqliteConn is a connection, opened on first use, and its prepared statements.
type sqliteConn struct {
	conn       driverConn
	statements map[combined]*prepared
	deleted    bool // by its transaction
}

// sqlitePool lends the connection that was used last, since that has its statements prepared and its pages cached.
type sqlitePool struct {
	lent chan struct{} // a place for each connection

	mu   sync.Mutex
	idle []*sqliteConn
}

func newPool(size int) *sqlitePool { return &sqlitePool{lent: make(chan struct{}, size)} }

func (p *sqlitePool) take(ctx context.Context) (*sqliteConn, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case p.lent <- struct{}{}:
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return &sqliteConn{statements: map[combined]*prepared{}}, nil
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c, nil
}

func (p *sqlitePool) put(c *sqliteConn) {
	p.mu.Lock()
	p.idle = append(p.idle, c)
	p.mu.Unlock()
	<-p.lent
}

// close waits for the connections that are lent, and lends no more.
func (p *sqlitePool) close() (err error) {
	for range cap(p.lent) {
		p.lent <- struct{}{}
	}
	for _, c := range p.idle {
		for _, statement := range c.statements {
			err = errors.Join(err, statement.Close())
		}
		if c.conn != nil {
			err = errors.Join(err, c.conn.Close())
		}
	}
	p.idle = nil
	return err
}

// reopen lets a closed pool lend new connections.
func (p *sqlitePool) reopen() {
	for range cap(p.lent) {
		<-p.lent
	}
}
