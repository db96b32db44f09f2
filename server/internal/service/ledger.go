package service

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// ledger is one model inside one transaction. It gathers what any number of
// writes bring, so that each part is read and written once, and keeps the
// model's counts as it goes.
type ledger struct {
	s   *Service
	tx  *store.Tx
	now time.Time

	model   *store.Model // nil while there is none
	def     *definition  // compiled when first needed
	before  store.Model  // the counts at the start
	changed bool

	batches    map[string]store.Batch // of those that the writes claim
	newBatches map[string]store.Batch
	positions  map[string]int64
	moved      map[string]int64

	groups  map[string]*openGroup
	pending map[solver.PartKey][]*solver.Sum
	// blank says that the model has no stored part, so none need be looked for.
	blank       bool
	expiredRows int64
}

// forever is when the memory of a merged model expires.
var forever = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func (s *Service) newLedger(tx *store.Tx, m *store.Model, d *definition) *ledger {
	l := &ledger{s: s, tx: tx, now: s.now()}
	l.start(m, d)
	return l
}

func (l *ledger) start(m *store.Model, d *definition) {
	l.model, l.def = m, d
	l.batches, l.newBatches = map[string]store.Batch{}, map[string]store.Batch{}
	l.positions, l.moved = map[string]int64{}, map[string]int64{}
	l.groups, l.pending = map[string]*openGroup{}, map[solver.PartKey][]*solver.Sum{}
	if m != nil {
		l.before, l.blank = *m, m.Parts == 0
	}
}

// openLedger reads all that admit needs to know about the writes.
func (s *Service) openLedger(tx *store.Tx, writes []*write) (*ledger, error) {
	m, err := tx.Model(writes[0].id)
	l := s.newLedger(tx, m, nil)
	if m == nil || err != nil {
		return l, err
	}
	var claimed []string
	positioned := false
	for _, w := range writes {
		for _, c := range slices.Concat(w.claims, w.bars) {
			claimed = append(claimed, c.id)
		}
		positioned = positioned || w.position != nil || len(w.positions) > 0
	}
	if l.batches, err = tx.Batches(m, claimed); err == nil && positioned {
		l.positions, err = tx.Positions(m)
	}
	return l, err
}

// apply adds a write that admit has let through.
func (l *ledger) apply(w *write) (r result, err error) {
	if l.model == nil || w.mode == replace {
		r.removed, err = l.create(w.id, w.def)
	} else {
		l.advance()
		err = l.adopt(w.def)
	}
	if err != nil {
		return r, err
	}
	r.uid, r.version = l.model.UID, l.model.Version
	cleared, pieces := map[solver.PartKey]bool{}, 0
	for parts, err := range w.parts {
		if pieces++; err == nil && pieces > 1 {
			err = l.flush()
		}
		if err == nil && w.mode == replaceParts {
			err = l.clear(parts, cleared, &r)
		}
		if err == nil {
			err = l.add(parts, &r)
		}
		if err != nil {
			return r, err
		}
	}
	l.remember(w, r)
	if w.position != nil {
		l.move(w.position.GetSource(), w.position.GetEnd())
	}
	for source, next := range w.positions {
		l.move(source, next)
	}
	if len(w.positions) > 0 {
		err = checkLimit(limits.Sources, "the model's log sources", len(l.positions), l.s.limits.Sources)
	}
	return r, err
}

// create starts a model under a new uid. It takes over nothing but the version
// from one that it replaces, and returns the rows that that one held.
func (l *ledger) create(id string, d *definition) (removed int64, err error) {
	m := store.NewModel(id, uuid.NewString(), l.now)
	if old := l.model; old != nil {
		if err := l.tx.DeleteModel(old); err != nil {
			return 0, err
		}
		m.Version, removed = old.Version, old.Rows
	}
	l.start(m, nil)
	l.advance()
	return removed, l.redefine(d)
}

// advance starts the next version.
func (l *ledger) advance() {
	l.model.Version++
	l.model.Updated, l.changed = l.now, true
}

// adopt takes the column types of the first write that has rows.
func (l *ledger) adopt(d *definition) error {
	if l.def.design.Settled() {
		return nil
	}
	combined, err := l.def.combine(d)
	if err != nil || combined == l.def {
		return err
	}
	return l.redefine(combined)
}

func (l *ledger) redefine(d *definition) (err error) {
	l.def, l.model.Revision = d, l.model.Version
	l.model.Definition, err = proto.Marshal(d.message())
	return err
}

// clear deletes the stored parts that a write replaces, once each.
func (l *ledger) clear(parts solver.Parts, cleared map[solver.PartKey]bool, r *result) error {
	var keys []store.PartKey
	for key := range parts {
		if !cleared[key] {
			cleared[key], keys = true, append(keys, store.PartKey(key))
		}
	}
	rows := l.model.Rows
	err := l.remove(keys)
	r.removed += rows - l.model.Rows
	return err
}

func (l *ledger) remember(w *write, r result) {
	for _, c := range slices.Concat(w.claims, w.marks) {
		batch := store.Batch{ID: c.id, Digest: c.digest, Version: r.version, Rows: r.rows, Skipped: r.skipped, Expires: forever}
		if c.source == "" {
			batch.Expires = l.now.Add(l.s.limits.BatchIDLifetime)
		}
		l.batches[c.id], l.newBatches[c.id] = batch, batch
	}
}

func (l *ledger) move(source string, next int64) {
	if next > l.positions[source] {
		l.positions[source], l.moved[source] = next, next
	}
}

// close writes all that is still in memory.
func (l *ledger) close() error {
	if !l.changed {
		return nil
	}
	if err := l.flush(); err != nil {
		return err
	}
	if err := l.tx.PutBatches(l.model, slices.Collect(maps.Values(l.newBatches))); err != nil {
		return err
	}
	if err := l.tx.PutPositions(l.model, l.moved); err != nil {
		return err
	}
	return l.tx.PutModel(l.model)
}
