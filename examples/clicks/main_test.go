package main

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// known returns a row for each impression of a span, labelled by whether any event is its click.
func known(events []event, from, until time.Time) []event {
	rows := map[int]event{}
	for _, e := range events {
		if _, seen := rows[e.id]; (e.click || !seen) && !e.shown.Before(from) && e.shown.Before(until) {
			rows[e.id] = e
		}
	}
	return slices.Collect(maps.Values(rows))
}

func TestTheModelIsOneFitOfTheLabelsSoFar(t *testing.T) {
	server, ctx := servertest.Start(t), t.Context()
	c, err := client.Dial(server.Address, client.Config{RetryFor: time.Minute})
	must(t, err)
	defer c.Close()
	l, site := newLearner(c), newSite()
	var events []event
	corrections := 0
	pass := func(length time.Duration) {
		for range length / step {
			for _, e := range site.advance() {
				if e.click && site.now.Sub(e.shown) > time.Hour+patience+step {
					corrections++
				}
				events = append(events, e)
				l.record(e)
			}
			if site.now.Minute() == 0 {
				must(t, l.flush(ctx, site.now))
			}
		}
	}
	equalsOneFit := func(when string) {
		t.Helper()
		until := site.now.Add(-patience)
		rows := known(events, until.Add(-step-retention), until)
		plain := &pb.ModelSpec{Formula: spec.Formula, Loss: spec.Loss, Options: &pb.Options{Ridge: spec.Options.Ridge}}
		whole, err := c.Fit(ctx, &pb.FitRequest{Spec: plain, Table: table(rows...)})
		must(t, err)
		live, err := c.Summarize(ctx, &pb.SummarizeRequest{ModelId: modelID, Options: &pb.Options{MaxStaleness: new(0.0)}})
		must(t, err)
		got, want := live.Summaries[0], whole.Summaries[0]
		near := func(a, b *pb.Coefficient) bool { return math.Abs(a.GetEstimate()-b.GetEstimate()) < 1e-7 }
		if got.Rows != int64(len(rows)) || !slices.EqualFunc(got.Coefficients, want.Coefficients, near) {
			t.Errorf("%s: %d rows give %v, and all %d give %v", when, got.Rows, got.Coefficients, len(rows), want.Coefficients)
		}
	}

	pass(6 * time.Hour)
	equalsOneFit("at first")
	if corrections == 0 {
		t.Error("no click came after its step had been sent")
	}

	// The server restarts, and the events' source sends everything again.
	server.Stop()
	server.Resume()
	for _, e := range slices.Backward(events) {
		l.record(e)
	}
	pass(time.Hour)
	equalsOneFit("after the repeats")

	pass(retention)
	equalsOneFit("once steps have expired")
	for _, ad := range ads {
		chance, err := l.chance(ctx, ad, 2)
		if err != nil || !(math.Abs(chance-trueChance(ad, 2)) < 0.015) {
			t.Errorf("%s has the chance %v, and truly %v: %v", ad, chance, trueChance(ad, 2), err)
		}
	}
}
