package service

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
)

// summedMixed are mixed models that need no rows.
var summedMixed = map[string]*pb.ModelSpec{
	"slopes":      {Formula: "y ~ x + (I(x - 100) | user)"},
	"partitioned": {Formula: "y ~ x + (1 | user) + (0 + I(x - 100) | user)", PartitionBy: "user", GroupBy: texts{"g"}},
	"crossed":     {Formula: "y ~ x + (1 | user) + (1 | c)", Time: byStep, Options: &pb.Options{Window: new(4.0)}},
	"nested":      {Formula: "y ~ x + (1 | user/c)", Time: byStep, Options: &pb.Options{HalfLife: new(3.0)}},
	"smooth":      {Formula: "I(y + t^2) ~ x + s(t, knots=c(0, 1, 3, 5)) + (1 | user)"},
}

// sameMixed compares all that a model answers with what one Fit of some rows does.
func (r *rig) sameMixed(id string, spec *pb.ModelSpec, rows *pb.Table) {
	r.t.Helper()
	want := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "plain", Spec: spec, Table: rows, IfExists: replace})).Summaries
	sameAnswers(r.t, r.summaries(id), want)
	question := visits(9, 40, 60) // with users that it has never seen
	predict := func(id string) []*pb.PredictResponse {
		return []*pb.PredictResponse{must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: id, Table: question, Interval: pb.Interval_INTERVAL_PREDICTION}))}
	}
	sameAnswers(r.t, predict(id), predict("plain"))
	for _, summary := range want {
		equal(r.t, len(summary.RandomEffects) > 0, true)
		for _, term := range summary.RandomEffects {
			effects := func(id string) []*pb.LevelEffects {
				return r.effects(&pb.ListEffectsRequest{ModelId: id, Group: &pb.Group{Values: summary.Group}, Name: term.Name, PageSize: 25})
			}
			equal(r.t, len(effects(id)), term.Levels)
			sameAnswers(r.t, effects(id), effects("plain"))
		}
	}
	r.consistent(id)
}

func TestAMixedModelStreamsMergesAndMoves(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r, rows, random := startOn(t, location, Config{}), visits(1, 900, 30), rand.New(rand.NewPCG(1, 1))
		for id, spec := range summedMixed {
			ends := []int{0, 1, 3, 300, 301, 600}
			for _, i := range random.Perm(len(ends) - 1) {
				must(r.feed(&pb.PartialFitRequest{ModelId: id, Spec: spec, Table: cut(rows, ends[i], ends[i+1])}))
				_, _ = r.summarize(id, nil) // a fit of too few rows must mislead no later one
			}
			equal(t, []bool{r.model(id).Spec.KeepRows, r.model(id).Frozen}, []bool{false, false})
			r.sameMixed(id, spec, cut(rows, 0, 600))

			r.create(id+"-shard", spec, cut(rows, 600, 900))
			must(r.merge(id, add, id+"-shard"))
			must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: id + "-copy", SourceId: id}))
			light := must(download(must(r.ExportModel(r.ctx, &pb.ExportModelRequest{ModelId: id, OmitRows: true}))))
			must(r.upload(&pb.ImportModelRequest{ModelId: id + "-import"}, light))
		}
		r.service.Close()
		r = startOn(t, location, Config{})
		for id, spec := range summedMixed {
			for _, id := range (texts{id, id + "-copy", id + "-import"}) {
				r.sameMixed(id, spec, rows)
			}
		}
	})
}

func TestAUserIsErased(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r, rows := startOn(t, location, Config{}), visits(2, 700, 30)
		users, categories := column(rows, "user").Strings, column(rows, "c").Strings
		column(rows, "x").Numbers[7] = 100
		for i := range users {
			users[i] = strings.NewReplacer("u17", `a:b\`, "u23", "forget-me").Replace(users[i])
		}
		for id, labels := range map[string]texts{"slopes": {"forget-me", `a:b\`}, "crossed": {"forget-me:", `a\:b\\:`}} {
			spec := summedMixed[id]
			r.create(id, spec, rows)
			selector := &pb.PartSelector{Labels: labels}
			var listed int64
			for _, part := range must(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: id, Selector: selector})).Parts {
				listed += part.Rows
			}
			left := where(rows, func(row int) bool { return users[row] != "forget-me" && users[row] != `a:b\` })
			gone := must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: id, Selector: selector})).RemovedRows
			equal(t, []int64{gone, listed}, slices.Repeat([]int64{int64(len(users) - len(column(left, "y").Numbers))}, 2))
			r.sameMixed(id, spec, left)
		}
		if file, err := os.ReadFile(location); err == nil {
			equal(t, bytes.Contains(file, []byte("forget-me")), false)
		}

		count := func(labels ...string) (rows int64, err error) {
			page, err := r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: "crossed", Selector: &pb.PartSelector{Labels: labels}})
			for _, part := range page.GetParts() {
				rows += part.Rows
			}
			return rows, err
		}
		want := where(rows, func(row int) bool {
			return users[row][0] == 'u' && (categories[row] == "c1" || users[row] == "u2" && categories[row] == "c0")
		})
		equal(t, must(count(":c1", "u2:c0")), len(column(want, "y").Numbers))
		for _, label := range (texts{"u2", ":", "u2:c0:x", "U2:", ":C1"}) {
			refused(t, errOf(count(label)), "InvalidArgument BAD_REQUEST")
		}
	})
}

func TestAMixedModelHasAHistoryAndARetention(t *testing.T) {
	r, rows := start(t), visits(3, 900, 20)
	times := column(rows, "t").Numbers
	times[0] = -1 // too few rows for a fit
	for _, id := range (texts{"crossed", "nested"}) {
		r.create(id, summedMixed[id], rows)
		steps := must(r.history(&pb.HistoryRequest{ModelId: id}))
		equal(t, []any{len(steps), noteCodes(steps[0])}, []any{7, texts{noteNotSolved}})
		for step, got := range steps[1:] {
			want := r.offline(summedMixed[id], where(rows, func(row int) bool { return times[row] <= float64(step) }))[0]
			sameAnswers(t, got.RandomEffects, want.RandomEffects)
			sameAnswers(t, got.Coefficients, want.Coefficients)
		}
	}
	plain := &pb.ModelSpec{Formula: "y ~ x + (1 | user) + (1 | c)", Time: byStep}
	expiring := proto.CloneOf(plain)
	expiring.Retention = new(3.0)
	for step := range 6 {
		r.add("expiring", expiring, where(rows, func(row int) bool { return times[row] == float64(step) }))
	}
	oldest := r.parts("expiring")[0].Span.Start
	equal(t, oldest > 0, true)
	r.sameMixed("expiring", plain, where(rows, func(row int) bool { return times[row] >= oldest }))
}

func TestAReadStartsFromTheLastVariances(t *testing.T) {
	location, spec, rows := tempStore(t), summedMixed["slopes"], visits(4, 3001, 100)
	r := startOn(t, location, Config{})
	r.create("m", spec, cut(rows, 0, 3000))
	r.predict("m", cut(rows, 0, 1))
	r.effects(&pb.ListEffectsRequest{ModelId: "m", PageSize: 10})
	equal(t, r.solves.Load(), 0) // reads take the fit that the write made

	// Only its last digits tell where a search began.
	warm := r.add("m", nil, cut(rows, 3000, 3001)).Summaries
	cold := func() []*pb.Summary { return startOn(t, location, Config{}).summaries("m") }
	sameAnswers(t, warm, cold())
	equal(t, []bool{proto.Equal(cold()[0], cold()[0]), proto.Equal(warm[0], cold()[0])}, []bool{true, false})
}

func TestAPredictionIsTheCoefficientsAndTheListedEffects(t *testing.T) {
	r, rows := start(t), visits(5, 600, 20)
	c := r.create("m", &pb.ModelSpec{Formula: "y ~ x + (1 | user) + (0 + I(x - 100) | user)"}, rows).Summaries[0].Coefficients
	page := must(r.ListEffects(r.ctx, &pb.ListEffectsRequest{ModelId: "m"}))
	equal(t, []any{page.Name, page.Terms, len(page.Levels)}, []any{"user", texts{"(Intercept)", "I(x - 100)"}, 20})
	for _, level := range append(page.Levels, &pb.LevelEffects{Level: texts{"new"}, Estimates: nums{0, 0}}) {
		got := r.predict("m", table("x", nums{102}, "user", level.Level)).Values[0]
		want := c[0].GetEstimate() + 102*c[1].GetEstimate() + level.Estimates[0] + 2*level.Estimates[1]
		equal(t, math.Abs(got-want) < 1e-9, true)
	}
}

func TestAnExportWhoseLabelsAreNotItsModelsIsRefused(t *testing.T) {
	r := start(t)
	r.create("m", summedMixed["crossed"], visits(6, 200, 5))
	reader := must(export.NewReader(bytes.NewReader(must(r.export("m"))), 1<<20))
	part := must(reader.NextPart())
	for i, label := range (texts{"u1:c1", "u1", "u1:", "u1:c1:x", `\u1:c1`}) {
		part.Label = label
		_, err := r.upload(&pb.ImportModelRequest{ModelId: fmt.Sprint("m", i)}, forge(reader.Model, part))
		if i > 0 || err != nil {
			refused(t, err, "InvalidArgument BAD_EXPORT")
			equal(t, i > 0, true)
		}
	}
}

func TestACorrectionReplacesWholeStepsUnlessTheLabelsWereChosen(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r, rows := startOn(t, location, Config{}), visits(7, 700, 20)
		users, times := column(rows, "user").Strings, column(rows, "t").Numbers
		sent := func(row int) bool { return times[row] == 5 && users[row] < "u3" }
		for id, spec := range map[string]*pb.ModelSpec{
			"crossed": summedMixed["crossed"],
			"kept":    {Formula: "y ~ s(x, k=4) + (1 | user)", Time: byStep, KeepRows: true},
			"chosen":  {Formula: "y ~ x + (1 | user)", Time: byStep, PartitionBy: "user"},
		} {
			r.create(id, spec, rows)
			must(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Table: where(rows, sent), IfExists: replaceParts}))
			r.sameMixed(id, spec, where(rows, func(row int) bool { return id == "chosen" || times[row] < 5 || sent(row) }))
			must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "plain"}))
		}
		r.create("untimed", summedMixed["slopes"], rows)
		refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "untimed", Table: rows, IfExists: replaceParts})), "InvalidArgument BAD_REQUEST")
	})
}

func TestAMixedModelWithoutAFitWaitsForRowsUnlessTheyWereAllSent(t *testing.T) {
	r, spec, rows := start(t), summedMixed["slopes"], visits(8, 300, 10)
	one := cut(rows, 0, 1)
	r.add("m", spec, one)
	equal(t, []any{noteCodes(r.summaries("m")[0]), r.predict("m", one).Values}, []any{texts{noteNotSolved}, nums{math.NaN()}})
	r.add("m", nil, cut(rows, 1, 300))
	for _, request := range []*pb.FitRequest{{}, {ModelId: "new"}, {ModelId: "m", IfExists: replace}} {
		request.Spec, request.Table = spec, one
		refused(t, errOf(r.Fit(r.ctx, request)), "FailedPrecondition NOT_CONVERGED")
	}
	r.sameMixed("m", spec, rows)
}
