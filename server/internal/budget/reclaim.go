package budget

import (
	"context"
	"slices"
)

// An offer is memory that the budget may ask back from a lease.
type offer struct {
	lease   *Lease
	stalled bool // giving it back ends the lease's call
	wanted  chan struct{}
}

// Spare says that some of the lease's memory is only a convenience. It waits
// until ctx ends, or until another lease waits for room, and then runs shrink.
func (l *Lease) Spare(ctx context.Context, shrink func()) {
	l.budget.offer(ctx, &offer{lease: l}, shrink)
}

// Stalled says that the lease's call is held up by its client. It waits until
// ctx ends, or until the lease stands in the way of others, and then runs end.
func (l *Lease) Stalled(ctx context.Context, end func()) {
	l.budget.offer(ctx, &offer{lease: l, stalled: true}, end)
}

func (b *Budget) offer(ctx context.Context, o *offer, giveBack func()) {
	o.wanted = make(chan struct{})
	b.mu.Lock()
	b.offers = append(b.offers, o)
	b.reclaim()
	b.mu.Unlock()
	defer b.withdraw(o)
	select {
	case <-o.wanted:
		giveBack()
	case <-ctx.Done():
	}
}

func (b *Budget) withdraw(o *offer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offers = slices.DeleteFunc(b.offers, func(other *offer) bool { return other == o })
	if b.reclaiming == o {
		b.reclaiming = nil
		b.reclaim()
	}
}

// reclaim takes up one offer at a time while leases wait: spare memory first,
// and of either kind the largest.
func (b *Budget) reclaim() {
	if len(b.waiters) == 0 || b.reclaiming != nil {
		return
	}
	b.reclaiming = b.largestOffer(false)
	if b.reclaiming == nil && b.stalledInTheWay() {
		b.reclaiming = b.largestOffer(true)
	}
	if b.reclaiming != nil {
		close(b.reclaiming.wanted)
	}
}

func (b *Budget) largestOffer(stalled bool) (largest *offer) {
	for _, o := range b.offers {
		if o.stalled == stalled && (largest == nil || o.lease.held > largest.lease.held) {
			largest = o
		}
	}
	return largest
}

// stalledInTheWay says whether stalled calls hold over a quarter of the budget,
// or so much that a waiter would not fit even after every other call had ended.
func (b *Budget) stalledInTheWay() bool {
	var held int64
	stalled := map[*Lease]bool{}
	for _, o := range b.offers {
		if o.stalled {
			stalled[o.lease] = true
			held += o.lease.held
		}
	}
	return slices.ContainsFunc(b.waiters, func(w *waiter) bool {
		if stalled[w.lease] {
			return false // more memory would not get it further
		}
		return held > b.size/4 || held+w.size > b.ceiling(w.size)
	})
}
