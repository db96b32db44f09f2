package service

import (
	"math"
	"slices"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

var (
	logistic = &pb.ModelSpec{Formula: "y ~ x", Loss: pb.Loss_LOSS_LOGISTIC}
	// The odds are 1 to 2 where x is 0, and 3 to 1 where it is 1.
	outcomes = table("x", nums{0, 0, 0, 1, 1, 1, 1}, "y", []bool{true, false, false, true, true, true, false})
)

func TestAFrozenModelIsReadAndMovedButNotChanged(t *testing.T) {
	r := start(t)
	request := &pb.FitRequest{ModelId: "m", Spec: logistic, Table: outcomes, BatchId: "once"}
	want := must(r.Fit(r.ctx, request)).GetSummaries()
	near(t, want[0].GetCoefficients()[1].GetEstimate(), math.Log(6))
	equal(t, want[0].GetLoss(), pb.Loss_LOSS_LOGISTIC)
	equal(t, must(r.Fit(r.ctx, request)).GetDuplicate(), true)

	file := must(r.export("m"))
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, file))
	must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "copied", SourceId: "m"}))
	for _, id := range []string{"imported", "copied"} {
		sameFits(t, r.summaries(id), want)
		near(t, r.predict(id, table("x", nums{1})).GetValues()[0], 0.75)
	}

	r.create("other", logistic, outcomes)
	for _, err := range []error{
		errOf(r.tryAdd("m", nil, outcomes)),
		errOf(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: outcomes})),
		errOf(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: withKeptRows(logistic), Table: outcomes})),
		errOf(r.upload(&pb.ImportModelRequest{ModelId: "other", IfExists: add}, file)),
		errOf(r.MergeModels(r.ctx, &pb.MergeModelsRequest{ModelId: "both", SourceIds: []string{"m", "other"}})),
		errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{Formula: new("y ~ 1")}})),
		errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC0}})),
		errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: &pb.Options{Ridge: new(1.0)}})),
	} {
		refused(t, err, "FailedPrecondition MODEL_FROZEN")
	}
	sameFits(t, r.summaries("m"), want)
}

func TestAGroupWithoutAFitFailsAlone(t *testing.T) {
	r := start(t)
	rows := table("g", texts{"a", "a", "a", "a", "b", "b", "b", "b"}, "x", nums{0, 0, 1, 1, 0, 0, 1, 1}, "y", nums{0, 1, 0, 1, 0, 0, 1, 1})
	summaries := r.create("m", &pb.ModelSpec{Formula: "y ~ x", Loss: pb.Loss_LOSS_LOGISTIC, GroupBy: []string{"g"}}, rows).GetSummaries()
	equal(t, noteCodes(summaries[1]), texts{"NOT_SOLVED"})
	answer := r.predict("m", cut(rows, 3, 5))
	near(t, answer.GetValues()[0], 0.5)
	equal(t, answer.GetProblems()[0].GetReason(), pb.Reason_REASON_NOT_ESTIMABLE)

	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "alone", Spec: logistic, Table: cut(rows, 4, 8)})), "FailedPrecondition NOT_CONVERGED")
	refused(t, errOf(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "alone"})), "NotFound MODEL_NOT_FOUND")
}

func TestWhatALossCannotTakeIsRefused(t *testing.T) {
	r, huber := start(t), pb.Loss_LOSS_HUBER
	for want, specs := range map[string][]*pb.ModelSpec{
		"BAD_SPEC": {
			{Quantile: new(0.9)}, {Loss: huber, HuberK: new(0.0)}, {Loss: huber, HuberK: new(-1.0)},
		},
		"BAD_OPTIONS": {
			{Loss: pb.Loss_LOSS_QUANTILE, Options: &pb.Options{Ridge: new(1.0)}}, {Loss: pb.Loss_LOSS_POISSON, Options: &pb.Options{RidgeGcv: new(true)}},
			{Loss: huber, Options: &pb.Options{Anova: new(true)}},
		},
		"BAD_REQUEST": {{Loss: 99}},
	} {
		for _, spec := range specs {
			spec.Formula = "y ~ x"
			refused(t, errOf(r.tryAdd("m", spec, outcomes)), "InvalidArgument "+want)
		}
	}
}

func TestSeparatedRowsAreCountedAndPredicted(t *testing.T) {
	r := start(t)
	rows := table("arm", texts{"a", "a", "a", "b", "b", "c", "c"}, "bought", texts{"Yes", "No", "No", "Yes", "No", "No", "No"})
	s := r.add("m", &pb.ModelSpec{Formula: "bought ~ arm", Loss: pb.Loss_LOSS_LOGISTIC}, rows).GetSummaries()[0]
	equal(t, []any{s.GetFormula(), s.GetRows(), s.GetSeparatedRows(), noteCodes(s)}, []any{`bought == "Yes" ~ arm`, int64(5), int64(2), texts{"SEPARATED"}})
	near(t, s.GetCoefficients()[1].GetEstimate(), math.Log(2))
	equal(t, []bool{s.GetCoefficients()[2].Estimate != nil, s.GetCoefficients()[2].GetAliased()}, []bool{false, false})

	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
	values := r.predict("imported", table("arm", texts{"b", "c"})).GetValues()
	near(t, values[0], 0.5)
	equal(t, values[1], 0.0)
}

func TestAThirdLevelOfAResponseHasNoResidual(t *testing.T) {
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "factor(bought) ~ x", Loss: pb.Loss_LOSS_LOGISTIC}, table("x", nums{0, 0, 1, 1}, "bought", texts{"Yes", "No", "No", "Yes"}))
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
	rows := table("x", nums{0, 0}, "bought", texts{"No", "Y"})
	answer := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "imported", Table: rows, Score: true}))
	near(t, answer.GetResiduals()[0], -0.5)
	near(t, answer.GetValues()[1], 0.5)
	equal(t, math.IsNaN(answer.GetResiduals()[1]), true)
}

func stdErrors(t *testing.T, s *pb.Summary) (all nums) {
	t.Helper()
	for _, c := range s.GetCoefficients() {
		if c.StdError == nil {
			t.Fatalf("%s has no standard error: %v", c.GetName(), s.GetNotes())
		}
		all = append(all, math.Round(c.GetStdError()*1e9))
	}
	return all
}

func TestRobustErrorsOutlastTheirDefault(t *testing.T) {
	robust := &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC3}
	for _, loss := range []pb.Loss{pb.Loss_LOSS_SQUARED, pb.Loss_LOSS_LOGISTIC} {
		r := start(t)
		want := stdErrors(t, r.create("m", &pb.ModelSpec{Formula: "y ~ x", Loss: loss, Options: robust}, outcomes).GetSummaries()[0])
		for _, options := range []*pb.Options{{Covariance: pb.Covariance_COVARIANCE_CLASSICAL}, {ConfidenceLevel: new(0.9)}} {
			must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: options}))
		}
		must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
		for _, id := range []string{"m", "imported"} {
			equal(t, r.summaries(id)[0].GetCovariance(), pb.Covariance_COVARIANCE_CLASSICAL)
			equal(t, stdErrors(t, must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: id, Options: robust})).GetSummaries()[0]), want)
			if errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: id, Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC2}})) == nil {
				t.Error("a covariance that the fit never found became the default")
			}
			must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: id, Options: robust}))
			equal(t, stdErrors(t, r.summaries(id)[0]), want)
		}
	}
}

func TestMergedRobustErrorsKeepTheirLevels(t *testing.T) {
	r := start(t)
	spec := func(order ...string) *pb.ModelSpec {
		return &pb.ModelSpec{
			Formula: "y ~ f", GroupBy: []string{"g"}, Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1},
			LevelOrders: map[string]*pb.Levels{"f": {Values: order}},
		}
	}
	rows := func(group string) *pb.Table {
		return table("g", slices.Repeat(texts{group}, 6), "f", texts{"a", "a", "b", "b", "c", "c"}, "y", nums{1, 2, 0, 10, -50, 50})
	}
	want := stdErrors(t, r.add("north", spec("a", "b", "c"), rows("north")).GetSummaries()[0])
	r.add("south", spec("c", "b", "a"), rows("south"))
	must(r.MergeModels(r.ctx, &pb.MergeModelsRequest{ModelId: "both", SourceIds: []string{"north", "south"}}))
	equal(t, stdErrors(t, r.summaries("both")[1]), want)
}
