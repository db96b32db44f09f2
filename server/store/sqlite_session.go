package store

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"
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
	if _, err := s.conn.ExecContext(s.ctx, begin); err != nil {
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
	_, err := s.conn.ExecContext(s.ctx, text)
	return classifySQLite(err)
}

func (s sqliteSession) once(query string, args []any, each func(row) error) error {
	return s.execute(newStatement(query, 1, func(int) []any { return args }, each), 0, 1)
}

// run looks up several keys in one query, since the driver takes longer to start a query than SQLite to find a row.
func (s sqliteSession) run(st statement) error {
	copies := 1
	if st.times > 1 && st.each != nil && strings.HasPrefix(st.query, "SELECT ") {
		copies = 16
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
	p, err := s.prepare(union{st.query, copies})
	if err != nil {
		return classifySQLite(err)
	}
	values := make([]any, 0, copies*len(p.arguments))
	for i := range copies {
		args := st.args(first + i)
		for _, at := range p.arguments {
			values = append(values, args[at])
		}
	}
	if st.each == nil {
		_, err := p.Exec(values...)
		return classifySQLite(err)
	}
	rows, err := p.Query(values...) //nolint:rowserrcheck // drain does
	if err != nil {
		return classifySQLite(err)
	}
	defer rows.Close()
	var numbered numberedRow
	return drain(rows, func(r row) error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if copies == 1 {
			return st.each(first, r)
		}
		if err := numbered.load(rows); err != nil {
			return classifySQLite(err)
		}
		return st.each(first+int(numbered.number), scanner{&numbered})
	}, classifySQLite)
}

// A union is copies of a query. If there are several, each row starts with the number of its copy.
type union struct {
	query  string
	copies int
}

// prepared has "?" for each placeholder, since the driver binds a numbered one by looking up its name.
type prepared struct {
	*sql.Stmt
	arguments []int // which one each "?" of a copy takes
}

var placeholder = regexp.MustCompile(`\$\d+`)

func (c *sqliteConn) prepare(u union) (p prepared, err error) {
	if p, known := c.statements[u]; known {
		return p, nil
	}
	query := placeholder.ReplaceAllStringFunc(u.query, func(name string) string {
		n, _ := strconv.Atoi(name[1:])
		p.arguments = append(p.arguments, n-1)
		return "?"
	})
	if u.copies > 1 {
		if strings.Contains(query, "ORDER BY") && !strings.Contains(query, "LIMIT") {
			query += " LIMIT -1" // without a limit, SQLite may ignore a subquery's order
		}
		copies := make([]string, u.copies)
		for i := range copies {
			copies[i] = fmt.Sprintf("SELECT %d, * FROM (%s)", i, query)
		}
		query = strings.Join(copies, " UNION ALL ")
	}
	if p.Stmt, err = c.conn.PrepareContext(context.Background(), query); err == nil {
		c.statements[u] = p
	}
	return p, err
}

// numberedRow is a row of a union, as its query alone would give it.
type numberedRow struct {
	rows             *sql.Rows
	number           int64
	onlyNumber, into []any
}

func (r *numberedRow) load(rows *sql.Rows) error {
	if r.rows == nil {
		columns, err := rows.Columns()
		if err != nil {
			return err
		}
		r.rows, r.onlyNumber = rows, []any{&r.number}
		for range columns[1:] {
			r.onlyNumber = append(r.onlyNumber, unread{})
		}
	}
	return rows.Scan(r.onlyNumber...)
}

func (r *numberedRow) Scan(into ...any) error {
	r.into = append(append(r.into[:0], unread{}), into...)
	return r.rows.Scan(r.into...)
}

type unread struct{}

func (unread) Scan(any) error { return nil }
