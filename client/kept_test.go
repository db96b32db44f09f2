package client_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

var logistic = &pb.ModelSpec{Formula: "I(y > 2 * x + 1) ~ ns(x, df=3) + kind", Loss: pb.Loss_LOSS_LOGISTIC}

// streamed returns a client whose model "m" was written in many batches.
func streamed(t *testing.T, table *pb.Table) *client.Client {
	c := dial(t, servertest.Start(t).Address, tiny)
	w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: logistic})
	check(t, w.Write(table))
	check(t, w.Close())
	return c
}

func TestAWriterFeedsALogisticModelThatExportsWithOrWithoutItsRows(t *testing.T) {
	ctx, table := t.Context(), sample(1, 1000)
	c := streamed(t, table)
	var all, fit bytes.Buffer
	check(t, c.Export(ctx, "m", &all))
	check(t, c.ExportWithoutRows(ctx, "m", &fit))
	live := must(c.Import(ctx, &pb.ImportModelRequest{ModelId: "all"}, &all)).Model
	frozen := must(c.Import(ctx, &pb.ImportModelRequest{ModelId: "fit"}, &fit)).Model
	if !live.Spec.KeepRows || live.Frozen || frozen.Spec.KeepRows || !frozen.Frozen {
		t.Errorf("with the rows: %v\nwithout: %v", live, frozen)
	}
	whole := must(c.Fit(ctx, &pb.FitRequest{Spec: logistic, Table: table}))
	for _, id := range []string{"m", "all", "fit"} {
		sameFit(t, must(c.Summarize(ctx, &pb.SummarizeRequest{ModelId: id})).Summaries[0], whole.Summaries[0])
	}
}

func TestLinkAnswersEveryPieceInLogOdds(t *testing.T) {
	ctx, table := t.Context(), sample(1, 1000)
	c := streamed(t, table)
	logOdds := must(c.Predict(ctx, &pb.PredictRequest{ModelId: "m", Table: table, Link: true})).Values
	for row, want := range must(c.Predict(ctx, &pb.PredictRequest{ModelId: "m", Table: table})).Values {
		if got := 1 / (1 + math.Exp(-logOdds[row])); !near(got, want) {
			t.Fatalf("row %d has the log odds %v, and the chance %v", row, logOdds[row], want)
		}
	}
}

func TestDiagnoseWithoutTablesAnswersTheKeptRows(t *testing.T) {
	ctx, table := t.Context(), sample(1, 1000)
	c := streamed(t, table)
	// Each row has its own x.
	residuals := map[float64]float64{}
	var summaries []*pb.Summary
	for r, err := range c.Diagnose(ctx, &pb.DiagnoseRequest{ModelId: "m", ReturnRows: true}, nil) {
		check(t, err)
		for row, residual := range r.Residuals {
			x := slices.IndexFunc(r.Table.Columns, func(c *pb.Column) bool { return c.Name == "x" })
			residuals[r.Table.Columns[x].Numbers[row]] = residual
		}
		summaries = append(summaries, r.Summaries...)
	}
	if len(residuals) != 1000 || len(summaries) != 1 {
		t.Fatalf("got %d rows and %d summaries", len(residuals), len(summaries))
	}
	for row, want := range must(c.Predict(ctx, &pb.PredictRequest{ModelId: "m", Table: table, Score: true})).Residuals {
		if got := residuals[table.Columns[0].Numbers[row]]; !near(got, want) {
			t.Fatalf("row %d has the residual %v, want %v", row, got, want)
		}
	}
	for r, err := range c.Diagnose(ctx, &pb.DiagnoseRequest{ModelId: "m"}, client.Tables()) {
		if err != nil || len(r.Residuals) > 0 {
			t.Errorf("a stream of no tables gave %d rows: %v", len(r.GetResiduals()), err)
		}
	}
}
