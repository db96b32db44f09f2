package model

import (
	"cmp"
	"maps"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/design"
)

// SolverSpec checks a spec, and returns it as the solver takes it.
func SolverSpec(spec *gramianv1.ModelSpec, l *limits.Limits) (design.Spec, error) {
	if spec == nil {
		return design.Spec{}, Errorf(BadSpec, "spec is missing, and a new model needs one with a formula")
	}
	err := cmp.Or(
		checkSpecSize("the spec", spec),
		CheckEnum("weight_kind", spec.GetWeightKind()),
		CheckEnum("on_invalid", spec.GetOnInvalid()),
		CheckEnum("level_case", spec.GetLevelCase()),
		checkOptions(spec.GetOptions()),
	)
	if err != nil {
		return design.Spec{}, err
	}
	if t := spec.GetTime(); t.GetStep() != 0 && t.GetMonths() != 0 {
		return design.Spec{}, Errorf(BadSpec, "time has both a step and months; give one")
	}
	types, err := columnTypes(spec)
	if err != nil {
		return design.Spec{}, err
	}
	loss, err := solverLoss(spec)
	if err != nil {
		return design.Spec{}, err
	}
	return design.Spec{
		Loss:             loss,
		Formula:          spec.GetFormula(),
		Weights:          spec.GetWeights(),
		FrequencyWeights: spec.GetWeightKind() == gramianv1.WeightKind_WEIGHT_KIND_FREQUENCY,
		GroupBy:          spec.GetGroupBy(),
		PartitionBy:      spec.GetPartitionBy(),
		ClusterBy:        spec.GetClusterBy(),
		Time:             solverTime(spec.GetTime()),
		KeepRows:         spec.GetKeepRows(),
		SkipInvalid:      spec.GetOnInvalid() == gramianv1.OnInvalid_ON_INVALID_SKIP,
		ColumnTypes:      types,
		LevelCase:        levelCases[spec.GetLevelCase()],
		SinglePrecision:  spec.GetSinglePrecisionColumns(),
		LevelOrders:      levelOrders(spec),
		Ordered:          orderedColumns(spec),
		Limits: design.Limits{
			FormulaBytes: l.FormulaBytes, Columns: l.Columns, Levels: l.Levels, Parts: l.Parts, Bytes: l.BatchBytes,
		},
	}, nil
}

var levelCases = map[gramianv1.LevelCase]design.LevelCase{
	gramianv1.LevelCase_LEVEL_CASE_KEEP:  design.KeepCase,
	gramianv1.LevelCase_LEVEL_CASE_LOWER: design.LowerCase,
	gramianv1.LevelCase_LEVEL_CASE_UPPER: design.UpperCase,
}

// columnTypes joins column_types and datetime_columns.
func columnTypes(spec *gramianv1.ModelSpec) (map[string]design.InputType, error) {
	types := map[string]design.InputType{}
	for name, t := range spec.GetColumnTypes() {
		types[name] = design.InputType(t)
	}
	for _, name := range spec.GetDatetimeColumns() {
		if t := types[name]; t != design.Undecided && t != design.Datetime {
			return nil, Errorf(BadSpec, "column %q is in datetime_columns, but column_types gives it another type", name).Naming("datetime_columns", "column_types")
		}
		types[name] = design.Datetime
	}
	return types, nil
}

// checkDeclared refuses a declared column that is neither read nor in the data,
// since the one that was meant would silently take another type.
func checkDeclared(spec *gramianv1.ModelSpec, inputs []design.Input, sample design.Table) error {
	known := map[string]bool{}
	for _, in := range inputs {
		known[in.Name] = true
	}
	for i := range sample {
		known[sample[i].Name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(spec.GetColumnTypes())) {
		if !known[name] && len(sample) > 0 {
			return Errorf(BadSpec, "column_types names %q, which is neither in the model nor in the table", name).Naming("column_types")
		}
	}
	return nil
}

func solverTime(t *gramianv1.Time) design.Time {
	return design.Time{
		Column: t.GetColumn(), Step: cmp.Or(t.GetStep(), float64(t.GetMonths())), InMonths: t.GetMonths() != 0,
		Zone: t.GetZone(), EpochSeconds: t.GetEpochSeconds(), FirstWeekday: int(t.GetFirstWeekday()),
	}
}

func levelOrders(spec *gramianv1.ModelSpec) map[string][]string {
	orders := map[string][]string{}
	for column, levels := range spec.GetLevelOrders() {
		orders[column] = levels.GetValues()
	}
	return orders
}

func orderedColumns(spec *gramianv1.ModelSpec) map[string]bool {
	ordered := map[string]bool{}
	for column, levels := range spec.GetLevelOrders() {
		if levels.GetOrdered() {
			ordered[column] = true
		}
	}
	return ordered
}

// InputMessages converts a design's inputs. The solver numbers their types as the API does.
func InputMessages(inputs []design.Input) []*gramianv1.Input {
	messages := make([]*gramianv1.Input, len(inputs))
	for i, in := range inputs {
		messages[i] = &gramianv1.Input{Name: in.Name, Type: gramianv1.InputType(in.Type), Predictor: in.Predictor, KeysByValue: in.KeysByValue}
	}
	return messages
}

func solverInputs(messages []*gramianv1.Input) ([]design.Input, error) {
	inputs := make([]design.Input, len(messages))
	for i, m := range messages {
		if err := CheckEnum("inputs.type", m.GetType()); err != nil {
			return nil, err
		}
		inputs[i] = design.Input{Name: m.GetName(), Type: design.InputType(m.GetType()), KeysByValue: m.GetKeysByValue()}
	}
	return inputs, nil
}
