package ledger

import (
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/sum"
)

// change is one model inside one transaction. It gathers what any number of
// writes bring, so that each part is read and written once, and keeps the
// model's counts as it goes.
type change struct {
	catalog *model.Catalog
	alarm   alarm
	tx      *store.Tx
	now     time.Time

	model    *store.Model      // nil while there is none
	def      *model.Definition // compiled when first needed
	before   store.Model       // the counts at the start
	replaced *store.Model      // to be deleted
	changed  bool
	receipts

	groups  map[string]*openGroup
	pending map[design.PartKey][]*sum.Sum
	cleared map[design.PartKey]bool // by the correction being applied
	offered []offeredRecord
	blocks  map[design.PartKey][]kept.Block // queued, like the sums
	late    map[design.PartKey]bool         // the parts whose last sums came too late to be kept, and so their blocks do
	thinned map[string]int64                // by group, the rows that retention has taken
	// blank says that the model has no stored part, so none need be looked for.
	blank bool
	// keepsAll says that the model is being made of others, so that nothing expires.
	keepsAll bool
	// spellingsChecked says that the model is being made of one write, whose keys need no check.
	spellingsChecked bool
	// partsAreNew says that it is being made of one write of rows, which brings each part once.
	partsAreNew bool
}

func (l *Ledger) newChange(tx *store.Tx, m *store.Model, d *model.Definition) *change {
	l.hasWritten.Store(true)
	c := &change{catalog: l.catalog, alarm: l.alarm, tx: tx, now: l.catalog.Now()}
	c.start(m, d)
	return c
}

func (c *change) start(m *store.Model, d *model.Definition) {
	c.model, c.def = m, d
	c.receipts = receipts{}
	c.groups = map[string]*openGroup{}
	c.pending = map[design.PartKey][]*sum.Sum{}
	c.blocks, c.late = map[design.PartKey][]kept.Block{}, map[design.PartKey]bool{}
	if m != nil {
		c.before = *m
		c.blank = m.Parts == 0
	}
}

// openChange starts the change that one model's writes will make.
func (l *Ledger) openChange(tx *store.Tx, writes ...*Write) (*change, error) {
	m, err := tx.Model(writes[0].ID)
	c := l.newChange(tx, m, nil)
	if m == nil || err != nil {
		return c, err
	}
	return c, c.loadReceipts(writes)
}

// apply adds a write that admit has let through.
func (c *change) apply(w *Write) (r Result, err error) {
	if err := c.begin(w); err != nil {
		return r, err
	}
	first := true
	for s, err := range w.slices {
		if err != nil {
			return r, err
		}
		if !first { // so that one slice at a time is in memory
			if err := c.flush(); err != nil {
				return r, err
			}
		}
		first = false
		if err := c.addSlice(w, s, &r); err != nil {
			return r, err
		}
	}
	err = c.end(w, &r)
	return r, err
}

// begin starts a write's version of the model, or its new model.
func (c *change) begin(w *Write) error {
	c.cleared = nil
	if c.model != nil && w.Mode != Replace {
		c.spellingsChecked, c.partsAreNew = false, false
		c.advance()
		return c.adoptTypes(w.Definition)
	}
	c.replaced = c.model
	c.keepsAll = w.kind == ofModels
	c.spellingsChecked, c.partsAreNew = w.spellingsChecked, w.kind == ofRows
	c.start(store.NewModel(w.ID, uuid.NewString(), c.now), nil)
	if c.replaced != nil {
		c.model.Version = c.replaced.Version // all that it takes over
	}
	c.advance()
	return c.redefine(w.Definition)
}

func (c *change) addSlice(w *Write, s slice, r *Result) error {
	if w.Mode == ReplaceParts {
		if err := c.clear(s.parts, r); err != nil {
			return err
		}
	}
	if err := c.add(s, r); err != nil {
		return err
	}
	if err := c.addBlocks(s.blocks); err != nil {
		return err
	}
	if err := c.offer(s.records); err != nil {
		return err
	}
	if !c.creates() {
		return nil // only a new model takes another's batch ids, which could clash with its own
	}
	return c.tx.PutBatches(c.model, s.batches)
}

// creates reports whether the change makes a new model.
func (c *change) creates() bool { return c.before.Version == 0 }

// end completes a write's result, and remembers it.
func (c *change) end(w *Write, r *Result) error {
	r.UID, r.Version = c.model.UID, c.model.Version
	if old := c.replaced; old != nil {
		if old.Rows > 0 && r.Rows == 0 {
			return noRows(old, r)
		}
		r.Removed = old.Rows
	}
	// Rows of weight 0 empty their parts on purpose, but skipped ones are a broken feed.
	if w.Mode == ReplaceParts && r.Rows == 0 && r.Skipped > 0 && r.Removed > 0 && r.Removed == c.before.Rows {
		return noRows(&c.before, r)
	}
	if err := c.checkResponse(w); err != nil {
		return err
	}
	if c.creates() {
		if err := c.markRestored(w); err != nil {
			return err
		}
	}
	c.record(w, *r)
	return nil
}

func noRows(kept *store.Model, r *Result) error {
	return model.Errorf(model.NoRows,
		"the replacement has no usable row (%d were skipped), so the model %q keeps its %d; to empty it, delete it",
		r.Skipped, kept.ID, kept.Rows).With("model_id", kept.ID)
}

// advance starts the next version.
func (c *change) advance() {
	c.model.Version++
	c.model.Updated = c.now
	c.changed = true
}

// adoptTypes takes the column types of the first write that has rows, and the level_case of the first that has one.
func (c *change) adoptTypes(d *model.Definition) error {
	if c.def.Covers(d) {
		return nil
	}
	combined, err := c.def.Combine(d)
	if err != nil || combined == c.def {
		return err
	}
	return c.redefine(combined)
}

func (c *change) redefine(d *model.Definition) (err error) {
	c.def = d
	c.model.Revision = store.NewStamp()
	c.model.Definition, err = proto.Marshal(d.Message())
	return err
}

// clear deletes the stored parts that a correction replaces, once each.
func (c *change) clear(parts sum.Parts, r *Result) error {
	if c.cleared == nil {
		c.cleared = map[design.PartKey]bool{}
	}
	var keys []store.PartKey
	wholeSteps := c.def.Partitioned() && !c.def.ChoseLabels()
	for key := range parts {
		if wholeSteps {
			key.Label = ""
		}
		if !c.cleared[key] {
			c.cleared[key] = true
			keys = append(keys, store.PartKey(key))
		}
	}
	rows := c.model.Rows
	remove := c.remove
	if wholeSteps {
		remove = c.removeSteps
	}
	err := remove(keys)
	r.Removed += rows - c.model.Rows
	return err
}

// save writes all that is still in memory.
func (c *change) save() error {
	if !c.changed {
		return nil
	}
	if err := c.flush(); err != nil {
		return err
	}
	if err := c.saveReceipts(); err != nil {
		return err
	}
	growth := c.model.Bytes - c.before.Bytes
	if c.replaced != nil {
		growth = c.model.Bytes - c.replaced.Bytes
		if err := c.tx.DeleteModel(c.replaced); err != nil {
			return err
		}
	}
	if err := c.tx.PutModel(c.model); err != nil {
		return err
	}
	if growth <= 0 || c.catalog.CheckShare == nil {
		return nil
	}
	return c.catalog.CheckShare(c.tx, c.model.ID, growth)
}
