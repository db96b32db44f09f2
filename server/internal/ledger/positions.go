package ledger

import (
	"cmp"
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

// maxSpans bounds what is remembered of one log source. A compacted log has a
// gap after almost every batch, so the oldest gaps have to be forgotten.
const maxSpans = 256

// maxLogBatches is how many of a source's batches are known by their rows: the
// latest, which a retry repeats, and the first, where a re-created log starts again.
const maxLogBatches = 8

// advanced returns a source's position once a write is counted in it.
func advanced(p store.Position, write logPosition) store.Position {
	if write.batch.End > p.Next {
		p.Restored = false
	}
	return union(p, store.Position{
		Source: write.source, Next: write.batch.End, Fingerprint: write.fingerprint,
		Spans: []store.Span{write.batch.Span}, Batches: []store.LogBatch{write.batch},
	})
}

// contradict reports whether two batches cannot be of one log. Of those that are cut differently, only the first rows can tell.
func contradict(a, b store.LogBatch) bool {
	if a.Span == b.Span {
		return a.Digest != b.Digest
	}
	if a.FirstRow == 0 || b.FirstRow == 0 {
		return false
	}
	return a.First == b.First && a.FirstRow != b.FirstRow
}

// checkSameRows refuses other rows at the offsets of a batch that is remembered.
func checkSameRows(p store.Position, batch store.LogBatch) error {
	if !slices.ContainsFunc(p.Batches, func(held store.LogBatch) bool { return contradict(held, batch) }) {
		return nil
	}
	return model.Errorf(model.PositionReused,
		"offsets %d to %d of %q were counted with other rows, or in another order; if the log was re-created, "+
			"give it a new source name, and otherwise read on from %d", batch.First, batch.End, p.Source, p.Next).
		With("source", p.Source).WithInt("position", p.Next)
}

// checkNoSkip refuses the batch of a writer that has gone on past a rollback without knowing.
func checkNoSkip(p store.Position, first int64, uid string) error {
	if !p.Restored || first <= p.Next {
		return nil
	}
	return model.Errorf(model.PositionSkips,
		"the model was replaced or rolled back, and lacks offsets %d to %d of %q; read on from %[1]d, "+
			"or to go on without them give the model's uid, %[4]q", p.Next, first, p.Source, uid).
		With("source", p.Source).WithInt("position", p.Next).With("uid", uid)
}

// overlap returns the first span of p that shares offsets with s.
func overlap(p store.Position, s store.Span) (store.Span, bool) {
	at, _ := slices.BinarySearchFunc(p.Spans, s.First+1, func(held store.Span, end int64) int { return cmp.Compare(held.End, end) })
	if at == len(p.Spans) || p.Spans[at].First >= s.End {
		return store.Span{}, false
	}
	return p.Spans[at], true
}

// counted reports whether all of a batch's offsets are counted, or none. It refuses a batch of which neither is known.
func counted(p store.Position, batch store.Span) (bool, error) {
	first, end := batch.First, batch.End
	held, overlaps := overlap(p, batch)
	var refusal *model.Error
	switch {
	case !overlaps:
		return false, nil
	case first < p.UnsureBelow:
		refusal = model.Errorf(model.PositionOverlaps,
			"offsets %d to %d of %q lie among gaps too old to remember, so they may or may not be counted; read on from %d",
			first, end, p.Source, held.End)
	case held.First <= first && end <= held.End:
		return true, nil
	case held.First <= first:
		refusal = model.Errorf(model.PositionOverlaps, "offsets %d to %d of %q are partly counted: read on from %d", first, end, p.Source, held.End)
	default:
		refusal = model.Errorf(model.PositionOverlaps, "offsets %d to %d of %q are partly counted: send those before %d alone, and read on from %d",
			first, end, p.Source, held.First, held.End).WithInt("gap_end", held.First)
	}
	return false, refusal.With("source", p.Source).WithInt("position", held.End)
}

// checkDisjoint refuses to add up two readings of a source that share offsets.
func checkDisjoint(p, other store.Position) error {
	for _, s := range other.Spans {
		if held, overlaps := overlap(p, s); overlaps {
			return model.Errorf(model.PositionOverlaps,
				"offsets %d to %d of %q are in both models, and would count twice; if they are different logs, "+
					"set that position to 0 in one of the models with UpdateModel",
				max(s.First, held.First), min(s.End, held.End), p.Source).With("source", p.Source)
		}
	}
	return nil
}

// union returns the position that has counted what either has.
func union(p, other store.Position) store.Position {
	if other.Next >= p.Next {
		p.Next, p.Fingerprint = other.Next, other.Fingerprint
	}
	p.Source = other.Source
	p.UnsureBelow = max(p.UnsureBelow, other.UnsureBelow)
	p.Batches = slices.Concat(p.Batches, other.Batches)
	if extra := len(p.Batches) - maxLogBatches; extra > 0 {
		p.Batches = slices.Delete(p.Batches, 1, 1+extra)
	}
	all := slices.Concat(p.Spans, other.Spans)
	slices.SortFunc(all, func(a, b store.Span) int { return cmp.Compare(a.First, b.First) })
	p.Spans = all[:0]
	for _, s := range all {
		if last := len(p.Spans) - 1; last >= 0 && s.First <= p.Spans[last].End {
			p.Spans[last].End = max(p.Spans[last].End, s.End)
		} else {
			p.Spans = append(p.Spans, s)
		}
	}
	if extra := len(p.Spans) - maxSpans; extra > 0 {
		p.UnsureBelow = max(p.UnsureBelow, p.Spans[extra].First)
		p.Spans[extra].First = p.Spans[0].First
		p.Spans = p.Spans[extra:]
	}
	return p
}

// rewind returns the position in which offsets from next on are not counted.
func rewind(p store.Position, next int64) store.Position {
	back := store.Position{Source: p.Source, Next: next, UnsureBelow: min(p.UnsureBelow, next), Restored: p.Restored}
	back.Batches = slices.DeleteFunc(slices.Clone(p.Batches), func(b store.LogBatch) bool { return b.End > next })
	for _, s := range p.Spans {
		if s.First < next {
			back.Spans = append(back.Spans, store.Span{First: s.First, End: min(s.End, next)})
		}
	}
	return back
}

// wellFormed reports whether writes could have made a position.
func wellFormed(p store.Position) bool {
	end := int64(-1)
	for _, s := range p.Spans {
		if s.First <= end || s.End <= s.First {
			return false
		}
		end = s.End
	}
	if len(p.Spans) > maxSpans || len(p.Batches) > maxLogBatches {
		return false
	}
	return end <= p.Next && 0 <= p.UnsureBelow && p.UnsureBelow <= p.Next
}
