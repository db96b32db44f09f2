package estimate

import (
	"slices"

	"example.com/gramian/solver/sum"
)

// queue totals parts that come and go in order, without subtracting any: it is
// a queue of two stacks. The back is one running total. When the oldest of that
// leaves, the rest become the front, which has a total from each part on.
type queue struct {
	rolling *Rolling
	entries []entry // oldest first
	split   int     // how many of them are the front
	front   []suffix
	back    *Tally
	held    int // the bytes of the entries' sums
}

const entryBytes = 40

type entry struct {
	index int
	step  int64
	label string
	sum   *sum.Sum // nil unless it is held
}

// A window holds the sums of its parts up to this size, so as not to read them again.
const mostHeldBytes = 1 << 20

// suffix is the total of the last parts of the front.
type suffix struct {
	*Tally
	length int
}

// The front keeps the totals for this many of its oldest parts, and then one
// in this many, from which it makes the others again when their turn comes.
const suffixStride = 32

func (q *queue) push(index int, part Part) error {
	if w := q.rolling.window; w.Length > 0 || w.HalfLife > 0 { // or else nothing leaves
		e := entry{index: index, step: part.Step, label: part.Label}
		if bytes := part.Sum.Bytes(); q == &q.rolling.all && q.held+bytes <= mostHeldBytes {
			e.sum, q.held = part.Sum, q.held+bytes
		}
		q.entries = append(q.entries, e)
	}
	return q.back.Add(part.Step, part.Sum)
}

func (q *queue) dropBefore(oldest int64) (dropped []entry) {
	n := 0
	for ; n < len(q.entries) && q.entries[n].step < oldest; n++ {
		if e := &q.entries[n]; e.sum != nil {
			e.sum, q.held = nil, q.held-e.sum.Bytes()
		}
	}
	dropped, q.entries = q.entries[:n], q.entries[n:]
	q.split -= n
	for top := len(q.front) - 1; top >= 0 && q.front[top].length > q.split; top-- {
		q.front = slices.Delete(q.front, top, top+1)
	}
	if q.split < 0 {
		q.split, q.back = len(q.entries), q.rolling.newTally()
	}
	return dropped
}

// total returns that of all the parts, decayed to a step.
func (q *queue) total(step int64) (*Tally, error) {
	front, err := q.frontTotal()
	if err != nil {
		return nil, err
	}
	total := q.rolling.window.NewTally(q.rolling.design, step)
	if err := total.Merge(q.back); err != nil {
		return nil, err
	}
	return total, total.Merge(front)
}

func (q *queue) frontTotal() (*Tally, error) {
	var s suffix
	kept := len(q.front) > 0
	if kept {
		s = q.front[len(q.front)-1]
	} else {
		s.Tally = q.rolling.newTally()
	}
	for s.length < q.split {
		s.length++
		part, err := q.part(q.entries[q.split-s.length])
		if err != nil {
			return nil, err
		}
		if kept {
			s.Tally = s.fork()
		}
		if err := s.Add(part.Step, part.Sum); err != nil {
			return nil, err
		}
		older := q.split - s.length
		kept = older < suffixStride || s.length%suffixStride == 0 || q.keepsEvery(s.Tally)
		if kept {
			q.front = append(q.front, s)
		}
	}
	return s.Tally, nil
}

// keepsEvery reports whether the front has room for a total like this from each of its parts on.
func (q *queue) keepsEvery(t *Tally) bool {
	return q == &q.rolling.all && q.split*t.Bytes() <= mostHeldBytes
}

func (q *queue) part(e entry) (Part, error) {
	if e.sum == nil {
		return q.rolling.parts.At(e.index)
	}
	return Part{e.step, e.label, e.sum}, nil
}
