package service

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

func (r *rig) merge(id string, mode pb.IfExists, sources ...string) (*pb.MergeModelsResponse, error) {
	return r.MergeModels(r.ctx, &pb.MergeModelsRequest{ModelId: id, SourceIds: sources, IfExists: mode})
}

func TestMergedShardsEqualTheSingleFit(t *testing.T) {
	// The small limit makes a merge take many slices.
	r, elsewhere := startOn(t, tempStore(t), Config{Limits: limits.Limits{BatchBytes: 48 << 10}}), start(t)
	rows := sample(9, 600)
	for row := 500; row < 600; row += 3 {
		column(rows, "c").Strings[row] = "a level of one shard"
		column(rows, "x").Numbers[row] += 50
	}
	r.add("empty", richSpec, nil)
	r.add("a", richSpec, cut(rows, 0, 100))
	r.add("b", richSpec, cut(rows, 100, 400))
	elsewhere.add("c", richSpec, cut(rows, 400, 600))
	equal(t, must(r.merge("all", failIfExists, "empty", "a", "b")).Model.Rows, 400)
	must(r.upload(&pb.ImportModelRequest{ModelId: "all", IfExists: add}, must(elsewhere.export("c"))))
	sameFits(t, r.summaries("all"), elsewhere.offline(richSpec, rows))
	r.consistent("all")

	// Both sources have rows for the same parts, and the second must not replace the first.
	equal(t, must(r.merge("all", replaceParts, "a", "b")).RemovedRows, 600)
	sameFits(t, r.summaries("all"), elsewhere.offline(richSpec, cut(rows, 0, 400)))
	r.consistent("all")
}

func TestAMergeCountsOnce(t *testing.T) {
	r := start(t)
	for _, id := range (texts{"a", "b", "c"}) {
		r.add(id, line, firstTwo)
	}
	for _, mode := range []pb.IfExists{failIfExists, add, replace} {
		id := mode.String()
		equal(t, must(r.merge(id, mode, "a", "b")).Duplicate, false)
		r.clock.Add(1e8)
		r.add("pruning", line, nil)
		r.add("pruning", line, nil)
		retry := must(r.merge(id, mode, "b", "a"))
		equal(t, []any{retry.Duplicate, retry.Model.Rows}, []any{mode != replace, 4})
		refused(t, errOf(r.merge(id, add, "b", "c")), "AlreadyExists BATCH_ID_REUSED", "source_id=b")
	}

	must(r.merge("sum", replace, "a", "b"))
	equal(t, must(r.merge("sum", replace, "a", "b")).Duplicate, true)
	r.add("sum", nil, secondTwo)
	equal(t, must(r.merge("sum", replace, "a", "b")).Model.Rows, 4)
	r.add("a", nil, secondTwo)
	refused(t, errOf(r.merge("sum", add, "a")), "AlreadyExists BATCH_ID_REUSED", "source_id=a")
	equal(t, must(r.merge("sum", replace, "a", "b")).Model.Rows, 6)

	for range 2 {
		equal(t, must(r.merge("c", replace, "b", "c")).Model.Rows, 4)
		insist := &pb.MergeModelsRequest{ModelId: "sum", SourceIds: texts{"b"}, IfExists: add, BatchId: "again"}
		equal(t, must(r.MergeModels(r.ctx, insist)).Model.Rows, 8)
	}
}

func TestRowsThatCameThroughAnEarlierMergeCountOnce(t *testing.T) {
	r, elsewhere := start(t), start(t)
	r.add("template", line, nil)
	for _, id := range (texts{"a", "b", "c", "d"}) {
		must(r.merge(id, failIfExists, "template"))
		r.add(id, nil, firstTwo)
	}
	must(r.merge("b", add, "a"))
	must(r.merge("c", add, "b"))
	must(r.merge("d", add, "a"))
	const twice = "AlreadyExists BATCH_ID_REUSED"
	for _, mode := range []pb.IfExists{add, replace} {
		refused(t, errOf(r.merge("sum", mode, "b", "a")), twice, "source_id=a")
		refused(t, errOf(r.merge("sum", mode, "a", "c")), twice, "source_id=a")
		refused(t, errOf(r.merge("sum", mode, "c", "d")), twice, "source_id=c")
	}
	refused(t, errOf(r.merge("c", add, "a")), twice, "source_id=a")
	refused(t, errOf(r.merge("a", add, "c")), twice, "source_id=c")
	refused(t, errOf(r.merge("d", add, "b")), twice, "source_id=b")
	equal(t, must(r.merge("c", add, "b")).Duplicate, true)

	must(elsewhere.upload(&pb.ImportModelRequest{ModelId: "sum"}, must(r.export("c"))))
	refused(t, errOf(elsewhere.upload(&pb.ImportModelRequest{ModelId: "sum", IfExists: add}, must(r.export("a")))), twice)
	equal(t, must(r.MergeModels(r.ctx, &pb.MergeModelsRequest{ModelId: "sum", SourceIds: texts{"a", "b"}, BatchId: "anyway"})).Model.Rows, 6)
}

func TestMergeRefusals(t *testing.T) {
	r := start(t)
	r.add("a", line, firstTwo)
	r.add("text", line, table("x", texts{"p"}, "y", nums{1}))
	r.add("other", &pb.ModelSpec{Formula: "y ~ log(x)"}, firstTwo)
	refused(t, errOf(r.merge("m", add, "a", "a")), "InvalidArgument BAD_REQUEST")
	refused(t, errOf(r.merge("a", add, "other", "a")), "InvalidArgument BAD_REQUEST")
	refused(t, errOf(r.merge("m", add)), "InvalidArgument BAD_REQUEST")
	refused(t, errOf(r.merge("m", add, "a", "missing")), "NotFound MODEL_NOT_FOUND")
	refused(t, errOf(r.merge("m", add, "a", "other")), "FailedPrecondition SPEC_DIFFERS")
	refused(t, errOf(r.merge("text", add, "a")), "FailedPrecondition SPEC_DIFFERS", "column=x")
	refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "a", IfExists: add}, must(r.export("a")))), "AlreadyExists BATCH_ID_REUSED")
}

func TestAnExportCarriesPositionsAndDefaults(t *testing.T) {
	from, to := start(t), start(t)
	spec := keeping(100, false)
	spec.Options = &pb.Options{Window: new(2.0)}
	batch := &pb.PartialFitRequest{ModelId: "m", Spec: spec, Table: sample(10, 50), Position: &pb.Position{Source: "log", End: 50}}
	must(from.feed(batch))
	file := must(from.export("m"))
	for _, duplicate := range []bool{false, true} {
		imported := must(to.upload(&pb.ImportModelRequest{ModelId: "m"}, file))
		equal(t, []any{imported.Duplicate, imported.Model.Positions["log"], proto.Equal(imported.Model.Spec, spec)}, []any{duplicate, 50, true})
	}
	equal(t, must(to.feed(batch))[0].Duplicate, true)
	sameFits(t, to.summaries("m"), from.summaries("m"))

	from.add("epoch", spec, batch.Table)
	file = must(from.export("epoch"))
	for i, end := range []int64{1, 1, 2} {
		sink := &pb.ImportModelRequest{ModelId: "sink", IfExists: add, Position: &pb.Position{Source: "job", First: end - 1, End: end}}
		imported := must(to.upload(sink, file))
		equal(t, []any{imported.Duplicate, imported.Model.Rows}, []any{i == 1, 50 * end})
	}
}

func TestReplacingAgainCarriesChangedDefaults(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	must(r.merge("served", replace, "m"))
	must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: &pb.Options{Ridge: new(2.0)}}))
	equal(t, must(r.merge("served", replace, "m")).Model.Spec.GetOptions().GetRidge(), 2)
}

func TestIDsExpireOnAServerThatOnlyMerges(t *testing.T) {
	r, elsewhere := start(t), start(t)
	elsewhere.add("m", line, firstTwo)
	file := must(elsewhere.export("m"))
	for _, id := range (texts{"first", "second", "first"}) {
		equal(t, must(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: add, BatchId: id}, file)).Duplicate, false)
		r.clock.Add(8 * 86400)
	}
}

// forge writes an export with sound checksums around any content.
func forge(model *pb.Model, parts ...export.Part) []byte {
	var file bytes.Buffer
	model = proto.CloneOf(model)
	model.Parts, model.Bytes = int64(len(parts)), 1<<20
	w := must(export.NewWriter(&file, export.Header{Model: model}))
	for _, p := range parts {
		must(0, w.WritePart(p))
	}
	must(0, w.Flush())
	return file.Bytes()
}

func TestADamagedExportChangesNothing(t *testing.T) {
	r := start(t)
	r.add("m", lineByGroup, manyGroups(3))
	file := must(r.export("m"))
	flipped := slices.Clone(file)
	flipped[len(file)-20] ^= 1
	reader := must(export.NewReader(bytes.NewReader(file), 1<<20))
	sum := must(reader.NextPart()).Sum
	under := func(key store.PartKey) []byte { return forge(reader.Model, export.Part{PartKey: key, Sum: sum}) }
	for _, damaged := range [][]byte{
		nil, file[:len(file)-1], flipped, append(slices.Clone(file), file...),
		under(store.PartKey{}), under(store.PartKey{Group: "a\x00b"}), under(store.PartKey{Group: "\xff"}),
		under(store.PartKey{Group: "a", Step: 1}), under(store.PartKey{Group: "a", Label: "l"}),
		forge(reader.Model, export.Part{PartKey: store.PartKey{Group: "a"}, Sum: sum[1:]}),
	} {
		refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replace}, damaged)), "InvalidArgument BAD_EXPORT")
	}
	equal(t, r.model("m").Version, 1)
	must(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replace}, under(store.PartKey{Group: "a"})))
}
