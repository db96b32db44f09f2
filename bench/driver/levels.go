package main

import (
	"context"
	"crypto/rand"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// predictLevels stores a fit with a level for each key, and times repeated Predicts of its first row.
func predictLevels(ctx context.Context, table *pb.Table) result {
	c, id := dial(), rand.Text()
	must(c.Fit(ctx, &pb.FitRequest{ModelId: id, Spec: &pb.ModelSpec{Formula: "y ~ x1 + factor(g)"}, Table: table, OmitSummaries: true}))
	stub := pb.NewRegressionServiceClient(c.Conn())
	r := result{Figures: map[string]float64{"bytes": float64(must(stub.GetModel(ctx, &pb.GetModelRequest{ModelId: id})).Model.Bytes)}}
	for name, interval := range map[string]pb.Interval{"value": pb.Interval_INTERVAL_UNSPECIFIED, "interval": pb.Interval_INTERVAL_CONFIDENCE} {
		request := &pb.PredictRequest{ModelId: id, Table: client.Table(row(table, 0).Columns[1:]...), Interval: interval}
		predict := func() float64 { return must(stub.Predict(ctx, request)).Values[0] }
		r.Answers = append(r.Answers, predict())
		r.Figures[name] = quantile(latencies(predict, *duration), 0.5)
	}
	return r
}
