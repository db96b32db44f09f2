package infer

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/note"
)

// findMargins takes the marginal effects from the record, if it has those of the fit.
func (r *read) findMargins(f *Fit) error {
	e := f.estimate
	if !r.plan.MarginalEffects || e.Rows == 0 {
		return nil
	}
	if r.record == nil || r.record.Margins == nil || r.record.Choices.Formula != e.Model.Text || !slices.Equal(r.record.Margins.Columns, e.Names()) {
		f.notes.Add(note.NoMarginalEffect, "marginal effects need a second pass over the rows, and this model had none over exactly these rows and terms; "+
			"fit them in one call or with keep_rows")
		return nil
	}
	f.margins = r.record.Margins.Each
	for _, m := range f.margins {
		outside := func(j int) bool { return j < 0 || j >= len(e.Columns) }
		if len(m.Columns) != len(m.Gradient) || slices.ContainsFunc(m.Columns, outside) {
			return damaged("its marginal effects")
		}
	}
	if e.HasStdErrors && !r.plan.MarginsHaveErrors() {
		f.notes.Add(note.NoMarginalEffect, "the marginal effects have no standard errors, since under the %v loss they depend on the absorbed %s; "+
			"write an effect as a term, such as factor(firm)", f.loss.Loss, e.Model.EffectNames())
	}
	return nil
}

var lacks = map[multipass.Lack]string{
	multipass.OnlySteps: "is absent, since the formula has that column only in steps, which have no slope; put the steps in a column of their own",
	multipass.NoLevels:  "is absent, since the formula does not have that text as a factor; put what it takes from it in a column of its own",
	multipass.Undefined: "is undefined, since in some row a term has no finite slope, as sqrt(x) at 0, or no value at one of the levels",
}

func (s *summariser) marginalEffect(m multipass.Margin) Coefficient {
	if m.Lack != 0 {
		return s.absentEffect(m.Name, &notEstimable{cause: lacks[m.Lack]})
	}
	weights := make([]dd.Float, len(s.estimate.Columns))
	for k, j := range m.Columns {
		weights[j] = m.Gradient[k]
	}
	effect := s.weigh(weights, m.Constant)
	// A penalty that has chosen among the solutions leaves no relations.
	if failure := s.checkEstimable(weights, effect.rounded(), len(s.estimate.Relations) > 0); failure != nil {
		return s.absentEffect(m.Name, failure)
	}
	if !s.plan.MarginsHaveErrors() {
		return s.coefficient(m.Name, effect.value.Hi, nil)
	}
	return s.coefficient(m.Name, effect.value.Hi, effect.rounded())
}

func (s *summariser) absentEffect(name string, failure *notEstimable) Coefficient {
	if s.absentEffects++; s.absentEffects <= note.MostListed {
		s.Notes.Add(note.NoMarginalEffect, "the marginal effect of %s %s", name, failure.cause)
	}
	return s.absent(name, failure)
}
