package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/note"
)

// A fit is a summary, with what its spec and its formula say of it.
type fit struct {
	*gramianv1.Summary
	place   int
	name    string
	spec    *gramianv1.ModelSpec
	formula *formula.Formula // nil for a fit of no rows, or one that was not solved
	span    *span
}

func newFit(place int, given *gramianv1.ComparedFit, l *limits.Limits) (*fit, error) {
	f := &fit{Summary: given.Summary, place: place, name: cmp.Or(given.Name, fmt.Sprintf("(%d)", place+1)), spec: given.Spec, span: &span{}}
	if f.Rows == 0 {
		return f, nil
	}
	zone, err := formula.LoadZone(f.spec.GetTime().GetZone())
	if err != nil {
		return nil, err
	}
	f.formula, err = formula.Parse(f.Formula, formula.Config{MaxBytes: l.FormulaBytes, MaxColumns: l.Columns, Zone: zone})
	if err != nil {
		return nil, err
	}
	f.span = newSpan(f.formula, f.Coefficients)
	return f, nil
}

func (f *fit) hasNote(code string) bool {
	return slices.ContainsFunc(f.Notes, func(n *gramianv1.Note) bool { return n.Code == code })
}

func (f *fit) penalised() bool {
	o := f.spec.GetOptions()
	bounded := len(o.GetBounds()) > 0 && o.GetBounds()[""] == nil
	return f.GetRidge() > 0 || f.GetLasso() > 0 || bounded
}

func (f *fit) robust() bool {
	return f.Covariance != gramianv1.Covariance_COVARIANCE_UNSPECIFIED && f.Covariance != gramianv1.Covariance_COVARIANCE_CLASSICAL
}

func (f *fit) hasFrequencies() bool {
	return f.spec.GetWeights() != "" && f.spec.GetWeightKind() == gramianv1.WeightKind_WEIGHT_KIND_FREQUENCY
}

// folding is the case that its levels are put in, if any.
func (f *fit) folding() gramianv1.LevelCase {
	return cmp.Or(f.spec.GetLevelCase(), gramianv1.LevelCase_LEVEL_CASE_KEEP)
}

func (f *fit) instrumented() bool { return len(f.formula.Instruments) > 0 }

// hasDeviance reports whether the fit minimises a sum of squares, or a family's deviance, that tests can compare.
func (f *fit) hasDeviance() bool {
	switch {
	case f.robust(), f.instrumented(), len(f.RandomEffects)+len(f.Smooths) > 0, f.hasNote(note.Decayed):
		return false
	case f.Loss == gramianv1.Loss_LOSS_HUBER, f.Loss == gramianv1.Loss_LOSS_QUANTILE:
		return false
	}
	return true
}

// deviance is the residual sum of squares under the squared loss.
func (f *fit) deviance() float64 {
	switch {
	case f.Loss == gramianv1.Loss_LOSS_NEGATIVE_BINOMIAL: // each fit's own deviance is at its own theta
		return -2 * value(f.LogLikelihood)
	case f.Deviance != nil:
		return *f.Deviance
	}
	return f.scale() * f.GetResidualDf()
}

// scale is the estimated variance or dispersion, or NaN.
func (f *fit) scale() float64 {
	if f.Dispersion != nil {
		return *f.Dispersion
	}
	return math.Pow(value(f.Sigma), 2)
}

// hasKnownScale reports whether the loss itself says how large the errors are.
func (f *fit) hasKnownScale() bool {
	switch f.Loss {
	case gramianv1.Loss_LOSS_LOGISTIC, gramianv1.Loss_LOSS_PROBIT, gramianv1.Loss_LOSS_POISSON, gramianv1.Loss_LOSS_NEGATIVE_BINOMIAL:
		return true
	}
	return false
}

// lossParameter is the one that the user chose, or 0.
func (f *fit) lossParameter() float64 {
	if f.Loss == gramianv1.Loss_LOSS_NEGATIVE_BINOMIAL {
		return 0
	}
	return f.GetLossParameter()
}

func (f *fit) offsets() (list []string) {
	for _, offset := range f.formula.Offsets {
		list = append(list, offset.String())
	}
	slices.Sort(list)
	return list
}

// estimated lists the coefficients that have an estimate, by name.
func (f *fit) estimated() (names []string) {
	for _, c := range f.Coefficients {
		if c.Estimate != nil {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return names
}

// variances names the variances and covariances of the random terms.
func (f *fit) variances() set {
	all := set{}
	for _, r := range f.RandomEffects {
		grouping := formula.Grouping(formula.SplitOutsideBrackets(r.Name, ':')).Key()
		for _, term := range r.Terms {
			all[grouping+"|"+term] = true
		}
		if len(r.Correlations) < len(r.Terms)*(len(r.Terms)-1)/2 {
			continue
		}
		for i, term := range r.Terms {
			for _, other := range r.Terms[:i] {
				all[strings.Join([]string{grouping, min(term, other), max(term, other)}, "|")] = true
			}
		}
	}
	return all
}

// randomVariables has those of the random slopes in full, with the knots that the names of their columns leave out.
func (f *fit) randomVariables() set {
	all := set{}
	for _, r := range f.formula.Random {
		for _, v := range slices.Concat(r.Terms...) {
			all[f.formula.Variables[v].String()] = true
		}
	}
	return all
}

func (f *fit) hasRandomTermsOf(other *fit) bool {
	return f.variances().contains(other.variances()) && f.randomVariables().contains(other.randomVariables())
}

type set map[string]bool

func (s set) contains(other set) bool {
	for member := range other {
		if !s[member] {
			return false
		}
	}
	return true
}

func value(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}
