package ledger

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// What a write does when its model exists.
const (
	FailIfExists = gramianv1.IfExists_IF_EXISTS_FAIL
	Replace      = gramianv1.IfExists_IF_EXISTS_REPLACE
	Add          = gramianv1.IfExists_IF_EXISTS_ADD
	ReplaceParts = gramianv1.IfExists_IF_EXISTS_REPLACE_PARTS
)

// Target is the model that a write is for.
type Target struct {
	ID   string
	UID  string // that the model must have, if set
	Mode gramianv1.IfExists
	// Version is the one that the model must have, if set.
	Version int64
	// Informed says that the caller gave the uid, and so has seen this model's positions.
	Informed bool
	// Definition made the write's sums, and defines the model if the write creates it.
	Definition *model.Definition
}

// NewTarget checks what a request says of its model.
func NewTarget(id, uid string, mode gramianv1.IfExists) (Target, error) {
	t := Target{ID: id, UID: uid, Mode: cmp.Or(mode, FailIfExists), Informed: uid != ""}
	return t, cmp.Or(model.CheckID(id), model.CheckEnum("if_exists", mode))
}

// Extends reports whether the write goes into the model that exists, where the others create one.
func (t Target) Extends() bool { return t.Mode == Add || t.Mode == ReplaceParts }

const noRowsAdded = "no rows can be added to it"

// Resolve finds the definition to sum under, and refuses before any summing what
// the commit would refuse anyway.
func (l *Ledger) Resolve(ctx context.Context, t Target, batch string, spec *gramianv1.ModelSpec, sample model.Sample) (Target, error) {
	m, retried, err := l.lookUp(ctx, t.ID, batch)
	if err != nil {
		return t, err
	}
	if retried && !t.Extends() {
		// If this is the call that made the model, its uid is out of date, and its
		// "." must mean what it did then. It can only be a duplicate or be refused.
		d, err := l.catalog.Definition(m)
		if err != nil {
			return t, err
		}
		if spec == nil || d.CheckSpec(spec, sample) != nil {
			return t, reusedID(batch)
		}
		return Target{ID: t.ID, UID: m.UID, Mode: FailIfExists, Definition: d}, nil
	}
	if err := model.CheckUID(t.ID, t.UID, m); err != nil {
		return t, err
	}
	switch {
	case m != nil && t.Mode == FailIfExists:
		return t, model.Exists(t.ID)
	case m != nil && t.Extends():
		t.UID = m.UID
		if t.Definition, err = l.catalog.Definition(m); err != nil {
			return t, err
		}
		if err := t.Definition.CheckLive(noRowsAdded); err != nil && !retried {
			return t, err
		}
		if spec == nil {
			return t, nil
		}
		if err := t.Definition.CheckSpec(spec, sample); err != nil {
			return t, err
		}
		t.Definition, err = t.Definition.WithLevelCaseOf(spec)
		return t, err
	case spec == nil && t.Extends():
		return t, model.NotFound(t.ID)
	}
	sample.Adds = t.Extends()
	t.Definition, err = model.Define(spec, sample, &l.catalog.Limits)
	return t, err
}

// lookUp returns a model, or nil, and whether it remembers a batch id.
func (l *Ledger) lookUp(ctx context.Context, id, batch string) (m *store.Model, remembered bool, err error) {
	err = l.catalog.Store.View(ctx, func(tx *store.Tx) error {
		m, err = tx.Model(id)
		if m == nil || batch == "" {
			return err
		}
		batches, err := tx.Batches(m, []string{batch})
		remembered = len(batches) > 0
		return err
	})
	return m, remembered, err
}

// writeKind says where a write's sums come from.
type writeKind int

const (
	ofRows   writeKind = iota // summed in memory
	ofModels                  // a merge, a copy or an import
)

// Write is sums on their way into a model.
type Write struct {
	Target
	// CheckDraft, if set, may refuse the model that spooled parts have made, before it is published.
	CheckDraft func(*store.Model) error

	kind       writeKind
	identities []Identity
	origins    Origins
	// mergedPositions are those of the models that it brings.
	mergedPositions map[string]store.Position

	// slices yields what the write brings. They are never changed, and may be read again.
	slices iter.Seq2[slice, error]
	// These are of a write that was summed in memory.
	summed        Summed
	parts         int
	rows, skipped int64
	// spellingsChecked says that its keys are known to agree with one another.
	spellingsChecked bool
}

// slice is as much of a write as is in memory at once.
type slice struct {
	parts   sum.Parts
	blocks  []Block
	records []offeredRecord
	// The rest is of the model that the write copies.
	batches   []store.Batch
	retention retention
	runs      map[string][]run // by group
}

// Summed is what some rows have been made into.
type Summed struct {
	Parts sum.Parts
	// SpooledParts, if set, yields the parts in order, some at a time. Parts then has only each group's
	// total, and the labels have been checked.
	SpooledParts iter.Seq2[sum.Parts, error]
	// Records are those made with these sums.
	Records multipass.Records
	// The rows of a model that keeps them are in Blocks, and then in any that Spooled yields some at a time.
	Blocks  []Block
	Spooled iter.Seq2[[]Block, error]
	// Bytes is the size of the blocks and the spooled parts.
	Bytes int64
}

func (s Summed) spools() bool { return s.Spooled != nil || s.SpooledParts != nil }

// held returns the parts that are written from memory.
func (s Summed) held() sum.Parts {
	if s.SpooledParts != nil {
		return nil
	}
	return s.Parts
}

// NewWrite returns the write of rows that have been summed in memory.
func (l *Ledger) NewWrite(t Target, identities []Identity, origins Origins, summed Summed) (*Write, error) {
	parts := summed.Parts
	if err := CheckKeys(t.Definition, parts); err != nil {
		return nil, err
	}
	creates := t.UID == ""
	if creates {
		if err := parts.CheckSpellings(t.Definition.Design); err != nil {
			return nil, err
		}
	}
	all := slice{parts: summed.held(), blocks: summed.Blocks, records: recordsOf(parts, summed.Records)}
	return &Write{
		Target: t, kind: ofRows, identities: identities, origins: origins, spellingsChecked: creates,
		summed: summed, slices: summed.thenSpooled(slices.Values([]slice{all})),
		parts: len(parts), rows: parts.Rows(), skipped: parts.Skipped(),
	}, nil
}

// thenSpooled yields some slices, and then those of the spooled parts or blocks.
func (s Summed) thenSpooled(first iter.Seq[slice]) iter.Seq2[slice, error] {
	return func(yield func(slice, error) bool) {
		for one := range first {
			if !yield(one, nil) {
				return
			}
		}
		switch {
		case s.SpooledParts != nil:
			s.SpooledParts(func(parts sum.Parts, err error) bool { return yield(slice{parts: parts}, err) })
		case s.Spooled != nil:
			s.Spooled(func(blocks []Block, err error) bool { return yield(slice{blocks: blocks}, err) })
		}
	}
}

// CheckKeys refuses the first row whose group or label is too long for the store to index.
func CheckKeys(d *model.Definition, parts sum.Parts) error {
	var first *refusal.Error
	var place refusal.Place
	for key, s := range parts {
		if refused := d.CheckKeyLength(key); refused != nil && (first == nil || s.First() < place) {
			first, place = refused, s.First()
		}
	}
	if first == nil {
		return nil
	}
	return first.In(place)
}

// groups returns the groups of a write that was summed in memory.
func (w *Write) groups() (keys []string) {
	for key := range w.summed.Parts {
		keys = append(keys, key.Group)
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == "" })
}

// Result is what a write did.
type Result struct {
	UID     string
	Version int64
	// Duplicate says that the write was counted before, and changed nothing now.
	Duplicate bool
	// Rows count, Skipped had a missing or invalid value, and Removed were replaced.
	Rows, Skipped, Removed int64
	// Expired are the rows that retention deleted, or that arrived too old to keep.
	Expired int64
	// Partial says that a fit went into some groups of a model that may have others, and Groups which.
	Partial bool
	Groups  []string
	// Model is set by a merge or an import.
	Model *gramianv1.Model
}
