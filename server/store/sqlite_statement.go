package store

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// combined is copies of a query, as one. If there are several, each row that it gives starts with the number of its copy.
type combined struct {
	query  string
	copies int
}

var insertOfValues = regexp.MustCompile(`^INSERT (INTO [^$?]*VALUES )(\([^()]*\))$`)

// combines reports whether a statement's times are quicker combined. An upsert's are not: to be
// able to undo just that statement, SQLite would copy each page that it changes to a temporary file.
func combines(st statement) bool {
	if st.each != nil {
		return strings.HasPrefix(st.query, "SELECT ")
	}
	return insertOfValues.MatchString(st.query)
}

// combine writes the copies of a SELECT as a union, and those of an INSERT as a list of rows.
func combine(query string, copies int) string {
	if copies == 1 {
		return query
	}
	if match := insertOfValues.FindStringSubmatch(query); match != nil {
		into, row := match[1], match[2]
		// OR FAIL leaves the undoing to the transaction.
		return "INSERT OR FAIL " + into + strings.Repeat(row+", ", copies-1) + row
	}
	if strings.Contains(query, "ORDER BY") && !strings.Contains(query, "LIMIT") {
		query += " LIMIT -1" // without a limit, SQLite may ignore a subquery's order
	}
	selects := make([]string, copies)
	for i := range selects {
		selects[i] = fmt.Sprintf("SELECT %d, * FROM (%s)", i, query)
	}
	return strings.Join(selects, " UNION ALL ")
}

type driverStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// prepared has "?" for each placeholder, since the driver binds a numbered one by looking up its name.
type prepared struct {
	driverStatement
	arguments []int               // which one each "?" of a copy takes
	values    []driver.NamedValue // room for those of all copies
}

var placeholder = regexp.MustCompile(`\$\d+`)

func (c *sqliteConn) prepare(what combined) (*prepared, error) {
	if p, known := c.statements[what]; known {
		return p, nil
	}
	p := &prepared{}
	query := placeholder.ReplaceAllStringFunc(what.query, func(name string) string {
		n, _ := strconv.Atoi(name[1:])
		p.arguments = append(p.arguments, n-1)
		return "?"
	})
	compiled, err := c.conn.Prepare(combine(query, what.copies))
	if err != nil {
		return nil, err
	}
	p.driverStatement = compiled.(driverStatement)
	p.values = make([]driver.NamedValue, what.copies*len(p.arguments))
	c.statements[what] = p
	return p, nil
}

// setValues takes the arguments of some of a statement's times, and returns the size of their blobs.
func (p *prepared) setValues(st statement, first, copies int) (bytes int, err error) {
	n := 0
	for i := range copies {
		args := st.args(first + i)
		for _, at := range p.arguments {
			value, err := driver.DefaultParameterConverter.ConvertValue(args[at])
			if err != nil {
				return 0, err
			}
			if data, ok := value.([]byte); ok {
				bytes += len(data)
			}
			p.values[n] = driver.NamedValue{Ordinal: n + 1, Value: value}
			n++
		}
	}
	return bytes, nil
}
