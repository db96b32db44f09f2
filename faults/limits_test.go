//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

func noise(name string, rows int) *pb.Column {
	values, state := make([]float64, rows), uint64(1)
	for _, c := range name {
		state = state*131 + uint64(c)
	}
	for i := range values {
		state = state*6364136223846793005 + 1442695040888963407
		values[i] = float64(state >> 40)
	}
	return client.Numbers(name, values)
}

func ids(name string, rows int) *pb.Column {
	values := make([]string, rows)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	return client.Strings(name, values)
}

// wide has a response and the columns x1 to xN.
func wide(columns, rows int) *pb.Table {
	table := client.Table(noise("y", rows))
	for i := range columns {
		table.Columns = append(table.Columns, noise(fmt.Sprint("x", i+1), rows))
	}
	return table
}

// feedOnce sends batches down one stream, and waits for each acknowledgement.
func feedOnce(ctx context.Context, rpc pb.RegressionServiceClient, batches ...*pb.PartialFitRequest) error {
	stream, err := rpc.PartialFit(ctx)
	for _, batch := range batches {
		if err == nil {
			_ = stream.Send(batch) // Recv has the status
			_, err = stream.Recv()
		}
	}
	return err
}

func limitOf(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(interface{ GetMetadata() map[string]string }); ok {
			return info.GetMetadata()["limit"]
		}
	}
	return ""
}

func refusedBy(limit string, err error) error {
	code := status.Code(err)
	if code != codes.ResourceExhausted && code != codes.InvalidArgument || limitOf(err) != limit || !strings.Contains(err.Error(), limit) {
		return errors.Join(fmt.Errorf("not refused by %s", limit), err)
	}
	return nil
}

// Each limit is tried at its default, unless that takes gigabytes or minutes to reach.
func TestEachLimitFromBothSides(t *testing.T) {
	type attempt func(ctx context.Context, rpc pb.RegressionServiceClient, n int) error
	add := func(spec *pb.ModelSpec, table func(n int) *pb.Table) attempt {
		return func(ctx context.Context, rpc pb.RegressionServiceClient, n int) error {
			return feedOnce(ctx, rpc, &pb.PartialFitRequest{ModelId: fmt.Sprint("m", n), Spec: spec, Table: table(n)})
		}
	}
	line, defaults := &pb.ModelSpec{Formula: "y ~ x1"}, limits.Default()
	keyed := func(n int) *pb.Table { return client.Table(noise("y", n), noise("x1", n), ids("id", n)) }
	columns := add(&pb.ModelSpec{Formula: "y ~ ."}, func(n int) *pb.Table { return wide(n-1, 4) })
	for _, test := range []struct {
		limit, flag string
		under, over int
		try         attempt
	}{
		{limits.Columns, "", defaults.Columns, defaults.Columns + 1, columns},
		{limits.Levels, "", defaults.Levels, defaults.Levels + 1, add(&pb.ModelSpec{Formula: "y ~ id"}, keyed)},
		{limits.Groups, "--max-groups=20000", 20_000, 20_001, add(&pb.ModelSpec{Formula: "y ~ x1", GroupBy: []string{"id"}}, keyed)},
		{limits.Parts, "--max-parts=20000", 20_000, 20_001, add(&pb.ModelSpec{Formula: "y ~ x1", PartitionBy: "id"}, keyed)},
		// A sum of p columns takes about 8p² bytes: 0.8 MiB and 1.2 MiB.
		{limits.ModelBytes, "--max-model-bytes=1MiB", 320, 400, columns},
		{limits.BatchBytes, "--max-batch-bytes=1MiB", 320, 400, columns},
		{limits.MemoryBytes, "--max-memory-bytes=64MiB", 500_000, 1_100_000, add(line, func(n int) *pb.Table { return wide(1, n) })},
		{limits.MessageBytes, "", defaults.MessageBytes, defaults.MessageBytes + 1, func(ctx context.Context, rpc pb.RegressionServiceClient, n int) error {
			request := &pb.FitRequest{Spec: &pb.ModelSpec{Formula: "y ~ x1 "}, Table: wide(1, n/16-7)}
			request.Spec.Formula += strings.Repeat(" ", n-proto.Size(request))
			_, err := rpc.Fit(ctx, request)
			return err
		}},
		{limits.FormulaBytes, "", defaults.FormulaBytes, defaults.FormulaBytes + 1, func(ctx context.Context, rpc pb.RegressionServiceClient, n int) error {
			_, err := rpc.Fit(ctx, &pb.FitRequest{Spec: &pb.ModelSpec{Formula: "y ~" + strings.Repeat(" ", n-5) + "x1"}, Table: wide(1, 4)})
			return err
		}},
		{limits.KeyBytes, "", defaults.KeyBytes, defaults.KeyBytes + 1, func(ctx context.Context, rpc pb.RegressionServiceClient, n int) error {
			return feedOnce(ctx, rpc, &pb.PartialFitRequest{ModelId: "m", Spec: line, BatchId: strings.Repeat("k", n), Table: wide(1, 4)})
		}},
		{limits.Sources, "--max-sources=50", 50, 51, func(ctx context.Context, rpc pb.RegressionServiceClient, n int) error {
			var batches []*pb.PartialFitRequest
			for i := range n {
				position := &pb.Position{Source: strconv.Itoa(i), End: 4}
				batches = append(batches, &pb.PartialFitRequest{ModelId: fmt.Sprint("m", n), Spec: line, Position: position, Table: wide(1, 4)})
			}
			return feedOnce(ctx, rpc, batches...)
		}},
		// The first attempt's streams stay open, so the second opens only one.
		{limits.OpenStreams, "", defaults.OpenStreams, 1, func(ctx context.Context, rpc pb.RegressionServiceClient, n int) (err error) {
			for ; n > 0 && err == nil; n-- {
				err = feedOnce(ctx, rpc, &pb.PartialFitRequest{ModelId: "m", Spec: line, Table: wide(1, 4)})
			}
			return err
		}},
	} {
		t.Run(test.limit, func(t *testing.T) {
			p, rpc := serveCapped(t, strings.Fields(test.flag)...)
			must(t, test.try(t.Context(), rpc, test.under))
			must(t, refusedBy(test.limit, test.try(t.Context(), rpc, test.over)))
			if _, err := p.Model(t.Context(), fmt.Sprint("m", test.over)); client.Reason(err) != "MODEL_NOT_FOUND" && test.limit != limits.Sources {
				t.Errorf("the refusal left a model: %v", err)
			}
		})
	}
}
