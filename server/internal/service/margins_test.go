package service

import (
	"slices"
	"strings"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func sameMarginalEffects(t *testing.T, got, want []*pb.Summary) {
	t.Helper()
	equal(t, len(got), len(want))
	for g := range want {
		equal(t, convertAll(got[g].MarginalEffects, (*pb.Coefficient).GetName), texts{"x", "c[c1]", "c[c2]"})
		for i, effect := range want[g].MarginalEffects {
			near(t, *got[g].MarginalEffects[i].Estimate, *effect.Estimate)
			near(t, *got[g].MarginalEffects[i].StdError, *effect.StdError)
		}
	}
}

func TestKeptRowsServeMarginalEffectsAtAnyRead(t *testing.T) {
	r, asked := start(t), &pb.Options{MarginalEffects: new(true)}
	first, second := someEvents(1, 400), someEvents(2, 400) // with few distinct values, so most are held once
	for id, loss := range map[string]pb.Loss{"squared": pb.Loss_LOSS_UNSPECIFIED, "logistic": logisticLoss} {
		spec := &pb.ModelSpec{Formula: "bought ~ x * c + I(x^2)", Loss: loss, GroupBy: texts{"g"}, PartitionBy: "l"}
		r.send(id, withKeptRows(spec), first)
		r.summaries(id)
		spec.Options = asked
		sameMarginalEffects(t, must(r.summarize(id, asked)), r.offline(spec, eventTable(first)))
		r.send(id, nil, second)
		sameMarginalEffects(t, must(r.summarize(id, asked)), r.offline(spec, eventTable(slices.Concat(first, second))))
	}
}

func TestMarginalEffectsWithoutKeptRows(t *testing.T) {
	r, asked, rows := start(t), &pb.Options{MarginalEffects: new(true)}, eventTable(someEvents(1, 200))
	spec := &pb.ModelSpec{Formula: "y ~ center(x) * c", Options: asked}
	r.create("stored", spec, rows)
	sameMarginalEffects(t, r.summaries("stored"), r.offline(spec, rows))
	r.send("stored", nil, someEvents(2, 10))
	later := r.summaries("stored")[0]
	equal(t, []any{len(later.MarginalEffects), noteCodes(later)}, []any{0, texts{"NO_MARGINAL_EFFECT"}})

	r.send("fed", spec, someEvents(1, 200))
	equal(t, r.model("fed").Spec.KeepRows, true)

	r.create("live", &pb.ModelSpec{Formula: "y ~ x * c"}, rows)
	r.create("frozen", &pb.ModelSpec{Formula: "bought ~ x * c", Loss: logisticLoss}, rows)
	for _, id := range []string{"live", "frozen"} {
		diagnose := &pb.DiagnoseRequest{ModelId: id, Options: asked, Table: rows}
		for _, err := range []error{errOf(r.summarize(id, asked)), errOf(exchange(must(r.Diagnose(r.ctx)), diagnose))} {
			if err == nil || !strings.Contains(err.Error(), "keep_rows") {
				t.Errorf("%s: want advice to keep the rows, got %v", id, err)
			}
		}
	}
}
