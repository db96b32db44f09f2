// Package model says what a model is, apart from its sums: its definition, its
// options, the rules for its names, and the errors that callers see.
package model

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/maypok86/otter/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

// Config is what a Catalog needs. Only Store is required.
type Config struct {
	Store    store.Store
	Limits   limits.Limits
	Logger   *slog.Logger
	Observer Observer
	// Now is the clock, for tests that move it.
	Now func() time.Time
	// MemoryWait is how long a call waits for memory before it is told to retry.
	MemoryWait time.Duration
	// AuthorizeRows refuses a caller who may not have the rows that a model keeps. Nil refuses nobody.
	AuthorizeRows func(ctx context.Context, instead Advice) error
	// CheckShare refuses a model that has just been stored, if it has grown by more bytes than its team has room for. Nil refuses none.
	CheckShare func(tx *store.Tx, id string, growth int64) error
}

// An Observer is told of the work done. It is called from many goroutines.
type Observer interface {
	// Committed reports one transaction. Duplicates and refused batches are not in its counts.
	Committed(batches int, rows, skipped int64, took time.Duration)
	// Wrote reports the rows that one write has added to a model, skipped and expired.
	Wrote(id string, rows, skipped, expired int64)
	// Duplicated reports writes that had been counted before.
	Duplicated(batches int)
	// Passed reports the start of a pass over rows that a fit has kept.
	Passed()
	// Solved reports the solve of one group.
	Solved(took time.Duration)
	// Refitted reports a refit of one group's kept rows, which has ended so long after the newest write that it has.
	Refitted(warm bool, took, lag time.Duration)
	// AnsweredStale reports that a read took a group's fit which lacks writes of up to some age.
	AnsweredStale(age time.Duration)
	// Predicted reports the rows of one Predict, and those of them without an answer.
	Predicted(id string, rows int, problems []infer.Problem)
}

type noObserver struct{}

func (noObserver) Committed(int, int64, int64, time.Duration)  {}
func (noObserver) Wrote(string, int64, int64, int64)           {}
func (noObserver) Predicted(string, int, []infer.Problem)      {}
func (noObserver) Duplicated(int)                              {}
func (noObserver) Refitted(bool, time.Duration, time.Duration) {}
func (noObserver) AnsweredStale(time.Duration)                 {}
func (noObserver) Passed()                                     {}
func (noObserver) Solved(time.Duration)                        {}

// Catalog is the models of one store, and what their readers and writers share.
type Catalog struct {
	Config
	// Memory is for the sums, solves and answers being computed.
	Memory *budget.Budget

	definitions *otter.Cache[string, *Definition] // by model id
}

const defaultMemoryWait = 20 * time.Second

// NewCatalog returns a catalog. The store stays the caller's to close, after Close.
func NewCatalog(c Config) *Catalog {
	c.Limits = c.Limits.WithDefaults()
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.Observer = cmp.Or[Observer](c.Observer, noObserver{})
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.AuthorizeRows == nil {
		c.AuthorizeRows = func(context.Context, Advice) error { return nil }
	}
	shares := budget.Split(c.Limits.MemoryBytes)
	return &Catalog{
		Config:      c,
		Memory:      budget.New(shares.Work, cmp.Or(c.MemoryWait, defaultMemoryWait)),
		definitions: budget.NewCache(shares.Definitions, func(_ string, d *Definition) int { return d.Bytes() }),
	}
}

// Close stops the catalog's goroutines.
func (c *Catalog) Close() { c.definitions.StopAllGoroutines() }

// Find returns the record of a model that must exist, with this uid if one is given.
func Find(tx *store.Tx, id, uid string) (*store.Model, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	m, err := tx.Model(id)
	if err != nil {
		return nil, err
	}
	if err := CheckUID(id, uid, m); err != nil {
		return nil, err
	}
	if m == nil {
		return nil, NotFound(id)
	}
	return m, nil
}

// Load is Find, with the model's definition.
func (c *Catalog) Load(tx *store.Tx, id, uid string) (*store.Model, *Definition, error) {
	m, err := Find(tx, id, uid)
	if err != nil {
		return nil, nil, err
	}
	d, err := c.Definition(m)
	return m, d, err
}

// Definition compiles a stored model's definition, once for each revision.
func (c *Catalog) Definition(m *store.Model) (*Definition, error) {
	if d := c.Cached(m.ID); d != nil && d.UID == m.UID && d.Revision == m.Revision {
		return d, nil
	}
	stored, err := decode(m)
	if err != nil {
		return nil, err
	}
	d, err := Restore(stored, &c.Limits)
	if err != nil {
		return nil, err
	}
	d.UID, d.Revision = m.UID, m.Revision
	c.definitions.Set(m.ID, d)
	return d, nil
}

// Current returns a model's definition as it is now.
func (c *Catalog) Current(ctx context.Context, id string) (d *Definition, err error) {
	if d := c.Cached(id); d != nil {
		probe, err := c.Store.Probe(ctx, id, "", 0)
		if err != nil {
			return nil, err
		}
		if probe.UID == d.UID && probe.Revision == d.Revision {
			return d, nil
		}
	}
	err = c.Store.View(ctx, func(tx *store.Tx) error {
		_, d, err = c.Load(tx, id, "")
		return err
	})
	return d, err
}

// Cached returns the definition that a model had when it was last used, or nil.
func (c *Catalog) Cached(id string) *Definition {
	d, _ := c.definitions.GetIfPresent(id)
	return d
}

func decode(m *store.Model) (*gramianv1.Model, error) {
	stored := &gramianv1.Model{}
	if err := proto.Unmarshal(m.Definition, stored); err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	return stored, nil
}

// Describe returns a model as callers see it. It heeds no limit, so a model
// that is over those lowered since can still be listed and exported.
func Describe(tx *store.Tx, m *store.Model) (*gramianv1.Model, error) {
	d, err := decode(m)
	if err != nil {
		return nil, err
	}
	datetimes := setOf(d.GetSpec().GetDatetimeColumns()) // format 1 says so only here
	for _, input := range d.GetInputs() {
		if datetimes[input.GetName()] {
			input.Type = gramianv1.InputType_INPUT_TYPE_DATETIME
		}
	}
	if t := d.GetSpec().GetTime(); datetimes[t.GetColumn()] {
		t.EpochSeconds = true // which formats 1 and 2 did not imply
	}
	if t := d.GetSpec().GetTime(); t != nil {
		t.FirstWeekday = int32(solverTime(t).StoredWeekday())
	}
	d.Frozen = frozen(d)
	d.ModelId, d.Uid, d.Version = m.ID, m.UID, m.Version
	d.Rows, d.SkippedRows = m.Rows, m.Skipped
	d.Groups, d.Parts, d.Bytes = m.Groups, m.Parts, m.Bytes
	d.CreateTime, d.UpdateTime = timestamppb.New(m.Created), timestamppb.New(m.Updated)
	positions, err := tx.AllPositions(m)
	d.Positions, d.Fingerprints = map[string]int64{}, map[string]string{}
	for _, p := range positions {
		d.Positions[p.Source] = p.Next
		if p.Fingerprint != "" {
			d.Fingerprints[p.Source] = p.Fingerprint
		}
	}
	d.Gaps = shownGaps(positions)
	return d, err
}

// maxShownGaps keeps a model's description small, since a compacted log has a gap after almost every batch.
const maxShownGaps = 1024

// shownGaps returns all the gaps or, if they are too many, each source's latest.
func shownGaps(positions []store.Position) (shown []*gramianv1.Gap) {
	total := 0
	for _, p := range positions {
		total += len(p.Gaps())
	}
	for _, p := range positions {
		gaps := p.Gaps()
		if total > maxShownGaps {
			share := max(1, maxShownGaps/len(positions))
			gaps = gaps[max(0, len(gaps)-share):]
		}
		for _, gap := range gaps {
			shown = append(shown, &gramianv1.Gap{Source: p.Source, First: gap.First, End: gap.End})
		}
	}
	return shown
}

// SliceBytes is about how much of a model is in memory at once while it is read or rewritten.
const SliceBytes = 16 << 20

// PerSlice returns how many of a model's count parts, or groups, make a slice.
func PerSlice(m *store.Model, count int64, most int) int {
	return int(max(1, min(int64(most), SliceBytes*max(1, count)/max(1, m.Bytes))))
}
