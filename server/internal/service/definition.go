package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// definition is a model without its sums. It never changes once it is shared.
type definition struct {
	spec   *gramianv1.ModelSpec // with the formula resolved
	design *solver.Design
	// The default options, and those of them that bear on a prediction.
	defaults, predicting options
	// The stored model that it was read from, if any.
	uid      string
	revision int64
}

// define compiles the spec of a new model. If whole, the sample holds all its rows.
func (s *Service) define(spec *gramianv1.ModelSpec, sample solver.Table, whole bool) (*definition, error) {
	plain, err := s.solverSpec(spec)
	if err == nil && whole {
		plain, err = solver.Resolve(plain, sample)
	}
	if err != nil {
		return nil, err
	}
	design, err := solver.NewDesign(plain, sample)
	if err != nil {
		return nil, err
	}
	d := newDefinition(spec, design)
	return d, d.check()
}

func newDefinition(spec *gramianv1.ModelSpec, design *solver.Design) *definition {
	spec = proto.CloneOf(spec)
	spec.Formula = design.Spec().Formula
	datetimes := setOf(spec.GetDatetimeColumns())
	spec.DatetimeColumns = nil
	for _, input := range design.Inputs() {
		if datetimes[input.Name] {
			spec.DatetimeColumns = append(spec.DatetimeColumns, input.Name)
		}
	}
	defaults := newOptions(spec.GetOptions())
	return &definition{spec: spec, design: design, defaults: defaults, predicting: defaults.forPredicting()}
}

func setOf[T comparable](values []T) map[T]bool {
	set := make(map[T]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// check refuses defaults that a later read would refuse.
func (d *definition) check() error {
	return cmp.Or(
		checkSpecSize("the spec", d.message()),
		checkRetention(d.spec.GetRetention(), d.design.Spec().Time),
		checkOptions(d.spec.GetOptions()),
		d.design.Check(d.defaults.Options),
	)
}

// accepts returns nil if a caller's spec is this one, whatever its options.
func (s *Service) accepts(d *definition, spec *gramianv1.ModelSpec, sample solver.Table, whole bool) error {
	plain, err := s.solverSpec(spec)
	if err != nil {
		return err
	}
	if err = d.design.Accepts(plain); err != nil && whole {
		// The rows that created a model resolve its df= the same way again.
		if resolved, failure := solver.Resolve(plain, sample); failure == nil {
			return d.design.Accepts(resolved)
		}
	}
	return err
}

// settle decides the column types of a model that was created without rows.
func (d *definition) settle(t solver.Table) (*definition, error) {
	if d.design.Settled() || rowsOf(t) == 0 {
		return d, nil
	}
	design, err := d.design.Settle(t)
	if err != nil {
		return nil, err
	}
	settled := newDefinition(d.spec, design)
	return settled, settled.check()
}

// combine returns the definition of d's sums and other's together, which keeps d's options.
func (d *definition) combine(other *definition) (*definition, error) {
	if err := d.design.Differs(other.design); err != nil {
		return nil, err
	}
	if d.design.Settled() || !other.design.Settled() {
		return d, nil
	}
	return newDefinition(d.spec, other.design), nil
}

func (d *definition) grouped() bool { return len(d.spec.GetGroupBy()) > 0 }
func (d *definition) timed() bool   { return d.spec.GetTime().GetColumn() != "" }

// divided reports whether a group can have more than one part.
func (d *definition) divided() bool { return d.timed() || d.spec.GetPartitionBy() != "" }

func (d *definition) bytes() int { return 4096 + 8*proto.Size(d.spec) + 512*len(d.design.Inputs()) }

// groupKeys returns the sorted keys of the groups that a request names.
func (d *definition) groupKeys(groups []*gramianv1.Group) ([]string, error) {
	keys := make([]string, len(groups))
	for i, group := range groups {
		if got, want := len(group.GetValues()), len(d.spec.GetGroupBy()); got != want {
			return nil, rpcerr.Invalid("a group has %d values, but the model's group_by is %q", got, d.spec.GetGroupBy())
		}
		keys[i] = solver.GroupKey(group.GetValues()...)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// message is what the store keeps of a definition.
func (d *definition) message() *gramianv1.Model {
	return &gramianv1.Model{Spec: d.spec, Inputs: inputMessages(d.design.Inputs())}
}

func (s *Service) restore(m *gramianv1.Model) (*definition, error) {
	plain, err := s.solverSpec(m.GetSpec())
	if err != nil {
		return nil, err
	}
	inputs := make([]solver.Input, len(m.GetInputs()))
	for i, input := range m.GetInputs() {
		if err := checkEnum("an input's type", input.GetType()); err != nil {
			return nil, err
		}
		inputs[i] = solver.Input{Name: input.GetName(), Type: solver.InputType(input.GetType())}
	}
	design, err := solver.RestoreDesign(plain, inputs)
	if err != nil {
		return nil, err
	}
	return newDefinition(m.GetSpec(), design), nil
}

// definitionOf compiles a stored model's definition, once for each revision.
func (s *Service) definitionOf(m *store.Model) (*definition, error) {
	if d, ok := s.definitions.GetIfPresent(m.ID); ok && d.uid == m.UID && d.revision == m.Revision {
		return d, nil
	}
	stored, err := storedMessage(m)
	if err != nil {
		return nil, err
	}
	d, err := s.restore(stored)
	if err != nil {
		return nil, err
	}
	d.uid, d.revision = m.UID, m.Revision
	s.definitions.Set(m.ID, d)
	return d, nil
}

func storedMessage(m *store.Model) (*gramianv1.Model, error) {
	stored := &gramianv1.Model{}
	if err := proto.Unmarshal(m.Definition, stored); err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	return stored, nil
}

// describe returns a model as callers see it. It compiles nothing, so a model
// that is over limits lowered since can still be listed and exported.
func describe(tx *store.Tx, m *store.Model) (*gramianv1.Model, error) {
	d, err := storedMessage(m)
	if err != nil {
		return nil, err
	}
	d.ModelId, d.Uid, d.Version = m.ID, m.UID, m.Version
	d.Rows, d.SkippedRows, d.Groups, d.Parts, d.Bytes = m.Rows, m.Skipped, m.Groups, m.Parts, m.Bytes
	d.CreateTime, d.UpdateTime = timestamppb.New(m.Created), timestamppb.New(m.Updated)
	d.Positions, err = tx.Positions(m)
	return d, err
}

// existing returns the record of a model that must exist, with this uid if one is given.
func existing(tx *store.Tx, id, uid string) (*store.Model, error) {
	if err := checkModelID(id); err != nil {
		return nil, err
	}
	m, err := tx.Model(id)
	if err := cmp.Or(err, checkUID(id, uid, m)); err != nil {
		return nil, err
	}
	if m == nil {
		return nil, notFound(id)
	}
	return m, nil
}

// load is existing, with the model's definition.
func (s *Service) load(tx *store.Tx, id, uid string) (*store.Model, *definition, error) {
	m, err := existing(tx, id, uid)
	if err != nil {
		return nil, nil, err
	}
	d, err := s.definitionOf(m)
	return m, d, err
}

// lookup returns a model, or nil, and whether it remembers a batch id.
func (s *Service) lookup(ctx context.Context, id, batchID string) (m *store.Model, remembered bool, err error) {
	err = s.store.View(ctx, func(tx *store.Tx) error {
		if m, err = tx.Model(id); m == nil || batchID == "" {
			return err
		}
		batches, err := tx.Batches(m, []string{batchID})
		remembered = len(batches) > 0
		return err
	})
	return m, remembered, err
}
