package main

import (
	"context"
	"flag"
	"slices"
	"sync"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// These commands make a model that keeps its rows. Each answers with its last coefficients, and its prediction of the first row.
var (
	waiting = flag.Bool("waiting", false, "whether each batch waits for its acknowledgement")
	pace    = flag.Duration("pace", 0, "the time from one batch of a steady ingest to the next")
)

// A feeder writes a table's batches to the model on one stream. After the last it starts again.
type feeder struct {
	*client.Writer
	c     *client.Client
	table *pb.Table
	sent  int // rows
}

func newFeeder(ctx context.Context, table *pb.Table) *feeder {
	c := dial()
	return &feeder{Writer: c.PartialFit(ctx, client.WriterConfig{ModelID: *modelID, Spec: givenSpec()}), c: c, table: table}
}

func (f *feeder) batches() int { return client.Rows(f.table) / *batchRows }

func (f *feeder) write() {
	from := f.sent % client.Rows(f.table)
	check(f.Write(client.Slice(f.table, from, from+*batchRows)))
	f.sent += *batchRows
	if *waiting {
		check(f.Flush())
	}
}

// add returns once the batches are durable.
func (f *feeder) add(batches int) {
	for range batches {
		f.write()
	}
	check(f.Flush())
}

func (f *feeder) finish(ctx context.Context, figures map[string]float64) result {
	check(f.Close())
	figures["rows"], figures["bytes"] = float64(f.sent), float64(must(f.c.Model(ctx, *modelID)).Bytes)
	prediction := predictRow(ctx, f.c, row(f.table, 0), nil)()
	return result{figures, append(estimates(summaries(ctx, f.c, *modelID, ""), f.sent), prediction)}
}

// keep times the ingest of all the rows.
func keep(ctx context.Context, table *pb.Table) result {
	f := newFeeder(ctx, table)
	return f.finish(ctx, map[string]float64{"seconds": seconds(func() { f.add(f.batches()) })})
}

// refit holds back -repeats batches, and times the first Predict. It then times each of those batches, with the Predict after it.
func refit(ctx context.Context, table *pb.Table) result {
	f := newFeeder(ctx, table)
	f.add(f.batches() - *repeats)
	predict := predictRow(ctx, f.c, row(table, 0), nil)
	first := seconds(func() { predict() })
	var rounds []float64
	for range *repeats {
		rounds = append(rounds, seconds(func() {
			f.add(1)
			predict()
		}))
	}
	return f.finish(ctx, map[string]float64{"first": first, "seconds": quantile(rounds, 0.5)})
}

// besideIngest times one-row Predicts of the model while it is idle, and then while it takes batches.
func besideIngest(ctx context.Context, table *pb.Table) result {
	f := newFeeder(ctx, table)
	f.add(f.batches())
	predict := predictRow(ctx, dial(), row(table, 0), options())
	predict()
	idle := latencies(predict, *duration)

	ingesting, stop := context.WithCancel(ctx)
	var writer sync.WaitGroup
	start, before := time.Now(), f.sent
	writer.Go(func() {
		for next := start; ingesting.Err() == nil; time.Sleep(time.Until(next)) {
			f.write()
			next = next.Add(*pace)
		}
	})
	// Long enough for the first fit to become too old, several times over.
	busy := latencies(predict, 4*max(*duration, time.Duration(options().GetMaxStaleness()*float64(time.Second))))
	stop()
	writer.Wait()
	check(f.Flush())
	return f.finish(ctx, map[string]float64{
		"idle": quantile(idle, 0.5), "median": quantile(busy, 0.5), "p99": quantile(busy, 0.99), "longest": slices.Max(busy),
		"rate": float64(f.sent-before) / time.Since(start).Seconds(),
	})
}

func latencies(predict func() float64, lasting time.Duration) (samples []float64) {
	for start := time.Now(); time.Since(start) < lasting; {
		samples = append(samples, seconds(func() { predict() }))
	}
	return samples
}
