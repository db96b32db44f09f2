// Command delivery is a small service that learns how long deliveries take.
//
//	gramian serve &
//	go run ./examples/delivery &
//	curl -H 'Content-Type: application/json' 127.0.0.1:8000/deliveries \
//	  -d '{"order": "a1", "time": "2025-03-01T12:00:00Z", "city": "Oslo", "km": 3, "minutes": 21}'
//	curl '127.0.0.1:8000/estimate?city=Oslo&km=5'
//
// One model has the mean, and another the time that nine deliveries in ten keep to.
//
// Its own log of events is the truth, and each model keeps its position in that
// log. So after a restart of either side, or a rollback of a model, it sends just
// the events that the model lacks.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	modelID = "delivery"
	p90ID   = "delivery-p90"
	source  = "deliveries"
	day     = 24 * 60 * 60
)

var spec = &pb.ModelSpec{
	Formula: "minutes ~ km",
	GroupBy: []string{"city"},
	Time:    &pb.Time{Column: "time", Step: day, EpochSeconds: true},
	Options: &pb.Options{HalfLife: new(30.0 * day)},
}

// A quantile cannot be had from sums, so the server keeps this model's rows, for 90 days.
var p90Spec = &pb.ModelSpec{
	Formula:   spec.Formula,
	GroupBy:   spec.GroupBy,
	Time:      spec.Time,
	Loss:      pb.Loss_LOSS_QUANTILE,
	Quantile:  new(0.9),
	Retention: new(90.0 * day),
}

func main() {
	address := flag.String("server", "127.0.0.1:50051", "Gramian's `address`")
	listen := flag.String("listen", "127.0.0.1:8000", "this service's `address`")
	path := flag.String("log", "deliveries.jsonl", "the `file` of events")
	flag.Parse()
	c, err := client.Dial(*address, client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	events, err := openLog(*path)
	if err != nil {
		log.Fatal(err)
	}
	s := &service{gramian: c, log: events}
	go func() {
		for ; ; time.Sleep(5 * time.Second) { // a rollback may come while no events do
			if err := s.catchUp(context.Background()); err != nil {
				log.Print(err)
			}
		}
	}()
	server := &http.Server{Addr: *listen, Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

type service struct {
	gramian *client.Client
	log     *eventLog
	feeding sync.Mutex
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /deliveries", s.record)
	mux.HandleFunc("GET /estimate", s.estimate)
	return http.NewCrossOriginProtection().Handler(mux)
}

// A verdict says how unusual a delivery was. It is empty until its city has a few.
type verdict struct {
	ZScore *float64 `json:"z_score,omitempty"`
	Late   bool     `json:"late"`
}

// record scores a delivery before the model has seen it, and then learns from it.
func (s *service) record(w http.ResponseWriter, r *http.Request) {
	var d delivery
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4<<10)).Decode(&d)
	if err != nil || !d.valid() {
		http.Error(w, "send order, time, city, km and minutes as JSON", http.StatusBadRequest)
		return
	}
	var v verdict
	scored, err := s.gramian.Predict(r.Context(), &pb.PredictRequest{ModelId: modelID, Table: table(d), Score: true})
	if err == nil && !math.IsNaN(scored.ZScores[0]) {
		v = verdict{ZScore: &scored.ZScores[0], Late: scored.ZScores[0] > 3}
	}
	if err := s.log.append(d); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if err := s.catchUp(r.Context()); err != nil {
		log.Print(err) // the event is in the log, so the next attempt sends it
	}
	_ = json.NewEncoder(w).Encode(v)
}

type estimate struct {
	Minutes float64 `json:"minutes"`
	AtMost  float64 `json:"at_most"`
	// P90 assumes no shape of the delays, whereas AtMost takes them to be normal.
	P90 float64 `json:"p90"`
	// LastSeen is the day of the city's newest delivery, and Model changes with a rollback.
	LastSeen string `json:"last_seen"`
	Model    string `json:"model"`
}

func (s *service) estimate(w http.ResponseWriter, r *http.Request) {
	km, err := strconv.ParseFloat(r.FormValue("km"), 64)
	if err != nil {
		http.Error(w, "give city and km", http.StatusBadRequest)
		return
	}
	row := table(delivery{City: r.FormValue("city"), Km: km})
	answer, meanErr := s.gramian.Predict(r.Context(), &pb.PredictRequest{ModelId: modelID, Table: row, Interval: pb.Interval_INTERVAL_PREDICTION})
	p90, p90Err := s.gramian.Predict(r.Context(), &pb.PredictRequest{ModelId: p90ID, Table: row})
	switch err := cmp.Or(meanErr, p90Err); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case math.IsNaN(answer.Upper[0]), math.IsNaN(p90.Values[0]):
		http.Error(w, "there are too few deliveries like this one", http.StatusNotFound)
	default:
		lastSeen := time.Unix(int64(answer.NewestTimes[0]), 0).UTC().Format(time.DateOnly)
		_ = json.NewEncoder(w).Encode(estimate{Minutes: answer.Values[0], AtMost: answer.Upper[0], P90: p90.Values[0], LastSeen: lastSeen, Model: answer.Uid})
	}
}

func (s *service) catchUp(ctx context.Context) error {
	s.feeding.Lock()
	defer s.feeding.Unlock()
	return errors.Join(s.feed(ctx, modelID, spec), s.feed(ctx, p90ID, p90Spec))
}

// feed sends the events from a model's position on.
func (s *service) feed(ctx context.Context, id string, spec *pb.ModelSpec) error {
	model, err := s.gramian.Model(ctx, id)
	if err != nil && client.Reason(err) != client.ReasonModelNotFound {
		return err
	}
	// The uid refuses these batches if the model is rolled back after its position was read.
	w := s.gramian.PartialFit(ctx, client.WriterConfig{ModelID: id, Spec: spec, UID: model.GetUid(), RetryFor: 10 * time.Second})
	for first := model.GetPositions()[source]; ; {
		events := s.log.read(first, 1000)
		if len(events) == 0 {
			return w.Close()
		}
		position := &pb.Position{Source: source, First: first, End: first + int64(len(events))}
		if err := w.WriteBatch(client.Batch{Table: table(events...), Position: position}); err != nil {
			return errors.Join(err, w.Close())
		}
		first = position.End
	}
}

func table(deliveries ...delivery) *pb.Table {
	var times, km, minutes []float64
	var cities []string
	for _, d := range deliveries {
		times = append(times, float64(d.Time.Unix()))
		cities = append(cities, d.City)
		km = append(km, d.Km)
		minutes = append(minutes, d.Minutes)
	}
	return client.Table(client.Numbers("time", times), client.Strings("city", cities), client.Numbers("km", km), client.Numbers("minutes", minutes))
}
