package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"math/rand/v2"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// These commands work on a model that outlasts them.
var (
	modelID     = flag.String("model", "", "the `id` of the model")
	specJSON    = flag.String("spec", "{}", "its ModelSpec, as `JSON`")
	optionsJSON = flag.String("options", "{}", "the Options of a read, as `JSON`")
	steps       = flag.Int("steps", 1, "the values of the column t, which counts up and starts again")
	stepRows    = flag.Int("step-rows", 1, "the rows in a row that have one t")
	batchRows   = flag.Int("batch-rows", 2000, "the rows of a batch")
	categories  = flag.Int("levels", 1, "the values of the column f, which each row takes in turn")
)

// firstStep gives every t as many digits, so that they sort alike as labels and as times.
const firstStep = 10_000_000

// withKeys adds the columns t and f.
func withKeys(table *pb.Table) *pb.Table {
	t, f := make([]int64, client.Rows(table)), make([]int64, client.Rows(table))
	for i := range t {
		t[i], f[i] = int64(firstStep + i / *stepRows % *steps), int64(i%*categories)
	}
	return client.Table(append(slices.Clone(table.Columns), client.Integers("t", t), client.Integers("f", f))...)
}

func givenSpec() *pb.ModelSpec {
	s := &pb.ModelSpec{}
	check(protojson.Unmarshal([]byte(*specJSON), s))
	return s
}

func options() *pb.Options {
	o := &pb.Options{}
	check(protojson.Unmarshal([]byte(*optionsJSON), o))
	return o
}

// fill feeds the model its rows, in batches as a live source would.
func fill(ctx context.Context, table *pb.Table) result {
	c, spec, table := dial(), givenSpec(), withKeys(table)
	took := seconds(func() {
		w := c.PartialFit(ctx, client.WriterConfig{ModelID: *modelID, Spec: spec})
		for from := 0; from < client.Rows(table); from += *batchRows {
			check(w.Write(client.Slice(table, from, min(from+*batchRows, client.Rows(table)))))
		}
		check(w.Close())
	})
	model := must(c.Model(ctx, *modelID))
	if model.Rows != int64(client.Rows(table)) {
		log.Panicf("the model has %d rows", model.Rows)
	}
	return result{Figures: map[string]float64{"seconds": took}}
}

// predictRow returns a call that predicts one row from the model.
func predictRow(ctx context.Context, c *client.Client, one *pb.Table, o *pb.Options) func() float64 {
	return func() float64 {
		r := must(c.Predict(ctx, &pb.PredictRequest{ModelId: *modelID, Table: one, Options: o}))
		if r.Problems != nil {
			log.Panic(r.Problems)
		}
		return r.Values[0]
	}
}

// firstPredict times one Predict of the first row, which -callers make at once.
func firstPredict(ctx context.Context, table *pb.Table) result {
	c := dial()
	must(c.Model(ctx, *modelID)) // to connect
	predict, answers := predictRow(ctx, c, row(withKeys(table), 0), options()), make([]float64, *callers)
	took := seconds(func() {
		var group sync.WaitGroup
		for i := range answers {
			group.Go(func() { answers[i] = predict() })
		}
		group.Wait()
	})
	return result{map[string]float64{"seconds": took}, answers}
}

// writeAndPredict times a row for a new step, after the first -steps, and the Predict after it. It then deletes those steps.
func writeAndPredict(ctx context.Context, table *pb.Table) result {
	c, one := dial(), row(withKeys(table), 0)
	w, predict := c.PartialFit(ctx, client.WriterConfig{ModelID: *modelID}), predictRow(ctx, c, one, options())
	t := one.Columns[len(one.Columns)-2]
	round := func(step int) {
		t.Integers = []int64{int64(firstStep + *steps + step)}
		check(w.Write(one))
		check(w.Flush())
		predict()
	}
	round(0)
	// A mean, since only some of the writes make a rollup.
	const rounds = 128
	took := seconds(func() {
		for step := range rounds {
			round(1 + step)
		}
	})
	check(w.Close())
	must(c.DeleteParts(ctx, &pb.DeletePartsRequest{ModelId: *modelID, Selector: &pb.PartSelector{StartTime: new(float64(firstStep + *steps))}}))
	return result{Figures: map[string]float64{"seconds": took / rounds}}
}

// summarize times one summary of the model.
func summarize(ctx context.Context, table *pb.Table) result {
	c := dial()
	var r *pb.SummarizeResponse
	took := seconds(func() { r = must(c.Summarize(ctx, &pb.SummarizeRequest{ModelId: *modelID, Options: options()})) })
	return result{map[string]float64{"seconds": took}, estimates(r.Summaries, client.Rows(table))}
}

// history answers with the total of each coefficient over the steps whose window is full, by group.
func history(ctx context.Context, _ *pb.Table) result {
	stub, request := pb.NewRegressionServiceClient(dial().Conn()), &pb.HistoryRequest{ModelId: *modelID, Options: options()}
	return timed(func() []float64 {
		totals, width := make([]float64, max(*groups, 1)*(*columns+1)), *columns+1
		stream := must(stub.History(ctx, request))
		for {
			page, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return totals
			}
			for _, s := range must(page, err).Summaries {
				if float64(s.Rows) < request.Options.GetWindow() {
					continue
				}
				for j, c := range s.Coefficients {
					totals[groupNumber(s)*width+j] += withError(c.GetEstimate(), c.GetStdError())
				}
			}
		}
	})
}

// besideSolves is besideMerge for -callers slow solves of the model, which no two can share.
func besideSolves(ctx context.Context, table *pb.Table) result {
	c, one := dial(), row(withKeys(table), 0)
	return beside(ctx, client.Table(table.Columns[:2]...), func() {
		var group sync.WaitGroup
		for range *callers {
			predict := predictRow(ctx, c, one, &pb.Options{ConfidenceLevel: new(0.5 + rand.Float64()/4)})
			group.Go(func() { predict() })
		}
		group.Wait()
	})
}
