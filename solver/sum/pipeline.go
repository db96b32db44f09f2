package sum

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// pipeline deals chunks to the cores, and reports the error of the earliest chunk.
type pipeline struct {
	ctx     context.Context
	design  *design.Design
	lanes   []chan chunk // nil until a worker is needed
	loads   cores.Loads
	sent    int
	workers sync.WaitGroup
	results []*accumulator

	workerBytes int64
	overflow    overflow
	overflowed  atomic.Bool

	mu       sync.Mutex
	total    partSet
	err      error
	failedAt int
}

func newPipeline(ctx context.Context, d *design.Design) *pipeline {
	lanes := cores.Count()
	p := &pipeline{ctx: ctx, design: d, total: newPartSet(ctx, d), lanes: make([]chan chunk, lanes), loads: make(cores.Loads, lanes), workerBytes: workerBytes}
	if o, ok := ctx.Value(overflowKey{}).(overflow); ok {
		p.overflow, p.workerBytes = o, min(workerBytes, o.bytes/int64(lanes))
	}
	return p
}

func (p *pipeline) sumHere(c chunk) (Parts, error) {
	p.results = append(p.results, newAccumulator(p.ctx, p.design))
	if c.to > 0 {
		p.err = p.process(p.results[0], c)
		p.results[0].settle()
	}
	return p.result()
}

func (p *pipeline) send(c chunk) {
	lane := p.loads.Assign(c.to - c.from)
	p.sent++
	if p.lanes[lane] != nil {
		p.lanes[lane] <- c
		return
	}
	chunks, a := make(chan chunk, 2), newAccumulator(p.ctx, p.design)
	p.lanes[lane], p.results = chunks, append(p.results, a)
	if lane == 0 && len(p.design.Families) > manyFamilies {
		p.take(a, c)
		p.limitLanes(len(a.dense))
	} else {
		chunks <- c
	}
	p.workers.Go(func() {
		for c := range chunks {
			p.take(a, c)
		}
		p.catchUp(a)
		a.settle()
	})
}

// Each worker multiplies the columns of all the factors at once, and only their
// rows tell how many those are. So a design of many families sums its first chunk
// alone, and then takes as many cores as scratchForAll has room for.
const (
	manyFamilies  = 32
	scratchForAll = 160 << 20
)

func (p *pipeline) limitLanes(columns int) {
	perWorker := 1 + (tileBytes+productBytes)*columns*columns // the kernel's products, and the sum's
	room := max(2, scratchForAll/perWorker)
	p.lanes = p.lanes[:min(len(p.lanes), room)]
	p.loads = p.loads[:len(p.lanes)]
}

// take sums a chunk, or keeps it for later.
func (p *pipeline) take(a *accumulator, c chunk) {
	if !a.backlog.rows.Matches(c.table) {
		p.catchUp(a)
	}
	switch {
	case p.failedBefore(c.sequence):
	case a.backlog.goal == 0:
		p.failIn(c, p.processCatching(a, c))
	default:
		a.backlog.add(c, p.design.Summing.Inputs)
		p.fail(c.sequence, a.meterScratch())
		if a.backlog.full() {
			p.catchUp(a)
		}
	}
}

func (p *pipeline) catchUp(a *accumulator) {
	if b := &a.backlog; b.rows.Len() > 0 && !p.failedBefore(b.chunks[0].sequence) {
		err := p.processCatching(a, b.whole())
		p.failIn(b.culprit(err), err)
		b.empty()
	}
}

// workerPanic carries a panic, which a caller's own basis may raise, to the
// caller's goroutine, where it can be recovered.
type workerPanic struct{ value any }

func (workerPanic) Error() string { return "a worker panicked" }

func (p *pipeline) processCatching(a *accumulator, c chunk) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = workerPanic{value}
		}
	}()
	return p.process(a, c)
}

func (p *pipeline) process(a *accumulator, c chunk) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	return a.add(c, p.handIn)
}

// failIn is fail for the error of a chunk, which is its place if it names no row.
func (p *pipeline) failIn(c chunk, err error) {
	if e, ok := errors.AsType[*refusal.Error](err); ok && e.Row < 0 {
		e.Batch = c.batch
	}
	p.fail(c.sequence, err)
}

func (p *pipeline) fail(sequence int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && (p.err == nil || sequence < p.failedAt) {
		p.err, p.failedAt = err, sequence
	}
}

func (p *pipeline) failedBefore(sequence int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err != nil && p.failedAt < sequence
}

func (p *pipeline) wait() {
	for i, lane := range p.lanes {
		if lane != nil {
			close(lane)
			p.lanes[i] = nil
		}
	}
	p.workers.Wait()
}

func (p *pipeline) result() (Parts, error) {
	if caught, ok := errors.AsType[workerPanic](p.err); ok {
		panic(caught.value)
	}
	for _, a := range p.results {
		if p.err == nil {
			p.err = p.total.take(&a.partSet)
		}
		a.release()
	}
	if err := cmp.Or(p.err, p.ctx.Err()); err != nil {
		return nil, err
	}
	return p.total.parts, nil
}
