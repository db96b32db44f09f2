//go:build faults && linux

package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
)

// writeMeanwhile adds rows to a small model until stop is called, which returns the longest that one write took.
func writeMeanwhile(t *testing.T, rpc pb.RegressionServiceClient) (stop func() time.Duration) {
	writing, cancel := context.WithCancel(t.Context())
	longest := make(chan time.Duration, 1)
	go func() {
		var slowest time.Duration
		for ; writing.Err() == nil; time.Sleep(20 * time.Millisecond) {
			start := time.Now()
			if err := addOnce(context.WithoutCancel(writing), rpc, ""); err != nil {
				t.Errorf("a small write: %v", err)
			}
			slowest = max(slowest, time.Since(start))
		}
		longest <- slowest
	}()
	return func() time.Duration {
		cancel()
		return <-longest
	}
}

// feedSteps writes 34 steps, one at a time, and waits until their rollups are made. The 32nd
// completes one in every group. Small writes go on meanwhile, and a fit then has all the rows.
func feedSteps(t *testing.T, spec *pb.ModelSpec, group []*pb.Group, rowsOfGroup int64, step func(int) *pb.Table) {
	const steps = 34
	location := newStore(t)
	_, rpc := serveWatched(t, location)
	spec.Time, spec.Options = &pb.Time{Column: "t", Step: 1}, &pb.Options{HalfLife: new(10.0)}
	stop := writeMeanwhile(t, rpc)
	var took []time.Duration
	for i := range steps {
		rows := step(i)
		times := slices.Repeat([]float64{float64(i)}, len(rows.GetColumns()[0].GetNumbers()))
		rows.Columns = append(rows.Columns, client.Numbers("t", times))
		start := time.Now()
		must(t, feedOnce(t.Context(), rpc, &pb.PartialFitRequest{ModelId: "steps", Spec: spec, Table: rows}))
		took = append(took, time.Since(start).Round(time.Millisecond))
	}
	s, err := store.Open(t.Context(), location)
	must(t, err)
	defer s.Close()
	for ids := []string{"steps"}; len(ids) > 0; time.Sleep(100 * time.Millisecond) {
		ids, err = s.Backlog(t.Context())
		must(t, err)
	}
	slices.Sort(took)
	t.Logf("the median step took %v, the slowest %v, and the slowest small write %v", took[steps/2], took[steps-1], stop().Round(time.Millisecond))

	for _, halfLife := range []float64{10, 0} {
		reply, err := rpc.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "steps", Groups: group, Options: &pb.Options{HalfLife: &halfLife}})
		must(t, err)
		if rows := reply.GetSummaries()[0].GetRows(); rows != steps*rowsOfGroup {
			t.Errorf("the fit has %d rows, want %d", rows, steps*rowsOfGroup)
		}
	}
}

func TestCrowdsOfGroupsCompleteTheirRollupsAtOnce(t *testing.T) {
	const groups = 3600
	var terms []string
	for _, column := range wide(10, 0).GetColumns()[1:] {
		terms = append(terms, column.GetName())
	}
	spec := &pb.ModelSpec{Formula: "y ~ factor(f) * (" + strings.Join(terms, " + ") + ")", GroupBy: []string{"g"}}
	feedSteps(t, spec, []*pb.Group{{Values: []string{"7"}}}, 1, func(step int) *pb.Table {
		rows := wide(10, groups)
		rows.Columns = append(rows.Columns, ids("g", groups), client.Strings("f", slices.Repeat([]string{fmt.Sprint("f", step)}, groups)))
		return rows
	})
}

func TestCrowdsOfColumnsCompleteARollup(t *testing.T) {
	feedSteps(t, &pb.ModelSpec{Formula: "y ~ ."}, nil, 2, func(int) *pb.Table { return wide(2000, 2) })
}
