package sqlgen

import (
	"slices"
	"strconv"

	"example.com/gramian/solver/design"
)

// A key chooses among a table's rows. It is a column of the data, or else a factor's level or a spline's piece.
type key struct {
	column   string
	variable int
}

// A factor is a variable's power less one, or a column of its basis.
type factor struct{ variable, index int }

// A table has a row for each combination of some keys. One without keys has a single row.
type table struct {
	keys    []key
	rows    []string // GroupKeys
	index   map[string]int
	columns []*parameter
	byName  map[parameterName]*parameter
}

// A parameter is the coefficient of a monomial in a quantity.
type parameter struct {
	quantity
	monomial []factor
	values   []float64 // by row; those past its end are 0
}

type parameterName struct {
	quantity
	monomial string
}

func (p *parameter) at(row int) float64 {
	if row >= len(p.values) {
		return 0
	}
	return p.values[row]
}

// A place is a row of a table.
type place struct {
	id     string // of the table
	keys   []key
	values []string
}

func (p place) with(k key, value string) place {
	id := p.id + strconv.Itoa(k.variable) + strconv.Quote(k.column)
	return place{id, append(slices.Clip(p.keys), k), append(slices.Clip(p.values), value)}
}

// withColumns takes the GroupKey of some columns.
func (p place) withColumns(columns []string, values string) place {
	for i, value := range design.GroupValues(values) {
		p = p.with(key{column: columns[i]}, value)
	}
	return p
}

// apart returns the place in a second table with the same keys. That has what an
// earlier stage needs, which so does not have to carry the coefficients.
func (p place) apart() place {
	p.id = "apart" + p.id
	return p
}

// row finds a place, and makes it if it is new.
func (m *Model) row(p place) (*table, int) {
	t := m.byID[p.id]
	if t == nil {
		t = &table{keys: p.keys, index: map[string]int{}, byName: map[parameterName]*parameter{}}
		m.byID[p.id], m.tables = t, append(m.tables, t)
	}
	values := design.GroupKey(p.values...)
	row, found := t.index[values]
	if !found {
		row = len(t.rows)
		t.index[values], t.rows = row, append(t.rows, values)
		m.bytes += rowBytes + 4*int64(len(values))
	}
	return t, row
}

// The memory of a row and of a parameter, with what writing makes of them.
const (
	rowBytes       = 256
	parameterBytes = 4096
)

func (m *Model) cell(at place, q quantity, monomial []factor) *float64 {
	t, row := m.row(at)
	var spelt []byte
	for _, f := range monomial {
		spelt = append(spelt, strconv.Itoa(f.variable)+"."+strconv.Itoa(f.index)+" "...)
	}
	name := parameterName{q, string(spelt)}
	p := t.byName[name]
	if p == nil {
		p = &parameter{quantity: q, monomial: monomial}
		t.byName[name], t.columns = p, append(t.columns, p)
		m.bytes += parameterBytes
	}
	if more := row + 1 - len(p.values); more > 0 {
		p.values = append(p.values, make([]float64, more)...)
		m.bytes += 16 * int64(more)
	}
	return &p.values[row]
}

func (m *Model) add(at place, q quantity, monomial []factor, x float64) {
	if x != 0 {
		*m.cell(at, q, monomial) += x
	}
}
