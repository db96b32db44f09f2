package service

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

var (
	purchases = &pb.ModelSpec{Formula: "bought ~ x + u + c", Loss: logisticLoss, KeepRows: true}
	byShop    = &pb.ModelSpec{Formula: "bought ~ u", Loss: logisticLoss, GroupBy: texts{"g"}, KeepRows: true}
)

func someEvents(seed uint64, n int) []event { return events(rand.New(rand.NewPCG(seed, 3)), n) }

// send adds rows without reading the model.
func (r *rig) send(id string, spec *pb.ModelSpec, rows []event) int64 {
	return must(r.feed(&pb.PartialFitRequest{ModelId: id, Spec: spec, Table: eventTable(rows)}))[0].Version
}

// refits returns the cold and the warm ones since it was last called.
func (r *rig) refits() []int64 { return []int64{r.coldRefits.Swap(0), r.warmRefits.Swap(0)} }

func (r *rig) blocks(id string) (blocks []store.Block) {
	must(0, r.store.View(r.ctx, func(tx *store.Tx) error {
		return tx.AllBlocks(must(tx.Model(id)), 0, func(b store.Block) error {
			blocks = append(blocks, b)
			return nil
		})
	}))
	return blocks
}

func TestOnlyAModelThatMustKeepsItsRows(t *testing.T) {
	r := start(t)
	for i, spec := range []*pb.ModelSpec{
		{Formula: "y ~ scale(x) * c + bs(u, knots=c(0), Boundary.knots=c(-9, 9))"},
		{Formula: "y ~ x | l", PartitionBy: "l", Options: withCovariance(pb.Covariance_COVARIANCE_CLUSTER)},
		{Formula: "y ~ x", Time: byStep, Options: withCovariance(pb.Covariance_COVARIANCE_NEWEY_WEST)},
	} {
		id := fmt.Sprint("m", i)
		r.send(id, spec, someEvents(1, 50))
		r.send(id, withKeptRows(spec), someEvents(2, 50))
		equal(t, []any{r.model(id).Spec.KeepRows, r.model(id).Frozen, len(r.blocks(id))}, []any{false, false, 0})
	}
}

func TestARefitIsWarmStoredAndOnlyOfTheGroupsThatChanged(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r, all := startOn(t, location, Config{}), someEvents(1, 400)
		restart := func() {
			must(0, r.service.CatchUp(r.ctx))
			r = startOn(t, location, Config{})
		}
		check := func(cold, warm int64) {
			t.Helper()
			sameAnswers(t, r.summaries("m"), r.offline(byShop, eventTable(all)))
			r.predict("m", eventTable(all[:20]))
			equal(t, r.refits(), []int64{cold, warm})
			r.consistent("m")
		}
		addOne := func() {
			all = append(all, all[0])
			r.send("m", nil, all[:1])
		}
		version := r.send("m", byShop, all)
		equal(t, r.refits(), []int64{0, 0})
		check(2, 0)
		restart()
		check(0, 0)
		equal(t, r.model("m").Version, version)
		addOne()
		check(0, 1)
		addOne()
		restart()
		check(0, 1)
	})
}

func TestAFewMoreRowsTakeOnePassOverTheOthers(t *testing.T) {
	skipIfShort(t)
	r, all := start(t), someEvents(1, 70_020)
	for i, o := range []*pb.Options{nil, {Ridge: new(500.0)}} {
		id, spec := fmt.Sprint("m", i), proto.CloneOf(purchases)
		spec.Options = o
		r.create(id, spec, eventTable(all[:70_000]))
		from := 70_000
		for _, to := range []int{70_001, 70_020} {
			r.send(id, nil, all[from:to])
			from = to
			got, want := r.summaries(id), r.offline(spec, eventTable(all[:to]))
			sameAnswers(t, got, want)
			near(t, got[0].GetNullDeviance(), want[0].GetNullDeviance())
			equal(t, got[0].Iterations, 2) // of which the first reads only the new rows
		}
	}
}

func TestRowsLargerThanTheMemoryAreKeptMovedAndFitted(t *testing.T) {
	skipIfShort(t)
	onBothStores(t, func(t *testing.T, location string) {
		const memory = 12 << 20
		r, rows := startOn(t, location, Config{Limits: limits.Limits{MemoryBytes: memory}}), eventTable(someEvents(1, 5_000))
		spec := &pb.ModelSpec{Formula: "bought ~ u + y + t + c", Loss: logisticLoss, KeepRows: true}
		requests, whole := []*pb.FitStreamRequest{{ModelId: "m", Spec: spec}}, []*pb.FitStreamRequest{{Spec: spec}}
		for i := range 110 {
			rows = proto.CloneOf(rows)
			for row := range column(rows, "u").Numbers {
				column(rows, "u").Numbers[row] += float64(i%7-3) / 1000 * math.Pi
			}
			column(rows, "y").Numbers = append(column(rows, "y").Numbers[1:], column(rows, "y").Numbers[0])
			requests, whole = append(requests, &pb.FitStreamRequest{Table: rows}), append(whole, &pb.FitStreamRequest{Table: rows})
		}
		want := must(start(t).fitStream(whole...)).Summaries
		sameAnswers(t, must(r.fitStream(requests...)).Summaries, want)
		equal(t, r.model("m").Bytes > memory, true)
		r.copy("copied", "m")
		must(r.merge("twice", failIfExists, "m"))
		for _, id := range (texts{"m", "copied", "twice"}) {
			sameAnswers(t, must(r.summarize(id, &pb.Options{ConfidenceLevel: new(0.95)})), want)
			r.consistent(id)
		}
	})
}

func TestAModelOfCategoriesStopsGrowing(t *testing.T) {
	r, spec := start(t), &pb.ModelSpec{Formula: "bought ~ c + l + g", Loss: logisticLoss, Time: &pb.Time{Column: "t", Step: 10}}
	var all []event
	for seed := range uint64(60) {
		all = append(all, someEvents(seed, 300)...)
		r.send("m", spec, all[len(all)-300:])
		blocks := r.blocks("m")
		equal(t, []any{len(blocks), blocks[0].Rows <= 2*3*4*2, blocks[0].Total}, []any{1, true, len(all)})
	}
	sameAnswers(t, r.summaries("m"), r.offline(spec, eventTable(all)))
}

func TestSmallBatchesAreMergedIntoFewBlocks(t *testing.T) {
	r, all := start(t), someEvents(1, 300)
	for i := range all {
		r.send("m", purchases, all[i:i+1])
	}
	equal(t, len(r.blocks("m")) <= 2*8, true)
	sameAnswers(t, r.summaries("m"), r.offline(purchases, eventTable(all)))
}

func TestAReadOfKeptRowsMayAskForAnything(t *testing.T) {
	r, rows := start(t), eventTable(someEvents(1, 600))
	spec := &pb.ModelSpec{Formula: "bought ~ x + ns(u, df=2) | c", Loss: logisticLoss, Time: byStep, PartitionBy: "l"}
	r.add("m", spec, rows)
	for _, o := range []*pb.Options{
		withCovariance(pb.Covariance_COVARIANCE_HC2), withCovariance(pb.Covariance_COVARIANCE_CLUSTER),
		{Covariance: pb.Covariance_COVARIANCE_NEWEY_WEST, Lags: new(int32(1))}, {Covariance: pb.Covariance_COVARIANCE_NEWEY_WEST, Lags: new(int32(2))},
		{Formula: new("bought ~ ns(u, df=2)")}, {Formula: new("bought ~ x | l")}, {Ridge: new(2.0)}, {Ridge: new(20.0)}, {Lasso: new(0.01)},
		{Anova: new(true)}, {CrossValidate: new(true)}, {Window: new(2.0)}, {AsOf: new(3.0), HalfLife: new(1.0)}, {},
	} {
		spec.Options = o
		want := r.offline(spec, rows)
		sameAnswers(t, must(r.summarize("m", o)), want)
		must(r.setDefaults("m", o))
		sameAnswers(t, r.summaries("m"), want)
		must(r.setDefaults("m", nil))
	}
}

func TestAHistoryOfKeptRowsIsAFitAsOfEachStep(t *testing.T) {
	r, all := start(t), someEvents(1, 900)
	for i, spec := range []*pb.ModelSpec{
		{Formula: "bought ~ x + c", Loss: logisticLoss, Weights: "w", Options: &pb.Options{Window: new(3.0)}},
		{Formula: "y ~ ns(u, df=3)", Weights: "w", Options: withCovariance(pb.Covariance_COVARIANCE_HC1)},
		{Formula: "y ~ u | c + l", Weights: "w", Options: &pb.Options{HalfLife: new(2.0)}},
	} {
		id := fmt.Sprint("m", i)
		spec.Time = byStep
		r.send(id, spec, all)
		steps := must(r.history(&pb.HistoryRequest{ModelId: id, StartTime: new(2.0)}))
		equal(t, len(steps), 4)
		for _, got := range steps {
			step := got.Step.Start
			next := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return math.Floor(e.t) != step || e.w == 0 })
			scores := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: id, Table: eventTable(next), Score: true, Options: &pb.Options{AsOf: new(step - 1)}}))
			var squares, weight float64
			for row, e := range scores.Residuals {
				if !math.IsNaN(e) {
					squares, weight = squares+next[row].w*e*e, weight+next[row].w
				}
			}
			equal(t, math.Abs(got.Forecast.GetRmse()-math.Sqrt(squares/weight)) < 1e-8, true)
			asOf := proto.CloneOf(spec)
			asOf.Options.AsOf, got.Step, got.Forecast = &step, nil, nil
			sameAnswers(t, []*pb.Summary{got}, r.offline(asOf, eventTable(all)))
		}
	}
}

func TestDiagnoseTakesTheKeptRows(t *testing.T) {
	r, all := start(t), someEvents(1, 400)
	diagnose := func(requests ...*pb.DiagnoseRequest) ([]*pb.DiagnoseResponse, error) {
		return exchange(must(r.Diagnose(r.ctx)), requests...)
	}
	for i, spec := range []*pb.ModelSpec{byShop, {Formula: "count ~ x + c", Loss: poissonLoss}, {Formula: "y ~ bs(u, df=4)"}} {
		id, frozen := fmt.Sprint("m", i), fmt.Sprint("frozen", i)
		r.send(id, spec, all[:100])
		r.send(id, nil, all[100:])
		spec = proto.CloneOf(spec)
		spec.KeepRows = false
		r.create(frozen, spec, eventTable(all))
		const hc3 = pb.Covariance_COVARIANCE_HC3
		got := must(diagnose(&pb.DiagnoseRequest{ModelId: id, ReturnRows: true, Covariance: hc3}))
		equal(t, []any{len(got), len(got[0].Fitted)}, []any{2, r.model(id).Rows})
		rows := got[0].Table
		got[0].Table = nil
		sameAnswers(t, got, must(diagnose(&pb.DiagnoseRequest{ModelId: frozen, Table: rows, Covariance: hc3}))) // which refuses any other rows
		sameAnswers(t, got, must(diagnose(&pb.DiagnoseRequest{ModelId: id, Table: rows, Covariance: hc3})))
		refused(t, errOf(diagnose(&pb.DiagnoseRequest{ModelId: id}, &pb.DiagnoseRequest{Table: rows})), "InvalidArgument BAD_REQUEST")
		refused(t, errOf(diagnose(&pb.DiagnoseRequest{ModelId: frozen, ReturnRows: true})), "InvalidArgument BAD_REQUEST")
	}

	const groups = 2100 // too many to solve at once
	r.add("many", withKeptRows(lineByGroup), manyGroups(groups))
	var fitted, summaries int
	for _, response := range must(diagnose(&pb.DiagnoseRequest{ModelId: "many"})) {
		fitted, summaries = fitted+len(response.Fitted), summaries+len(response.Summaries)
	}
	equal(t, []int{fitted, summaries}, []int{3 * groups, groups})
}

func TestStalenessIsBoundedAndTheRefitFollows(t *testing.T) {
	r, all := start(t), someEvents(1, 800)
	rows := eventTable(all[:20])
	for i, spec := range []*pb.ModelSpec{
		purchases, byShop, {Formula: "y ~ ns(u, df=3)"}, {Formula: "y ~ ns(u, df=3)", GroupBy: texts{"g"}}, {Formula: "y ~ u"},
		{Formula: "y ~ u + (1 | l)"}, {Formula: "I(y^2) ~ s(u) + (1 | l)"}, {Formula: "bought ~ u + (1 | l)", Loss: logisticLoss},
	} {
		id := fmt.Sprint("m", i)
		within := func(seconds float64) *pb.PredictResponse {
			return must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: id, Table: rows, Options: &pb.Options{MaxStaleness: &seconds}}))
		}
		first := r.send(id, spec, all[:200])
		before := within(10)
		r.clock.Add(100)
		equal(t, within(10).Version, first) // so the fit is known to be current now

		second := r.send(id, nil, all[200:400])
		r.clock.Add(9)
		equal(t, proto.Equal(within(10), before), true)
		r.await("the refit", func() bool { return within(10).Version == second })
		sameAnswers(t, []*pb.PredictResponse{within(10)}, []*pb.PredictResponse{r.predict(id, rows)})

		third := r.send(id, nil, all[400:600])
		r.clock.Add(11)
		equal(t, within(10).Version, third)

		must(r.setDefaults(id, &pb.Options{MaxStaleness: new(10.0)}))
		r.summaries(id)
		sameAnswers(t, r.add(id, nil, eventTable(all[600:])).Summaries, r.offline(spec, eventTable(all))) // a Fit tells of its own rows
		equal(t, r.send(id, nil, all[:1]), within(0).Version)
	}
	refused(t, errOf(r.summarize("m0", &pb.Options{MaxStaleness: new(-1.0)})), "InvalidArgument BAD_OPTIONS", "fields=max_staleness")
}

func TestEveryReadOfACrowdHasTheWritesBeforeIt(t *testing.T) {
	r, all := start(t), someEvents(1, 2000)
	r.send("m", purchases, all)
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 10 {
				ctx, cancel := context.WithCancel(r.ctx)
				go cancel() // one that leaves must fail no other
				_, _ = r.Summarize(ctx, &pb.SummarizeRequest{ModelId: "m"})
				written := r.send("m", nil, all[10*caller+i:][:1])
				answer := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m"}))
				s := answer.Summaries[0]
				if answer.Version < written || s.Rows+s.SkippedRows != int64(len(all))+answer.Version-1 {
					t.Errorf("after version %d, version %d had %d rows", written, answer.Version, s.Rows+s.SkippedRows)
				}
			}
		})
	}
	callers.Wait()
}

func TestAModelWithoutAFitTakesRowsUntilItHasOne(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x", Loss: logisticLoss, Options: &pb.Options{Ridge: new(1.0)}}
	for id, no := range map[string]any{"numbers": nums{0, 0}, "text": texts{"no", "no"}} {
		s := r.add(id, spec, table("x", nums{1, 2}, "y", no)).Summaries[0]
		equal(t, []any{noteCodes(s), strings.Contains(s.Notes[0].Message, "in every row")}, []any{texts{noteNotSolved}, true})
		answer := r.predict(id, table("x", nums{1}))
		equal(t, []any{answer.Values, answer.Problems[0].Reason}, []any{nums{math.NaN()}, pb.Reason_REASON_NOT_ESTIMABLE})
	}
	r.add("text", spec, table("x", nums{1, 2}, "y", texts{"yes", "yes"}))
	near(t, r.predict("text", table("x", nums{1})).Values[0], 0.5)

	r.add("spelt", spec, table("x", nums{1}, "y", texts{"no"}))
	refused(t, errOf(r.tryAdd("spelt", nil, table("x", nums{1}, "y", texts{"No"}))), "InvalidArgument BAD_VALUE", "column=y")
	third := table("x", nums{1}, "y", texts{"maybe"})
	refused(t, errOf(r.tryAdd("text", nil, third)), "InvalidArgument BAD_VALUE", "column=y")
	r.add("other", spec, third)
	refused(t, errOf(r.merge("text", add, "other")), "InvalidArgument BAD_VALUE", "column=y")
	equal(t, r.model("text").Rows, 4)
}

func TestKeptRowsAreNeverMergedWithSumsAlone(t *testing.T) {
	r := start(t)
	r.add("sums", line, firstTwo)
	r.add("rows", withKeptRows(line), secondTwo)
	for _, err := range []error{errOf(r.merge("rows", add, "sums")), errOf(r.merge("new", add, "sums", "rows")), errOf(r.merge("new", add, "rows", "sums"))} {
		refused(t, err, "FailedPrecondition SPEC_DIFFERS", "fields=keep_rows")
	}
	must(r.merge("sums", add, "rows")) // a model that exists stays what it is
	near(t, r.summaries("sums")[0].Coefficients[1].GetEstimate(), 1.1)
	r.consistent("sums")
}

func TestRetentionAndDeletionTakeKeptRowsOutOfTheFile(t *testing.T) {
	location := tempStore(t)
	r := startOn(t, location, Config{})
	inFile := func(text string) bool {
		must(0, r.service.CatchUp(r.ctx))
		must(0, r.store.Erase(r.ctx))
		log, _ := os.ReadFile(location + "-wal")
		return bytes.Contains(append(must(os.ReadFile(location)), log...), []byte(text))
	}
	spec := &pb.ModelSpec{Formula: "count ~ u | c", Loss: poissonLoss, Time: byStep, Retention: new(3.0)}
	var held []event
	atStep := func(step int) []event {
		rows := someEvents(uint64(step), 40)
		for i := range rows {
			rows[i].t, rows[i].c = float64(step), fmt.Sprint("customer-of-step-", step)
		}
		return rows
	}
	for step := range 7 {
		r.send("m", spec, atStep(step))
		held = slices.DeleteFunc(append(held, atStep(step)...), func(e event) bool { return e.t < float64(step-3) })
		spec.Retention = nil
		sameAnswers(t, r.summaries("m"), r.offline(spec, eventTable(held)))
	}
	late := must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: eventTable(slices.Concat(atStep(0), atStep(4)))}))[0]
	equal(t, []int64{late.ExpiredRows, late.Rows}, []int64{40, 40})
	r.summaries("m")
	equal(t, []bool{inFile("step-0"), inFile("step-2"), inFile("step-3")}, []bool{false, false, true})
	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{EndTime: new(4.0)}}))
	equal(t, []bool{inFile("step-3"), inFile("step-4")}, []bool{false, true})
	r.consistent("m")
}

func TestKeptRowsPastTheLimitAreRefusedWithAdvice(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{ModelBytes: 20_000}})
	r.send("m", purchases, someEvents(1, 1000))
	_, err := r.tryAdd("m", nil, eventTable(someEvents(2, 1000)))
	refused(t, err, "ResourceExhausted OVER_LIMIT", "limit="+limits.ModelBytes, "fields=retention")
	sameAnswers(t, r.summaries("m"), r.offline(purchases, eventTable(someEvents(1, 1000))))
}

func TestARefitPastALimitIsRefusedWithAdvice(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{SpoolBytes: 1 << 20}})
	for seed := range uint64(3) {
		r.send("m", purchases, someEvents(seed, 50_000))
	}
	refused(t, errOf(r.summarize("m", nil)), "ResourceExhausted OVER_LIMIT", "limit="+limits.SpoolBytes, "fields=retention")
}

func TestATiedQuantileIsTheSameThroughEveryDoor(t *testing.T) {
	r := start(t)
	for i, formula := range (texts{"count ~ 1", "count ~ c + g", "I(round(3 * y)) ~ c * l", "y ~ c"}) {
		for _, n := range []int{40, 400, 30_000} {
			spec, id, all := &pb.ModelSpec{Formula: formula, Loss: quantileLoss}, fmt.Sprint("m", i, "-", n), someEvents(uint64(i), n)
			r.add(id, spec, eventTable(all[n/2:]))
			sameAnswers(t, r.add(id, nil, eventTable(all[:n/2])).Summaries, r.offline(spec, eventTable(all)))
		}
	}
}

func TestASubModelMayNameATextResponseEitherWay(t *testing.T) {
	r, rows := start(t), eventTable(someEvents(1, 200))
	r.add("m", &pb.ModelSpec{Formula: "answer ~ x + u", Loss: logisticLoss}, rows)
	want := r.offline(&pb.ModelSpec{Formula: "answer ~ u", Loss: logisticLoss}, where(rows, func(row int) bool { return !math.IsNaN(column(rows, "x").Numbers[row]) }))
	for _, formula := range (texts{"answer ~ u", want[0].Formula}) {
		sameAnswers(t, must(r.summarize("m", &pb.Options{Formula: &formula}))[0].Coefficients, want[0].Coefficients)
	}
	refused(t, errOf(r.summarize("m", &pb.Options{Formula: new(`answer == "no" ~ u`)})), "InvalidArgument BAD_OPTIONS")
}

func TestAnExportWithoutRowsIsNoRepeatOfOneWithThem(t *testing.T) {
	r := start(t)
	r.send("m", purchases, someEvents(1, 100))
	for _, omit := range []bool{true, false, true} {
		file := must(download(must(r.ExportModel(r.ctx, &pb.ExportModelRequest{ModelId: "m", OmitRows: omit}))))
		imported := must(r.upload(&pb.ImportModelRequest{ModelId: "other", IfExists: replace}, file))
		equal(t, []bool{imported.Duplicate, imported.Model.Frozen}, []bool{false, omit})
	}
}

func TestAnExportWhoseRowsAreNotThoseOfItsSumsIsRefused(t *testing.T) {
	r := start(t)
	r.send("m", byShop, someEvents(1, 100))
	for name, forge := range map[string]func([]export.Block) []export.Block{
		"one is lost":     func(b []export.Block) []export.Block { return b[1:] },
		"one is repeated": func(b []export.Block) []export.Block { return append(b[:1:1], b...) },
		"one has moved": func(b []export.Block) []export.Block {
			return []export.Block{{PartKey: b[0].PartKey, Data: b[1].Data}, b[1]}
		},
		"one is damaged": func(b []export.Block) []export.Block { b[0].Data[9]++; return b },
	} {
		in := must(export.NewReader(bytes.NewReader(must(r.export("m"))), 1<<20))
		parts := []export.Part{must(in.NextPart()), must(in.NextPart())}
		blocks := forge([]export.Block{must(in.NextBlock()), must(in.NextBlock())})
		in.Blocks = int64(len(blocks))
		var file bytes.Buffer
		out := must(export.NewWriter(&file, in.Header))
		for _, p := range parts {
			must(0, out.WritePart(p))
		}
		for _, b := range blocks {
			must(0, out.WriteBlock(b))
		}
		must(0, out.Flush())
		t.Log(name)
		refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "forged"}, file.Bytes())), "InvalidArgument BAD_EXPORT")
	}
}

func TestAMistypedLevelOfAResponseCanBeCorrectedOrDeleted(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "answer ~ u", Loss: logisticLoss, Time: byStep}
	first, rows := table("answer", texts{"yse", "no"}, "u", nums{1, 2}, "t", nums{0, 1}), eventTable(someEvents(1, 200))
	r.add("corrected", spec, first)
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "corrected", IfExists: pb.IfExists_IF_EXISTS_REPLACE_PARTS, Table: rows}))
	r.add("deleted", spec, first)
	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "deleted", Selector: &pb.PartSelector{EndTime: new(2.0)}}))
	r.add("deleted", nil, rows)
	for _, id := range (texts{"corrected", "deleted"}) {
		sameAnswers(t, r.summaries(id), r.offline(spec, rows))
		refused(t, errOf(r.tryAdd(id, nil, first)), "InvalidArgument BAD_VALUE", "column=answer")
	}
}

func TestSkippedRowsDoNotOutliveARetention(t *testing.T) {
	r := start(t)
	rows := someEvents(1, 300)
	for i := range 100 {
		rows[i].t, rows[100+i].g = math.NaN(), ""
	}
	spline := &pb.ModelSpec{Formula: "bought ~ ns(u, df = 3)", Loss: logisticLoss, Time: byStep, GroupBy: texts{"g"}}
	want := r.offline(spline, eventTable(rows[200:]))
	r.send("later", spline, rows)
	must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "later", Retention: new(10.0)}))
	spline.Retention = new(10.0)
	r.send("first", spline, rows)
	for _, id := range (texts{"later", "first"}) {
		equal(t, r.summaries(id)[0].Formula, want[0].Formula)
		r.consistent(id)
	}
}

func TestAFarValueDoesNotEndAWarmRefitEarly(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "bought ~ u", Loss: logisticLoss}
	for _, far := range (nums{1e10, 1e30, 1e60}) {
		id, batches := fmt.Sprint("m", math.Log10(far)), [][]event{someEvents(1, 300), {{u: far, bought: 1}}, someEvents(2, 300), {{u: -far, bought: 1}}}
		for _, rows := range batches {
			r.add(id, spec, eventTable(rows))
		}
		sameAnswers(t, r.summaries(id), r.offline(spec, eventTable(slices.Concat(batches...))))
	}
}
