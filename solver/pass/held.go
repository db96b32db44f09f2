package pass

import (
	"context"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/arena"
)

// Held is the rows of some groups, evaluated once for all their passes.
type Held struct{ byGroup map[string][]piece }

// piece is some rows of one group. Its block is in the coding of the last pass.
type piece struct {
	frame *design.Frame
	run   design.Run
	place int
	block Block
}

// Hold evaluates the rows of some groups' tallies, on so many cores. With several groups it
// takes each table whole, since a group then has fewer and longer runs.
func Hold(ctx context.Context, d *design.Design, tables Tables, tallies map[string]*estimate.Tally, workers int) (*Held, error) {
	var chunks []chunk
	err := eachChunk(d, tables, func(c chunk) error {
		if len(tallies) > 1 && c.from > 0 {
			chunks[len(chunks)-1].to = c.to
		} else {
			chunks = append(chunks, c)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	frames, runs := make([]design.Frame, len(chunks)), make([][]design.Run, len(chunks))
	err = InParallel(ctx, workers, len(chunks), func(_ context.Context, i int) error {
		f, c := &frames[i], chunks[i]
		f.Load(d, d.Passing, c.table, c.from, c.to)
		runs[i] = dropOutside(f, f.SortIntoGroups(), func(group string) *estimate.Tally { return tallies[group] })
		return nil
	})
	h := &Held{byGroup: make(map[string][]piece, len(tallies))}
	for i := range frames {
		for _, r := range runs[i] {
			h.byGroup[r.Key.Group] = append(h.byGroup[r.Key.Group], piece{frame: &frames[i], run: r})
		}
	}
	return h, err
}

// Source returns that of one group, whose passes take so many cores. It
// keeps its blocks between passes if they take no more than so many bytes.
func (h *Held) Source(group string, tally *estimate.Tally, workers int, cacheBytes int64) *Rows {
	return &Rows{tally: tally, size: tally.Rows(), workers: workers, reader: &held{runs: h.byGroup[group], cacheBytes: cacheBytes}}
}

func (h *Held) rows(group string) (rows int64) {
	for _, p := range h.byGroup[group] {
		rows += int64(p.run.To - p.run.From)
	}
	return rows
}

type held struct {
	runs       []piece
	cacheBytes int64

	coding *estimate.Coding
	pieces []piece
	caches bool // the pieces keep their blocks
}

func (h *held) read(ctx context.Context, p *Pass, workers []*worker) error {
	if h.coding != p.Coding {
		if err := h.cut(ctx, p.Coding, workers[0].rows); err != nil {
			return err
		}
	}
	return Together(ctx, len(workers), func(ctx context.Context, own int) error {
		loads := make(cores.Loads, len(workers))
		for i := range h.pieces {
			p := &h.pieces[i]
			if loads.Assign(p.run.To-p.run.From) != own {
				continue
			}
			if err := h.add(ctx, workers[own], p); err != nil {
				return err
			}
		}
		return nil
	})
}

func (h *held) cut(ctx context.Context, c *estimate.Coding, source *Rows) error {
	h.coding, h.pieces = c, nil
	place := 0
	for _, whole := range h.runs {
		for r := range cut(whole.run, blockRows(c.Width())) {
			h.pieces = append(h.pieces, piece{frame: whole.frame, run: r, place: place})
			place += r.To - r.From
		}
	}
	const beside = 4 // the columns of the response and the weights
	bytes := 8 * int64(place) * int64(c.BlockColumns()+beside)
	if h.caches = bytes <= h.cacheBytes; !h.caches {
		return nil
	}
	return source.cover(ctx, &source.blockBytes, bytes)
}

func (h *held) add(ctx context.Context, w *worker, p *piece) error {
	if s := w.pass.Select; s.Thin > 1 || !h.caches {
		r := p.run
		r.To = r.From + s.thinned(r.To-r.From)
		return w.addRun(ctx, p.frame, r, p.place)
	}
	if p.block.Frame == nil {
		p.block = newBlock(w.pass.Coding, w.rows.tally, p.frame, p.run, new(arena.Arena))
	}
	return w.add(ctx, &p.block, p.place)
}
