package service

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

func TestEnumsAreNumberedAsTheSolvers(t *testing.T) {
	equal(t,
		[]int{int(design.Numeric), int(design.Text), int(infer.ConfidenceInterval), int(infer.PredictionInterval),
			int(infer.MissingValue), int(infer.UnseenLevel), int(infer.NotEstimable), int(infer.UnknownGroup), int(infer.InvalidValue), int(infer.NotFitted)},
		[]int{int(pb.InputType_INPUT_TYPE_NUMERIC), int(pb.InputType_INPUT_TYPE_TEXT), int(pb.Interval_INTERVAL_CONFIDENCE), int(pb.Interval_INTERVAL_PREDICTION),
			int(pb.Reason_REASON_MISSING_VALUE), int(pb.Reason_REASON_UNSEEN_LEVEL), int(pb.Reason_REASON_NOT_ESTIMABLE),
			int(pb.Reason_REASON_UNKNOWN_GROUP), int(pb.Reason_REASON_INVALID_VALUE), int(pb.Reason_REASON_NOT_FITTED)})
}

func TestPredictSolvesOnlyWhatChanged(t *testing.T) {
	r := start(t)
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: lineByGroup, Table: manyGroups(50)}))
	row := table("g", texts{"000007"}, "x", nums{2})
	near(t, r.predict("m", row).Values[0], 14)
	equal(t, r.solves.Load(), 1)

	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: manyGroups(3)}))
	views := r.store.views.Load()
	answer := r.predict("m", row)
	equal(t, []int64{answer.Version, r.solves.Load(), r.store.views.Load()}, []int64{2, 1, views})

	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: table("g", texts{"000007"}, "x", nums{1}, "y", nums{11})}))
	near(t, r.predict("m", row).Values[0], 15)
	near(t, must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: row, Options: &pb.Options{Formula: new("y ~ 1")}})).Values[0], 8)
	near(t, r.predict("m", row).Values[0], 15)
	equal(t, r.solves.Load(), 3)
}

func TestOnlyAShortListOfSummariesIsCached(t *testing.T) {
	for groups, solves := range map[int]int{50: 50, 600: 1200} {
		r := start(t)
		must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: lineByGroup, Table: manyGroups(groups)}))
		sameFits(t, r.summaries("m"), r.summaries("m"))
		equal(t, r.solves.Load(), solves)
	}
}

func TestPredictOverMoreGroupsThanFitInMemory(t *testing.T) {
	skipIfShort(t)
	const groups = 12_000
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{MemoryBytes: 48 << 20}})
	rows := manyGroups(groups)
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: lineByGroup, Table: rows}))
	want := slices.Clone(column(rows, "y").Numbers)
	column(rows, "g").Strings[5], column(rows, "g").Strings[groups+9000], column(rows, "x").Missing = "", "unknown", []uint32{11_000, 7}
	rows.Columns = append(rows.Columns, &pb.Column{Name: "unread", Numbers: nums{1}})
	answer := r.predict("m", rows)
	equal(t, convertAll(answer.Problems, func(p *pb.Problem) string { return fmt.Sprint(p.Row, p.Reason) }),
		texts{"5 REASON_MISSING_VALUE", "7 REASON_MISSING_VALUE", "11000 REASON_MISSING_VALUE", "21000 REASON_UNKNOWN_GROUP"})
	for _, p := range answer.Problems {
		equal(t, answer.Values[p.Row], math.NaN())
		answer.Values[p.Row] = want[p.Row]
	}
	for row := range want {
		near(t, answer.Values[row]+1, want[row]+1)
	}
	column(rows, "x").Numbers = nums{1}
	refused(t, errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: rows})), "InvalidArgument BAD_TABLE")
}

func TestSummariesComeInPages(t *testing.T) {
	skipIfShort(t)
	const groups = 15_000
	r := start(t)
	fit := r.add("m", lineByGroup, manyGroups(groups))
	if size := proto.Size(fit); size >= 3<<20 || size < 3<<20-64<<10 {
		t.Fatalf("the first page has %d bytes", size)
	}
	all, token := fit.Summaries, fit.NextPageToken
	r.add("m", nil, table("g", texts{"0", ""}, "x", nums{1, 1}, "y", nums{1, 1})) // before the token, so no page moves
	for token != "" {
		page := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", PageToken: token, PageSize: 1000}))
		all, token = append(all, page.Summaries...), page.NextPageToken
		equal(t, len(page.Summaries) == 1000 || token == "", true)
	}
	equal(t, len(all), groups)
	for i, s := range all {
		equal(t, s.Group, texts{fmt.Sprintf("%06d", i)})
		near(t, s.Coefficients[1].GetEstimate(), float64(i))
	}

	some := &pb.SummarizeRequest{ModelId: "m", PageSize: 2}
	for _, key := range (texts{"nowhere", "000009", "000002", "000009"}) {
		some.Groups = append(some.Groups, &pb.Group{Values: texts{key}})
	}
	page := must(r.Summarize(r.ctx, some))
	equal(t, convertAll(page.Summaries, (*pb.Summary).GetGroup), []texts{{"000002"}, {"000009"}})
	some.PageToken = page.NextPageToken
	page = must(r.Summarize(r.ctx, some))
	equal(t, []any{noteCodes(page.Summaries[0]), page.NextPageToken}, []any{texts{noteUnknownGroup}, ""})

	refused(t, errOf(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: "m", PageToken: some.PageToken})), "InvalidArgument BAD_PAGE_TOKEN")
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: lineByGroup, Table: manyGroups(2), IfExists: replace}))
	refused(t, errOf(r.Summarize(r.ctx, some)), "Aborted MODEL_REPLACED")
}

func TestListsComeInPages(t *testing.T) {
	r := start(t)
	for _, id := range (texts{"a/2", "b", "a/1", "a/3", "a"}) {
		r.add(id, richSpec, sample(6, 200))
	}
	var ids texts
	for request := (&pb.ListModelsRequest{Prefix: "a/", PageSize: 2}); ; {
		page := must(r.ListModels(r.ctx, request))
		ids = append(ids, convertAll(page.Models, (*pb.Model).GetModelId)...)
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			break
		}
	}
	equal(t, ids, texts{"a/1", "a/2", "a/3"})

	var parts []*pb.Part
	selector := &pb.PartSelector{Groups: []*pb.Group{{Values: texts{"g\x001"}}}, StartTime: new(4.0)}
	for request := (&pb.ListPartsRequest{ModelId: "a", Selector: selector, PageSize: 4}); ; {
		page := must(r.ListParts(r.ctx, request))
		parts = append(parts, page.Parts...)
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			break
		}
	}
	equal(t, parts, r.parts("a")[30:])
	equal(t, []any{len(parts), parts[0].Group, parts[0].Span.Start, parts[0].Label}, []any{6, texts{"g\x001"}, 4, "l0"})
	refused(t, errOf(r.ListModels(r.ctx, &pb.ListModelsRequest{PageSize: -1})), "InvalidArgument BAD_REQUEST")
}

func TestWindowsEqualFreshFits(t *testing.T) {
	r := start(t)
	rows := sample(7, 500)
	spec := proto.CloneOf(richSpec)
	spec.Options = &pb.Options{Window: new(2.0)}
	r.add("m", spec, rows)
	for _, c := range []struct {
		options  *pb.Options
		from, to float64
	}{{nil, 4, 5}, {&pb.Options{AsOf: new(2.5)}, 1, 2}, {&pb.Options{Window: new(0.0)}, 0, 5}, {&pb.Options{Window: new(3.0), AsOf: new(6.0)}, 4, 5}} {
		inside := where(rows, func(row int) bool { t := column(rows, "t").Numbers[row]; return c.from <= t && t <= c.to })
		sameFits(t, must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: c.options})).Summaries, r.offline(richSpec, inside))
	}
	robust := &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC3}}
	refused(t, errOf(r.Summarize(r.ctx, robust)), "InvalidArgument BAD_OPTIONS")
}

func TestASkippedRowMovesNoWindow(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{Window: new(2.0)}}
	r.add("m", spec, table("t", nums{1, 2, 3, 4, 99}, "y", nums{1, 2, 4, math.NaN(), math.NaN()}))
	near(t, r.predict("m", table("t", nums{0})).Values[0], 3)
}

func TestAReadCanTurnOffEveryDefault(t *testing.T) {
	r := start(t)
	rows := sample(3, 200)
	spec := &pb.ModelSpec{Formula: "y ~ x + c", PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 1}}
	want := r.offline(spec, rows)
	off := &pb.Options{
		ConfidenceLevel: new(0.95), Formula: new(""), Anova: new(false), Contrasts: []*pb.Contrast{{}}, Ridge: new(0.0), Lasso: new(0.0),
		MinimumNorm: new(false), Window: new(0.0), HalfLife: new(0.0), AsOf: new(math.Inf(1)), Covariance: pb.Covariance_COVARIANCE_CLASSICAL,
		RidgeGcv: new(false), CovarianceMatrix: new(false), VarianceInflation: new(false), Eigenvalues: new(false), CrossValidate: new(false),
	}
	r.add("m", spec, rows)
	for _, defaults := range []*pb.Options{
		{AsOf: new(2.0), Window: new(2.0), Formula: new("y ~ x"), Anova: new(true), ConfidenceLevel: new(0.5)},
		{Contrasts: []*pb.Contrast{{Name: "slope", Weights: map[string]float64{"x": 1}}}, Covariance: pb.Covariance_COVARIANCE_CLUSTER},
		{CovarianceMatrix: new(true), VarianceInflation: new(true), Eigenvalues: new(true), CrossValidate: new(true)},
		{Lasso: new(0.1), L1Ratio: new(0.5)}, {Ridge: new(1.0), HalfLife: new(2.0)}, {RidgeGcv: new(true)}, {MinimumNorm: new(true)},
	} {
		must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: defaults, UpdateMask: &fieldmaskpb.FieldMask{Paths: texts{"options"}}}))
		equal(t, must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: off})).Summaries, want)
	}
}

func TestPredictIgnoresDefaultsThatOnlyAddToSummaries(t *testing.T) {
	r := start(t)
	contrasts := []*pb.Contrast{{Name: "effect", Weights: map[string]float64{"c[not seen yet]": 1}}}
	spec := &pb.ModelSpec{Formula: "y ~ c", Options: &pb.Options{Contrasts: contrasts, Anova: new(true)}}
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: spec, Table: table("c", texts{"a"}, "y", nums{4})}))
	equal(t, slices.Contains(noteCodes(r.summaries("m")[0]), "NO_CONTRAST"), true)
	row := table("c", texts{"a"})
	near(t, r.predict("m", row).Values[0], 4)
	near(t, must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: row, Options: &pb.Options{Ridge: new(1.0)}})).Values[0], 4)
}

func TestALaterMessageCannotChangeASetting(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	const bad = "InvalidArgument BAD_REQUEST"
	fit := &pb.FitStreamRequest{ModelId: "new", Spec: line, Table: firstTwo}
	refused(t, errOf(r.fitStream(fit, &pb.FitStreamRequest{Spec: lineByGroup})), bad)
	refused(t, errOf(r.fitStream(fit, &pb.FitStreamRequest{BatchId: "would not make a retry safe"})), bad)
	equal(t, must(r.fitStream(fit, fit)).Rows, 4)
	diagnose := &pb.DiagnoseRequest{ModelId: "m", Table: firstTwo}
	refused(t, errOf(exchange(must(r.Diagnose(r.ctx)), diagnose, &pb.DiagnoseRequest{ModelId: "new"})), bad)
	refused(t, errOf(exchange(must(r.Diagnose(r.ctx)), diagnose, &pb.DiagnoseRequest{Covariance: pb.Covariance_COVARIANCE_HC1})), bad)
	file := &pb.ImportModelRequest{ModelId: "copy", Data: must(r.export("m"))}
	refused(t, errOf(sendAll(must(r.ImportModel(r.ctx)), file, &pb.ImportModelRequest{ModelId: "other"})), bad)
}

func TestAWindowFollowsTheClock(t *testing.T) {
	r := start(t)
	const day = 86400
	now := float64(r.clock.Load())
	spec := &pb.ModelSpec{
		Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: day, EpochSeconds: true},
		Options: &pb.Options{Window: new(1.0 * day)}, DatetimeColumns: texts{"t"},
	}
	fit := r.add("m", spec, table("t", nums{now, now, now + 5*day}, "y", nums{0, 2, 9}))
	equal(t, slices.Contains(noteCodes(fit.Summaries[0]), "FUTURE_ROWS") && slices.Contains(noteCodes(fit.Summaries[0]), noteDatetime), true)
	for _, want := range (nums{1, 1, 1, 1, 9}) {
		near(t, r.predict("m", table("t", nums{0})).Values[0], want)
		r.clock.Add(day)
	}
	equal(t, r.solves.Load(), 2)
}

// Under a lower limit than it was written with, one group cannot be solved.
func TestAFailedGroupFailsNoOther(t *testing.T) {
	location := tempStore(t)
	rows := table("g", texts{"bad", "bad", "bad", "good", "good"}, "c", texts{"a", "b", "c", "a", "a"}, "l", texts{"1", "2", "3", "1", "1"}, "y", nums{1, 2, 3, 4, 6})
	startOn(t, location, Config{}).add("m", &pb.ModelSpec{Formula: "y ~ c", GroupBy: texts{"g"}, PartitionBy: "l"}, rows)
	r := startOn(t, location, Config{Limits: limits.Limits{Levels: 2}})
	diagnosed := must(exchange(must(r.Diagnose(r.ctx)), &pb.DiagnoseRequest{ModelId: "m", Table: rows}))
	for _, summaries := range [][]*pb.Summary{r.summaries("m"), diagnosed[1].Summaries} {
		equal(t, noteCodes(summaries[0]), texts{noteNotSolved})
		near(t, summaries[1].Coefficients[0].GetEstimate(), 5)
	}
	answer := r.predict("m", rows)
	equal(t, answer.Values, nums{math.NaN(), math.NaN(), math.NaN(), 5, 5})
	equal(t, []any{answer.Problems[0].Reason, diagnosed[0].Problems[2].Reason}, texts{"REASON_NOT_ESTIMABLE", "REASON_NOT_ESTIMABLE"})
}

func TestDiagnoseKeepsToOneVersion(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	r.add("m", nil, secondTwo)
	stream := must(r.Diagnose(r.ctx))
	must(roundTrip(stream, &pb.DiagnoseRequest{ModelId: "m", Covariance: pb.Covariance_COVARIANCE_HC0, Table: firstTwo}))
	r.add("m", nil, table("x", nums{9}, "y", nums{0}))
	rest := must(exchange(stream, &pb.DiagnoseRequest{Table: secondTwo}))
	near(t, rest[0].Residuals[1], 0.6)
	// The residuals are -0.1, 0.8, -1.3 and 0.6, and x less its mean is ±0.5 and ±1.5.
	near(t, rest[1].Summaries[0].Coefficients[1].GetStdError(), math.Sqrt(2.25*(0.01+0.36)+0.25*(0.64+1.69))/5)
	equal(t, rest[1].Version, 2)
	short := &pb.DiagnoseRequest{ModelId: "m", Covariance: pb.Covariance_COVARIANCE_HC3, Table: firstTwo}
	refused(t, errOf(exchange(must(r.Diagnose(r.ctx)), short)), "FailedPrecondition ROWS_DIFFER")

	rows := manyGroups(2560)
	must(r.feed(&pb.PartialFitRequest{ModelId: "large", Spec: lineByGroup, Table: rows}))
	stream = must(r.Diagnose(r.ctx))
	must(roundTrip(stream, &pb.DiagnoseRequest{ModelId: "large", Table: cut(rows, 0, 1)}))
	must(r.feed(&pb.PartialFitRequest{ModelId: "large", Table: manyGroups(2)}))
	equal(t, must(roundTrip(stream, &pb.DiagnoseRequest{Table: where(rows, func(row int) bool { return row == 0 || row == 2 })})).Version, 1)
	refused(t, errOf(roundTrip(stream, &pb.DiagnoseRequest{Table: cut(rows, 1, 2)})), "Aborted MODEL_CHANGED")
}

func TestDiagnoseTellsAVersionThatIsGivenOutAgain(t *testing.T) {
	r, rows := start(t), manyGroups(2560)
	must(r.feed(&pb.PartialFitRequest{ModelId: "large", Spec: lineByGroup, Table: rows}))
	stream := must(r.Diagnose(r.ctx))
	must(roundTrip(stream, &pb.DiagnoseRequest{ModelId: "large", Table: cut(rows, 0, 1)}))
	// After a failover that lost version 1, another write gets that number.
	equal(t, r.store.Update(r.ctx, texts{"large"}, func(tx *store.Tx) error {
		m := must(tx.Model("large"))
		m.Version--
		return tx.PutModel(m)
	}), nil)
	equal(t, must(r.feed(&pb.PartialFitRequest{ModelId: "large", Table: manyGroups(2)}))[0].Version, 1)
	must(roundTrip(stream, &pb.DiagnoseRequest{Table: cut(rows, 2, 3)}))
	refused(t, errOf(roundTrip(stream, &pb.DiagnoseRequest{Table: cut(rows, 1, 2)})), "Aborted MODEL_CHANGED")
}

func TestDescribeFormulaResolvesKnots(t *testing.T) {
	r := start(t)
	request := &pb.DescribeFormulaRequest{Spec: &pb.ModelSpec{Formula: "y ~ ns(x, df=2)"}}
	request.Quantiles = must(r.DescribeFormula(r.ctx, request)).Quantiles
	for _, q := range request.Quantiles {
		q.Values = convertAll(q.Probabilities, func(p float64) float64 { return 4 * p })
	}
	r.create("m", request.Spec, table("x", nums{0, 1, 2, 3, 4}, "y", nums{1, 3, 2, 5, 4}))
	equal(t, must(r.DescribeFormula(r.ctx, request)).Formula, r.model("m").Spec.Formula)
}
