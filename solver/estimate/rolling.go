package estimate

import (
	"context"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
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
