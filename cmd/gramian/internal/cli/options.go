package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/cmd/gramian/internal/clock"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/session"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// optionFlags are the options of a read.
type optionFlags struct {
	given pb.Options
	asOf  *string
}

// addSolving adds the options that change estimates or their errors.
func (f *optionFlags) addSolving(cmd *cobra.Command) {
	o := &f.given
	command.Section(cmd, "Solving", func(flags *pflag.FlagSet) {
		command.NumberFlag(flags, &o.ConfidenceLevel, "confidence-level", "`coverage` of intervals (default 0.95); a summary prints them when it is given")
		command.EnumFlag(flags, &o.Covariance, "covariance", "`kind` of standard errors: classical, cluster, newey-west, or hc0 to hc3, which need the rows")
		command.CountFlag(flags, &o.Lags, "lags", "for newey-west, the `number` of steps to look back (default: by the number of steps)")
		command.TextFlag(flags, &o.Formula, "sub-model", "solve this `formula`, made of some of the model's terms")
		command.NumberFlag(flags, &o.Ridge, "ridge", "minimise RSS + `penalty` * |w|^2")
		command.BoolFlag(flags, &o.RidgeGcv, "ridge-gcv", "choose the ridge penalty by generalised cross-validation")
		command.NumberFlag(flags, &o.Lasso, "lasso", "minimise RSS/2n + `penalty` * |w|_1")
		command.BoolFlag(flags, &o.LassoCv, "lasso-cv", "choose the lasso penalty by predicting each fold from the others")
		command.BoolFlag(flags, &o.OneStandardError, "one-standard-error", "make --lasso-cv choose the greatest penalty within one standard error of the best")
		command.CountFlag(flags, &o.Folds, "folds", "draw this `number` of folds from the rows (default: the labels of --partition-by, or else 10)")
		command.NumberFlag(flags, &o.L1Ratio, "l1-ratio", "make --lasso an elastic net, with this `share` of L1 (default 1)")
		command.BoolFlag(flags, &o.Standardize, "standardize", "penalise each slope in units of its column's standard deviation")
		flags.Func("bound", "keep a coefficient, or a term's, within `name=low:high`, such as x=0: or x=-1:1; may be repeated", f.addBound)
		command.BoolFlag(flags, &o.MinimumNorm, "minimum-norm", "estimate aliased coefficients too, by the shortest solution")
		command.BoolFlag(flags, &o.ColdStart, "cold-start", "under --ridge, answer for a group without rows from the prior")
		command.TextFlag(flags, &o.WindowText, "window", "use only the last `duration`, such as 30d; 0 means all")
		command.TextFlag(flags, &o.HalfLifeText, "half-life", "halve the weight of rows for each `duration` of their age; 0 means never")
		if cmd.Name() != "history" { // which sets it for each step
			command.TextFlag(flags, &f.asOf, "as-of", "use the steps up to the one that holds this `time` (default: the newest)")
		}
		if cmd.Name() != "history" && cmd.Name() != "diagnose" { // which always see every write
			command.SecondsFlag(flags, &o.MaxStaleness, "max-staleness", "let a server answer from a fit that lacks the writes of the last `duration`, such as 1s")
		}
	})
}

// addStatistics adds the options that put more in a summary.
func (f *optionFlags) addStatistics(cmd *cobra.Command) {
	o := &f.given
	command.Section(cmd, "More statistics", func(flags *pflag.FlagSet) {
		command.BoolFlag(flags, &o.Anova, "anova", "the sequential analysis of variance, or of deviance")
		command.BoolFlag(flags, &o.MarginalEffects, "marginal-effects", "each input's average effect on the response, which needs the rows")
		f.addContrast(flags)
		flags.Func("test", "test these `hypotheses` together: terms or equations, such as 'species, a = b'; may be repeated", f.addTest)
		command.BoolFlag(flags, &o.VarianceInflation, "variance-inflation", "each coefficient's variance inflation factor")
		command.BoolFlag(flags, &o.CovarianceMatrix, "covariance-matrix", "the coefficients' covariance matrix")
		command.BoolFlag(flags, &o.Eigenvalues, "eigenvalues", "the eigenvalues of the scaled Gram matrix")
		command.BoolFlag(flags, &o.CrossValidate, "cross-validate", "the error of predicting each fold from the others")
	})
}

func (f *optionFlags) addContrast(flags *pflag.FlagSet) {
	flags.Func("contrast", "estimate and test a `function` of coefficients, such as 'gap = arm[b] - arm[c]' or 'exp(x) - 1', or an equation; may be repeated", func(text string) error {
		f.given.Contrasts = append(f.given.Contrasts, &pb.Contrast{Expression: text})
		return nil
	})
}

func (f *optionFlags) addTest(text string) error {
	f.given.Tests = append(f.given.Tests, &pb.Test{Hypotheses: []string{text}})
	return nil
}

// none says that no option was given.
func (f *optionFlags) none() bool {
	return proto.Size(&f.given) == 0 && f.asOf == nil
}

// options returns what was given, with times in the spec's units.
func (f *optionFlags) options(spec *pb.ModelSpec) (*pb.Options, error) {
	o, c := proto.CloneOf(&f.given), clock.New(spec)
	if o.Formula != nil && o.GetFormula() == "" && spec.GetOptions().GetFormula() == "" {
		return nil, command.BadInput("--sub-model is empty, and there is no default one to turn off")
	}
	if o.Bounds[""] != nil && (len(o.Bounds) > 1 || len(spec.GetOptions().GetBounds()) == 0) {
		return nil, command.BadInput("--bound is empty, which is only for turning a model's default bounds off; give it a value, or leave it out")
	}
	o.AsOf = c.Time("as-of", f.asOf)
	return o, c.Err
}

// current returns options under which a read sees every write, whatever the model's defaults.
func current(o *pb.Options) *pb.Options {
	o = cmp.Or(proto.CloneOf(o), &pb.Options{})
	o.MaxStaleness = new(0.0)
	return o
}

// A reading is the options of a read of a stored model.
type reading struct {
	own     *pb.Options // as the flags give them
	inForce *pb.Options // with the model's defaults
}

func (f *optionFlags) reading(ctx context.Context, s *session.Session, model *pb.Model) (reading, error) {
	own, err := f.options(model.Spec)
	if err != nil {
		return reading{}, err
	}
	inForce, err := s.OptionsInForce(ctx, model.ModelId, own)
	return reading{own, inForce}, err
}

// writeFlags say what a write does to a model that exists.
type writeFlags struct {
	replace, add, replaceParts bool
	batchID                    string
}

func (f *writeFlags) addTo(flags *pflag.FlagSet) {
	flags.BoolVar(&f.replace, "replace", false, "replace the model if it exists")
	flags.BoolVar(&f.add, "add", false, "add to the model if it exists")
	f.addCorrections(flags)
}

func (f *writeFlags) addCorrections(flags *pflag.FlagSet) {
	flags.BoolVar(&f.replaceParts, "replace-parts", false, "replace the time steps and partitions that are sent, and keep the others")
	flags.StringVar(&f.batchID, "batch-id", "", "name this write, so that running it again under the same `id` counts once")
}

func addAgainFlag(flags *pflag.FlagSet, again *bool) {
	flags.BoolVar(again, "again", false, "add files even if the model has their rows")
}

func (f *writeFlags) ifExists() (pb.IfExists, error) {
	switch {
	case f.replace && f.add, f.replace && f.replaceParts, f.add && f.replaceParts:
		return 0, command.BadInput("give only one of --replace, --add and --replace-parts")
	case f.replace:
		return pb.IfExists_IF_EXISTS_REPLACE, nil
	case f.add:
		return pb.IfExists_IF_EXISTS_ADD, nil
	case f.replaceParts:
		return pb.IfExists_IF_EXISTS_REPLACE_PARTS, nil
	}
	return pb.IfExists_IF_EXISTS_FAIL, nil
}
