package client_test

import (
	"bytes"
	"context"
	"iter"
	"path"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

// noting stores the name of each call in reached.
func noting(reached *sync.Map) client.Config {
	unary := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, options ...grpc.CallOption) error {
		reached.Store(path.Base(method), true)
		return next(ctx, method, request, reply, conn, options...)
	}
	stream := func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		reached.Store(path.Base(method), true)
		return next(ctx, desc, conn, method, options...)
	}
	return client.Config{DialOptions: []grpc.DialOption{grpc.WithUnaryInterceptor(unary), grpc.WithStreamInterceptor(stream)}}
}

func count[T any](items iter.Seq2[T, error]) (n int) {
	for item, err := range items {
		must(item, err)
		n++
	}
	return n
}

func TestTheClientHasAMethodForEveryCall(t *testing.T) {
	var reached sync.Map
	ctx, c := t.Context(), dial(t, servertest.Start(t).Address, noting(&reached))
	want := func(what string, got, want any) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	rows, byKind := sample(1, 30), &pb.ModelSpec{Formula: "y ~ x | kind"}
	timed := &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "x", Step: 5}}

	large := must(c.Fit(ctx, &pb.FitRequest{ModelId: "effects", Spec: byKind, Table: rows})).Summaries[0]
	small := must(c.FitStream(ctx, &pb.FitRequest{Spec: spec("y ~ 1 | kind")}, client.Tables(rows))).Summaries[0]
	w := c.PartialFit(ctx, client.WriterConfig{ModelID: "m", Spec: timed})
	must(0, w.Write(rows))
	must(0, w.Close())

	want("the rows", must(c.Model(ctx, "m")).Rows, int64(30))
	want("the predictions", len(must(c.Predict(ctx, &pb.PredictRequest{ModelId: "effects", Table: rows})).Values), 30)
	want("the summaries", count(c.Summaries(ctx, &pb.SummarizeRequest{ModelId: "m"})), 1)
	want("the steps", count(c.History(ctx, &pb.HistoryRequest{ModelId: "m"})), 2)
	want("the levels", count(c.Effects(ctx, &pb.ListEffectsRequest{ModelId: "effects"})), 3)
	want("the diagnoses", count(c.Diagnose(ctx, &pb.DiagnoseRequest{ModelId: "effects"}, client.Tables(rows))), 2)
	described := must(c.DescribeFormula(ctx, &pb.DescribeFormulaRequest{Spec: spec("y ~ ."), Columns: []string{"x", "y"}}))
	want("the formula", described.Formula, "y ~ x")
	compared := must(c.Compare(ctx, &pb.CompareRequest{Fits: []*pb.ComparedFit{{Spec: spec("y ~ 1 | kind"), Summary: small}, {Spec: byKind, Summary: large}}}))
	slope := large.Coefficients[0].GetEstimate() / large.Coefficients[0].GetStdError()
	want("that F is the square of t", near(compared.Tests[0].GetStatistic(), slope*slope), true)

	var sql strings.Builder
	must(0, c.SQL(ctx, &pb.ExportSqlRequest{ModelId: "m", Table: "offers", Dialect: pb.Dialect_DIALECT_SQLITE}, &sql))
	want("that the SQL reads its table", strings.Contains(sql.String(), `FROM "offers"`), true)
	var file bytes.Buffer
	must(0, c.Export(ctx, "m", &file))
	want("the imported rows", must(c.Import(ctx, &pb.ImportModelRequest{ModelId: "import"}, &file)).Model.Rows, int64(30))
	want("the copied rows", must(c.Copy(ctx, &pb.CopyModelRequest{ModelId: "copy", SourceId: "m"})).Model.Rows, int64(30))
	want("the merged rows", must(c.Merge(ctx, &pb.MergeModelsRequest{ModelId: "sum", SourceIds: []string{"m"}})).Model.Rows, int64(30))

	updated := must(c.UpdateModel(ctx, &pb.UpdateModelRequest{ModelId: "m", Options: &pb.Options{Window: new(5.0)}}))
	want("the window", updated.Model.Spec.Options.GetWindow(), 5.0)
	must(c.DeleteParts(ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{EndTime: new(5.0)}}))
	want("the parts left", count(c.Parts(ctx, "m", nil)), 1)
	must(0, c.DeleteModel(ctx, &pb.DeleteModelRequest{ModelId: "m"}))
	want("the models left", count(c.Models(ctx, "")), 4)

	methods := pb.File_gramian_v1_service_proto.Services().ByName("RegressionService").Methods()
	for i := range methods.Len() {
		if _, ok := reached.Load(string(methods.Get(i).Name())); !ok {
			t.Errorf("nothing called %s", methods.Get(i).Name())
		}
	}
}
