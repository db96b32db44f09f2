package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

var (
	tablePath   = flag.String("table", "", "a `file` that holds a Table, in protobuf")
	callName    = flag.String("call", "", "the survey's `name` for what to time")
	requestJSON = flag.String("request", "{}", "its request without the table, as `JSON`")
	answerPath  = flag.String("answer", "", "the `path` of the answers in a reply, such as coefficients.estimate")
	leastRuns   = flag.Int("least-runs", 1, "the timings to take however long they are")
	batches     = flag.Int("batches", 1, "the batches that a PartialFit makes of the table")
)

// feature times one call of the survey through the Go client, until -duration or -repeats is reached.
func feature(ctx context.Context, _ *pb.Table) result {
	c, table := dial(), &pb.Table{}
	check(proto.Unmarshal(must(os.ReadFile(*tablePath)), table))
	must(c.DescribeFormula(ctx, &pb.DescribeFormulaRequest{Spec: &pb.ModelSpec{Formula: "y ~ x"}})) // to connect

	var samples, answers []float64
	var replies []proto.Message
	for start := time.Now(); len(samples) < *leastRuns || len(samples) < *repeats && time.Since(start) < *duration; {
		samples = append(samples, seconds(func() { replies = call(ctx, c, table) }))
	}
	for _, reply := range replies {
		answers = append(answers, pluck(reply.ProtoReflect(), *answerPath)...)
	}
	return result{map[string]float64{"seconds": slices.Min(samples)}, answers}
}

// call returns the summaries, or the replies that answer rows. A write is followed by the summaries of its model.
func call(ctx context.Context, c *client.Client, table *pb.Table) []proto.Message {
	id := rand.Text()
	switch *callName {
	case "fit":
		return messages(must(c.Fit(ctx, request(&pb.FitRequest{Table: table}))).Summaries)
	case "predict":
		return []proto.Message{must(c.Predict(ctx, request(&pb.PredictRequest{Table: table})))}
	case "diagnose":
		return collect(c.Diagnose(ctx, request(&pb.DiagnoseRequest{}), client.Tables(table)))
	case "history":
		return collect(c.History(ctx, request(&pb.HistoryRequest{})))
	case "summary":
		return collect(c.Summaries(ctx, request(&pb.SummarizeRequest{})))
	case "partial_fit":
		w := c.PartialFit(ctx, client.WriterConfig{ModelID: id, Spec: request(&pb.FitRequest{}).Spec})
		for i, n := 0, client.Rows(table); i < *batches; i++ {
			check(w.Write(client.Slice(table, i*n / *batches, (i+1)*n / *batches)))
		}
		check(w.Close())
	case "merge":
		must(c.Merge(ctx, request(&pb.MergeModelsRequest{ModelId: id})))
	case "copy":
		must(c.Copy(ctx, request(&pb.CopyModelRequest{ModelId: id})))
	case "move":
		var file bytes.Buffer
		check(c.Export(ctx, request(&pb.ExportModelRequest{}).ModelId, &file))
		must(c.Import(ctx, &pb.ImportModelRequest{ModelId: id}, &file))
	}
	return messages(summaries(ctx, c, id, ""))
}

// request adds the fields of -request to a message.
func request[M proto.Message](message M) M {
	fields := message.ProtoReflect().New().Interface()
	check(protojson.Unmarshal([]byte(*requestJSON), fields))
	proto.Merge(message, fields)
	return message
}

func messages[M proto.Message](list []M) (all []proto.Message) {
	for _, message := range list {
		all = append(all, message)
	}
	return all
}

func collect[M proto.Message](stream iter.Seq2[M, error]) (all []proto.Message) {
	for message, err := range stream {
		all = append(all, must(message, err))
	}
	return all
}

// pluck lists the numbers at a path of field names.
func pluck(message protoreflect.Message, path string) (numbers []float64) {
	name, rest, _ := strings.Cut(path, ".")
	field := message.Descriptor().Fields().ByName(protoreflect.Name(name))
	if !message.Has(field) {
		return nil
	}
	if !field.IsList() {
		return []float64{message.Get(field).Float()}
	}
	for list, i := message.Get(field).List(), 0; i < list.Len(); i++ {
		if rest == "" {
			numbers = append(numbers, list.Get(i).Float())
		} else {
			numbers = append(numbers, pluck(list.Get(i).Message(), rest)...)
		}
	}
	return numbers
}
