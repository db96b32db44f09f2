package query

import (
	"slices"

	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"

	solverplan "example.com/gramian/solver/plan"
)

// plan is how one call solves a model: its definition, under the call's options and clock.
type plan struct {
	reader  *Reader
	def     *model.Definition
	options model.Options
	window  estimate.Window
	horizon int64
	purpose purpose
	// seen is the version that the call reads.
	seen *sighting
	// behind says that no call is waiting for its fits.
	behind bool
	// wantsRows says that the call needs the kept rows themselves.
	wantsRows bool

	// These are of a model whose formula is Unresolved.
	unresolvable *refusal.Error // why its rows do not resolve it
	outdated     bool           // def is what the rows of an earlier version made of it

	// lacking lists the groups whose answers lack some writes, and oldest is the least of their versions.
	lacking []string
	oldest  int64
}

// purpose says how much of a fit a call needs.
type purpose int

const (
	anything purpose = iota
	predictionsWithErrors
	predictions
)

// serves reports whether a fit for the purpose has all that another needs.
func (p purpose) serves(other purpose) bool { return p <= other }

func (r *Reader) newPlan(d *model.Definition, o model.Options) *plan {
	o.Now = r.catalog.Now()
	window := o.Steps(d.Design)
	return &plan{reader: r, def: d, options: o, window: window, horizon: window.Horizon()}
}

// planWith is newPlan for a call that sets some options over the defaults.
func (r *Reader) planWith(d *model.Definition, defaults model.Options, overrides *gramianv1.Options) (*plan, error) {
	if overrides == nil {
		return r.newPlan(d, defaults), nil
	}
	overrides, err := model.ReadOptions(d.Spec, overrides)
	if err != nil {
		return nil, err
	}
	o, err := defaults.Override(overrides)
	if err != nil {
		return nil, err
	}
	if err := d.CheckRead(o); err != nil {
		return nil, err
	}
	return r.newPlan(d, o), nil
}

// newestUpTo is the horizon of a group's state. Without time, no newest step need be looked for.
func (p *plan) newestUpTo() int64 {
	if !p.def.Timed() {
		return design.NoStep
	}
	return p.horizon
}

// states lists up to limit of the wanted groups, or of all, whose keys are from or greater.
func (p *plan) states(s *Snapshot, wanted []string, from string, limit int) ([]store.GroupState, error) {
	switch {
	case !p.def.Grouped():
		return s.tx.GroupStates(s.model, []string{""}, p.newestUpTo())
	case len(wanted) > 0:
		start, _ := slices.BinarySearch(wanted, from)
		states, err := s.tx.GroupStates(s.model, wanted[start:min(len(wanted), start+limit)], p.newestUpTo())
		if err != nil {
			return nil, err
		}
		return states, p.def.CheckNamedGroups(s.tx, s.model, unknownGroups(states))
	}
	return s.tx.GroupStatesFrom(s.model, max(from, "\x00"), limit, p.newestUpTo()) // "" is no group
}

// unknownGroups returns the keys of those states whose group the model does not have.
func unknownGroups(states []store.GroupState) (keys []string) {
	for _, state := range states {
		if state.Version == 0 {
			keys = append(keys, state.Key)
		}
	}
	return keys
}

// absent reports whether the model has no such group, and no prior may answer for it.
func (p *plan) absent(state store.GroupState) bool {
	return p.def.Grouped() && (state.Version == 0 && !p.options.ColdStart || state.Key == "")
}

// ranges returns a group's steps from oldest to newest, after the part for rows without a time.
func (p *plan) ranges(group string, oldest, newest int64) []store.Range {
	if oldest == design.NoStep+1 {
		return []store.Range{{Group: group, First: design.NoStep, Last: newest}}
	}
	return []store.Range{{Group: group, First: design.NoStep, Last: design.NoStep}, {Group: group, First: oldest, Last: newest}}
}

// used returns the steps of a group that its fit uses.
func (p *plan) used(state store.GroupState) []store.Range {
	return p.ranges(state.Key, p.window.Oldest(state.Newest), p.horizon)
}

// solverOptions are those that the fits are solved under.
func (p *plan) solverOptions() solverplan.Options {
	o := p.options.Options
	if p.skipsMeats() {
		o.Covariance, o.Lags = covariance.Classical, nil
	}
	return o
}

// skipsMeats reports whether the fits do without robust errors that a prediction has no use for:
// those of two-way clusters, which in a wide model are most of a solve, and those that take a pass.
func (p *plan) skipsMeats() bool {
	byPass := p.options.Covariance.ByRow() || p.options.Covariance == covariance.NeweyWest
	return p.purpose == predictions && (len(p.def.Spec.GetClusterBy()) == 2 || p.def.KeepsRows() && byPass)
}

// refits reports whether the fits go over kept rows.
func (p *plan) refits() bool {
	return p.def.KeepsRows() && solverplan.Needs(p.def.Design, p.solverOptions()).NeedsPass
}

// resums reports whether even their sums come from the rows.
func (p *plan) resums() bool { return p.def.Resolved || p.def.Design.Unresolved() }
