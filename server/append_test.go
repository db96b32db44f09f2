package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/servertest"
)

func startWithAppender(t *testing.T) *servertest.Server {
	return startTeams(t, server.Config{}, writer+" write", appender+" append")
}

func TestAnAppendTokenAddsRowsAndGetsNoFit(t *testing.T) {
	s := startEveryKind(t)
	spec, rows := panel("").GetSpec(), panel("").GetTable()
	spec.Options, spec.Retention = &pb.Options{Window: new(1.0)}, new(1.0)
	before := allModels(t, s).GetModels()[1]
	var added int64
	for _, p := range wireProtocols {
		for method, request := range map[string]proto.Message{
			"Fit":        &pb.FitRequest{ModelId: "team-a", IfExists: pb.IfExists_IF_EXISTS_ADD, Spec: spec, Table: rows},
			"FitStream":  &pb.FitStreamRequest{ModelId: "team-a", IfExists: pb.IfExists_IF_EXISTS_ADD, Spec: spec, Table: rows},
			"PartialFit": &pb.PartialFitRequest{ModelId: "team-a", Spec: spec, Table: rows},
		} {
			if !p.carries(rpcNamed(method)) {
				continue
			}
			added += 6
			if replies := p.expectCode(t, s, rpcCall{rpcNamed(method), "append", request}, codes.OK); strings.Contains(fmt.Sprint(replies), "summaries") {
				t.Errorf("%s over %s: %v", method, p.name, replies)
			}
		}
	}
	after := allModels(t, s).GetModels()[1]
	if after.GetRows() != before.GetRows()+added || after.GetUid() != before.GetUid() || !proto.Equal(after.GetSpec(), before.GetSpec()) {
		t.Errorf("after %d rows, %v became %v", added, before, after)
	}
}

func TestAnAppendTokenResumesFromWhatItIsShown(t *testing.T) {
	s := startWithAppender(t)
	first := line("m")
	first.Spec = &pb.ModelSpec{Formula: "y ~ I(x > 2.125)", Options: &pb.Options{Ridge: new(2.125)}, LevelCase: pb.LevelCase_LEVEL_CASE_KEEP}
	first.IfExists, first.Position = pb.IfExists_IF_EXISTS_ADD, &pb.Position{Source: "log", End: 4}
	created, err := s.Client.Fit(as(t, appender), first)
	must(t, err)
	var shown *pb.Model
	for _, p := range wireProtocols {
		replies := p.expectCode(t, s, rpcCall{rpcNamed("GetModel"), appender, &pb.GetModelRequest{ModelId: "m"}}, codes.OK)
		shown = replies[0].(*pb.GetModelResponse).GetModel()
		want := &pb.Model{
			ModelId: "m", Uid: created.GetUid(), Version: 1, Inputs: allModels(t, s).GetModels()[0].GetInputs(), Positions: map[string]int64{"log": 4},
			Spec: &pb.ModelSpec{LevelCase: pb.LevelCase_LEVEL_CASE_KEEP},
		}
		if !proto.Equal(shown, want) {
			t.Errorf("over %s it saw %v", p.name, shown)
		}
	}
	must(t, call(as(t, appender), s, methodPath+"FitStream",
		&pb.FitStreamRequest{ModelId: "m", IfExists: pb.IfExists_IF_EXISTS_ADD, Uid: shown.GetUid(), Spec: shown.GetSpec(), Table: first.GetTable()},
		&pb.FitStreamRequest{Table: first.GetTable()}))
	if rows := allModels(t, s).GetModels()[0].GetRows(); rows != 12 {
		t.Errorf("the model has %d rows", rows)
	}
}

func TestAnAppendTokensRefusalsQuoteNothingOfTheModel(t *testing.T) {
	s := startWithAppender(t)
	table := func(x float64, keys ...string) *pb.Table {
		return client.Table(client.Strings("k", keys), client.Numbers("x", slices.Repeat([]float64{x}, len(keys))), client.Numbers("y", make([]float64, len(keys))))
	}
	for name, c := range map[string]struct {
		spec, sent *pb.ModelSpec
		rows       *pb.Table
		secret     string
	}{
		"level":    {spec: &pb.ModelSpec{Formula: "y ~ k"}, rows: table(9, "hidden"), secret: "HidDen"},
		"group":    {spec: &pb.ModelSpec{Formula: "y ~ x", GroupBy: []string{"k"}}, rows: table(9, "hidden"), secret: "HidDen"},
		"label":    {spec: &pb.ModelSpec{Formula: "y ~ x", PartitionBy: "k"}, rows: table(9, "hidden"), secret: "HidDen"},
		"response": {spec: &pb.ModelSpec{Formula: "k ~ x", Loss: pb.Loss_LOSS_LOGISTIC, KeepRows: true}, rows: table(9, "third", "fourth"), secret: "HidDen"},
		"term":     {spec: &pb.ModelSpec{Formula: "y ~ log(x - 2.125)"}, rows: table(1, "a"), secret: "2.125"},
		"formula":  {spec: &pb.ModelSpec{Formula: "y ~ log(x - 2.125)"}, sent: &pb.ModelSpec{Formula: "y ~ x"}, rows: table(9, "a"), secret: "2.125"},
	} {
		t.Run(name, func(t *testing.T) {
			const add = pb.IfExists_IF_EXISTS_ADD
			_, err := s.Client.Fit(as(t, writer), &pb.FitRequest{ModelId: name, IfExists: add, Spec: c.spec, Table: table(9, "HidDen")})
			must(t, err)
			for method, request := range map[string]proto.Message{
				"Fit":        &pb.FitRequest{ModelId: name, IfExists: add, Spec: c.sent, Table: c.rows},
				"FitStream":  &pb.FitStreamRequest{ModelId: name, IfExists: add, Spec: c.sent, Table: c.rows},
				"PartialFit": &pb.PartialFitRequest{ModelId: name, Spec: c.sent, Table: c.rows},
			} {
				whole, less := call(as(t, writer), s, methodPath+method, request), call(as(t, appender), s, methodPath+method, request)
				if !strings.Contains(fmt.Sprint(whole), c.secret) {
					t.Fatalf("a writer is not told either, so the test proves nothing: %v", whole)
				}
				want, got := rpcerr.Info(whole), rpcerr.Info(less)
				if strings.Contains(fmt.Sprint(less, got), c.secret) || status.Code(less) != status.Code(whole) || got.GetReason() != want.GetReason() {
					t.Errorf("%s: %v, %v", method, less, got)
				}
				for _, key := range []string{"row", "column", "batch"} {
					if got.GetMetadata()[key] != want.GetMetadata()[key] {
						t.Errorf("%s lost its %s: %v", method, key, got)
					}
				}
				t.Log(less)
			}
		})
	}
}

func TestAReplacementEndsIfItsTokenCanNowOnlyAppend(t *testing.T) {
	s := startWithAppender(t)
	upload, err := s.Client.FitStream(as(t, writer))
	must(t, err)
	must(t, upload.Send(&pb.FitStreamRequest{ModelId: "m", IfExists: pb.IfExists_IF_EXISTS_REPLACE, Spec: line("").GetSpec(), Table: line("").GetTable()}))
	// Each is larger than the stream's window, so the first has been admitted when the last is sent.
	for range 4 {
		must(t, upload.Send(&pb.FitStreamRequest{Table: client.Table(client.Numbers("x", make([]float64, 1<<16)), client.Numbers("y", make([]float64, 1<<16)))}))
	}
	reloadTokens(t, s, writer+" append")
	if _, err := upload.CloseAndRecv(); status.Code(err) != codes.PermissionDenied {
		t.Errorf("the upload: %v", err)
	}
}
