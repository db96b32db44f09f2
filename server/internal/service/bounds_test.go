package service

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

type boundsByName = map[string]*pb.Bounds

func atMost(name string, upper float64) *pb.Options {
	return &pb.Options{Bounds: boundsByName{name: {Upper: &upper}}}
}

func estimateOf(s *pb.Summary, name string) float64 {
	return s.Coefficients[slices.IndexFunc(s.Coefficients, func(c *pb.Coefficient) bool { return c.Name == name })].GetEstimate()
}

func TestAReadReplacesOrTurnsOffAModelsBounds(t *testing.T) {
	r, rows := start(t), eventTable(someEvents(1, 300))
	under := func(o *pb.Options) *pb.ModelSpec { return &pb.ModelSpec{Formula: "y ~ u + x + c", Options: o} }
	r.add("m", under(atMost("u", 0.5)), rows)
	equal(t, estimateOf(r.summaries("m")[0], "u"), 0.5)

	off := &pb.Options{Bounds: boundsByName{"": {}}}
	sameAnswers(t, must(r.summarize("m", atMost("c", 0.1))), r.offline(under(atMost("c", 0.1)), rows))
	sameAnswers(t, must(r.summarize("m", off)), r.offline(under(nil), rows))
	sameAnswers(t, must(r.summarize("m", &pb.Options{Bounds: boundsByName{"u": {}}})), r.offline(under(nil), rows))
	equal(t, estimateOf(must(r.summarize("m", &pb.Options{Formula: new("y ~ x + u")}))[0], "u"), 0.5)
	near(t, estimateOf(must(r.summarize("m", &pb.Options{Formula: new("y ~ x")}))[0], "x"), estimateOf(r.offline(&pb.ModelSpec{Formula: "y ~ x"}, rows)[0], "x"))

	values := r.predict("m", table("u", nums{0, 1}, "x", nums{2000, 2000}, "c", texts{"c0", "c0"})).Values
	near(t, values[1]-values[0], 0.5)

	must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: atMost("x", 0)}))
	sameAnswers(t, r.summaries("m"), r.offline(under(atMost("x", 0)), rows))
	must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: off}))
	equal(t, len(r.model("m").Spec.GetOptions().GetBounds()), 0)
}

func TestBoundsThatMeanNothingAreRefused(t *testing.T) {
	r, rows := start(t), eventTable(someEvents(1, 100))
	spec := &pb.ModelSpec{Formula: "y ~ u + c"}
	r.add("m", spec, rows)
	for mention, bounds := range map[string]boundsByName{
		`"uu", which is neither`: {"uu": {Lower: new(0.0)}},
		`"", which is neither`:   {"": {Lower: new(0.0)}},
		`"c[c9]", which is not`:  {"c[c9]": {Lower: new(0.0)}},
		`"c[c0]", which is not`:  {"c[c0]": {Lower: new(0.0)}},
		"2, is above its upper":  {"u": {Lower: new(2.0), Upper: new(1.0)}},
		"or absent, not NaN":     {"u": {Upper: new(math.NaN())}},
		"or absent, not +Inf":    {"u": {Lower: new(math.Inf(1))}},
		"are of the same":        {"u": {Lower: new(0.0)}, "`u`": {Upper: new(1.0)}},
	} {
		bounded := proto.CloneOf(spec)
		bounded.Options = &pb.Options{Bounds: bounds}
		for _, err := range []error{errOf(r.summarize("m", bounded.Options)), errOf(r.Fit(r.ctx, &pb.FitRequest{Spec: bounded, Table: rows}))} {
			refused(t, err, "InvalidArgument BAD_OPTIONS")
			if !strings.Contains(err.Error(), mention) {
				t.Errorf("got %v, want it to say %s", err, mention)
			}
		}
	}
}

func TestABoundWaitsForItsLevel(t *testing.T) {
	r, all := start(t), someEvents(1, 300)
	first := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.c == "c2" })
	r.send("m", &pb.ModelSpec{Formula: "y ~ u + c", Options: atMost("c[c2]", -1)}, first)
	equal(t, noteCodes(r.summaries("m")[0]), texts{"UNUSED_BOUND", "PENALISED"})
	r.send("m", nil, all)
	equal(t, estimateOf(r.summaries("m")[0], "c[c2]"), -1.0)
}

func TestOtherBoundsNeedTheRows(t *testing.T) {
	r, all := start(t), someEvents(1, 600)
	for i, loss := range []pb.Loss{logisticLoss, pb.Loss_LOSS_NEGATIVE_BINOMIAL, huberLoss} {
		under := func(o *pb.Options) *pb.ModelSpec {
			return &pb.ModelSpec{Formula: texts{"bought", "count", "y"}[i] + " ~ x + u + c", Loss: loss, GroupBy: texts{"g"}, Options: o}
		}
		kept, fixed := fmt.Sprint("kept", i), fmt.Sprint("fixed", i)
		r.create(fixed, under(atMost("x", 0.1)), eventTable(all))
		sameAnswers(t, must(r.summarize(fixed, atMost("x", 0.1))), r.summaries(fixed))
		refused(t, errOf(r.summarize(fixed, atMost("x", 0.2))), frozen)
		refused(t, errOf(r.summarize(fixed, &pb.Options{Bounds: boundsByName{"": {}}})), frozen)

		// Each refit starts from the last, which its own bounds rule out.
		r.send(kept, under(nil), all)
		r.summaries(kept)
		r.refits()
		for _, o := range []*pb.Options{atMost("x", 0.1), atMost("c", -1), {Bounds: boundsByName{"u": {Lower: new(2.0)}}}} {
			sameAnswers(t, must(r.summarize(kept, o)), r.offline(under(o), eventTable(all)))
			equal(t, r.refits(), []int64{0, 2})
		}
	}
}

func TestAHistoryIsBoundedInEachWindow(t *testing.T) {
	r, all := start(t), someEvents(1, 400)
	o := atMost("u", 1)
	o.Window, o.HalfLife = new(3.0), new(2.0)
	r.send("m", &pb.ModelSpec{Formula: "y ~ u + x | l", PartitionBy: "l", Time: byStep, Options: o}, all)
	held := 0
	for step, s := range must(r.history(&pb.HistoryRequest{ModelId: "m"})) {
		free := must(r.summarize("m", &pb.Options{AsOf: new(float64(step)), Bounds: boundsByName{"": {}}}))[0]
		near(t, estimateOf(s, "u"), min(estimateOf(free, "u"), 1))
		if estimateOf(s, "u") == 1 {
			held++
		}
	}
	if held == 0 || held == 6 {
		t.Errorf("the slope is at its bound in %d steps of 6", held)
	}
}
