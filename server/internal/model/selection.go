package model

import (
	"iter"
	"math"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
)

// Selection is a PartSelector in terms of keys. The zero value selects all.
type Selection struct {
	Groups []string // sorted

	def        *Definition
	labels     *labelSet // nil selects all
	timed      bool
	start, end int64
}

// Select checks a selector against the model.
func (d *Definition) Select(selector *gramianv1.PartSelector) (s *Selection, err error) {
	s = &Selection{def: d, start: design.NoStep + 1, end: math.MaxInt64}
	if selector == nil {
		return s, nil
	}
	s.timed = selector.StartTime != nil || selector.EndTime != nil
	switch {
	case len(selector.GetGroups()) > 0 && !d.Grouped():
		return nil, Invalid("the selector has groups, but the model has no group_by").Naming("group_by")
	case len(selector.GetLabels()) > 0 && !d.Partitioned():
		return nil, Invalid("the selector has labels, but the model has no partition_by").Naming("partition_by")
	case s.timed && !d.Timed():
		return nil, Invalid("the selector has times, but the model has no time")
	}
	if s.labels, err = newLabelSet(d.Design, selector.GetLabels()); err != nil {
		return nil, err
	}
	if s.Groups, err = d.GroupKeys(selector.GetGroups()); err != nil {
		return nil, err
	}
	if selector.StartTime != nil {
		if s.start, err = d.stepStarting("start_time", selector.GetStartTime()); err != nil {
			return nil, err
		}
	}
	if selector.EndTime != nil {
		if s.end, err = d.stepStarting("end_time", selector.GetEndTime()); err != nil {
			return nil, err
		}
	}
	if s.start > s.end {
		return nil, Invalid("start_time is after end_time")
	}
	return s, nil
}

// CheckDeletable refuses to take some of a frozen group's rows from it.
func (s *Selection) CheckDeletable() error {
	if !s.timed && s.labels == nil {
		return nil
	}
	return s.def.CheckLive("only whole groups can be deleted from it")
}

// stepStarting allows for rounding, so that 0.3 starts the fourth step of 0.1.
func (d *Definition) stepStarting(field string, time float64) (int64, error) {
	t := d.Time()
	step := t.StepOf(time)
	span := t.Span(step)
	for i, start := range []float64{span.Start, span.End} {
		if math.Abs(time-start) <= 1e-15*math.Abs(time) && !math.IsInf(time, 0) {
			return step + int64(i), nil
		}
	}
	return 0, Invalid("%s is %v, which is not where a step starts; the nearest are %v and %v", field, time, span.Start, span.End)
}

// All reports whether the selection has no condition.
func (s *Selection) All() bool { return len(s.Groups) == 0 && s.labels == nil && !s.timed }

func (s *Selection) holds(key store.PartKey) bool {
	_, named := slices.BinarySearch(s.Groups, key.Group)
	return (named || len(s.Groups) == 0) && (s.labels == nil || s.labels.holds(key.Label)) &&
		(!s.timed || s.start <= key.Step && key.Step < s.end)
}

// seek returns the least key, from a given one on, that the groups and times may select.
func (s *Selection) seek(from store.PartKey) (_ store.PartKey, found bool) {
	if s.timed && from.Step >= s.end {
		from = store.PartKey{Group: from.Group + "\x00", Step: design.NoStep}
	}
	if at, named := slices.BinarySearch(s.Groups, from.Group); len(s.Groups) > 0 && !named {
		if at == len(s.Groups) {
			return from, false
		}
		from = store.PartKey{Group: s.Groups[at], Step: design.NoStep}
	}
	if s.timed && from.Step < s.start {
		from = store.PartKey{Group: from.Group, Step: s.start}
	}
	return from, true
}

// Scan yields the selected parts from a key on, in order, some at a time and
// without their sums. The loop's body may use the transaction.
//
// It leaps over the groups and steps that are not selected. Its pages are short
// after a leap, since most of one may be of no use, and grow from there.
func (s *Selection) Scan(tx *store.Tx, m *store.Model, from store.PartKey) iter.Seq2[[]store.Part, error] {
	const shortPage, longPage = 32, 1024
	return func(yield func([]store.Part, error) bool) {
		var selected []store.Part
		size, watch := shortPage, s.newWatch(from)
		for {
			start, found := s.seek(from)
			if !found {
				break
			}
			if start != from {
				size = shortPage
			}
			page, err := tx.ListParts(m, start, size)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 {
				break
			}
			from, size = page[len(page)-1].Next(), min(2*size, longPage)
			watch.see(page)
			selected = append(selected, slices.DeleteFunc(page, func(p store.Part) bool { return !s.holds(p.PartKey) })...)
			if len(selected) >= longPage {
				if !yield(selected, nil) {
					return
				}
				selected = nil
			}
		}
		if err := watch.check(tx, m); err != nil {
			yield(nil, err)
		} else if len(selected) > 0 {
			yield(selected, nil)
		}
	}
}
