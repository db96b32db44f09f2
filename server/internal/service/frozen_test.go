package service

import (
	"maps"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	pb "example.com/gramian/gen/go/gramian/v1"
)

const frozen = "FailedPrecondition MODEL_FROZEN"

// windowed has the last four of a sample's six steps.
func windowed(formula string, loss pb.Loss) *pb.ModelSpec {
	return &pb.ModelSpec{
		Formula: formula, Loss: loss, GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1},
		Options: &pb.Options{Window: new(4.0), HalfLife: new(3.0)},
	}
}

var frozenWithTime = map[string]*pb.ModelSpec{
	"loss":    windowed("y ~ x + c", pb.Loss_LOSS_POISSON),
	"effects": windowed("y ~ x | c + l", pb.Loss_LOSS_UNSPECIFIED),
}

func (r *rig) summarize(id string, options *pb.Options) ([]*pb.Summary, error) {
	response, err := r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: id, Options: options})
	return response.GetSummaries(), err
}

func (r *rig) setDefaults(id string, options *pb.Options) (*pb.Model, error) {
	response, err := r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: id, Options: options, UpdateMask: &fieldmaskpb.FieldMask{Paths: texts{"options"}}})
	return response.GetModel(), err
}

func TestAFrozenModelKeepsAllItsSteps(t *testing.T) {
	r, rows := start(t), sample(1, 300)
	for id, spec := range frozenWithTime {
		want := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: rows})).Summaries
		remove := func(selector *pb.PartSelector) error {
			return errOf(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: id, Selector: selector}))
		}
		expiring := proto.CloneOf(spec)
		expiring.Retention = new(5.0)
		for _, err := range []error{
			errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "expiring", Spec: expiring, Table: rows})),
			errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: id, Retention: new(5.0)})),
			errOf(r.history(&pb.HistoryRequest{ModelId: id})),
			errOf(r.summarize(id, &pb.Options{Window: new(3.0)})),
			errOf(r.summarize(id, &pb.Options{AsOf: new(4.0)})),
			errOf(r.setDefaults(id, nil)),
			remove(&pb.PartSelector{EndTime: new(1.0)}),
			remove(&pb.PartSelector{StartTime: new(5.0), Groups: []*pb.Group{{Values: want[0].Group}}}),
		} {
			refused(t, err, frozen)
		}
		sameFits(t, r.summaries(id), want)

		must(0, remove(&pb.PartSelector{Groups: []*pb.Group{{Values: want[0].Group}}}))
		sameFits(t, r.summaries(id), want[1:])
		r.consistent(id)
	}
}

func TestAFrozenWindowOutlastsTheClockAndAnExport(t *testing.T) {
	r, elsewhere := start(t), start(t)
	elsewhere.clock.Store(1)
	specs := maps.Clone(frozenWithTime)
	specs["folds"] = windowed("y ~ x + c", pb.Loss_LOSS_UNSPECIFIED)
	specs["folds"].Options.LassoCv = new(true)
	for id, spec := range specs {
		r.clock.Store(1_800_000_000)
		rows := dated(sample(1, 300))
		times := column(rows, "t").Numbers
		for i := range times {
			times[i] += float64(r.clock.Load() - 3) // so the last step is too far ahead
		}
		want := r.offline(spec, where(rows, func(row int) bool { return times[row] <= float64(r.clock.Load()+1) }))
		sameFits(t, must(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: rows})).Summaries, want)
		predicted := r.predict(id, rows).Values

		r.clock.Add(1000)
		must(elsewhere.upload(&pb.ImportModelRequest{ModelId: id}, must(r.export(id))))
		for _, server := range []*rig{r, elsewhere} {
			sameFits(t, server.summaries(id), want)
			equal(t, server.predict(id, rows).Values, predicted)
			server.consistent(id)
		}
	}
}

func TestAFrozenModelRemembersTheOptionsThatItWasFittedUnder(t *testing.T) {
	r, rows := start(t), sample(1, 300)
	fitted, classical := &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC3}, &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLASSICAL}
	spec := &pb.ModelSpec{Formula: "y ~ x + c", Loss: pb.Loss_LOSS_POISSON}
	plain := r.offline(spec, rows)
	spec.Options = fitted
	robust := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows})).Summaries
	equal(t, r.model("m").FittedOptions == nil, true)

	for _, defaults := range []*pb.Options{classical, {ConfidenceLevel: new(0.9)}} {
		equal(t, proto.Equal(must(r.setDefaults("m", defaults)).FittedOptions, fitted), true)
	}
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
	r.copy("copied", "m")
	for _, id := range (texts{"m", "imported", "copied"}) {
		sameFits(t, r.summaries(id), plain)
		sameFits(t, must(r.summarize(id, fitted)), robust)
		for _, other := range []*pb.Options{{Covariance: pb.Covariance_COVARIANCE_HC1}, {Ridge: new(1.0)}, {Formula: new("y ~ x")}, {Anova: new(true)}, {CrossValidate: new(true)}} {
			refused(t, errOf(r.summarize(id, other)), frozen)
			refused(t, errOf(r.setDefaults(id, other)), frozen)
		}
		equal(t, must(r.setDefaults(id, fitted)).FittedOptions == nil, true)
		sameFits(t, r.summaries(id), robust)
	}
}

func TestLassoCVFreezesAModelOnlyIfItDrawsItsFolds(t *testing.T) {
	r, rows, more := start(t), sample(1, 300), sample(2, 30)
	spec := &pb.ModelSpec{Formula: "y ~ x + c + t", PartitionBy: "l", Options: &pb.Options{LassoCv: new(true)}}
	r.add("live", spec, rows)
	r.add("live", nil, more)
	refused(t, errOf(r.summarize("live", &pb.Options{Folds: new(int32(4))})), "InvalidArgument BAD_OPTIONS")

	spec.Options.Folds = new(int32(4))
	want := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "drawn", Spec: spec, Table: rows})).Summaries
	refused(t, errOf(r.tryAdd("drawn", nil, more)), frozen)
	must(r.feed(&pb.PartialFitRequest{ModelId: "fed", Spec: spec, Table: rows}))
	equal(t, []bool{r.model("drawn").Frozen, r.model("fed").Frozen, r.model("live").Frozen}, []bool{true, false, false})
	refused(t, errOf(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "drawn", Selector: &pb.PartSelector{Labels: texts{"l0"}}})), frozen)
	must(r.fitStream(inPieces(&pb.FitStreamRequest{ModelId: "streamed", Spec: spec}, rows)...))
	for _, id := range (texts{"drawn", "streamed", "fed"}) {
		sameFits(t, r.summaries(id), want)
	}
	chosen := &pb.Options{Lasso: new(want[0].GetLasso())}
	r.add("given", &pb.ModelSpec{Formula: spec.Formula, Options: chosen}, rows)
	for row, value := range r.predict("given", more).Values {
		near(t, r.predict("drawn", more).Values[row], value)
	}

	// Once the penalty is given, sums are enough.
	must(r.setDefaults("drawn", chosen))
	sameFits(t, r.add("drawn", nil, more).Summaries, r.add("given", nil, more).Summaries)
	refused(t, errOf(r.setDefaults("drawn", spec.Options)), "InvalidArgument BAD_OPTIONS")
	sameFits(t, r.summaries("drawn"), r.summaries("given"))
}

func TestNoMergeOrImportAddsToAModelThatDrewItsFolds(t *testing.T) {
	r, spec := start(t), &pb.ModelSpec{Formula: "y ~ x + c"}
	r.add("live", spec, sample(2, 30))
	spec.Options = &pb.Options{LassoCv: new(true)}
	want := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "drawn", Spec: spec, Table: sample(1, 300)})).Summaries
	refused(t, errOf(r.merge("drawn", add, "live")), frozen)
	refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "drawn", IfExists: add}, must(r.export("live")))), frozen)
	sameFits(t, r.summaries("drawn"), want)
}

func TestAnErrorOfDrawnFoldsDoesNotBarOtherReads(t *testing.T) {
	r, rows := start(t), sample(1, 300)
	spec := &pb.ModelSpec{Formula: "y ~ x + c", Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{CrossValidate: new(true)}}
	equal(t, r.create("m", spec, rows).Summaries[0].CrossValidationError != nil, true)
	for _, other := range []*pb.Options{{Window: new(3.0)}, {Ridge: new(1.0)}, {Formula: new("y ~ x")}} {
		s := must(r.summarize("m", other))[0]
		equal(t, []any{s.CrossValidationError == nil, s.Notes[0].Code}, []any{true, "NO_CROSS_VALIDATION"})
	}

	spec.Options = &pb.Options{LassoCv: new(true)}
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "drawn", Spec: spec, Table: rows}))
	refused(t, errOf(r.summarize("drawn", &pb.Options{OneStandardError: new(true)})), frozen)
}

func TestASubModelOfAFrozenModelWithHCErrorsHasOnlyEstimates(t *testing.T) {
	r, rows := start(t), sample(1, 300)
	spec := &pb.ModelSpec{Formula: "y ~ x + t | c + l", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1}}
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows}))
	for _, formula := range (texts{"y ~ x", "y ~ x | c + l"}) {
		s, want := must(r.summarize("m", &pb.Options{Formula: &formula}))[0], r.offline(&pb.ModelSpec{Formula: formula}, rows)[0]
		near(t, s.Coefficients[0].GetEstimate(), want.Coefficients[0].GetEstimate())
		equal(t, []any{s.Coefficients[0].StdError == nil, s.Notes[0].Code}, []any{true, "NO_ROBUST_ERRORS"})
	}
}
