package pass

import (
	"context"
	"iter"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Tables yields the same tables each time it is called. They must have the given
// columns, and may have others.
type Tables func(columns []string) iter.Seq2[design.Table, error]

// Rows is the Source of the rows that a tally was made of. It reports the memory
// of its passes as [sum.WithMeter] describes, and keeps the most until it is closed.
type Rows struct {
	tally   *estimate.Tally
	size    int64 // see Len
	reader  reader
	workers int

	mu                    sync.Mutex
	passBytes, blockBytes int64 // as told to the meter
}

// A reader deals a source's blocks to some workers, the same way each time, so that the same rows round alike.
type reader interface {
	read(ctx context.Context, p *Pass, workers []*worker) error
}

// worker is one goroutine of a pass.
type worker struct {
	*buffers
	rows   *Rows
	pass   *Pass
	totals Totals
	block  Block
	added  int64 // rows
}

type buffers struct {
	loaded    arena.Arena // has the frame's table, if the worker has read that itself
	frame     design.Frame
	scratch   arena.Arena
	workspace estimate.Workspace
}

var pooledBuffers = sync.Pool{New: func() any { return new(buffers) }}

// The totals of all the workers take at most this much, unless those of one do.
const totalsBytes = 128 << 20

// Len returns the rows that a pass goes over. They are fewer than the tally's if some stand for several.
func (r *Rows) Len() int64 { return r.size }

// Run implements Source.
func (r *Rows) Run(ctx context.Context, p Pass) (Totals, error) {
	totals, rows, err := r.run(ctx, p)
	if err == nil && p.Select.Thin <= 1 && rows != r.size {
		return nil, rowsDiffer()
	}
	return totals, err
}

func (r *Rows) run(ctx context.Context, p Pass) (_ Totals, rows int64, _ error) {
	bytes := p.Want.Bytes(&p)
	workers := make([]*worker, r.workersFor(p.Want, bytes))
	if err := r.cover(ctx, &r.passBytes, bytes*int64(len(workers))); err != nil {
		return nil, 0, err
	}
	for i := range workers {
		workers[i] = &worker{buffers: pooledBuffers.Get().(*buffers), rows: r, pass: &p, totals: p.Want.Start(&p)}
	}
	if err := r.reader.read(ctx, &p, workers); err != nil {
		return nil, 0, err
	}
	for i, w := range workers {
		if i > 0 {
			workers[0].totals.Add(w.totals)
		}
		rows += w.added
		w.release()
	}
	return workers[0].totals, rows, nil
}

func (r *Rows) workersFor(want Want, bytes int64) int {
	if _, inOrder := want.(*numberer); inOrder {
		return 1
	}
	// A further worker must save more than it costs to add its totals.
	const bytesWorthARow = 64
	worthwhile := 1 + r.size/(leastBlockRows+bytes/bytesWorthARow)/2
	return int(max(1, min(int64(r.workers), totalsBytes/(bytes+1), worthwhile)))
}

// cover raises one of the source's counts on the meter to at least so many bytes.
func (r *Rows) cover(ctx context.Context, metered *int64, bytes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if bytes <= *metered {
		return nil
	}
	if err := sum.Meter(ctx, bytes-*metered); err != nil {
		return err
	}
	*metered = bytes
	return nil
}

// Close gives the memory back.
func (r *Rows) Close(ctx context.Context) {
	_ = sum.Meter(ctx, -r.passBytes-r.blockBytes) // giving back is never refused
	r.passBytes, r.blockBytes = 0, 0
}

// release keeps the buffers for another pass, and lets go of the caller's tables.
func (w *worker) release() {
	w.frame = design.Frame{Scratch: w.frame.Scratch}
	w.workspace.Forget()
	pooledBuffers.Put(w.buffers)
}

// add takes a block whose first row has the given place.
func (w *worker) add(ctx context.Context, b *Block, place int) error {
	if int64(place+b.Len()) > w.rows.size {
		return rowsDiffer()
	}
	w.added += int64(b.Len())
	w.block = *b
	b = &w.block
	b.place, b.Scratch, b.Workspace, b.pass = place, &w.scratch, &w.workspace, w.pass
	b.applySelection()
	b.applyGuesses()
	w.totals.AddRows(b)
	w.scratch.Reset()
	if growing, ok := w.totals.(Growing); ok {
		if err := w.rows.cover(ctx, &w.rows.passBytes, growing.Held()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// addRun takes rows that have not been evaluated.
func (w *worker) addRun(ctx context.Context, f *design.Frame, r design.Run, place int) error {
	b := newBlock(w.pass.Coding, w.rows.tally, f, r, &w.scratch)
	return w.add(ctx, &b, place)
}

func rowsDiffer() error {
	return refusal.New(refusal.RowsDiffer, "a later pass had other rows than the first")
}

// leastBlockRows fill one of the kernel's blocks.
const leastBlockRows = 512

// blockRows returns how many rows of so many columns stay in a core's cache.
func blockRows(columns int) int {
	const cachedValues = 1 << 15
	return leastBlockRows * min(max(cachedValues/leastBlockRows/columns, 1), 4)
}

// blockRows is larger where a factor stays one column, since each block then pays for each level.
func (p *Pass) blockRows() int {
	const rowsPerLevel, mostValues = 16, 1 << 18
	columns, levels := p.Coding.BlockColumns()+2, p.Coding.Width()-p.Coding.BlockColumns()
	if p.Absorbed != nil || !keepsFactorsWhole(p.Want) {
		return blockRows(p.Coding.Width())
	}
	return max(blockRows(columns), min(rowsPerLevel*levels, mostValues/columns)/leastBlockRows*leastBlockRows)
}

// keepsFactorsWhole reports whether a want is known not to spread a factor over a column for each level.
func keepsFactorsWhole(want Want) bool {
	switch want := want.(type) {
	case Gram, Score:
		return true
	case Both:
		return keepsFactorsWhole(want[0])
	}
	return false
}

// cut yields a run's rows in blocks of some size.
func cut(r design.Run, size int) iter.Seq[design.Run] {
	return func(yield func(design.Run) bool) {
		for from := r.From; from < r.To; from += size {
			if !yield(design.Run{Key: r.Key, From: from, To: min(from+size, r.To)}) {
				return
			}
		}
	}
}

// thinned returns how many of a stretch of rows a selection takes.
func (s Selection) thinned(rows int) int { return (rows-1)/max(s.Thin, 1) + 1 }

// dropOutside takes out of a frame the rows of steps that their groups' tallies do not have.
func dropOutside(f *design.Frame, runs []design.Run, tallyOf func(group string) *estimate.Tally) []design.Run {
	if f.Steps == nil {
		return runs
	}
	outside, some := make([]bool, f.Rows), false
	for _, r := range runs {
		tally := tallyOf(r.Key.Group)
		if tally == nil {
			continue
		}
		first, last := tally.Steps()
		for row := r.From; row < r.To; row++ {
			if step := f.Step(row); step < first || step > last {
				outside[row], some = true, true
			}
		}
	}
	if !some {
		return runs
	}
	return f.Drop(runs, outside)
}
