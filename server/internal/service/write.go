package service

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"google.golang.org/grpc/codes"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver"
)

const (
	failIfExists = gramianv1.IfExists_IF_EXISTS_FAIL
	replace      = gramianv1.IfExists_IF_EXISTS_REPLACE
	add          = gramianv1.IfExists_IF_EXISTS_ADD
	replaceParts = gramianv1.IfExists_IF_EXISTS_REPLACE_PARTS
)

// target is the model that a write is for.
type target struct {
	id   string
	uid  string // that the model must have, if set
	mode gramianv1.IfExists
	// def made the write's sums, and defines the model if the write creates it.
	def *definition
}

func (s *Service) newTarget(id, uid string, mode gramianv1.IfExists, batchID string) (target, error) {
	return target{id: id, uid: uid, mode: cmp.Or(mode, failIfExists)},
		cmp.Or(checkModelID(id), checkEnum("if_exists", mode), s.checkKey("batch_id", batchID))
}

// aim finds the definition to sum under, and refuses before any summing what
// the commit would refuse anyway.
func (s *Service) aim(ctx context.Context, t *target, batchID string, spec *gramianv1.ModelSpec, sample solver.Table, whole bool) error {
	m, retried, err := s.lookup(ctx, t.id, batchID)
	if err != nil {
		return err
	}
	adding := t.mode == add || t.mode == replaceParts
	if retried && !adding {
		// If this is the call that made the model, its uid is out of date, and its
		// "." must mean what it did then. It can only be a duplicate or be refused.
		if t.def, err = s.definitionOf(m); err != nil {
			return err
		}
		if spec == nil || s.accepts(t.def, spec, sample, whole) != nil {
			return reusedID(batchID)
		}
		t.uid, t.mode = m.UID, failIfExists
		return nil
	}
	switch err := checkUID(t.id, t.uid, m); {
	case err != nil:
		return err
	case m != nil && t.mode == failIfExists:
		return alreadyExists(t.id)
	case m != nil && adding:
		t.uid = m.UID
		if t.def, err = s.definitionOf(m); err != nil || spec == nil {
			return err
		}
		return s.accepts(t.def, spec, sample, whole)
	case spec == nil && adding:
		return notFound(t.id)
	}
	t.def, err = s.define(spec, sample, whole)
	return err
}

// write is sums on their way into a model.
type write struct {
	target
	// parts yields the sums a piece at a time. They are never changed, and may be read again.
	parts iter.Seq2[solver.Parts, error]
	size  int // the number of parts, to bound a shared commit

	// claims make the write count once: it is a duplicate if the model remembers
	// them all. Otherwise it is refused if the model remembers a claim or a bar.
	// Marks are remembered with the claims, but not looked for.
	claims, bars, marks []claim
	position            *gramianv1.Position
	positions           map[string]int64 // those of a merged or imported model
	describe            bool             // the result needs the model

	// stream is set for the batches of a PartialFit, and committed is called when one is decided.
	stream    *stream
	followed  bool // the stream's next batch is on its way, so its sender is not waiting for this one
	committed func()
	result    result
	err       error
}

// stream belongs to the committer, which applies no batch after one that failed.
type stream struct{ broken bool }

type claim struct {
	id     string
	digest []byte
	// source is set for a claim that stands for a merged model. It never expires.
	source string
	// repeatable claims hold only until the model next changes.
	repeatable bool
}

type result struct {
	uid                    string
	version                int64
	duplicate              bool
	rows, skipped, removed int64
	model                  *gramianv1.Model
}

// newWrite is for rows that have been summed in memory.
func (s *Service) newWrite(t target, parts solver.Parts, batchID string, rows *digest) (*write, error) {
	for key := range parts {
		if err := s.checkPartKey(key); err != nil {
			return nil, err
		}
	}
	w := &write{target: t, size: len(parts), parts: func(yield func(solver.Parts, error) bool) { yield(parts, nil) }}
	w.result = result{rows: parts.Rows(), skipped: parts.Skipped()}
	if batchID != "" {
		w.claims = []claim{{id: batchID, digest: rows.sum()}}
	}
	return w, nil
}

func reusedID(batchID string) error {
	return rpcerr.New(codes.AlreadyExists, rpcerr.BatchIDReused,
		"the batch id %q was used before, for other rows or another spec; give each batch its own id", batchID).With("batch_id", batchID)
}

func (c claim) conflict() error {
	if c.source == "" {
		return reusedID(c.id)
	}
	return rpcerr.New(codes.AlreadyExists, rpcerr.BatchIDReused,
		"the model already holds rows of %q, which this would count twice; replace the model, or set a batch_id to add them anyway",
		c.source).With("source_id", c.source)
}

// admit decides, without changing anything, whether a write may go ahead. For
// one that was counted before, it returns the result to give again.
func (l *ledger) admit(w *write) (duplicate *result, err error) {
	wrongUID := checkUID(w.id, w.uid, l.model)
	if l.model != nil && (wrongUID == nil || w.mode == replace) { // a replacement changes the uid that its retry names
		if duplicate, err := l.seen(w); duplicate != nil || err != nil {
			return duplicate, err
		}
	}
	switch {
	case wrongUID != nil:
		return nil, wrongUID
	case w.mode == replaceParts && !w.def.divided():
		return nil, rpcerr.Invalid("replacing parts needs a model with time or partition_by; replace the whole model instead")
	case l.model == nil || w.mode == replace:
		return nil, nil
	case w.mode == failIfExists:
		return nil, alreadyExists(w.id)
	}
	return nil, l.differs(w)
}

func (l *ledger) differs(w *write) (err error) {
	if l.def == nil {
		if l.def, err = l.s.definitionOf(l.model); err != nil {
			return err
		}
	}
	return l.def.design.Differs(w.def.design)
}

func (l *ledger) seen(w *write) (*result, error) {
	again := &result{uid: l.model.UID, version: l.model.Version, duplicate: true, rows: w.result.rows, skipped: w.result.skipped}
	if p := w.position; p != nil {
		switch next, known := l.positions[p.GetSource()]; {
		case p.GetEnd() <= next:
			return again, l.differs(w)
		case p.GetFirst() < next:
			return nil, rpcerr.New(codes.FailedPrecondition, rpcerr.PositionOverlaps,
				"offsets %d to %d of %q are partly counted: its position is %d, so read on from there",
				p.GetFirst(), p.GetEnd(), p.GetSource(), next).With("source", p.GetSource()).WithInt("position", next)
		case !known && len(l.positions) >= l.s.limits.Sources:
			return nil, rpcerr.Limit(limits.Sources, "the model's log sources", int64(len(l.positions)+1), int64(l.s.limits.Sources))
		}
	}
	var held []claim
	for _, c := range w.claims {
		batch, remembered := l.batches[c.id]
		same := remembered && bytes.Equal(batch.Digest, c.digest)
		switch {
		case c.repeatable && (!same || batch.Version != l.model.Version):
		case same:
			held, again.rows, again.skipped = append(held, c), batch.Rows, batch.Skipped
		case l.holds(c):
			return nil, c.conflict()
		}
	}
	switch {
	case len(held) == 0:
		if i := slices.IndexFunc(w.bars, l.holds); i >= 0 {
			return nil, w.bars[i].conflict()
		}
		return nil, nil
	case len(held) < len(w.claims) || l.differs(w) != nil:
		return nil, held[0].conflict()
	}
	return again, nil
}

// holds reports whether the model remembers a claim's id, or is the model that it stands for.
func (l *ledger) holds(c claim) bool {
	_, remembered := l.batches[c.id]
	return remembered || c.id == ancestorPrefix+l.model.UID
}
