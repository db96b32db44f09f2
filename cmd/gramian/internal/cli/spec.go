package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/clock"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/ingest"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

const specTitle = "Model"

// specFlags are the fields of a spec, apart from its formula and options.
type specFlags struct {
	given           pb.ModelSpec
	time, zone      string
	step, retention *string
	firstWeekday    int32
	epochSeconds    bool
	skipInvalid     *bool
}

func (f *specFlags) addTo(cmd *cobra.Command) {
	command.Section(cmd, specTitle, func(flags *pflag.FlagSet) {
		command.EnumFlag(flags, &f.given.Loss, "loss", "`what` to minimise: squared (the default), huber, quantile, logistic, probit, poisson, quasipoisson, negative-binomial, gamma or tweedie")
		command.NumberFlag(flags, &f.given.Quantile, "quantile", "for --loss quantile, `which` one (default 0.5)")
		command.NumberFlag(flags, &f.given.HuberK, "huber-k", "for --loss huber, the residual in `scales` where it turns linear (default 1.345)")
		command.NumberFlag(flags, &f.given.TweediePower, "tweedie-power", "for --loss tweedie, the `power` of the mean that the variance goes with, from 1 to 2 (default 1.5)")
		flags.BoolVar(&f.given.KeepRows, "keep-rows", false, "store the rows, so that any fit takes more (default: if update or --add creates a model that needs them)")
		flags.StringVar(&f.given.Weights, "weights", "", "weight rows by this `column`")
		command.EnumFlag(flags, &f.given.WeightKind, "weight-kind", "`kind` of weights: precision, as in R (the default), or frequency")
		flags.StringSliceVar(&f.given.GroupBy, "group-by", nil, "fit each group of these `columns` alone")
		flags.StringSliceVar(&f.given.ClusterBy, "cluster", nil, "cluster the standard errors on one or two `columns`, or crossings such as a^b")
		flags.StringVar(&f.given.PartitionBy, "partition-by", "", "keep sums for each label in this `column`: for folds, corrections, and effects or clusters that need no kept rows")
		flags.StringVar(&f.time, "time", "", "the `column` of times, for windows and decay")
		command.TextFlag(flags, &f.step, "step", "keep sums for each `duration` of --time, such as 1d, or 1mo for calendar months")
		flags.StringVar(&f.zone, "time-zone", "", "start days and months, and read hour(t) and times without an offset, in this `zone`, such as Europe/Paris or +09:00")
		command.ChoiceFlag(flags, &f.firstWeekday, "first-weekday", "the `day` that starts a step of weeks (default monday)", weekdays)
		flags.BoolVar(&f.epochSeconds, "epoch-seconds", false, "the numbers in --time are seconds since 1970")
		addRetentionFlag(flags, &f.retention)
		command.BoolFlag(flags, &f.skipInvalid, "skip-invalid", "drop and count rows with an invalid value, such as log(0), instead of stopping")
		flags.StringSliceVar(&f.given.DatetimeColumns, "datetime-columns", nil, "read these `columns` as datetimes, whatever they look like")
	})
}

func addRetentionFlag(flags *pflag.FlagSet, retention **string) {
	command.TextFlag(flags, retention, "retention", "delete steps older than this `duration` as newer rows arrive; 0 means never")
}

// draft returns the spec as far as it is known before any row is read. What the
// flags leave open is as in base, the spec of the model that is added to, if any.
func (f *specFlags) draft(formula string, base *pb.ModelSpec) (*pb.ModelSpec, error) {
	spec := &pb.ModelSpec{}
	proto.Merge(spec, base)
	if f.given.GroupBy != nil {
		spec.GroupBy = nil // merging appends
	}
	if f.given.ClusterBy != nil {
		spec.ClusterBy = nil
	}
	proto.Merge(spec, &f.given)
	spec.Formula, spec.Options, spec.Retention = formula, nil, nil
	if f.skipInvalid != nil {
		spec.OnInvalid = pb.OnInvalid_ON_INVALID_UNSPECIFIED
		if *f.skipInvalid {
			spec.OnInvalid = pb.OnInvalid_ON_INVALID_SKIP
		}
	}
	if spec.GetTime().GetColumn() == "" && ((f.time == "") != (f.step == nil) || (f.epochSeconds || f.firstWeekday != 0) && f.time == "") {
		return nil, command.BadInput("give both --time and --step, as in --time date --step 1d")
	}
	if f.time == "" && f.zone == "" && !f.epochSeconds {
		return spec, nil
	}
	spec.Time = cmp.Or(spec.Time, &pb.Time{})
	if f.time != "" && spec.Time.Column == "" {
		spec.Time.Step = 1 // until it is known what the column holds
	}
	proto.Merge(spec.Time, &pb.Time{Column: f.time, EpochSeconds: f.epochSeconds, Zone: f.zone})
	return spec, nil
}

// setTimes finishes a draft once it is known whether its time column holds dates.
func (f *specFlags) setTimes(spec *pb.ModelSpec) {
	spec.RetentionText = f.retention
	if spec.GetTime().GetColumn() == "" {
		return
	}
	t := spec.Time
	t.EpochSeconds = t.EpochSeconds || clock.New(spec).Dates()
	t.FirstWeekday = cmp.Or(f.firstWeekday, t.FirstWeekday)
	if f.step != nil {
		t.Step, t.Months = 0, 0
		t.StepText = f.step
	}
}

// readDurations asks the server what a spec's lengths of time come to.
func readDurations(cmd *cobra.Command, s *session.Session, spec *pb.ModelSpec) (*pb.ModelSpec, error) {
	description, err := s.DescribeFormula(cmd.Context(), &pb.DescribeFormulaRequest{Spec: spec})
	return description.GetSpec(), err
}

// plan makes the spec for a formula on these files, and settles how in reads
// each column. With an existing model, that model has the last word on both.
func (f *specFlags) plan(cmd *cobra.Command, s *session.Session, formula string, in *ingest.Input, existing *pb.Model) (*pb.ModelSpec, error) {
	spec, err := f.draft(formula, existing.GetSpec())
	if err != nil {
		return nil, err
	}
	if existing != nil {
		keepApart(spec, in)
		in.ReadAs(existing.Spec, existing.Inputs)
		return spec, f.finishAddition(cmd, s, spec, in, existing)
	}
	spec.LevelCase = in.NewLevelCase()
	description, err := describe(cmd, s, spec, in)
	if err != nil {
		return nil, err
	}
	for _, name := range spec.DatetimeColumns {
		if !slices.ContainsFunc(description.Inputs, func(input *pb.Input) bool { return input.Name == name }) {
			return nil, command.BadInput("--datetime-columns names %q, which the model does not read", name)
		}
	}
	in.ReadAs(spec, description.Inputs)
	for i, want := range in.Wants {
		if want.Type == tabular.Number {
			in.Wants[i].Type = tabular.Quantity // a new model learns which of its numbers are dates
		}
	}
	if in.Wants, err = in.Decide(cmd.Context(), in.Wants); err != nil {
		return nil, err
	}
	if err := in.Declare(spec); err != nil {
		return nil, err
	}
	spec.Formula, spec.DatetimeColumns = description.Formula, nil
	for _, want := range in.Wants {
		if want.Type == tabular.Datetime {
			spec.DatetimeColumns = append(spec.DatetimeColumns, want.Name)
		}
	}
	f.setTimes(spec)
	return spec, nil
}

// keepApart passes --level-case keep on to a model that exists, which then remembers it. It reports whether it did.
func keepApart(spec *pb.ModelSpec, in *ingest.Input) bool {
	if spec.LevelCase != pb.LevelCase_LEVEL_CASE_UNSPECIFIED || in.NewLevelCase() != pb.LevelCase_LEVEL_CASE_KEEP {
		return false
	}
	spec.LevelCase = pb.LevelCase_LEVEL_CASE_KEEP
	return true
}

// finishAddition finishes the draft for a model that exists, and refuses what
// the write would ignore. Any other difference is the write's to report.
func (f *specFlags) finishAddition(cmd *cobra.Command, s *session.Session, spec *pb.ModelSpec, in *ingest.Input, model *pb.Model) error {
	spec.DatetimeColumns = model.Spec.DatetimeColumns
	for _, name := range f.given.DatetimeColumns {
		if !slices.Contains(spec.DatetimeColumns, name) {
			return command.BadInput("--datetime-columns names %q, which model %q does not read as datetimes", name, model.ModelId)
		}
	}
	if f.given.KeepRows && !model.Spec.KeepRows {
		return command.BadInput("model %q has not kept its rows, so --keep-rows comes too late; fit them all again, with --replace", model.ModelId)
	}
	if !model.Spec.KeepRows && choosesKnots(cmd, s, spec, in, model) {
		return command.BadInput("df= or s() would move the knots of model %q; add rows to it with 'gramian update' and no formula", model.ModelId)
	}
	f.setTimes(spec)
	if f.retention == nil {
		return nil
	}
	wanted := proto.CloneOf(model.Spec)
	wanted.Retention, wanted.RetentionText = nil, f.retention
	wanted, err := readDurations(cmd, s, wanted)
	if err != nil {
		return err
	}
	if wanted.GetRetention() != model.Spec.GetRetention() {
		return command.BadInput("model %q has another retention; change it with 'gramian configure'", model.ModelId)
	}
	return nil
}

// choosesKnots reports whether a spec has df=, or a smooth that lacks the knots which a model's has.
func choosesKnots(cmd *cobra.Command, s *session.Session, spec *pb.ModelSpec, in *ingest.Input, model *pb.Model) bool {
	description, _ := s.DescribeFormula(cmd.Context(), &pb.DescribeFormulaRequest{Spec: spec, Columns: in.Columns()}) // the write reports any error
	return len(description.GetQuantiles()) > 0 || report.HasSmooths(spec) && strings.Count(description.GetFormula(), "knots=") < strings.Count(model.Spec.Formula, "knots=")
}

// describe asks what a spec reads from these files. They may spell a name
// otherwise than the formula does, and the server must hear the formula's
// spelling: else "Y ~ ." over a header "y" has that column on both sides.
func describe(cmd *cobra.Command, s *session.Session, spec *pb.ModelSpec, in *ingest.Input) (*pb.DescribeFormulaResponse, error) {
	request := &pb.DescribeFormulaRequest{Spec: spec, Columns: slices.Clone(in.Columns())}
	respelt := map[string]bool{}
	respell := func(name string) bool {
		header, ok := in.Match(name)
		i := slices.Index(request.Columns, header)
		if !ok || header == name || i < 0 || respelt[header] {
			return false
		}
		request.Columns[i], respelt[header] = name, true
		return true
	}
	for {
		description, err := s.DescribeFormula(cmd.Context(), request)
		again := false
		if e, ok := errors.AsType[*client.Error](err); ok && e.Column != "" { // as in ". - Z"
			again = respell(e.Column)
			if _, ok := in.Match(e.Column); !ok {
				err = fmt.Errorf("%w%s", err, command.DidYouMean(e.Column, in.Columns()))
			}
		}
		for _, input := range description.GetInputs() {
			again = respell(input.Name) || again
		}
		if !again {
			return description, err
		}
	}
}

// weekdays are numbered as in ISO 8601.
var weekdays = []command.Choice[int32]{
	{Word: "monday", Value: 1}, {Word: "tuesday", Value: 2}, {Word: "wednesday", Value: 3}, {Word: "thursday", Value: 4},
	{Word: "friday", Value: 5}, {Word: "saturday", Value: 6}, {Word: "sunday", Value: 7},
}
