package pass

import (
	"context"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/arena"
)

// A Loader has tables that any goroutine may read, and all of whose rows are to be fitted.
type Loader interface {
	// Sizes returns the rows of each table.
	Sizes() []int
	Load(table int, scratch *arena.Arena) (*design.BoundTable, error)
}

// Load returns the source in which each of so many cores reads its own tables, anew for
// each pass. If they have at most so many rows in all, it keeps them from the first.
func Load(tables Loader, tally *estimate.Tally, workers int, heldRows int64) *Rows {
	l := &loaded{loader: tables, sizes: tables.Sizes()}
	source := &Rows{tally: tally, workers: workers, reader: l}
	for _, size := range l.sizes {
		source.size += int64(size)
	}
	if source.size <= heldRows {
		l.held = make([]*design.BoundTable, len(l.sizes))
	}
	return source
}

type loaded struct {
	loader Loader
	sizes  []int
	held   []*design.BoundTable // nil if they are too large
}

func (l *loaded) read(ctx context.Context, _ *Pass, workers []*worker) error {
	return Together(ctx, len(workers), func(ctx context.Context, own int) error {
		loads, place := make(cores.Loads, len(workers)), 0
		for i, size := range l.sizes {
			if loads.Assign(size) == own {
				if err := l.add(ctx, workers[own], i, place); err != nil {
					return err
				}
			}
			place += size
		}
		return nil
	})
}

func (l *loaded) add(ctx context.Context, w *worker, i, place int) error {
	table, err := l.table(w, i)
	if err != nil {
		return err
	}
	d := w.pass.Coding.Design
	size := d.ListingChunkRows(table, d.ChunkRows())
	for from := 0; from < table.Rows; from += size {
		rows := w.pass.Select.thinned(min(size, table.Rows-from))
		if _, err := w.addChunk(ctx, chunk{table: table, from: from, to: from + rows}, place+from); err != nil {
			return err
		}
	}
	return nil
}

func (l *loaded) table(w *worker, i int) (_ *design.BoundTable, err error) {
	if l.held == nil {
		w.loaded.Reset()
		return l.loader.Load(i, &w.loaded)
	}
	if l.held[i] == nil {
		l.held[i], err = l.loader.Load(i, new(arena.Arena))
	}
	return l.held[i], err
}
