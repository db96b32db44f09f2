package sum

import (
	"context"
)

// An overflow takes the parts that a call has no room for.
type overflow struct {
	bytes int64
	take  func(Parts) error
}

type overflowKey struct{}

// WithOverflow returns a context under which Table and Stream hand their parts to take, and start
// afresh, whenever those pass so many bytes. So a key may come again, and take may be
// called on several cores at once. They hold at most twice those bytes.
func WithOverflow(ctx context.Context, bytes int64, take func(Parts) error) context.Context {
	return context.WithValue(ctx, overflowKey{}, overflow{bytes, take})
}

// A worker hands in its parts at this size, or every core would come to hold
// a copy of every group.
const workerBytes = 64 << 20

// handIn moves a worker's parts to the total, if they have grown large. Once that has
// overflowed, nothing is gained by adding to it, and each worker has its share of the room.
func (p *pipeline) handIn(a *accumulator) error {
	if a.bytes < p.workerBytes {
		return nil
	}
	if p.overflowed.Load() {
		if a.bytes < 2*p.workerBytes {
			return nil
		}
		a.settle()
		return p.overflow.empty(&a.partSet)
	}
	a.settle()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.total.take(&a.partSet); err != nil || p.overflow.take == nil || p.total.bytes < p.overflow.bytes {
		return err
	}
	defer p.overflowed.Store(true)
	return p.overflow.empty(&p.total)
}

func (o overflow) empty(s *partSet) error {
	if err := o.take(s.parts); err != nil {
		return err
	}
	s.parts, s.bytes = make(Parts, len(s.parts)), 0
	return s.check(0)
}
