package sum

import (
	"context"
	"iter"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// Table checks and sums a table's rows, on all cores. Rows with a missing value
// are skipped and counted, and rows of weight 0 do not count.
func Table(ctx context.Context, d *design.Design, t design.Table) (Parts, error) {
	return sumTables(ctx, d, func(yield func(design.Table, error) bool) { yield(t, nil) }, false)
}

// Stream is Table over any number of tables, in constant memory. It goes on
// to the next table while it sums the last, so a table must not change once it
// is yielded. An error in the stream is returned as it is.
func Stream(ctx context.Context, d *design.Design, tables iter.Seq2[design.Table, error]) (Parts, error) {
	return sumTables(ctx, d, tables, true)
}

// chunk is the rows that one core takes at a time.
type chunk struct {
	table    *design.BoundTable
	batch    int // the table's place in a stream, or -1
	from, to int
	sequence int
	pieces   []chunk // those that a backlog has copied into its table
}

func sumTables(ctx context.Context, d *design.Design, tables iter.Seq2[design.Table, error], stream bool) (Parts, error) {
	p := newPipeline(ctx, d)
	defer p.wait()
	batch := -1
	for t, err := range tables {
		if stream {
			batch++
		}
		var table *design.BoundTable
		if err == nil {
			table, err = d.BindSettled(t)
			err = refusal.InBatch(err, batch)
		}
		if err != nil {
			p.fail(p.sent, err)
			break
		}
		size := d.ChunkRowsOf((table.Rows-1)/len(p.lanes) + 1)
		if stream {
			size = min(size, d.ChunkRows())
		}
		size = d.ListingChunkRows(table, size)
		if !stream && table.Rows <= size {
			return p.sumHere(chunk{table: table, batch: batch, to: table.Rows})
		}
		for from := 0; from < table.Rows && !p.failedBefore(p.sent); from += size {
			p.send(chunk{table: table, batch: batch, from: from, to: from + min(size, table.Rows-from), sequence: p.sent})
		}
		if p.failedBefore(p.sent) {
			break
		}
	}
	p.wait()
	return p.result()
}
