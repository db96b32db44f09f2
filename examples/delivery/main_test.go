package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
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

func ask[Reply any](t *testing.T, s *service, verb, target string, body any) (reply Reply) {
	t.Helper()
	data, err := json.Marshal(body)
	must(t, err)
	recorder := httptest.NewRecorder()
	s.routes().ServeHTTP(recorder, httptest.NewRequest(verb, target, bytes.NewReader(data)))
	if err := json.Unmarshal(recorder.Body.Bytes(), &reply); err != nil {
		t.Fatalf("%s: %d %s", target, recorder.Code, recorder.Body)
	}
	return reply
}

func TestItLearnsScoresAndSurvivesARollbackAndARestart(t *testing.T) {
	server, path := servertest.Start(t), filepath.Join(t.TempDir(), "deliveries.jsonl")
	start := func() *service {
		c, err := client.Dial(server.Address, client.Config{RetryFor: time.Minute})
		must(t, err)
		events, err := openLog(path)
		must(t, err)
		t.Cleanup(func() {
			_ = c.Close()
			_ = events.file.Close()
		})
		return &service{gramian: c, log: events}
	}
	s, random := start(), rand.New(rand.NewPCG(1, 2))
	var history []delivery
	next := func(delay float64) delivery {
		km := 1 + 9*random.Float64()
		at := time.Date(2025, 3, 1, 6*len(history), 0, 0, 0, time.UTC)
		history = append(history, delivery{fmt.Sprint(len(history)), at, "Oslo", km, 10 + 3*km + random.NormFloat64() + delay})
		return history[len(history)-1]
	}
	deliver := func(d delivery) verdict { return ask[verdict](t, s, http.MethodPost, "/deliveries", d) }
	forFiveKm := func() estimate { return ask[estimate](t, s, http.MethodGet, "/estimate?city=Oslo&km=5", nil) }
	copyModel := func(to, from string) {
		_, err := server.Client.CopyModel(t.Context(), &pb.CopyModelRequest{ModelId: to, SourceId: from, IfExists: pb.IfExists_IF_EXISTS_REPLACE})
		must(t, err)
	}
	// The oracle is one fit of every delivery so far.
	equalsOneFit := func(when, id string, spec *pb.ModelSpec, got float64) {
		t.Helper()
		whole, err := s.gramian.Fit(t.Context(), &pb.FitRequest{Spec: spec, Table: table(history...)})
		must(t, err)
		w := whole.Summaries[0].Coefficients
		model, err := s.gramian.Model(t.Context(), id)
		must(t, err)
		want := w[0].GetEstimate() + 5*w[1].GetEstimate()
		if model.Rows != int64(len(history)) || !(math.Abs(got-want) < 1e-9) {
			t.Errorf("%s: %d rows of %s give %v, and all %d give %v", when, model.Rows, id, got, len(history), want)
		}
	}
	countsEachOnce := func(when string) {
		t.Helper()
		equalsOneFit(when, modelID, spec, forFiveKm().Minutes)
		equalsOneFit(when, p90ID, &pb.ModelSpec{Formula: "minutes ~ km", Loss: pb.Loss_LOSS_QUANTILE, Quantile: new(0.9)}, forFiveKm().P90)
	}

	for range 40 {
		deliver(next(0))
	}
	learnt := forFiveKm()
	if math.Abs(learnt.Minutes-25) > 1 || math.Abs(learnt.AtMost-27) > 1 || math.Abs(learnt.P90-26.3) > 1 || learnt.LastSeen != "2025-03-10" {
		t.Errorf("the estimate is %+v", learnt)
	}
	if usual, slow := deliver(next(0)), deliver(next(10)); usual.ZScore == nil || usual.Late || !slow.Late {
		t.Errorf("a usual delivery: %+v; a slow one: %+v", usual, slow)
	}
	deliver(history[0]) // its sender retries
	countsEachOnce("at first")

	copyModel("snapshot", modelID)
	copyModel("snapshot-p90", p90ID)
	deliver(next(0))
	inSeconds := history[0]
	inSeconds.Minutes *= 60
	_, err := s.gramian.Fit(t.Context(), &pb.FitRequest{ModelId: modelID, IfExists: pb.IfExists_IF_EXISTS_ADD, Table: table(inSeconds)})
	must(t, err)
	if spoilt := forFiveKm(); spoilt.AtMost < 100 {
		t.Fatalf("somebody's bad backfill should have spoilt the model: %+v", spoilt)
	}
	copyModel(modelID, "snapshot")
	copyModel(p90ID, "snapshot-p90")
	deliver(next(0))
	countsEachOnce("after the rollback")
	if forFiveKm().Model == learnt.Model {
		t.Error("the estimate does not show the rollback")
	}

	// The service dies with one event logged but not sent, and half of another.
	must(t, s.log.append(next(0)))
	_, err = s.log.file.WriteAt([]byte(`{"order": "to`), s.log.size)
	must(t, err)
	server.Stop()
	server.Resume()
	s = start()
	deliver(next(0))
	countsEachOnce("after the restart")
	if reread := start().log.events; len(reread) != len(history) {
		t.Errorf("the log has %d events of %d", len(reread), len(history))
	}
}
