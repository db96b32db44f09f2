package client

import (
	"slices"
	"sort"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Sparse returns a column of so many numbers, which are 0 but in some ascending rows. NaN is missing.
func Sparse(name string, length uint32, rows []uint32, values []float64) *pb.Column {
	return &pb.Column{Name: name, SparseLength: length, SparseRows: rows, SparseNumbers: values, Type: pb.InputType_INPUT_TYPE_NUMERIC}
}

func isSparse(c *pb.Column) bool {
	return c.GetSparseLength() > 0 || len(c.GetSparseRows())+len(c.GetSparseNumbers()) > 0
}

// checkSparse is checkShape for a column that is sparse.
func checkSparse(c *pb.Column) *Error {
	if len(c.Numbers)+len(c.Integers)+len(c.Booleans)+len(c.Strings)+len(c.Codes)+len(c.Missing) > 0 {
		return badTable(c.Name, "is sparse, and so can hold no other values and list no rows as missing")
	}
	if len(c.SparseRows) != len(c.SparseNumbers) {
		return badTable(c.Name, "lists %d rows but has %d numbers", len(c.SparseRows), len(c.SparseNumbers))
	}
	for i, row := range c.SparseRows {
		if row >= c.SparseLength || i > 0 && row <= c.SparseRows[i-1] {
			return badTable(c.Name, "lists row %d out of order, twice, or beyond its length of %d", row, c.SparseLength)
		}
	}
	return nil
}

func sparseColumns(table *pb.Table) (sparse []*pb.Column) {
	for _, c := range table.GetColumns() {
		if isSparse(c) {
			sparse = append(sparse, c)
		}
	}
	return sparse
}

// mostRows returns how many a server lets so many sparse columns have, in a message of some size.
func mostRows(sparseColumns, bytes int) int {
	const fullColumnsPerMessage = 128
	if sparseColumns == 0 {
		return bytes
	}
	return max(bytes/8/((sparseColumns-1)/fullColumnsPerMessage+1), 1)
}

// sparseEnd is pieceEnd for the sparse columns alone, which have so many rows.
func sparseEnd(sparse []*pb.Column, start, rows, limit int) int {
	const listedBytes = 12
	most := min(rows-start, mostRows(len(sparse), limit))
	return start + max(1, sort.Search(most, func(last int) bool {
		listed := 0
		for _, c := range sparse {
			listed += listedBefore(c, start+last+1) - listedBefore(c, start)
		}
		return listedBytes*listed > limit
	}))
}

func listedBefore(c *pb.Column, row int) int {
	count, _ := slices.BinarySearch(c.SparseRows, uint32(row))
	return count
}

// sliceSparse gives out rows [start, end) of a column, and shares their numbers.
func sliceSparse(out, c *pb.Column, start, end int) {
	from, to := listedBefore(c, start), listedBefore(c, end)
	rows := make([]uint32, to-from)
	for i, row := range c.SparseRows[from:to] {
		rows[i] = row - uint32(start)
	}
	out.SparseLength, out.SparseRows, out.SparseNumbers = uint32(end-start), rows, c.SparseNumbers[from:to]
}
