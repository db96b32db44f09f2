package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
)

// sqliteSession looks at its context between statements and rows. Handing it to
// the driver would cost a goroutine for each statement.
type sqliteSession struct {
	ctx context.Context
	*sqliteConn
}

func (s sqliteSession) transact(begin string, body func(session) error) error {
	committed := false
	defer func() {
		if !committed {
			_ = s.once(`ROLLBACK`, nil, nil) // fails if SQLite has rolled back already
		}
	}()
	// Only this statement can wait, for another process, so only it is interrupted.
	if _, err := s.conn.ExecContext(s.ctx, begin, nil); err != nil {
		return classifySQLite(err)
	}
	if err := body(s); err != nil {
		return err
	}
	err := s.once(`COMMIT`, nil, nil)
	committed = err == nil
	return err
}

func (s sqliteSession) script(text string) error {
	_, err := s.conn.ExecContext(s.ctx, text, nil)
	return classifySQLite(err)
}

func (s sqliteSession) once(query string, args []any, each func(row) error) error {
	return s.execute(newStatement(query, 1, func(int) []any { return args }, each), 0, 1)
}

// The driver copies all that it is given at once, so these bound a call. The first is a power of 2.
const (
	mostCombined      = 16
	mostCombinedBytes = 1 << 20
)

// run takes several of a statement's times at once, since the driver takes longer to start one than SQLite to find or add a row.
func (s sqliteSession) run(st statement) error {
	copies := 1
	if st.times > 1 && combines(st) {
		copies = mostCombined
	}
	for i := 0; i < st.times; i += copies {
		for copies > st.times-i {
			copies /= 2
		}
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if err := s.execute(st, i, copies); err != nil {
			return err
		}
	}
	return nil
}

// execute runs some of a statement's times, from first on, in one call of the driver.
func (s sqliteSession) execute(st statement, first, copies int) error {
	p, err := s.prepare(combined{st.query, copies})
	if err != nil {
		return classifySQLite(err)
	}
	defer clear(p.values)
	bytes, err := p.setValues(st, first, copies)
	if err != nil {
		return err
	}
	if half := copies / 2; bytes > mostCombinedBytes && half > 0 {
		if err := s.execute(st, first, half); err != nil {
			return err
		}
		return s.execute(st, first+half, half)
	}
	if st.each == nil {
		_, err := p.ExecContext(context.Background(), p.values)
		return classifySQLite(err)
	}
	rows, err := p.QueryContext(context.Background(), p.values)
	if err != nil {
		return classifySQLite(err)
	}
	err = s.handRows(rows, st, first, copies)
	return cmp.Or(err, classifySQLite(rows.Close()))
}

func (s sqliteSession) handRows(rows driver.Rows, st statement, first, copies int) error {
	values := make([]driver.Value, len(rows.Columns()))
	own := sqliteRow(values)
	if copies > 1 {
		own = own[1:]
	}
	var current row = scanner{&own}
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return classifySQLite(err)
		}
		if err := s.ctx.Err(); err != nil {
			return err
		}
		i := first
		if copies > 1 {
			i += int(values[0].(int64))
		}
		if err := st.each(i, current); err != nil {
			return err
		}
	}
}
