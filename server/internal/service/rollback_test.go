package service

import (
	"fmt"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	skips  = "FailedPrecondition POSITION_SKIPS"
	reused = "FailedPrecondition POSITION_REUSED"
)

func (r *rig) copy(id, source string) *pb.Model {
	return must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: id, SourceId: source, IfExists: replace})).Model
}

// logged is a batch of two rows at some offset of a source.
func logged(source string, first int64, rows *pb.Table) *pb.PartialFitRequest {
	return &pb.PartialFitRequest{ModelId: "m", Spec: line, Table: rows, Position: &pb.Position{Source: source, First: first, End: first + 2}}
}

func gaps(m *pb.Model) texts {
	return convertAll(m.Gaps, func(g *pb.Gap) string { return fmt.Sprint(g.Source, ":", g.First, "-", g.End) })
}

// restorers put the model "saved" in the place of "m".
var restorers = map[string]func(r *rig){
	"a copy":     func(r *rig) { r.copy("m", "saved") },
	"two copies": func(r *rig) { r.copy("m", r.copy("between", "saved").ModelId); r.copy("m", "saved") },
	"a merge":    func(r *rig) { must(r.merge("m", replace, "saved")) },
	"an import": func(r *rig) {
		must(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replace}, must(r.export("saved"))))
	},
}

func eachRestorer(t *testing.T, test func(t *testing.T, r *rig, restore func(*rig))) {
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{})
		for name, restore := range restorers {
			t.Run(name, func(t *testing.T) { test(t, r, restore) })
			for _, m := range must(r.ListModels(r.ctx, &pb.ListModelsRequest{})).Models {
				must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: m.ModelId}))
			}
		}
	})
}

func TestAWriterLearnsOfARollback(t *testing.T) {
	eachRestorer(t, func(t *testing.T, r *rig, restore func(*rig)) {
		must(r.feed(logged("old", 0, firstTwo)))
		r.copy("saved", "m")
		must(r.feed(logged("old", 2, secondTwo), logged("new", 0, firstTwo)))
		restore(r)
		equal(t, r.model("m").Positions, map[string]int64{"old": 2})

		equal(t, must(r.feed(logged("old", 0, firstTwo)))[0].Duplicate, true)
		refused(t, errOf(r.feed(logged("old", 4, firstTwo))), skips, "source=old", "position=2")
		refused(t, errOf(r.feed(logged("new", 2, firstTwo))), skips, "source=new", "position=0")
		ahead := logged("old", 4, firstTwo).Position
		refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", IfExists: add, Table: firstTwo, Position: ahead})), skips)

		// Once it has read on, it may skip again, as may a source that no model has had.
		must(r.feed(logged("old", 2, secondTwo), logged("old", 6, firstTwo), logged("unheard of", 90, firstTwo)))

		deliberate := logged("new", 2, firstTwo)
		deliberate.Uid, deliberate.Resumed = r.model("m").Uid, true
		refused(t, errOf(r.feed(deliberate)), skips, "uid="+deliberate.Uid)
		deliberate.Resumed = false
		must(r.feed(deliberate))
		equal(t, []any{r.model("m").Rows, gaps(r.model("m"))}, []any{10, texts{"old:4-6"}})
	})
}

func TestAWriterLearnsOfARefitAndOfARestoredBackup(t *testing.T) {
	r := start(t)
	must(r.feed(logged("log", 0, firstTwo)))
	backup := must(r.export("m"))
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: firstTwo, IfExists: replace}))
	refused(t, errOf(r.feed(logged("log", 2, secondTwo))), skips, "position=0")

	must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "m"}))
	must(r.upload(&pb.ImportModelRequest{ModelId: "m"}, backup))
	refused(t, errOf(r.feed(logged("log", 4, secondTwo))), skips, "position=2")
}

func TestTheSourcesOfReplacedModelsFillNoLimit(t *testing.T) {
	config := Config{}
	config.Limits.Sources = 2
	r := startOn(t, tempStore(t), config)
	for day := range 4 {
		must(r.feed(logged(fmt.Sprint("a", day), 0, firstTwo), logged(fmt.Sprint("b", day), 0, firstTwo)))
		refused(t, errOf(r.feed(logged(fmt.Sprint("a", day-1), 0, firstTwo))), "ResourceExhausted OVER_LIMIT")
		must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: firstTwo, IfExists: replace}))
		refused(t, errOf(r.feed(logged(fmt.Sprint("b", day), 2, firstTwo))), skips)
	}
}

func TestGapsAreShownWhereverAModelIs(t *testing.T) {
	r := start(t)
	must(r.feed(logged("b", 10, firstTwo), logged("b", 14, firstTwo), logged("b", 20, firstTwo), logged("a", 0, firstTwo), logged("a", 3, firstTwo)))
	want := texts{"a:2-3", "b:12-14", "b:16-20"}
	listed := must(r.ListModels(r.ctx, &pb.ListModelsRequest{})).Models[0]
	imported := must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m")))).Model
	for _, m := range []*pb.Model{r.model("m"), listed, r.copy("copy", "m"), imported} {
		equal(t, gaps(m), want)
	}
	must(r.feed(logged("b", 12, firstTwo)))
	rewound := must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Positions: map[string]int64{"b": 18}})).Model
	equal(t, gaps(rewound), texts{"a:2-3", "b:16-18"})
}

func TestManyGapsShowEachSourcesLatest(t *testing.T) {
	r := start(t)
	var batches []*pb.PartialFitRequest
	for i := range 8 * 200 {
		batches = append(batches, logged(fmt.Sprint(i%8), int64(i/8*3), firstTwo))
	}
	must(r.feed(batches...))
	shown := gaps(r.model("m"))
	equal(t, []any{len(shown), shown[127], shown[1023]}, []any{1024, "0:596-597", "7:596-597"})
}

func TestARecreatedLogIsNoDuplicate(t *testing.T) {
	eachRestorer(t, func(t *testing.T, r *rig, restore func(*rig)) {
		for first := int64(0); first < 40; first += 2 {
			must(r.feed(logged("log", first, firstTwo)))
		}
		r.copy("saved", "m")
		restore(r)
		for _, first := range []int64{0, 36, 38} {
			refused(t, errOf(r.feed(logged("log", first, secondTwo))), reused, "source=log", "position=40")
			reordered := table("unread", nums{7, 8}, "y", nums{1, 3}, "x", nums{1, 2})
			equal(t, must(r.feed(logged("log", first, reordered)))[0].Duplicate, true)
		}
		must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Positions: map[string]int64{"log": 38}}))
		for _, duplicate := range []bool{false, true} {
			equal(t, must(r.feed(logged("log", 38, secondTwo)))[0].Duplicate, duplicate)
		}
	})
}

func TestARecreatedLogIsKnownHoweverItIsCut(t *testing.T) {
	eachRestorer(t, func(t *testing.T, r *rig, restore func(*rig)) {
		log, recreated := sample(1, 200), sample(2, 200)
		send := func(rows *pb.Table, first, end int) ([]*pb.PartialFitResponse, error) {
			batch := logged("log", int64(first), cut(rows, first, end))
			batch.Position.End = int64(end)
			return r.feed(batch)
		}
		for first := 0; first < 100; first += 5 {
			must(send(log, first, first+5))
		}
		r.copy("saved", "m")
		restore(r)
		for _, offsets := range [][2]int{{0, 1}, {0, 37}, {90, 98}} {
			refused(t, errOf(send(recreated, offsets[0], offsets[1])), reused, "source=log")
			equal(t, must(send(log, offsets[0], offsets[1]))[0].Duplicate, true)
		}
		refused(t, errOf(send(recreated, 0, 150)), reused)
		refused(t, errOf(send(log, 0, 150)), "FailedPrecondition POSITION_OVERLAPS", "position=100")
	})
}

func TestAnImportAtAPositionMayRoundDifferently(t *testing.T) {
	r := start(t)
	rows := sample(1, 90)
	r.add("whole", line, rows)
	r.add("halves", line, cut(rows, 50, 90))
	r.add("halves", line, cut(rows, 0, 50))
	r.add("fewer", line, cut(rows, 0, 89))
	send := func(id string) (*pb.ImportModelResponse, error) {
		return r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: add, Position: &pb.Position{Source: "epochs", End: 1}}, must(r.export(id)))
	}
	equal(t, []bool{must(send("whole")).Duplicate, must(send("halves")).Duplicate}, []bool{false, true})
	refused(t, errOf(send("fewer")), reused)
}

func TestAMergeIsADuplicateAfterARollback(t *testing.T) {
	eachRestorer(t, func(t *testing.T, r *rig, restore func(*rig)) {
		r.add("m", line, firstTwo)
		r.add("shard", line, secondTwo)
		r.add("empty", line, nil)
		r.add("later", line, firstTwo)
		must(r.merge("m", add, "shard", "empty"))
		r.copy("saved", "m")
		must(r.merge("m", add, "later"))
		restore(r)
		equal(t, must(r.merge("m", add, "shard", "empty")).Duplicate, true)
		equal(t, must(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: add}, must(r.export("shard")))).Duplicate, true)
		near(t, r.summaries("m")[0].Coefficients[1].GetEstimate(), 1.1)
		equal(t, must(r.merge("m", add, "later")).Duplicate, false)
		r.add("shard", line, firstTwo)
		refused(t, errOf(r.merge("m", add, "shard")), "AlreadyExists BATCH_ID_REUSED")
	})
}

func TestARepeatedRollbackDiscardsNothing(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{})
		r.add("saved", line, firstTwo)
		for _, refusal := range (texts{"Aborted MODEL_REPLACED", "Aborted MODEL_CHANGED"}) {
			before := r.add("m", line, secondTwo)
			rollback := &pb.CopyModelRequest{ModelId: "m", SourceId: "saved", IfExists: replace, Version: before.Version}
			if refusal == "Aborted MODEL_REPLACED" {
				rollback.Uid, rollback.Version = before.Uid, 0
			}
			for _, duplicate := range []bool{false, true} {
				equal(t, must(r.CopyModel(r.ctx, rollback)).Duplicate, duplicate)
			}
			r.add("m", line, secondTwo)
			refused(t, errOf(r.CopyModel(r.ctx, rollback)), refusal)
			equal(t, r.model("m").Rows, 4)
		}
		needless := &pb.CopyModelRequest{ModelId: "m", SourceId: "saved", IfExists: replace, Uid: r.copy("m", "saved").Uid}
		must(r.CopyModel(r.ctx, needless))
		r.add("m", line, secondTwo)
		refused(t, errOf(r.CopyModel(r.ctx, needless)), "Aborted MODEL_REPLACED")

		refused(t, errOf(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "n", SourceId: "m", IfExists: replace, Version: 1})), "NotFound MODEL_NOT_FOUND")
		refused(t, errOf(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "n", SourceId: "m", Version: 1})), "InvalidArgument BAD_REQUEST")
	})
}
