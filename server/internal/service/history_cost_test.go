//go:build unix

package service

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store/pgtest"
)

func TestAStretchOfAHistoryIsThatOfTheWhole(t *testing.T) {
	skipIfShort(t)
	random := rand.New(rand.NewPCG(3, 4))
	var times nums
	for step := range 200 {
		times = append(times, slices.Repeat(nums{float64(step)}, random.IntN(5))...)
	}
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ poly(x, 2) + c", Weights: "w", GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1}}, series(random, times))
	for _, o := range []*pb.Options{
		{}, {Window: new(60.0)}, {HalfLife: new(30.0)}, {HalfLife: new(9.0), Window: new(90.0), Ridge: new(2.0)},
		{Covariance: pb.Covariance_COVARIANCE_NEWEY_WEST},
	} {
		all := must(r.history(&pb.HistoryRequest{ModelId: "m", Options: o}))
		for range 6 {
			from := float64(60 + random.IntN(150))
			until := from + float64(random.IntN(80))
			got := must(r.history(&pb.HistoryRequest{ModelId: "m", Options: o, StartTime: &from, EndTime: &until}))
			want := slices.DeleteFunc(slices.Clone(all), func(s *pb.Summary) bool { return s.Step.Start < from || s.Step.Start >= until })
			equal(t, len(got), len(want))
			for i := range want {
				sameMessage(t, fmt.Sprint(o, from, until), got[i], want[i])
			}
		}
	}
}

func TestAHistoryOfTheLastStepsReadsLittleOfALongModel(t *testing.T) {
	skipIfShort(t)
	const steps = 3000
	database := pgtest.Start(t)
	relay := database.Relay(t)
	r := startOn(t, relay.URL(database.Database(t)), Config{})
	spec := &pb.ModelSpec{Formula: "y ~ x", Weights: "w", Time: &pb.Time{Column: "t", Step: 1}, Options: &pb.Options{HalfLife: new(500.0)}}
	r.add("m", spec, series(rand.New(rand.NewPCG(1, 2)), stepsFrom(0, steps)))
	r.awaitRebuilds()
	read := func(o *pb.Options, start float64) (summaries []*pb.Summary, bytes int64) {
		before := relay.Received()
		summaries = must(r.history(&pb.HistoryRequest{ModelId: "m", Options: o, StartTime: &start}))
		return summaries, relay.Received() - before
	}
	for _, o := range []*pb.Options{{}, {HalfLife: new(0.0)}, {Window: new(2500.0)}, {HalfLife: new(0.0), Window: new(2500.0)}} {
		all, allBytes := read(o, 0)
		last, lastBytes := read(o, all[len(all)-5].Step.Start)
		equal(t, len(last), 5)
		for i, want := range all[len(all)-5:] {
			sameMessage(t, fmt.Sprint(o), last[i], want)
		}
		if lastBytes > allBytes/10 {
			t.Errorf("%v: the last five steps read %d bytes, and all of them %d", o, lastBytes, allBytes)
		}
	}
}
