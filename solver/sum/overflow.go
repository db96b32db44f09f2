package sum

import (
	"context"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
)

// An overflow takes the parts that a call has no room for.
type overflow struct {
	bytes int64
	take  func(Parts) error
}

type overflowKey struct{}

// WithOverflow returns a context under which Table and Stream hand their parts to take, and start
// afresh, whenever those pass so many bytes. So a key may come again. They hold at most twice that.
func WithOverflow(ctx context.Context, bytes int64, take func(Parts) error) context.Context {
	return context.WithValue(ctx, overflowKey{}, overflow{bytes, take})
}

// A worker hands in its parts at this size, or every core would come to hold
// a copy of every group.
const workerBytes = 64 << 20

// handIn moves a worker's parts to the total, if they have grown large.
func (p *pipeline) handIn(a *accumulator) error {
	if a.bytes < p.workerBytes {
		return nil
	}
	a.settle()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.total.take(&a.partSet); err != nil || p.overflow.take == nil || p.total.bytes < p.overflow.bytes {
		return err
	}
	if err := p.overflow.take(p.total.parts); err != nil {
		return err
	}
	p.total.parts, p.total.bytes = Parts{}, 0
	return p.total.check(0)
}

func newPipeline(ctx context.Context, d *design.Design) *pipeline {
	lanes := cores.Count()
	p := &pipeline{ctx: ctx, design: d, total: newPartSet(ctx, d), lanes: make([]chan chunk, lanes), loads: make(cores.Loads, lanes), workerBytes: workerBytes}
	if o, ok := ctx.Value(overflowKey{}).(overflow); ok {
		p.overflow, p.workerBytes = o, min(workerBytes, o.bytes/int64(lanes))
	}
	return p
}
