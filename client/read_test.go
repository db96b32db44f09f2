package client_test

import (
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

// shops has the means 2, 30 and 7, and x = 0 on average in each.
func shops() *pb.Table {
	return client.Table(
		client.Strings("shop", []string{"007", "007", "7", "7", "a", "a"}),
		client.Numbers("x", []float64{-1, 1, -1, 1, -1, 1}),
		client.Numbers("y", []float64{1, 3, 28, 32, 6, 8}),
	)
}

func TestEffectsCrossPages(t *testing.T) {
	c, ctx := dial(t, servertest.Start(t).Address, client.Config{}), t.Context()
	keys := &pb.ModelSpec{Formula: "y ~ x | shop", LevelCase: pb.LevelCase_LEVEL_CASE_KEEP}
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: keys, Table: shops()}))
	var levels []string
	var effects []float64
	for level, err := range c.Effects(ctx, &pb.ListEffectsRequest{ModelId: "m", PageSize: 2}) {
		levels, effects = append(levels, must(level, err).Level...), append(effects, level.Estimates...)
	}
	if !slices.Equal(levels, []string{"007", "7", "a"}) || !slices.EqualFunc(effects, []float64{2, 30, 7}, near) {
		t.Errorf("the levels %q have the effects %v", levels, effects)
	}
}

func TestSummaryTables(t *testing.T) {
	c, ctx := dial(t, servertest.Start(t).Address, client.Config{}), t.Context()
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ 1", GroupBy: []string{"shop"}, LevelCase: pb.LevelCase_LEVEL_CASE_KEEP}, Table: shops()}))
	request := &pb.SummarizeRequest{ModelId: "m", Fields: []string{"estimate"}, OrderBy: "estimate((Intercept))", Descending: true, PageSize: 2}
	var means []float64
	for table, err := range c.SummaryTables(ctx, request) {
		means = append(means, must(table, err).Columns[1].Numbers...)
	}
	if !slices.EqualFunc(means, []float64{30, 7, 2}, near) {
		t.Errorf("the means are %v", means)
	}
	var refusal error
	for _, refusal = range c.Summaries(ctx, request) {
		break
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "has fields") {
		t.Errorf("summaries with fields: got %v", refusal)
	}
}

// fickleSQL is unavailable at its first call, and at its second after one piece.
type fickleSQL struct {
	pb.UnimplementedRegressionServiceServer
	calls atomic.Int32
}

func (f *fickleSQL) ExportSql(request *pb.ExportSqlRequest, stream grpc.ServerStreamingServer[pb.ExportSqlResponse]) error { //nolint:revive // the RPC's name
	calls := f.calls.Add(1)
	for i, piece := range []string{"SELECT * ", "FROM ", request.Table} {
		if calls < 3 && i == int(calls)-1 {
			return status.Error(codes.Unavailable, "restarting")
		}
		if err := stream.Send(&pb.ExportSqlResponse{Sql: piece}); err != nil {
			return err
		}
	}
	return nil
}

func TestSQLIsRetriedOnlyUntilItHasBegun(t *testing.T) {
	listener, server := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")), grpc.NewServer()
	pb.RegisterRegressionServiceServer(server, &fickleSQL{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c, request := dial(t, listener.Addr().String(), client.Config{}), &pb.ExportSqlRequest{Table: "shops"}
	var broken, whole strings.Builder
	if err := c.SQL(t.Context(), request, &broken); status.Code(err) != codes.Unavailable || broken.String() != "SELECT * " {
		t.Errorf("got %q and %v", &broken, err)
	}
	if err := c.SQL(t.Context(), request, &whole); err != nil || whole.String() != "SELECT * FROM shops" {
		t.Errorf("got %q and %v", &whole, err)
	}
}
