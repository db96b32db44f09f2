package main

import (
	"context"
	"crypto/rand"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// predictor stores a fit of table, and returns a call that predicts its first row.
func predictor(ctx context.Context, c *client.Client, table *pb.Table) func() float64 {
	request := &pb.PredictRequest{ModelId: rand.Text(), Table: client.Table(row(table, 0).Columns[1:]...)}
	must(c.Fit(ctx, &pb.FitRequest{ModelId: request.ModelId, Spec: spec(), Table: table}))
	stub := pb.NewRegressionServiceClient(c.Conn())
	return func() float64 { return must(stub.Predict(ctx, request)).Values[0] }
}

// predictAll stores a fit of table, and times a Predict of all its rows.
func predictAll(ctx context.Context, table *pb.Table) result {
	c, id := dial(), rand.Text()
	must(c.Fit(ctx, &pb.FitRequest{ModelId: id, Spec: spec(), Table: table}))
	request := &pb.PredictRequest{ModelId: id, Table: client.Table(table.Columns[1:]...)}
	return timed(func() []float64 { return must(c.Predict(ctx, request)).Values })
}

// latency starts a Predict and then a health check on one connection, in turn, so that both meet the same noise.
func latency(ctx context.Context, table *pb.Table) result {
	c := dial()
	predict, health := predictor(ctx, c, table), grpc_health_v1.NewHealthClient(c.Conn())
	answer := predict()
	var predicts, checks []float64
	for start := time.Now(); time.Since(start) < *duration*time.Duration(*repeats); {
		predicts = append(predicts, seconds(func() { answer = predict() }))
		checks = append(checks, seconds(func() { must(health.Check(ctx, &grpc_health_v1.HealthCheckRequest{})) }))
	}
	return result{map[string]float64{
		"median": quantile(predicts, 0.5), "p99": quantile(predicts, 0.99), "health": quantile(checks, 0.5),
	}, []float64{answer}}
}

func predictRate(ctx context.Context, table *pb.Table) result {
	return predictions(predictor(ctx, dial(), table))
}

func predictions(predict func() float64) result {
	answer := predict()
	perSecond, _ := rate(func(int) {
		if again := predict(); again != answer {
			log.Panicf("the same row was predicted as %v and as %v", answer, again)
		}
	})
	return result{map[string]float64{"rate": perSecond}, []float64{answer}}
}

// rate is the load generator: each caller starts a call as soon as its last has ended.
// It returns the median calls a second, and the count of all calls.
func rate(call func(caller int)) (perSecond float64, total int64) {
	var rates []float64
	for range *repeats {
		var calls atomic.Int64
		var group sync.WaitGroup
		start := time.Now()
		for caller := range *callers {
			group.Go(func() {
				for ; time.Since(start) < *duration; calls.Add(1) {
					call(caller)
				}
			})
		}
		group.Wait()
		rates, total = append(rates, float64(calls.Load())/time.Since(start).Seconds()), total+calls.Load()
	}
	return quantile(rates, 0.5), total
}

// oneGroup fills a model, and times a write to one group and the Predict after it, which no cached fit can answer.
func oneGroup(ctx context.Context, table *pb.Table) result {
	c, id := dial(), rand.Text()
	w := c.PartialFit(ctx, client.WriterConfig{ModelID: id, Spec: spec()})
	check(w.Write(table))
	check(w.Flush())
	answers := estimates(summaries(ctx, c, id, ""), client.Rows(table))
	var writes, predicts []float64
	samples := 100 * *repeats
	for i := range samples {
		one := row(table, i*client.Rows(table)/samples)
		writes = append(writes, seconds(func() {
			check(w.Write(one))
			check(w.Flush())
		}))
		predicts = append(predicts, seconds(func() {
			if r := must(c.Predict(ctx, &pb.PredictRequest{ModelId: id, Table: one})); r.Problems != nil {
				log.Panic(r.Problems)
			}
		}))
	}
	check(w.Close())
	return result{map[string]float64{"write": quantile(writes, 0.5), "predict": quantile(predicts, 0.5)}, answers}
}
