package plot

import (
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/command"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// A Kind is a figure of a fit, by the name that users give.
type Kind string

// The kinds.
const (
	KindCoefficients   Kind = "coefficients"
	KindEventStudy     Kind = "event-study"
	KindPartialEffects Kind = "partial-effects"
	KindLassoPath      Kind = "lasso-path"
	KindCurve          Kind = "curve"
	KindResiduals      Kind = "residuals"
	KindCalibration    Kind = "calibration"
)

// Kinds lists them all.
var Kinds = []Kind{KindCoefficients, KindEventStudy, KindPartialEffects, KindLassoPath, KindCurve, KindResiduals, KindCalibration}

// NeedsRows reports whether the figure shows rows, and not just a summary.
func (k Kind) NeedsRows() bool { return k == KindCurve || k == KindResiduals || k == KindCalibration }

// Choose settles the kind: the one that was asked for or, given "", the first of some usual ones that fits the model.
func (d *Drawing) Choose(asked Kind, usual ...Kind) error {
	d.parse()
	if asked == "" {
		d.Kind = KindCoefficients
		if i := slices.IndexFunc(usual, d.favours); i >= 0 && !d.Exponentiate {
			d.Kind = usual[i]
		}
		return nil
	}
	d.Kind, d.asked = asked, true
	if !slices.Contains(Kinds, asked) {
		return command.BadInput("there is no figure %q; those that suit this model are %s", asked, d.alternatives())
	}
	if need := d.lacks(asked); need != "" {
		return d.refuse(need)
	}
	return nil
}

// OfSummary has the usual kinds where there are no rows, in order of preference.
var OfSummary = []Kind{KindLassoPath, KindEventStudy, KindPartialEffects}

// favours reports whether a kind is a good one to draw unasked.
func (d *Drawing) favours(kind Kind) bool {
	if d.lacks(kind) != "" {
		return false
	}
	switch kind {
	case KindEventStudy:
		return slices.ContainsFunc(d.events(), func(e *event) bool { return e.variable.Indicators && e.timed() })
	case KindPartialEffects:
		obtainable := d.Model.ModelId != "" || d.InForce.GetPartialEffects()
		return obtainable && (slices.ContainsFunc(d.formula.Variables, isCurved) || d.repeatsColumn())
	case KindCurve: // other terms of its column would hide a smooth
		smooths := len(d.first().Smooths)
		return smooths == 0 || smooths == 1 && len(d.first().Coefficients) <= 1
	case KindCalibration:
		return isBinomial(d.Model.Spec.Loss)
	}
	return true
}

// lacks returns what a kind needs and the model does not have, or "".
func (d *Drawing) lacks(kind Kind) string {
	switch {
	case kind == KindCoefficients:
	case len(d.solved) == 0:
		return "a fit that was solved"
	case kind == KindEventStudy && len(d.events()) == 0:
		return "a term with a reference period, such as i(year, treated, ref=2018)"
	case kind == KindPartialEffects && !slices.ContainsFunc(d.formula.Variables, d.isNumeric):
		return numericInput
	case kind == KindLassoPath && len(d.first().LassoPath) == 0:
		return "a lasso whose penalty was chosen by cross-validation"
	case kind == KindLassoPath && d.groups > 1:
		return "one group at a time"
	case kind == KindCurve && d.onlyPredictor() == "":
		return "a model of one numeric column, without groups"
	case kind == KindCalibration && d.Model.Spec.Loss == pb.Loss_LOSS_QUANTILE:
		return "a model of the mean"
	}
	return ""
}

const numericInput = "a numeric input that is more than 0 and 1"

func (d *Drawing) refuse(need string) error {
	return command.BadInput("the figure %q needs %s; those that suit this model are %s", d.Kind, need, d.alternatives())
}

// alternatives lists the other kinds that suit the model.
func (d *Drawing) alternatives() string {
	var names []string
	for _, kind := range Kinds {
		if kind != d.Kind && d.lacks(kind) == "" {
			names = append(names, `"`+string(kind)+`"`)
		}
	}
	return strings.Join(names, ", ")
}

// isCurved reports whether a variable's coefficients mean little one by one.
func isCurved(v *formula.Variable) bool { return v.Degree > 1 || isBasis(v) }

// repeatsColumn reports whether a number is in several terms of its own, as in age + I(age^2).
func (d *Drawing) repeatsColumn() bool {
	seen := map[string]bool{}
	for _, term := range d.formula.Terms {
		v := d.formula.Variables[term[0]]
		columns := v.Input.Columns()
		if len(term) > 1 || len(columns) != 1 || !d.isNumeric(v) {
			continue
		}
		if seen[columns[0]] {
			return true
		}
		seen[columns[0]] = true
	}
	return false
}

func (d *Drawing) isNumeric(v *formula.Variable) bool {
	if v.Kind != formula.Bare {
		return isBasis(v) || v.Kind == formula.Poly || v.Kind == formula.Number && v.Input.Type(formula.Numbers(nil).Type) != formula.BooleanType
	}
	column, _ := v.Input.Column()
	return d.holdsNumbers(column) || len(d.Model.Inputs) == 0
}

func (d *Drawing) holdsNumbers(column string) bool {
	return slices.ContainsFunc(d.Model.Inputs, func(input *pb.Input) bool {
		return input.Name == column && (input.Type == pb.InputType_INPUT_TYPE_NUMERIC || input.Type == pb.InputType_INPUT_TYPE_DATETIME)
	})
}

// onlyPredictor returns the numeric column that the formula is one curve of, or "".
func (d *Drawing) onlyPredictor() string {
	columns, asText := map[string]bool{}, false
	d.formula.ReadsPredictors(func(column string, as formula.Type) {
		columns[column], asText = true, asText || as == formula.TextType
	})
	if len(columns) != 1 || asText || len(d.Model.Spec.GroupBy) > 0 {
		return ""
	}
	for column := range columns {
		if d.holdsNumbers(column) {
			return column
		}
	}
	return ""
}
