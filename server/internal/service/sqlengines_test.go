package service

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store/pgtest"
)

// An engine is a real database.
type engine struct {
	dialect pb.Dialect
	// text is the form of a literal, given its bytes in hexadecimal.
	text string
	// run runs some statements, and returns the one column of a query, with NaN for NULL.
	run func(setup, query string) (nums, error)
}

func inEachEngine(t *testing.T, test func(*testing.T, *rig, *engine)) {
	skipIfShort(t)
	for name, open := range map[string]func(*testing.T) *engine{"DuckDB": openDuckDB, "PostgreSQL": openPostgres, "SQLite": openSQLite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := open(t)
			test(t, start(t), e)
		})
	}
}

func orNaN(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	if math.IsNaN(*x) {
		return math.Inf(1) // which is no prediction, and is not NULL
	}
	return *x
}

func openSQLite(t *testing.T) *engine {
	return &engine{pb.Dialect_DIALECT_SQLITE, "CAST(x'%x' AS TEXT)", func(setup, query string) (values nums, err error) {
		db := must(sql.Open("sqlite", ":memory:"))
		defer db.Close()
		db.SetMaxOpenConns(1)
		must(db.ExecContext(t.Context(), "ATTACH ':memory:' AS shop;"+setup))
		rows, err := db.QueryContext(t.Context(), query)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var x *float64
			if err := rows.Scan(&x); err != nil {
				return nil, err
			}
			values = append(values, orNaN(x))
		}
		return values, rows.Err()
	}}
}

func openPostgres(t *testing.T) *engine {
	conn := must(pgx.Connect(t.Context(), pgtest.Start(t).Database(t)))
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	must(conn.Exec(t.Context(), "SET TimeZone = 'Asia/Tokyo'; SET jit = off"))
	return &engine{pb.Dialect_DIALECT_POSTGRES, `convert_from(decode('%x', 'hex'), 'UTF8')`, func(setup, query string) (nums, error) {
		tx := must(conn.Begin(t.Context()))
		defer func() { _ = tx.Rollback(t.Context()) }()
		must(tx.Exec(t.Context(), "CREATE SCHEMA shop;"+setup))
		rows, _ := tx.Query(t.Context(), query, pgx.QueryExecModeExec)
		values, err := pgx.CollectRows(rows, pgx.RowTo[*float64])
		return convertAll(values, orNaN), err
	}}
}

// openDuckDB needs its command line on the PATH. Without it a test is skipped, or fails if GRAMIAN_TEST_DUCKDB is "required".
func openDuckDB(t *testing.T) *engine {
	program, err := exec.LookPath("duckdb")
	if err != nil && os.Getenv("GRAMIAN_TEST_DUCKDB") == "required" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("DuckDB is not installed (pip install duckdb-cli)")
	}
	return &engine{pb.Dialect_DIALECT_DUCKDB, "decode(unhex('%x'))", func(setup, query string) (values nums, err error) {
		command := exec.CommandContext(t.Context(), program, "-init", os.DevNull, "-batch", "-bail", "-csv", "-noheader", "-nullvalue", "NULL")
		command.Stdin = strings.NewReader("SET TimeZone = 'Asia/Tokyo'; CREATE SCHEMA shop;" + setup + query + ";")
		var problems strings.Builder
		command.Stderr = &problems
		output, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("%w: %.500s", err, problems.String())
		}
		for field := range strings.FieldsSeq(string(output)) {
			var x *float64
			if field != "NULL" {
				x = new(must(strconv.ParseFloat(field, 64)))
			}
			values = append(values, orNaN(x))
		}
		return values, nil
	}}
}

// create returns the statements that make a table of some rows, with their places as the column "row".
func (e *engine) create(name string, t *pb.Table) string {
	columns, rows := texts{`"row" INTEGER`}, make(texts, solverTable(t).Len())
	for _, c := range t.Columns {
		columns = append(columns, `"`+strings.ReplaceAll(c.Name, `"`, `""`)+`" `+e.typeOf(c))
	}
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, %s)", i, strings.Join(convertAll(t.Columns, func(c *pb.Column) string { return e.literal(c, i) }), ", "))
	}
	return fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s VALUES %[3]s;\n", name, strings.Join(columns, ", "), strings.Join(rows, ",\n"))
}

func (e *engine) typeOf(c *pb.Column) string {
	switch {
	case c.WallClock:
		return "TIMESTAMP"
	case c.Type == pb.InputType_INPUT_TYPE_DATETIME && c.Strings != nil:
		return "DATE"
	case c.Type == pb.InputType_INPUT_TYPE_DATETIME:
		return "TIMESTAMPTZ"
	case c.Numbers != nil:
		return "DOUBLE PRECISION"
	case c.Integers != nil:
		return "BIGINT"
	case c.Booleans != nil:
		return "BOOLEAN"
	}
	return "TEXT"
}

func (e *engine) literal(c *pb.Column, row int) string {
	dated, sqlite := c.Type == pb.InputType_INPUT_TYPE_DATETIME, e.dialect == pb.Dialect_DIALECT_SQLITE
	switch {
	case slices.Contains(c.Missing, uint32(row)):
		return "NULL"
	case c.Integers != nil:
		return fmt.Sprint(c.Integers[row])
	case c.Booleans != nil:
		return fmt.Sprint(c.Booleans[row])
	case c.Strings != nil && dated:
		return "'" + c.Strings[row] + "'"
	case c.Strings != nil:
		return fmt.Sprintf(e.text, c.Strings[row])
	}
	x := c.Numbers[row]
	switch {
	case c.WallClock:
		return time.UnixMilli(int64(x * 1000)).UTC().Format("'2006-01-02 15:04:05.999'")
	case dated:
		return time.UnixMilli(int64(x * 1000)).In(time.FixedZone("", -3*3600)).Format("'2006-01-02T15:04:05.999Z07:00'")
	case sqlite && math.IsNaN(x):
		return "NULL"
	case sqlite && math.IsInf(x, 0):
		return fmt.Sprint(math.Copysign(9, x), "e999")
	case math.IsInf(x, 0):
		return strings.Replace(fmt.Sprintf("'%vinity'", x), "+", "", 1)
	case sqlite:
		return fmt.Sprint(x)
	}
	return fmt.Sprintf("'%v'", x)
}
