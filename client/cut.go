package client

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	// Each message waits a round trip for room, and the server pools buffers of up to 2 MiB.
	usualMessageBytes = 2<<20 - 16<<10
	// A batch costs the server a sum for each part in it, so it should have many rows of each.
	groupedBatchBytes = 12 << 20
)

// forBatches returns a client that cuts tables into batches for this spec.
func (c *Client) forBatches(ctx context.Context, spec *pb.ModelSpec) *Client {
	if c.config.MessageBytes > 0 || !c.hasManyParts(ctx, spec) {
		return c
	}
	grouped := *c
	grouped.config.MessageBytes = groupedBatchBytes
	return &grouped
}

// hasManyParts reports whether a spec has groups or labels. Only the server can tell if its
// random terms make labels. Speed alone depends on that, so a server that does not say is no error.
func (c *Client) hasManyParts(ctx context.Context, spec *pb.ModelSpec) bool {
	if spec == nil {
		return false
	}
	if len(spec.GroupBy) > 0 || spec.PartitionBy != "" {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	description, _ := c.rpc().DescribeFormula(ctx, &pb.DescribeFormulaRequest{Spec: spec})
	return len(description.GetLabelColumns()) > 0
}

// A piece is the rows of one message.
type piece struct {
	table *pb.Table
	from  location
	last  bool // no more pieces come from this table
	// tableRows counts those of the whole table, if it was cut.
	tableRows int
}

// messageBytes returns the size to cut a table to. The server pays about 8·p²
// bytes for each batch of p columns, which should stay small beside the rows.
func (c *Client) messageBytes(table *pb.Table) int {
	if c.config.MessageBytes > 0 {
		return c.config.MessageBytes
	}
	p := min(len(table.GetColumns()), 1000)
	return min(max(usualMessageBytes, 32*p*p), 16<<20)
}

// fitsOneMessage gives some slack, so that a caller's batch of about the usual
// size is not cut into a large piece and a crumb. Only columns are cut.
func (c *Client) fitsOneMessage(table *pb.Table) bool {
	limit := c.messageBytes(table)
	if c.config.MessageBytes <= 0 {
		limit *= 2
	}
	return Rows(table) <= 1 || Rows(table) <= mostRows(len(sparseColumns(table)), limit) && proto.Size(table) <= limit
}

// cut yields a table in order, as at least one piece. The pieces share its
// numbers. number is the table's place among the caller's, or -1.
func (c *Client) cut(table *pb.Table, number int) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		if c.fitsOneMessage(table) {
			yield(piece{table: table, from: location{number, 0}, last: true}, nil)
			return
		}
		if err := checkShape(table); err != nil {
			yield(piece{}, err.place(location{number, 0}))
			return
		}
		cutters := newCutters(table)
		for start, rows := 0, Rows(table); start < rows; {
			end := pieceEnd(table, start, c.messageBytes(table))
			if !yield(piece{table: take(table, cutters, start, end), from: location{number, start}, last: end == rows, tableRows: rows}, nil) {
				return
			}
			start = end
		}
	}
}

// cutAll cuts a stream of tables. The stream's own error ends it.
func (c *Client) cutAll(tables iter.Seq2[*pb.Table, error]) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		if tables == nil {
			return
		}
		number := 0
		for table, err := range tables {
			if err != nil {
				yield(piece{}, err)
				return
			}
			for p, err := range c.cut(table, number) {
				if !yield(p, err) || err != nil {
					return
				}
			}
			number++
		}
	}
}

// checkShape finds the faults that cutting would hide from the server.
func checkShape(table *pb.Table) *Error {
	rows := Rows(table)
	for _, c := range table.Columns {
		if len(table.Rows) > 0 {
			return badTable(c.GetName(), "is in a table that has rows too")
		}
		if length(c) != rows {
			return badTable(c.GetName(), "has %d rows, but column %q has %d", length(c), table.Columns[0].GetName(), rows)
		}
		if isSparse(c) {
			if err := checkSparse(c); err != nil {
				return err
			}
		}
		if kindsHeld(c) > 1 {
			return badTable(c.Name, "must hold only one of numbers, integers, strings and booleans")
		}
		if len(c.Missing) > 0 && int(slices.Max(c.Missing)) >= rows {
			return badTable(c.Name, "lists row %d as missing, but has %d rows", slices.Max(c.Missing), rows)
		}
	}
	return nil
}

func kindsHeld(c *pb.Column) (kinds int) {
	for _, values := range []int{len(c.Numbers), len(c.Integers), len(c.Booleans), len(c.Strings) + len(c.Codes)} {
		if values > 0 {
			kinds++
		}
	}
	return kinds
}

// pieceEnd returns the row after the last that fits in a piece from start.
func pieceEnd(table *pb.Table, start, limit int) int {
	rowBytes := 0
	var text []*pb.Column
	for _, c := range table.Columns {
		limit -= len(c.Name) + 16
		switch {
		case isSparse(c):
			limit -= 24
		case len(c.Numbers) > 0:
			rowBytes += 8
		case len(c.Integers) > 0:
			rowBytes += 10
		case len(c.Booleans) > 0:
			rowBytes++
		default:
			text = append(text, c)
		}
		if len(c.Missing) > 0 {
			rowBytes += 3
		}
	}
	rows := Rows(table)
	if sparse := sparseColumns(table); sparse != nil {
		limit /= 2 // for them, and as much for the others
		rows = sparseEnd(sparse, start, rows, limit)
	}
	if rowBytes > 0 && text == nil {
		return min(rows, start+max(1, limit/rowBytes))
	}
	for row := start; row < rows; row++ {
		limit -= rowBytes
		if len(table.Rows) > 0 {
			limit -= 1 + protowire.SizeBytes(proto.Size(table.Rows[row]))
		}
		for _, c := range text {
			limit -= textBytes(c, row)
		}
		if limit < 0 {
			return max(row, start+1)
		}
	}
	return rows
}

// textBytes bounds a cell's size by supposing that no dictionary entry repeats.
func textBytes(c *pb.Column, row int) int {
	if len(c.Codes) == 0 {
		return 1 + protowire.SizeBytes(len(c.Strings[row]))
	}
	if code := int(c.Codes[row]); code < len(c.Strings) {
		return 4 + protowire.SizeBytes(len(c.Strings[code]))
	}
	return 7
}

// A cutter takes consecutive runs of rows from one column.
type cutter struct {
	*pb.Column
	missing []uint32 // those not yet taken, ascending
	recoded []uint32 // for each code, 1 + its code in the current piece, or 0
}

func newCutters(table *pb.Table) []cutter {
	cutters := make([]cutter, len(table.GetColumns()))
	for i, column := range table.GetColumns() {
		cutters[i] = cutter{Column: column, missing: slices.Sorted(slices.Values(column.Missing))}
	}
	return cutters
}

func take(table *pb.Table, cutters []cutter, start, end int) *pb.Table {
	if len(cutters) == 0 {
		return &pb.Table{Rows: table.Rows[start:end]}
	}
	columns := make([]*pb.Column, len(cutters))
	for i := range cutters {
		columns[i] = cutters[i].next(start, end)
	}
	return Table(columns...)
}

// Slice returns a table's rows from start up to end, which must lie within it.
// The two tables share their numbers.
func Slice(table *pb.Table, start, end int) *pb.Table {
	if start == end {
		return Table()
	}
	return take(table, newCutters(table), start, end)
}

func (c *cutter) next(start, end int) *pb.Column {
	out := &pb.Column{Name: c.Name, Type: c.Type, WallClock: c.WallClock, FromObjects: c.FromObjects}
	switch {
	case isSparse(c.Column):
		sliceSparse(out, c.Column, start, end)
	case len(c.Numbers) > 0:
		out.Numbers = c.Numbers[start:end]
	case len(c.Integers) > 0:
		out.Integers = c.Integers[start:end]
	case len(c.Booleans) > 0:
		out.Booleans = c.Booleans[start:end]
	case len(c.Codes) > 0:
		out.Strings, out.Codes = c.recode(c.Codes[start:end])
	default:
		out.Strings = c.Strings[start:end]
	}
	for len(c.missing) > 0 && int(c.missing[0]) < end {
		if int(c.missing[0]) >= start {
			out.Missing = append(out.Missing, c.missing[0]-uint32(start))
		}
		c.missing = c.missing[1:]
	}
	return out
}

// recode gives a piece a dictionary of only the entries that it uses.
func (c *cutter) recode(codes []uint32) (dictionary []string, recoded []uint32) {
	if c.recoded == nil {
		c.recoded = make([]uint32, len(c.Strings))
	}
	recoded = make([]uint32, len(codes))
	var used []uint32
	for i, code := range codes {
		if int(code) >= len(c.Strings) {
			recoded[i] = math.MaxUint32 // still out of range, for the server to judge
			continue
		}
		if c.recoded[code] == 0 {
			dictionary, used = append(dictionary, c.Strings[code]), append(used, code)
			c.recoded[code] = uint32(len(used))
		}
		recoded[i] = c.recoded[code] - 1
	}
	for _, code := range used {
		c.recoded[code] = 0
	}
	if dictionary == nil {
		dictionary = []string{""} // codes need a dictionary even when every row is missing
	}
	return dictionary, recoded
}
