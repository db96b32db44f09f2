package plan

import (
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/refusal"
)

// Choices are the options that decide what passes over the rows find. A record stores them.
type Choices struct {
	Formula       string          `cbor:"Formula"`
	Penalty       Penalty         `cbor:"Penalty"`
	Steps         Steps           `cbor:"Steps"`
	Covariance    covariance.Kind `cbor:"Covariance"`
	Lags          *int            `cbor:"Lags,omitempty"`
	Folds         int             `cbor:"Folds,omitempty"`
	Anova         bool            `cbor:"Anova,omitempty"`
	CrossValidate bool            `cbor:"CrossValidate,omitempty"`

	MarginalEffects bool `cbor:"MarginalEffects,omitempty"`
}

// Penalty is the Options of those names.
type Penalty struct {
	Ridge            float64 `cbor:"Ridge,omitempty"`
	RidgeGCV         bool    `cbor:"RidgeGCV,omitempty"`
	Lasso            float64 `cbor:"Lasso,omitempty"`
	LassoCV          bool    `cbor:"LassoCV,omitempty"`
	OneStandardError bool    `cbor:"OneStandardError,omitempty"`
	L2Ratio          float64 `cbor:"L2Ratio,omitempty"` // 1 − L1Ratio
	Standardize      bool    `cbor:"Standardize,omitempty"`
	MinimumNorm      bool    `cbor:"MinimumNorm,omitempty"`
	ColdStart        bool    `cbor:"ColdStart,omitempty"`
	Bounds           string  `cbor:"Bounds,omitempty"` // as a key
}

// Steps is the Options of those names.
type Steps struct {
	Window   float64 `cbor:"Window,omitempty"`
	HalfLife float64 `cbor:"HalfLife,omitempty"`
	HasAsOf  bool    `cbor:"HasAsOf,omitempty"`
	AsOf     int64   `cbor:"AsOf,omitempty"` // its step
}

// Choices returns the plan's.
func (p *Plan) Choices() Choices {
	c := Choices{
		Formula: p.Model.Text,
		Penalty: Penalty{
			Ridge: p.Ridge, RidgeGCV: p.RidgeGCV, Lasso: p.Lasso, LassoCV: p.LassoCV, OneStandardError: p.OneStandardError,
			L2Ratio: 1 - p.l1Ratio(), Standardize: p.Standardize, MinimumNorm: p.MinimumNorm, ColdStart: p.ColdStart, Bounds: p.boundsKey(),
		},
		Steps:      Steps{Window: p.Window, HalfLife: p.HalfLife},
		Covariance: p.Covariance, Lags: p.Lags, Folds: p.DrawnFolds, Anova: p.Anova, CrossValidate: p.CrossValidate, MarginalEffects: p.MarginalEffects,
	}
	if p.AsOf != nil {
		c.Steps.HasAsOf, c.Steps.AsOf = true, p.Steps(p.Design).Horizon()
	}
	return c
}

const (
	keepRows        refusal.Setting = "keep_rows"
	marginalEffects refusal.Setting = "marginal_effects"
)

// CheckRead refuses, in a call without rows, what neither the sums nor passes under other choices give.
func (p *Plan) CheckRead(fitted Choices) error {
	if p.Design.Spec().KeepRows {
		return nil
	}
	if !p.Design.Summable() {
		return p.checkWithoutSums(fitted)
	}
	if p.Covariance.ByRow() && !p.Covariance.SharesMeat(fitted.Covariance) {
		return NeedsAllRows(p.Covariance)
	}
	if p.MarginalEffects && !fitted.MarginalEffects {
		refused := refusal.New(refusal.BadOptions, "%s needs a second pass over all the rows; ask for it in the Fit or FitStream that makes the model, or fit that with %s",
			marginalEffects, keepRows)
		refused.NeedsRows = true
		return refused
	}
	switch {
	case p.DrawnFolds == 0, p.Validated(fitted):
		return nil
	case !p.LassoCV && fitted.CrossValidate && fitted.Folds == p.DrawnFolds: // the error is absent, as HC errors are for other rows or terms
		return nil
	case p.LassoCV && fitted.Penalty.LassoCV && fitted.Folds > 0:
		return p.RefuseWithoutRows("this cross-validation")
	}
	return refusal.New(refusal.BadOptions, "folds that are drawn need a second pass over all the rows; "+
		"ask for %s or %s in the Fit or FitStream that makes the model, fit that with %s, or name the folds' column in %s",
		refusal.Setting("cross_validate"), refusal.Setting("lasso_cv"), keepRows, refusal.Setting("partition_by"))
}

// ServedBy reports whether passes under other choices have found all that the plan's would.
func (p *Plan) ServedBy(fitted Choices) bool {
	c := p.Choices()
	sameFit := c.Formula == fitted.Formula && c.Penalty == fitted.Penalty && c.Steps == fitted.Steps
	sameLags := (c.Lags == nil) == (fitted.Lags == nil) && (c.Lags == nil || *c.Lags == *fitted.Lags)
	always := c.Covariance == covariance.Classical || c.Covariance == covariance.Cluster // every fit finds these
	hasMeat := always || c.Covariance.SharesMeat(fitted.Covariance) && sameLags
	hasExtras := (fitted.Anova || !c.Anova) && (fitted.MarginalEffects || !c.MarginalEffects)
	return sameFit && hasMeat && hasExtras && (!p.Validates() || p.Validated(fitted))
}

// Validated reports whether passes under other choices have held out the plan's folds.
func (p *Plan) Validated(fitted Choices) bool {
	c := p.Choices()
	same := c.Formula == fitted.Formula && c.Penalty == fitted.Penalty && c.Steps == fitted.Steps && c.Folds == fitted.Folds
	return same && (fitted.CrossValidate || !c.CrossValidate)
}

// checkWithoutSums is CheckRead for a design that is not summable.
func (p *Plan) checkWithoutSums(fitted Choices) error {
	c, squared := p.Choices(), p.Design.Spec().Loss == nil
	recorded := c.Formula == fitted.Formula || c.Formula == p.Design.Model.Text
	switch {
	case c.Steps != fitted.Steps:
		return p.RefuseWithoutRows("another window, %s or %s", refusal.Setting("half_life"), refusal.Setting("as_of"))
	case !squared && c.Formula != fitted.Formula:
		return p.RefuseWithoutRows("another formula")
	case !squared && c.Penalty.Bounds != fitted.Penalty.Bounds:
		return p.RefuseWithoutRows("a change of %s", refusal.Setting("bounds"))
	case !squared && c.Penalty != fitted.Penalty:
		return p.RefuseWithoutRows("another penalty")
	case !squared && c.Anova && !fitted.Anova:
		return p.RefuseWithoutRows("anova")
	case c.MarginalEffects && !fitted.MarginalEffects:
		return p.RefuseWithoutRows("%s", marginalEffects)
	case p.Validates() && !p.Validated(fitted):
		return p.RefuseWithoutRows("this cross-validation")
	case !recorded && c.Covariance != covariance.Classical && !c.Covariance.ByRow():
		return p.RefuseWithoutRows("a sub-model under a robust covariance, unlike the classical,")
	case !recorded && c.Steps.HalfLife > 0 && p.Model.Absorbs():
		return p.RefuseWithoutRows("a sub-model under %s", refusal.Setting("half_life"))
	case c.Covariance == covariance.Classical, c.Covariance == covariance.Cluster:
		return nil
	case c.Formula != fitted.Formula && !c.Covariance.ByRow(): // HC errors are then absent, as in a live model
		return p.RefuseWithoutRows("another formula under this covariance")
	case !c.Covariance.SharesMeat(fitted.Covariance):
		return p.RefuseWithoutRows("another covariance")
	case (c.Lags == nil) != (fitted.Lags == nil), c.Lags != nil && *c.Lags != *fitted.Lags:
		return p.RefuseWithoutRows("another number of lags")
	}
	return nil
}

// RefuseWithoutRows refuses to read a frozen model in a way that it has not stored.
func (n Need) RefuseWithoutRows(format string, args ...any) error {
	return refusal.New(refusal.Frozen, "%s needs the rows again, so ask for it in a fit of them, or fit them with %s. The model is frozen: %s",
		refusal.Say(format, args...), keepRows, n.Reason)
}

// RefuseHistory refuses that of a frozen model.
func (n Need) RefuseHistory() error {
	return refusal.New(refusal.Frozen, "a history needs a live model, and this one is frozen: %s; fit it with %s", n.Reason, keepRows)
}

// NeedsAllRows refuses a covariance in a call that does not hold all of a model's rows.
func NeedsAllRows(c covariance.Kind) error {
	refused := refusal.New(refusal.BadOptions,
		"the %v covariance needs a second pass over all the rows; ask for it in the Fit or FitStream that makes the model, fit that with %s, or use Diagnose", c, keepRows)
	refused.NeedsRows = true
	return refused
}
