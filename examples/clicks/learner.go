package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	modelID   = "clicks"
	step      = 10 * time.Minute
	patience  = 20 * time.Minute // by when most clicks have come
	retention = 24 * time.Hour
)

// The loss needs the rows, so the server keeps them. Equal ones are stored once, and retention deletes the old.
var spec = &pb.ModelSpec{
	Formula:   "clicked ~ ad + log(rank)",
	Loss:      pb.Loss_LOSS_LOGISTIC,
	Time:      &pb.Time{Column: "shown", Step: step.Seconds()},
	Retention: new(retention.Seconds()),
	Options: &pb.Options{
		Ridge:        new(1.0), // an ad without a click yet still has a chance
		MaxStaleness: new(1.0), // serving does not wait for a refit
	},
}

// An impression is an ad that was shown.
type impression struct {
	id    int
	shown time.Time
	ad    string
	rank  float64
}

// An event reports an impression, or a click on it. Events may be late, repeated and out of order.
type event struct {
	impression
	click bool
}

// A learner keeps the model equal to the events so far. Its maps stand in for tables of a database.
type learner struct {
	gramian *client.Client
	steps   map[int64]map[int]event // by the step's start, and then by impression
	changed map[int64]bool          // steps that the model does not have as they are now
}

func newLearner(c *client.Client) *learner {
	return &learner{gramian: c, steps: map[int64]map[int]event{}, changed: map[int64]bool{}}
}

// record files an event under the step of its impression, however late it is.
func (l *learner) record(e event) {
	start := e.shown.Truncate(step).Unix()
	if l.steps[start] == nil {
		l.steps[start] = map[int]event{}
	}
	e.click = e.click || l.steps[start][e.id].click
	l.steps[start][e.id], l.changed[start] = e, true
}

// flush sends each changed step whole, in place of the model's. That is safe to repeat,
// so a crash needs no batch id or log position: the step is still marked, and goes again.
func (l *learner) flush(ctx context.Context, now time.Time) error {
	expired := now.Add(-patience - 2*step - retention).Unix()
	maps.DeleteFunc(l.steps, func(start int64, _ map[int]event) bool { return start < expired })
	// A younger step lacks many of its clicks, and would make every ad look worse.
	ripe := now.Add(-patience - step).Unix()
	var rows []event
	for start := range l.changed {
		if start <= ripe {
			rows = slices.AppendSeq(rows, maps.Values(l.steps[start]))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := l.gramian.Fit(ctx, &pb.FitRequest{
		ModelId: modelID, Spec: spec, Table: table(rows...), IfExists: pb.IfExists_IF_EXISTS_REPLACE_PARTS,
		OmitSummaries: true, // so that the write does not wait for a fit
	})
	if err == nil {
		maps.DeleteFunc(l.changed, func(start int64, _ bool) bool { return start <= ripe })
	}
	return err
}

// chance returns the probability of a click, or NaN for an ad that the model has not seen.
func (l *learner) chance(ctx context.Context, ad string, rank float64) (float64, error) {
	row := client.Table(client.Strings("ad", []string{ad}), client.Numbers("rank", []float64{rank}))
	answer, err := l.gramian.Predict(ctx, &pb.PredictRequest{ModelId: modelID, Table: row})
	if err != nil {
		return 0, err
	}
	return answer.Values[0], nil
}

func table(events ...event) *pb.Table {
	var shown []time.Time
	var ads []string
	var ranks []float64
	var clicked []bool
	for _, e := range events {
		shown = append(shown, e.shown)
		ads = append(ads, e.ad)
		ranks = append(ranks, e.rank)
		clicked = append(clicked, e.click)
	}
	return client.Table(client.Times("shown", shown), client.Strings("ad", ads), client.Numbers("rank", ranks), client.Bools("clicked", clicked))
}
