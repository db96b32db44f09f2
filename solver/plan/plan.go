// Package plan checks a design's options, and says what a fit under them needs.
// Every refusal of a combination is here.
package plan

import (
	"cmp"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// Plan is a design under options that can be combined. It never changes.
type Plan struct {
	// Options has the Covariance that is in use.
	Options
	Need
	Design    *design.Design
	Model     *design.Model
	Estimator estimate.Estimator
	// DrawnFolds is how many cross-validation draws from the rows, or 0 if it takes labels or is not wanted.
	DrawnFolds int
	// IgnoresClusters says that the estimator leaves the spec's clusters unused, though no covariance says to.
	IgnoresClusters bool

	features feature
}

// Need says what a fit takes beyond the sums of its rows.
type Need struct {
	// NeedsRows says that sums cannot give the coefficients, and Reason says why.
	// A model that does not keep its rows is then frozen.
	NeedsRows bool
	Reason    refusal.Phrase
	// NeedsPass says that they cannot give all that is asked.
	NeedsPass bool
}

// Needs returns those of a design under options that have been checked.
func Needs(d *design.Design, o Options) Need {
	n := Need{Reason: reasonForRows(d, o)}
	n.NeedsRows = n.Reason.Text != ""
	n.NeedsPass = n.NeedsRows || o.Covariance.ByRow() || o.MarginalEffects || o.drawnFolds(d.Spec()) > 0
	return n
}

func reasonForRows(d *design.Design, o Options) refusal.Phrase {
	switch spec := d.Spec(); {
	case spec.Loss != nil:
		return refusal.Say("its loss is %v, and only the squared loss is fitted from sums", spec.Loss)
	case !spec.AbsorbsLabels(d.Model.Formula):
		return refusal.Say("it absorbs %s, and only one effect that is the %s column is fitted from sums",
			d.Model.EffectNames(), refusal.Setting("partition_by"))
	case !spec.GroupsByLabels(d.Model.Formula):
		return refusal.Say("its %s column is not the one grouping factor of its random terms, and sums are kept for only one kind of label", refusal.Setting("partition_by"))
	case !spec.ClustersLabels():
		return refusal.Say("it is clustered by %s, and only clusters that are the %s column are fitted from sums",
			note.JoinNames(spec.ClusterBy), refusal.Setting("partition_by"))
	case o.LassoCV && o.drawnFolds(spec) > 0:
		return refusal.Say("%s draws its folds from the rows, and only folds that are the %s column are fitted from sums",
			refusal.Setting("lasso_cv"), refusal.Setting("partition_by"))
	}
	return refusal.Phrase{}
}

// New refuses options that are out of range or cannot be combined.
func New(d *design.Design, o Options) (*Plan, error) {
	spec := d.Spec()
	if err := cmp.Or(checkLoss(spec.Loss), o.checkRanges(), o.checkQualifiers(spec)); err != nil {
		return nil, err
	}
	p := &Plan{Options: o, Need: Needs(d, o), Design: d, Model: d.Model, Estimator: o.estimator(), DrawnFolds: o.drawnFolds(spec)}
	if o.Formula != "" {
		var err error
		if p.Model, err = d.SubModel(o.Formula); err != nil {
			return nil, err
		}
	}
	if o.ColdStart {
		p.Model = d.WithFixedReferences(p.Model)
	}
	if err := p.bound(); err != nil {
		return nil, err
	}
	if p.Model.Mixed() {
		p.Estimator = estimate.REML{}
	}
	p.chooseCovariance()
	p.features = p.findFeatures()
	if err := p.conflict(p.features); err != nil {
		return nil, err
	}
	return p, nil
}

func checkLoss(loss design.Loss) error {
	switch loss := loss.(type) {
	case family.Tweedie:
		return loss.Check()
	case nil, family.Smooth:
		return nil
	case family.Huber:
		return loss.Check()
	case family.Quantile:
		return loss.Check()
	}
	return refusal.New(refusal.BadSpec, "the loss %v is not a multipass.Smooth", loss)
}

// chooseCovariance clusters the errors of a spec with ClusterBy, if the estimator has any.
func (p *Plan) chooseCovariance() {
	if p.Covariance != covariance.Default {
		return
	}
	clustered, hasErrors := len(p.Design.Spec().ClusterBy) > 0, p.Estimator.Traits().HasStdErrors
	p.Covariance, p.IgnoresClusters = covariance.Classical, clustered && !hasErrors
	if clustered && hasErrors {
		p.Covariance = covariance.Cluster
	}
}

// Check is New for options that no rows have met yet. Unless they are Lenient,
// it also refuses hypotheses that name what the formula does not have.
func Check(d *design.Design, o Options) (*Plan, error) {
	p, err := New(d, o)
	if err != nil {
		return nil, err
	}
	mentions, err := hypothesis.Mentions(p.Model, nil, o.Contrasts, o.Tests)
	if err != nil || o.Lenient {
		return p, err
	}
	for _, mention := range mentions {
		if err := mention.Check(d, p.Model); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// CheckDefaults is Check for options that are to become a model's own. It also
// refuses those that a read would answer only with a note.
func CheckDefaults(d *design.Design, o Options) error {
	o.Lenient = false
	p, err := Check(d, o)
	if err != nil {
		return err
	}
	return p.conflict(p.features | clusteredFit)
}

// Walks says in which orders a fit goes over its parts again.
func (p *Plan) Walks() estimate.Walks {
	if !p.Design.Summable() {
		return estimate.Walks{}
	}
	return estimate.Walks{
		Labels: p.Covariance == covariance.Cluster || p.Model.Absorbs() || len(p.Model.Random) > 0 || p.Validates() && !p.ValidatesRows(),
		Steps:  p.Covariance == covariance.NeweyWest,
	}
}

// Validates reports whether the fit holds out folds.
func (p *Plan) Validates() bool { return p.CrossValidate || p.LassoCV }

// ValidatesRows reports whether it does so by passes over the rows, and not by the sums of labels.
func (p *Plan) ValidatesRows() bool {
	return p.DrawnFolds > 0 || p.Validates() && !p.Design.Summable()
}

// MarginsHaveErrors reports whether the marginal effects have standard errors. Under a link
// they move with any absorbed effects, whose covariance is never formed.
func (p *Plan) MarginsHaveErrors() bool {
	throughEffects := p.Model.Absorbs() && design.HasLink(p.Design.Spec().Loss)
	return p.Estimator.Traits().HasStdErrors && !throughEffects
}

// CheckOnSpark refuses a fit that partitions' totals cannot give.
func (p *Plan) CheckOnSpark() error { return p.conflict(p.features | onSpark) }

// CheckDiagnose refuses a fit whose rows have no diagnostics.
func (p *Plan) CheckDiagnose() error {
	asked := diagnose
	if p.Covariance.ByRow() {
		asked |= diagnoseHC
	}
	if p.Covariance.LeveragePower() > 0 {
		asked |= diagnoseLeveragedHC
	}
	return p.conflict(p.features | asked)
}

// CheckIntervals refuses a fit whose predictions have no standard errors, for
// their means or, if that is asked, for new observations.
func (p *Plan) CheckIntervals(ofObservations bool) *Conflict {
	asked := intervals | clusteredIntervals
	if ofObservations {
		asked |= predictionIntervals
	}
	return p.findConflict(p.features | asked)
}
