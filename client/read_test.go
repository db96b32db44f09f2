package client_test

import (
	"slices"
	"strings"
	"testing"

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
