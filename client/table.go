package client

import (
	"iter"
	"math"
	"time"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Table returns a table of columns, which must have one length.
func Table(columns ...*pb.Column) *pb.Table { return &pb.Table{Columns: columns} }

// Numbers returns a numeric column. NaN is missing.
func Numbers(name string, values []float64) *pb.Column {
	return &pb.Column{Name: name, Numbers: values, Type: pb.InputType_INPUT_TYPE_NUMERIC}
}

// Integers returns a numeric column whose values stay exact as keys beyond 2^53.
func Integers(name string, values []int64) *pb.Column {
	return &pb.Column{Name: name, Integers: values, Type: pb.InputType_INPUT_TYPE_NUMERIC}
}

// Strings returns a column of text. "" is missing.
func Strings(name string, values []string) *pb.Column {
	return &pb.Column{Name: name, Strings: values}
}

// Categories returns a column of text in which row i holds levels[codes[i]].
// It travels and is read faster than Strings when values repeat.
func Categories(name string, levels []string, codes []uint32) *pb.Column {
	if len(codes) == 0 {
		levels = nil // or they would be taken for rows
	}
	return &pb.Column{Name: name, Strings: levels, Codes: codes}
}

// Bools returns a column of true and false.
func Bools(name string, values []bool) *pb.Column {
	return &pb.Column{Name: name, Booleans: values}
}

// Times returns a column of datetimes. The zero time is missing.
func Times(name string, values []time.Time) *pb.Column {
	numbers := make([]float64, len(values))
	for i, value := range values {
		numbers[i] = float64(value.Unix()) + float64(value.Nanosecond())/1e9
		if value.IsZero() {
			numbers[i] = math.NaN()
		}
	}
	return &pb.Column{Name: name, Numbers: numbers, Type: pb.InputType_INPUT_TYPE_DATETIME}
}

// Tables makes a stream of tables that are at hand, for FitStream and Diagnose.
func Tables(tables ...*pb.Table) iter.Seq2[*pb.Table, error] {
	return func(yield func(*pb.Table, error) bool) {
		for _, table := range tables {
			if !yield(table, nil) {
				return
			}
		}
	}
}

// Rows returns the number of rows in a table.
func Rows(table *pb.Table) int {
	if len(table.GetColumns()) == 0 {
		return len(table.GetRows())
	}
	return length(table.GetColumns()[0])
}

func length(c *pb.Column) int {
	if isSparse(c) {
		return int(c.GetSparseLength())
	}
	if len(c.GetCodes()) > 0 {
		return len(c.GetCodes())
	}
	return max(len(c.GetNumbers()), len(c.GetIntegers()), len(c.GetBooleans()), len(c.GetStrings()))
}
