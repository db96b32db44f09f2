package client_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

func TestHistoryTables(t *testing.T) {
	c, ctx := dial(t, servertest.Start(t).Address, client.Config{}), t.Context()
	table := client.Table(client.Numbers("t", []float64{0, 1, 2}), client.Numbers("y", []float64{1, 3, 8}))
	must(c.Fit(ctx, &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: 1}}, Table: table}))
	var means []float64
	for table, err := range c.HistoryTables(ctx, &pb.HistoryRequest{ModelId: "m", Fields: []string{"estimate"}}) {
		means = append(means, must(table, err).Columns[1].Numbers...)
	}
	if !slices.EqualFunc(means, []float64{1, 2, 4}, near) {
		t.Errorf("the running means are %v", means)
	}
	var refusal error
	for _, refusal = range c.HistoryTables(ctx, &pb.HistoryRequest{ModelId: "m"}) {
		break
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "has fields") {
		t.Errorf("without fields: got %v", refusal)
	}
}
