package sqlgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A writer writes a statement's stages.
type writer struct {
	*statement
	prefix     string // of the names of a chain's stages, which must not hide the table
	names      map[*expr]string
	references map[*expr]string // to the columns of the stages so far
}

// chain writes stages that each select from the one before.
func (w writer) chain(firstRow, row, from, fence string) {
	w.put("WITH ")
	for i, stage := range w.stages {
		if i > 0 {
			w.put(",\n")
			firstRow, from = row, fmt.Sprintf("\n  FROM %s%d AS s", w.prefix, i)
		}
		w.put(w.prefix, strconv.Itoa(i+1), " AS (SELECT ", firstRow)
		w.selectList(stage.columns)
		w.put(from)
		w.joins(stage.joins)
		w.put(fence, ")")
		for _, e := range stage.columns {
			w.references[e] = "s." + w.names[e]
		}
	}
}

// laterals writes stages that each see all those before. Each reads a point, which cannot be hashed.
// PostgreSQL might otherwise cache it by its inputs, and fail if they were many.
func (w writer) laterals() {
	w.put("\nCROSS JOIN (SELECT NULL::point AS uncached OFFSET 0) AS s0")
	count := 0
	for _, stage := range w.stages {
		w.joins(stage.joins)
		for columns := range slices.Chunk(stage.columns, w.Dialect.columns) {
			count++
			name := "s" + strconv.Itoa(count)
			w.put("\nCROSS JOIN LATERAL (SELECT s0.uncached,")
			w.selectList(columns)
			w.put(" OFFSET 0) AS ", name) // or each column would be computed wherever it is used
			for _, e := range columns {
				w.references[e] = name + "." + w.names[e]
			}
		}
	}
}

func (w writer) selectList(columns []*expr) {
	for i, e := range columns {
		if i > 0 {
			w.put(",")
		}
		if reference := w.references[e]; reference != "" {
			w.put(" ", reference)
			continue
		}
		w.put("\n    ")
		w.expression(e)
		w.put(" AS ", w.names[e])
	}
}

func (w writer) expression(e *expr) {
	if reference := w.references[e]; reference != "" {
		w.put(reference)
	} else {
		e.eachPiece(func(text string) { w.put(text) }, w.expression)
	}
}

func (w writer) joins(joins []*join) {
	for _, j := range joins {
		w.put("\n  LEFT JOIN (")
		if w.shape == packed {
			w.lists(j)
		} else {
			w.values(j)
		}
		w.put(") AS ", j.name(), " ON ")
		for i, k := range j.keys {
			if i > 0 {
				w.put(" AND ")
			}
			w.put(j.column(i), " = ")
			if w.shape == correlated {
				w.put("+") // without an affinity, so that SQLite indexes the list
			}
			w.put(w.references[k.expr])
		}
	}
}

// SQLite's estimate of a list's length overflows at 32,768 rows, and it then builds no index.
const valuesRows = 16_000

func (w writer) values(j *join) {
	count := 0
	for row, spelling := range j.rows {
		separator, double := ",", ""
		if count%valuesRows == 0 {
			separator, double = "SELECT * FROM (VALUES", w.double // the first row gives the types
		}
		if count > 0 && count%valuesRows == 0 {
			w.put(") AS v UNION ALL ")
		}
		count++
		cells := make([]string, 0, len(j.keys)+len(j.columns))
		for i, k := range j.keys {
			cells = append(cells, w.keyLiteral(k, spelling[i]))
			if k.number != nil {
				cells[i] += double
			}
		}
		for _, p := range j.columns {
			cells = append(cells, spell(p.at(row))+double)
		}
		w.put(separator, "\n    (", strings.Join(cells, ", "), ")")
	}
	w.put(") AS v")
}

// lists writes each column as one text to split, which DuckDB reads ten times as fast as VALUES.
func (w writer) lists(j *join) {
	w.put("SELECT")
	for i := range len(j.keys) + len(j.columns) {
		var cells []string
		for row, spelling := range j.rows {
			if i < len(j.keys) {
				cells = append(cells, spelling[i])
			} else {
				cells = append(cells, spell(j.columns[i-len(j.keys)].at(row)))
			}
		}
		if i > 0 {
			w.put(",")
		}
		separator := spareCharacter(cells...)
		w.put("\n    unnest(string_split(", w.quote(strings.Join(cells, separator)), ", '", separator, "'))")
		if i >= len(j.keys) || j.keys[i].number != nil {
			w.put("::DOUBLE")
		}
		w.put(" AS column", strconv.Itoa(i+1))
	}
}
