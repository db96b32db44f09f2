package report

import (
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/structpb"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// KeptHeader names the columns of the rows that a model keeps.
func KeptHeader(m *pb.Model) (names []string) {
	for _, input := range m.Inputs {
		names = append(names, input.Name)
	}
	return names
}

// KeptCells spells rows that a model has given back, so that a fit of them reads the same values.
func KeptCells(m *pb.Model, table *pb.Table) *Echo {
	echo, rows := &Echo{}, client.Rows(table)
	columns, cells := keptColumns(m, table), make([]string, len(m.Inputs))
	for row := range rows {
		for i, column := range columns {
			cells[i] = cellText(column(row))
		}
		echo.Add(cells, rows)
	}
	return echo
}

// KeptObjects is KeptCells for JSON. Unlike columns, which have their own codes, the objects of several tables can be joined.
func KeptObjects(m *pb.Model, table *pb.Table) *pb.Table {
	objects, columns := &pb.Table{}, keptColumns(m, table)
	for row := range client.Rows(table) {
		fields := make(map[string]*structpb.Value, len(columns))
		for i, column := range columns {
			fields[m.Inputs[i].Name] = column(row)
		}
		objects.Rows = append(objects.Rows, &structpb.Struct{Fields: fields})
	}
	return objects
}

func cellText(v *structpb.Value) string {
	switch v := v.Kind.(type) {
	case *structpb.Value_NumberValue:
		return Exact(v.NumberValue)
	case *structpb.Value_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	}
	return v.GetStringValue()
}

// keptColumns returns, for each of the model's inputs, its value in a row.
func keptColumns(m *pb.Model, table *pb.Table) (columns []func(row int) *structpb.Value) {
	dates := &pb.Time{EpochSeconds: true, Zone: m.Spec.GetTime().GetZone()}
	for i, c := range table.Columns {
		columns = append(columns, func(row int) *structpb.Value {
			switch {
			case len(c.Codes) > 0:
				return structpb.NewStringValue(c.Strings[c.Codes[row]])
			case len(c.Strings) > 0:
				return structpb.NewStringValue(c.Strings[row])
			case len(c.Integers) > 0 && m.Inputs[i].Type == pb.InputType_INPUT_TYPE_TEXT: // a key, which may be beyond 2^53
				return structpb.NewStringValue(strconv.FormatInt(c.Integers[row], 10))
			}
			return numberAs(m.Inputs[i].Type, numberAt(c, row), dates)
		})
	}
	return columns
}

// numberAt returns NaN for a column that is not there.
func numberAt(c *pb.Column, row int) float64 {
	switch {
	case c == nil:
		return math.NaN()
	case len(c.Numbers) > 0:
		return c.Numbers[row]
	case len(c.Integers) > 0:
		return float64(c.Integers[row])
	}
	if i, listed := slices.BinarySearch(c.SparseRows, uint32(row)); listed {
		return c.SparseNumbers[i]
	}
	return 0
}

func numberAs(kind pb.InputType, x float64, dates *pb.Time) *structpb.Value {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return structpb.NewNullValue()
	case kind == pb.InputType_INPUT_TYPE_BOOLEAN:
		return structpb.NewBoolValue(x != 0)
	case kind == pb.InputType_INPUT_TYPE_DATETIME:
		return structpb.NewStringValue(Time(dates, x))
	}
	return structpb.NewNumberValue(x)
}
