//go:build faults && linux

package faults

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/formula"
)

// verbatim sends bytes as they are, so that many calls can share one copy.
type verbatim struct{ encoding.CodecV2 }

func (verbatim) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

var asBytes = grpc.ForceCodecV2(verbatim{encoding.GetCodecV2("proto")})

func encode(t *testing.T, m proto.Message) []byte {
	data, err := proto.Marshal(m)
	must(t, err)
	return data
}

func field(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

func TestCostlyRequestsAreRefusedCheaply(t *testing.T) {
	const rows, size = 1_000_000, 60 << 20
	var terms []string
	for _, column := range wide(40, 0).GetColumns()[1:] {
		terms = append(terms, column.GetName())
	}
	fit := func(text string, table *pb.Table) []byte {
		return encode(t, &pb.FitRequest{Spec: &pb.ModelSpec{Formula: text}, Table: table})
	}
	inColumn := func(fields []byte) []byte { return field(3, field(1, fields)) }
	for name, test := range map[string]struct {
		request  func() []byte
		limit    string
		compress string
	}{
		"an id as a category": {limit: limits.Levels, request: func() []byte { return fit("y ~ id", client.Table(noise("y", rows), ids("id", rows))) }},
		"the 30th power":      {limit: formula.LimitTerms, request: func() []byte { return fit("y ~ ("+strings.Join(terms, "+")+")^30", wide(40, 4)) }},
		"a run for each value": {limit: limits.MemoryBytes, request: func() []byte {
			return inColumn(bytes.Repeat(field(3, []byte{1}), size/3))
		}},
		"empty columns": {limit: limits.MemoryBytes, request: func() []byte { return field(3, bytes.Repeat(field(1, nil), size/2)) }},
		"empty strings": {limit: limits.MemoryBytes, request: func() []byte { return inColumn(bytes.Repeat(field(4, nil), size/2)) }},
		"inflating":     {limit: limits.MessageBytes, compress: gzip.Name, request: func() []byte { return make([]byte, 256<<20) }},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := serveCapped(t)
			err := p.Conn().Invoke(t.Context(), pb.RegressionService_Fit_FullMethodName, test.request(), &pb.FitResponse{},
				asBytes, grpc.UseCompressor(test.compress))
			must(t, refusedBy(test.limit, err))
			if peak := p.peakBytes(); peak > memoryCap/4 {
				t.Errorf("the refusal took %d MiB", peak>>20)
			}
		})
	}
}

// exchange sends a message several times down one call, and reads one reply.
func exchange(ctx context.Context, conn *grpc.ClientConn, method string, message []byte, times int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, asBytes)
	if err != nil {
		return err
	}
	go func() {
		for range times {
			if stream.SendMsg(message) != nil {
				break
			}
		}
		_ = stream.CloseSend()
	}()
	for err == nil {
		err = stream.RecvMsg(&pb.DeleteModelResponse{}) // it has no fields, so any reply decodes
	}
	if _, failed := status.FromError(err); failed {
		return err
	}
	return nil // the end of the replies
}

// Each crowd offers the server more than its memory cap at once. All must be
// served or told to come back, while a small client goes on as before.
func TestCrowds(t *testing.T) {
	spec := &pb.ModelSpec{Formula: "y ~ x1"}
	small, large := wide(1, 1<<16), wide(1, 60<<16) // 1 MiB and 60 MiB
	for name, crowd := range map[string]struct {
		method       string
		request      proto.Message
		calls, times int
	}{
		"1000 feeds":        {"PartialFit", &pb.PartialFitRequest{ModelId: "fed", Spec: spec, Table: small}, 1000, 2},
		"1000 fit streams":  {"FitStream", &pb.FitStreamRequest{Spec: spec, Table: small}, 1000, 2},
		"1000 predictions":  {"Predict", &pb.PredictRequest{ModelId: watchedModel, Table: small, Interval: pb.Interval_INTERVAL_PREDICTION}, 1000, 1},
		"large feeds":       {"PartialFit", &pb.PartialFitRequest{ModelId: "fed", Spec: spec, Table: large}, 20, 2},
		"large fit streams": {"FitStream", &pb.FitStreamRequest{Spec: spec, Table: large}, 20, 2},
		"large fits":        {"Fit", &pb.FitRequest{Spec: spec, Table: large}, 20, 1},
		"wide fits":         {"Fit", &pb.FitRequest{Spec: &pb.ModelSpec{Formula: "y ~ ."}, Table: wide(1000, 100)}, 100, 1},
		"short strings": {"Fit", &pb.FitRequest{Spec: &pb.ModelSpec{Formula: "y ~ g"}, Table: client.Table(
			noise("y", 3<<20), client.Strings("g", strings.Split(strings.Repeat("abc", 1<<20), "")))}, 12, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := serveWatched(t, newStore(t))
			message := encode(t, crowd.request)
			var served atomic.Int64
			var calls sync.WaitGroup
			for range 4 {
				c, err := client.Dial(p.address, client.Config{})
				must(t, err)
				defer c.Close()
				for range crowd.calls / 4 {
					calls.Go(func() {
						err := exchange(t.Context(), c.Conn(), "/gramian.v1.RegressionService/"+crowd.method, message, crowd.times)
						if err == nil {
							served.Add(1)
						} else if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "try again") {
							t.Error(err)
						}
					})
				}
			}
			calls.Wait()
			t.Logf("%d of %d calls were served", served.Load(), crowd.calls)
			if served.Load() == 0 {
				t.Error("the server did no work")
			}
		})
	}
}
