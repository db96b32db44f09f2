package estimate

import (
	"context"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// Rolling moves a window over a group's steps, at a few additions for each
// part however long the window is.
type Rolling struct {
	window Window
	design *design.Design
	group  string
	walks  Walks
	parts  List

	oldest, next int  // the window is these parts, up to but without next
	peeked       Part // the next, once it has a Sum

	always *Tally // in every window: what Include was given, and the rows that were skipped for having no time
	all    queue
	labels map[string]*rollingLabel // those with rows in the window
}

type rollingLabel struct {
	newest int64
	parts  *queue // nil unless the fit walks the labels
}

// Roll starts before the first of some parts, which are in order of their
// steps. The window's AsOf plays no part.
func (w Window) Roll(d *design.Design, group string, parts List, walks Walks) *Rolling {
	w.AsOf = nil
	r := &Rolling{window: w, design: d, group: group, walks: walks, parts: parts, labels: map[string]*rollingLabel{}}
	r.always, r.all = r.newTally(), r.newQueue()
	return r
}

// Include takes a tally in place of parts that are in every window that will be
// selected. It suits no fit that walks the parts, or counts their labels.
func (r *Rolling) Include(t *Tally) error { return r.always.Merge(t) }

func (r *Rolling) newTally() *Tally { return NewTally(r.design, r.window.HalfLifeSteps()) }

func (r *Rolling) newQueue() queue { return queue{rolling: r, back: r.newTally()} }

// Next moves to the next step that has rows, and shows visit its parts that have them.
func (r *Rolling) Next(ctx context.Context, visit func(Part)) (step int64, ok bool, err error) {
	for ; r.next < r.parts.Len(); r.next++ {
		if err := ctx.Err(); err != nil {
			return 0, false, err
		}
		if r.peeked.Sum == nil {
			if r.peeked, err = r.parts.At(r.next); err != nil {
				return 0, false, err
			}
		}
		part := r.peeked
		if ok && part.Step != step {
			break
		}
		r.peeked = Part{}
		if err := r.push(part); err != nil {
			return 0, false, err
		}
		if part.Sum.Rows() > 0 {
			step, ok = part.Step, true
			visit(part)
		}
	}
	return step, ok, nil
}

func (r *Rolling) push(part Part) error {
	if part.Step == design.NoStep {
		r.oldest++
		return r.always.Add(part.Step, part.Sum)
	}
	r.dropBefore(r.window.Oldest(part.Step))
	if err := r.all.push(r.next, part); err != nil || !part.labelled() {
		return err
	}
	label := r.labels[part.Label]
	if label == nil {
		label = &rollingLabel{}
		if r.walks.Labels {
			label.parts = new(r.newQueue())
		}
		r.labels[part.Label] = label
	}
	label.newest = part.Step
	if label.parts == nil {
		return nil
	}
	return label.parts.push(r.next, part)
}

func (r *Rolling) dropBefore(oldest int64) {
	for _, e := range r.all.dropBefore(oldest) {
		r.oldest++
		switch label := r.labels[e.label]; {
		case label == nil:
		case label.newest < oldest:
			delete(r.labels, e.label)
		case label.parts != nil:
			label.parts.dropBefore(oldest)
		}
	}
}

// Selection returns the window at the step that Next returned. It lasts until Next is called again.
func (r *Rolling) Selection(step int64) (Selection, error) {
	total, err := r.all.total(step)
	if err != nil {
		return Selection{}, err
	}
	if err := total.Merge(r.always); err != nil {
		return Selection{}, err
	}
	s := Selection{Tally: total, Group: r.group, Labels: len(r.labels), ByStep: sublist{r.parts, r.oldest, r.next}}
	if r.walks.Labels {
		s.ByLabel = labelTotals{r, step, slices.Sorted(maps.Keys(r.labels))}
	}
	return s, nil
}

// Bytes estimates the memory that the window holds.
func (r *Rolling) Bytes() int {
	each := r.all.back.Bytes()
	if n := len(r.all.front); n > 0 {
		each = max(each, r.all.front[n-1].Bytes())
	}
	bytes := r.all.held + entryBytes*len(r.all.entries) + 96*len(r.labels) + r.always.Bytes() + each*(2+len(r.all.front))
	if r.walks.Labels {
		for _, label := range r.labels {
			bytes += entryBytes*len(label.parts.entries) + label.parts.back.Bytes()*(1+len(label.parts.front))
		}
	}
	return bytes
}

type sublist struct {
	parts    List
	from, to int
}

func (s sublist) Len() int               { return s.to - s.from }
func (s sublist) At(i int) (Part, error) { return s.parts.At(s.from + i) }

// labelTotals lists each label's total as one part, already decayed to a step.
type labelTotals struct {
	rolling *Rolling
	step    int64
	labels  []string
}

func (l labelTotals) Len() int { return len(l.labels) }

func (l labelTotals) At(i int) (Part, error) {
	total, err := l.rolling.labels[l.labels[i]].parts.total(l.step)
	if err != nil {
		return Part{}, err
	}
	return Part{l.step, l.labels[i], total.Total(1)}, nil
}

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
