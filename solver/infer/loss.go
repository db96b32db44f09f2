package infer

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/sum"
)

// LossFit is the [Findings] of a fit under another loss. A statistic that the
// loss does not have is NaN.
type LossFit struct {
	Centred      []dd.Float // nil in format 2
	Coefficients []dd.Float // as reported
	Ridge        float64
	Iterations   int
	Scale        float64

	Deviance, NullDeviance, LogLikelihood float64

	// Information is a smooth loss's sum of the rows under its last working weights, encoded.
	// It leaves out the rows that the Escapes separate, and Observations counts the others.
	Information  []byte       `cbor:",omitempty"`
	Escapes      [][]dd.Float `cbor:",omitempty"`
	Observations float64      `cbor:",omitempty"`

	// Covariances has those that are defined, by name: by rows, in the basis of the
	// factor of the Information, or else of the rows' plain sum. A classical one
	// that is a multiple of the identity is only its Variance. Normal says that
	// their tests are not t's.
	Covariances map[string][]float64
	Variance    float64 `cbor:",omitempty"`
	Normal      bool
}

// An objective is what a fit has minimised.
type objective interface {
	// mean is as in design.Loss.
	mean(eta float64) (mean, slope float64)
	// describe says how well the fit does.
	describe(s *summariser)
}

type squaredError struct{}

func (squaredError) mean(eta float64) (float64, float64) { return eta, 1 }

type otherLoss struct {
	design.Loss
	iterations                            int
	deviance, nullDeviance, logLikelihood float64
	separation                            separation
}

func (l otherLoss) mean(eta float64) (float64, float64) { return l.Mean(eta) }

func (l otherLoss) describe(s *summariser) {
	e := s.estimate
	s.Iterations, s.Deviance, s.NullDeviance = l.iterations, l.deviance, l.nullDeviance
	s.ResidualDF = s.errors.errorDF
	if !e.Shrinks {
		s.LogLikelihood = l.logLikelihood
		s.AIC = 2*e.Parameters - 2*l.logLikelihood
		s.BIC = math.Log(e.N)*e.Parameters - 2*l.logLikelihood
	}
	s.describeSeparation()
}

// restoreLoss takes the fit that a sum carries.
func (f *Fit) restoreLoss(ctx context.Context, plain *estimate.System, found *Findings) error {
	d, fit, covariance := plain.Design, found.Loss, f.options.covariance()
	clustered := covariance == Cluster
	if clustered {
		covariance = Classical // is the bread
	}
	if fit.Ridge != f.options.Ridge {
		return d.NeedsRows("another ridge penalty")
	}
	if _, ok := fit.Covariances[covariance.String()]; !ok && covariance != Classical {
		return d.NeedsRows("another covariance")
	}
	system, err := fit.system(ctx, plain)
	if err != nil {
		return err
	}
	f.estimate, err = system.Solve(ctx, estimate.Given{Centred: fit.Centred, Reported: fit.Coefficients, Ridge: fit.Ridge})
	if err != nil {
		return err
	}
	f.estimate.RSS = dd.New(math.NaN()) // the fit is not one of squares, and a 0 would pass for an exact fit
	f.objective = otherLoss{d.Spec().Loss, fit.Iterations, fit.Deviance, fit.NullDeviance, fit.LogLikelihood, newSeparation(plain, system, fit.Escapes)}
	f.errors = fit.uncertainty(f.estimate, covariance)
	if clustered {
		f.errors.meat = found.Clusters
		err = f.errors.clusterLoss(ctx, f.estimate.Equation(), fit.noise())
	}
	f.errors.setCritical(f.options)
	return err
}

// system returns the one in whose factor's basis the covariances are.
func (l *LossFit) system(ctx context.Context, plain *estimate.System) (*estimate.System, error) {
	if l.Information == nil {
		return plain, nil
	}
	information, err := sum.Unmarshal(plain.Design, l.Information)
	if err != nil {
		return nil, err
	}
	system, err := plain.Reweighed(ctx, information)
	if err != nil {
		return nil, err
	}
	system.Rows, system.N = information.Rows(), l.Observations
	return system, nil
}

func (l *LossFit) uncertainty(e *estimate.Estimate, covariance Covariance) uncertainty {
	u := uncertainty{sigma: l.Scale, errorDF: max(e.N-e.Parameters, 0)}
	u.df = u.errorDF
	if l.Normal {
		u.df = normalDF
	}
	matrix, rank := l.Covariances[covariance.String()], e.Factor.Rank()
	switch {
	case e.Shrinks || rank == 0:
		u.variance = spherical(math.NaN())
	case u.df == 0:
		u.withhold(design.NoteNoResidualDF, noResidualDF)
	case covariance == Classical && l.Variance > 0:
		u.variance = spherical(math.Sqrt(l.Variance))
	case len(matrix) != rank*rank:
		u.withhold(design.NoteNoRobustErrors, "the residuals give no %v covariance under the %v loss: too many are tied, or a row has a leverage of 1",
			covariance, e.Design.Spec().Loss)
	default:
		u.variance = sandwich{mat.NewSymDense(rank, matrix), l.noise()}
	}
	return u
}

// noise is as in a sandwich. The iteration leaves about this much of scores that add up to 0.
func (l *LossFit) noise() float64 {
	if l.Information == nil {
		return 0
	}
	return 1e-7 * math.Sqrt(max(l.Deviance, 0)/l.Observations)
}

// normalDF makes t normal, and F a chi-squared over its degrees of freedom, to the last bit.
const normalDF = 1e30

// checkFrozen refuses the options that would need the rows of a frozen model.
func (o Options) checkFrozen(d *design.Design) error {
	if s := o.notForFrozen(d); s.on {
		return d.NeedsRows(s.name)
	}
	return nil
}

func (o Options) notForFrozen(d *design.Design) setting {
	switch {
	case d.Spec().Loss != nil:
		return o.notForLoss()
	case d.Frozen() == "":
		return setting{}
	}
	clustered := o.withDefaults(d).covariance() == Cluster
	return firstOn(setting{"cross_validate", o.CrossValidate}, setting{"lasso_cv", o.LassoCV},
		setting{"a sub-model under the cluster covariance, unlike the classical,", o.Formula != "" && clustered})
}

func (o Options) notForLoss() setting {
	return firstOn(setting{"a sub-model", o.Formula != ""}, setting{"anova", o.Anova}, setting{"ridge_gcv", o.RidgeGCV},
		setting{"lasso", o.Lasso > 0}, setting{"minimum_norm", o.MinimumNorm}, setting{"cross_validate", o.CrossValidate},
		setting{"lasso_cv", o.LassoCV}, setting{"standardize", o.Standardize},
		setting{"cold_start", o.ColdStart}, setting{"covariance_matrix under ridge", o.CovarianceMatrix && o.Ridge > 0})
}

// CheckFit is Check for the options that a model is about to be fitted under.
func (o Options) CheckFit(d *design.Design) error {
	if s := o.notForLoss(); s.on && d.Spec().Loss != nil {
		return design.Refuse(design.BadOptions, "%s cannot be combined with the %v loss", s.name, d.Spec().Loss)
	}
	if s := o.notForFrozen(d); s.on {
		return design.Refuse(design.BadOptions, "%s needs a live model, and this one would be frozen: %s", s.name, d.Frozen())
	}
	return o.Check(d)
}

// CheckRead is Check for a call without rows, of a model that was fitted under other options.
func (o Options) CheckRead(d *design.Design, fitted Options) error {
	otherCovariance := o.covariance().NeedsRows() && o.covariance() != fitted.covariance()
	switch {
	case d.Spec().Loss != nil && o.Ridge != fitted.Ridge:
		return d.NeedsRows("another ridge penalty")
	case d.Frozen() != "" && otherCovariance:
		return d.NeedsRows("another covariance")
	case otherCovariance:
		return NeedsAllRows(o.Covariance)
	}
	return o.Check(d)
}

// NeedsAllRows refuses a covariance in a call that does not hold all of a model's rows.
func NeedsAllRows(c Covariance) error {
	refusal := design.Refuse(design.BadOptions,
		"the %v covariance needs a second pass over all the rows; ask for it in the Fit or FitStream that makes the model, or use Diagnose", c)
	refusal.NeedsRows = true
	return refusal
}
