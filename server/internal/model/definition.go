package model

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/plan"
)

// Definition is a model without its sums. It never changes once it is shared.
type Definition struct {
	Spec   *gramianv1.ModelSpec // with the formula resolved
	Design *design.Design
	// Defaults are the default options, and PredictDefaults those of them that bear on a prediction.
	Defaults, PredictDefaults Options
	// Need is what a fit under the defaults takes beyond the sums.
	Need plan.Need
	// UID and Revision name the stored model that it was read from, if any.
	UID      string
	Revision int64

	// fittedOptions are the defaults that the model was made with, once they have been changed.
	fittedOptions *gramianv1.Options

	// responseLevels are those so far of a response that awaits its event.
	responseLevels []string
	// Resolved says that the Design is what the kept rows have made of the stored one, whose sums are not its own.
	Resolved bool

	limits *limits.Limits
}

// Sample is the first table of a write that has rows. It gives the columns, and the types of those with a value.
type Sample struct {
	Table design.Table
	// Resolve writes into a formula what it takes from all of the write's rows.
	// It is nil for a write that never has them all.
	Resolve func(design.Spec) (design.Spec, error)
	// Adds says that the write adds to a model, and so more may follow it.
	Adds bool
}

// Define compiles the spec of a new model.
func Define(spec *gramianv1.ModelSpec, sample Sample, l *limits.Limits) (*Definition, error) {
	spec, err := ReadDurations(spec, sample.Table, nil)
	if err != nil {
		return nil, err
	}
	if sample.Adds && !spec.GetKeepRows() && needsKeptRows(spec, sample, l) {
		spec = withKeptRows(spec)
	}
	plain, err := SolverSpec(spec, l)
	if err != nil {
		return nil, err
	}
	if sample.Resolve != nil && !plain.KeepRows {
		if plain, err = sample.Resolve(plain); err != nil {
			return nil, err
		}
	}
	compiled, err := design.New(plain, sample.Table)
	if err != nil {
		return nil, err
	}
	d := newDefinition(spec, compiled, l)
	return d, cmp.Or(checkDeclared(spec, compiled.Inputs(), sample.Table), d.Check(), checkRetentionLength(spec.GetRetention(), d.Time()))
}

// Restore compiles what Message returned.
func Restore(m *gramianv1.Model, l *limits.Limits) (*Definition, error) {
	plain, err := SolverSpec(m.GetSpec(), l)
	if err != nil {
		return nil, err
	}
	inputs, err := solverInputs(m.GetInputs())
	if err != nil {
		return nil, err
	}
	compiled, err := design.Restore(plain, inputs)
	if err != nil {
		return nil, err
	}
	d := newDefinition(withStoredContrasts(m.GetSpec(), compiled), compiled, l)
	d.fittedOptions, d.responseLevels = m.GetFittedOptions(), m.GetResponseLevels()
	return d, nil
}

// withStoredContrasts returns a stored spec whose default contrasts mean what they did when it was stored.
func withStoredContrasts(spec *gramianv1.ModelSpec, compiled *design.Design) *gramianv1.ModelSpec {
	spec = proto.CloneOf(spec)
	for _, c := range spec.GetOptions().GetContrasts() {
		stored := hypothesis.Contrast{Name: c.GetName(), Expression: c.GetExpression()}.Stored(compiled.Model)
		c.Name, c.Expression = stored.Name, stored.Expression
	}
	return spec
}

func newDefinition(spec *gramianv1.ModelSpec, compiled *design.Design, l *limits.Limits) *Definition {
	spec = proto.CloneOf(spec)
	spec.Formula = compiled.Spec().Formula
	if spec.Time != nil {
		spec.Time.EpochSeconds = compiled.Spec().Time.EpochSeconds
		spec.Time.FirstWeekday = int32(compiled.Spec().Time.FirstWeekday)
	}
	orders := map[string]*gramianv1.Levels{}
	for column, levels := range compiled.Spec().LevelOrders { // with those of a logistic response
		orders[column] = &gramianv1.Levels{Values: levels, Ordered: compiled.Spec().Ordered[column]}
	}
	spec.LevelOrders = orders
	spec.DatetimeColumns = nil
	for _, input := range compiled.Inputs() {
		if input.Type == design.Datetime {
			spec.DatetimeColumns = append(spec.DatetimeColumns, input.Name)
		}
	}
	defaults := newOptions(spec.GetOptions())
	return &Definition{Spec: spec, Design: compiled, Defaults: defaults, PredictDefaults: defaults.forPredict(), Need: plan.Needs(compiled, defaults.Options), limits: l}
}

func setOf[T comparable](values []T) map[T]bool {
	set := make(map[T]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// Message is what the store keeps of a definition. It has no type that a value may still change.
func (d *Definition) Message() *gramianv1.Model {
	inputs := d.Design.Inputs()
	for i := range inputs {
		if inputs[i].Provisional {
			inputs[i].Type = design.Undecided
		}
	}
	return &gramianv1.Model{Spec: d.Spec, Inputs: InputMessages(inputs), FittedOptions: d.fittedOptions, ResponseLevels: d.responseLevels}
}

// Check refuses defaults that a later read would refuse, or could not honour.
func (d *Definition) Check() error {
	return cmp.Or(d.CheckReadable(), plan.CheckDefaults(d.Design, d.Defaults.Options))
}

// CheckReadable refuses defaults that a later read would refuse.
func (d *Definition) CheckReadable() error {
	_, refusal := plan.Check(d.Design, d.Defaults.Options)
	err := cmp.Or(
		checkSpecSize("the spec", d.Message()),
		checkRetention(d.Spec.GetRetention(), d.Time()),
		checkOptions(d.Spec.GetOptions()),
		refusal,
	)
	if err == nil && d.Spec.GetRetention() > 0 {
		return d.CheckLive("its rows cannot expire, as retention asks")
	}
	return err
}

// CheckSpec returns nil if a caller's spec is this one, whatever its options.
func (d *Definition) CheckSpec(spec *gramianv1.ModelSpec, sample Sample) error {
	spec, err := ReadDurations(spec, sample.Table, d.Spec)
	if err != nil {
		return err
	}
	plain, err := SolverSpec(spec, d.limits)
	if err != nil {
		return err
	}
	dated := func(c design.Column) bool { return c.Name == plain.Time.Column && c.Type == design.Datetime }
	if d.Time().EpochSeconds && slices.ContainsFunc(sample.Table, dated) {
		plain.Time.EpochSeconds = true // as the rows imply
	}
	err = d.Design.CheckSpec(plain)
	if err != nil && sample.Resolve != nil && !d.KeepsRows() {
		// The rows that created a model resolve its df= the same way again.
		if resolved, failure := sample.Resolve(plain); failure == nil {
			return d.Design.CheckSpec(resolved)
		}
	}
	return err
}

// Settle decides the types of the columns that have their first values in t. If
// there are none, it returns d itself.
func (d *Definition) Settle(t design.Table) (*Definition, error) {
	compiled, err := d.Design.Settle(t)
	if err != nil || compiled == d.Design {
		return d, err
	}
	settled := d.recompiled(compiled)
	return settled, settled.Check()
}

func (d *Definition) recompiled(compiled *design.Design) *Definition {
	other := newDefinition(d.Spec, compiled, d.limits)
	other.fittedOptions, other.responseLevels = d.fittedOptions, d.responseLevels
	return other
}

// CheckCompatible returns nil if what a model of another definition holds can be added to one of this.
func (d *Definition) CheckCompatible(other *Definition) error {
	if d.KeepsRows() && !other.KeepsRows() {
		return Errorf(SpecDiffers, "the specs differ in keep_rows: one model keeps its rows, and the other has only their sums").Naming("keep_rows")
	}
	return d.Design.CheckCompatible(other.Design)
}

// Combine returns the definition of d's sums and other's together, which keeps d's options.
func (d *Definition) Combine(other *Definition) (*Definition, error) {
	if d == other {
		return d, nil
	}
	if err := cmp.Or(d.CheckLive("it cannot be merged"), other.CheckLive("it cannot be merged")); err != nil {
		return nil, err
	}
	return d.Join(other)
}

// Join is Combine for sums that have no fit yet.
func (d *Definition) Join(other *Definition) (*Definition, error) {
	if err := d.CheckCompatible(other); err != nil {
		return nil, err
	}
	d, err := d.WithLevelCaseOf(other.Spec)
	if err != nil {
		return nil, err
	}
	compiled, err := d.Design.SettleAs(other.Design)
	if err != nil {
		return nil, err
	}
	if compiled != d.Design {
		d = d.recompiled(compiled)
	}
	return d.WithResponseLevels(design.JoinLevels(d.responseLevels, other.responseLevels)), nil
}

// Covers reports whether Combine has nothing to take from another definition.
func (d *Definition) Covers(other *Definition) bool {
	hasLevels := len(design.JoinLevels(d.responseLevels, other.responseLevels)) == len(d.responseLevels)
	return d.Design.Settled() && d.Spec.GetLevelCase() == other.Spec.GetLevelCase() && hasLevels
}

// Grouped reports whether the model has group_by.
func (d *Definition) Grouped() bool { return len(d.Spec.GetGroupBy()) > 0 }

// Timed reports whether the model has time.
func (d *Definition) Timed() bool { return d.Spec.GetTime().GetColumn() != "" }

// Partitioned reports whether the model keeps a part for each label: of partition_by, or of its random terms.
func (d *Definition) Partitioned() bool { return d.Design.Partitioned() }

// ChoseLabels reports whether those are of partition_by. Labels that only random terms need are no unit of a correction.
func (d *Definition) ChoseLabels() bool { return d.Partitioned() && d.Spec.GetPartitionBy() != "" }

// Divided reports whether a group can have more than one part.
func (d *Definition) Divided() bool { return d.Timed() || d.Partitioned() }

// Time returns how the model cuts time into steps.
func (d *Definition) Time() design.Time { return solverTime(d.Spec.GetTime()) }

// Bytes estimates the memory that the definition holds.
func (d *Definition) Bytes() int { return 4096 + 8*proto.Size(d.Spec) + 512*len(d.Design.Inputs()) }

// GroupKeys returns the sorted keys of the groups that a request names.
func (d *Definition) GroupKeys(groups []*gramianv1.Group) ([]string, error) {
	keys := make([]string, len(groups))
	for i, group := range groups {
		if got, want := len(group.GetValues()), len(d.Spec.GetGroupBy()); got != want {
			return nil, Invalid("a group has %d values, but the model's group_by is %q", got, d.Spec.GetGroupBy()).Naming("group_by")
		}
		values := slices.Clone(group.GetValues())
		for j, column := range d.Spec.GetGroupBy() {
			values[j] = d.Design.Key(column, values[j])
		}
		keys[i] = design.GroupKey(values...)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}
