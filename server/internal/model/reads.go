package model

import (
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/plan"
)

// Need returns what a fit of a model under the options takes beyond its sums.
func (o Options) Need(d *Definition) plan.Need { return plan.Needs(d.Design, o.Options) }

// Walks says in which orders a read under the options goes over a model's parts again.
func (o Options) Walks(d *Definition) (estimate.Walks, error) {
	p, err := plan.New(d.Design, o.Options)
	if err != nil {
		return estimate.Walks{}, err
	}
	return p.Walks(), nil
}

// fitted returns the options that decided what any passes over the model's rows found.
func (d *Definition) fitted() Options {
	if d.fittedOptions != nil {
		return newOptions(d.fittedOptions)
	}
	return d.Defaults
}

// CheckRead refuses options that a call without rows cannot have. It may ask
// for what the model was fitted under, whatever the defaults have become.
func (d *Definition) CheckRead(o Options) error {
	asked, err := plan.Check(d.Design, o.Options)
	if err != nil || !asked.NeedsPass || d.KeepsRows() {
		return err
	}
	fitted, err := plan.New(d.Design, d.fitted().Options)
	if err != nil {
		return err
	}
	return asked.CheckRead(fitted.Choices())
}
