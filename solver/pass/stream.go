package pass

import (
	"context"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
)

// Stream returns the source that reads one group's tables anew for each pass, on so many cores.
func Stream(tables Tables, tally *estimate.Tally, workers int) *Rows {
	return &Rows{tally: tally, size: tally.Rows(), workers: workers, reader: &stream{tables: tables}}
}

type stream struct {
	tables Tables
	places []int // of each chunk's first row, once a pass has taken them in order
}

// chunk is the rows that one core evaluates at a time.
type chunk struct {
	table    *design.BoundTable
	from, to int
	index    int // in the pass
}

func (s *stream) read(ctx context.Context, p *Pass, workers []*worker) error {
	lanes := make([]chan chunk, len(workers))
	for i := range lanes {
		lanes[i] = make(chan chunk, 2)
	}
	_, numbering := p.Want.(*numberer)
	if numbering {
		s.places = []int{0}
	}
	return Together(ctx, len(workers)+1, func(ctx context.Context, i int) error {
		if i == len(workers) {
			return s.deal(ctx, p, lanes)
		}
		for c := range lanes[i] {
			rows, err := s.add(ctx, workers[i], c)
			if err != nil {
				return err
			}
			if numbering {
				s.places = append(s.places, s.places[c.index]+rows)
			}
		}
		return nil
	})
}

// add returns how many of the chunk's rows are the source's.
func (s *stream) add(ctx context.Context, w *worker, c chunk) (rows int, err error) {
	place := 0
	if s.places != nil {
		if c.index >= len(s.places) {
			return 0, rowsDiffer()
		}
		place = s.places[c.index]
	}
	return w.addChunk(ctx, c, place)
}

// addChunk evaluates and takes the rows of a chunk that are the source's, and returns how many those are.
func (w *worker) addChunk(ctx context.Context, c chunk, place int) (rows int, err error) {
	d, f := w.pass.Coding.Design, &w.frame
	size := w.pass.blockRows()
	f.Load(d, d.Passing.Listing(w.pass.Coding.Model.Response), c.table, c.from, c.to)
	for _, run := range dropOutside(f, f.SortIntoGroups(), func(string) *estimate.Tally { return w.rows.tally }) {
		for r := range cut(run, size) {
			if err := w.addRun(ctx, f, r, place+rows); err != nil {
				return 0, err
			}
			rows += r.To - r.From
		}
	}
	return rows, nil
}

func (s *stream) deal(ctx context.Context, p *Pass, lanes []chan chunk) error {
	for _, lane := range lanes {
		defer close(lane)
	}
	sent, loads := 0, make(cores.Loads, len(lanes))
	return eachChunk(p.Coding.Design, s.tables, func(c chunk) error {
		c.index, c.to = sent, c.from+p.Select.thinned(c.to-c.from)
		select {
		case lanes[loads.Assign(c.to-c.from)] <- c:
			sent++
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func eachChunk(d *design.Design, tables Tables, visit func(chunk) error) error {
	for t, err := range tables(d.InputNames()) {
		if err != nil {
			return err
		}
		table, err := d.BindSettled(t)
		if err != nil {
			return err
		}
		size := d.ListingChunkRows(table, d.ChunkRows())
		for from := 0; from < table.Rows; from += size {
			if err := visit(chunk{table: table, from: from, to: min(from+size, table.Rows)}); err != nil {
				return err
			}
		}
	}
	return nil
}
