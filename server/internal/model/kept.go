package model

import (
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/plan"
)

// KeepsRows reports whether the model stores its rows beside their sums.
func (d *Definition) KeepsRows() bool { return d.Spec.GetKeepRows() }

// Frozen reports whether the model's fit needs rows that it does not have.
func (d *Definition) Frozen() bool { return d.Need.NeedsRows && !d.KeepsRows() }

// CheckLive refuses to do something to a frozen model.
func (d *Definition) CheckLive(what string) error {
	if !d.Frozen() {
		return nil
	}
	return Errorf(ModelFrozen, "the model is frozen, so %s: %s; fit its rows again with keep_rows", what, d.Need.Reason).
		Naming(append(fieldNames(d.Need.Reason.Settings), "keep_rows")...)
}

// frozen is Frozen for a stored definition. It compiles only those that it must.
func frozen(m *gramianv1.Model) bool {
	spec := m.GetSpec()
	switch {
	case spec.GetKeepRows():
		return false
	case spec.GetLoss() > gramianv1.Loss_LOSS_SQUARED:
		return true
	case !strings.Contains(spec.GetFormula(), "|") && len(spec.GetClusterBy()) == 0 && !spec.GetOptions().GetLassoCv():
		return false
	}
	const unlimited = math.MaxInt32 / 4
	d, err := Restore(m, &limits.Limits{FormulaBytes: unlimited, Columns: unlimited})
	return err == nil && d.Frozen()
}

func withKeptRows(spec *gramianv1.ModelSpec) *gramianv1.ModelSpec {
	spec = proto.CloneOf(spec)
	spec.KeepRows = true
	return spec
}

// needsKeptRows reports whether a new model's fit could not follow later rows from their sums alone.
func needsKeptRows(spec *gramianv1.ModelSpec, sample Sample, l *limits.Limits) bool {
	plain, err := SolverSpec(spec, l)
	if err != nil {
		return false
	}
	plain.KeepRows = true
	d, err := design.New(plain, sample.Table)
	if err != nil {
		return plain.Loss != nil // so that the spec is refused for its own fault
	}
	return d.Unresolved() || plan.Needs(d, newOptions(spec.GetOptions()).Options).NeedsPass
}

// AdviseRetention tells how to keep a model's rows from outgrowing a limit on bytes, if that is the error.
func (d *Definition) AdviseRetention(err error) error {
	refusal := Refusal(err)
	if refusal == nil || !d.KeepsRows() || !slices.Contains([]string{limits.ModelBytes, limits.MemoryBytes, limits.SpoolBytes}, refusal.Metadata["limit"]) {
		return err
	}
	advice := "give it a retention, shorten that, or delete some parts"
	if !d.Timed() {
		advice = "feed a new one that has time and a retention"
	}
	advised := refusal.Naming("retention")
	advised.Message += "; the model keeps its rows, so " + advice
	return advised
}

// ResponseLevels are those of a text response that awaits its event. A model's may include some whose rows have gone.
func (d *Definition) ResponseLevels() []string { return d.responseLevels }

// WithResponseLevels returns the definition with others.
func (d *Definition) WithResponseLevels(levels []string) *Definition {
	if slices.Equal(levels, d.responseLevels) {
		return d
	}
	other := *d
	other.responseLevels = levels
	return &other
}

// WithResolved returns the definition under the design that its kept rows have resolved.
func (d *Definition) WithResolved(resolved *design.Design) *Definition {
	other := *d
	other.Design, other.Resolved = resolved, true
	return &other
}

// SpecWithoutRows returns the spec under which a fit of the kept rows is the same, and keeps none.
func (d *Definition) SpecWithoutRows() *gramianv1.ModelSpec {
	spec := proto.CloneOf(d.Spec)
	spec.KeepRows = false
	if d.Need.NeedsRows {
		spec.Retention = nil
	}
	spec.ColumnTypes = map[string]gramianv1.InputType{}
	for _, input := range d.Message().GetInputs() {
		if input.GetType() != gramianv1.InputType_INPUT_TYPE_UNSPECIFIED {
			spec.ColumnTypes[input.GetName()] = input.GetType()
		}
	}
	return spec
}

// BlockHead returns what the store lists of a block, as the solver takes it.
func BlockHead(b store.Block) kept.Head {
	return kept.Head{Rows: b.Rows, Total: b.Total, Skipped: b.Skipped, Open: b.Mergeable}
}

// KeepsRows reports whether a stored model does, without compiling it.
func KeepsRows(m *store.Model) bool {
	stored, _ := decode(m) // whatever reads it next reports any damage
	return stored.GetSpec().GetKeepRows()
}

// Refit is a Record that a read has made of a group's kept rows, as they were in some state.
type Refit struct {
	ModelID, UID string
	State        store.GroupState
	Record       []byte
}
