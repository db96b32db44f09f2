// Command clicks learns the chance that an ad is clicked, from clicks that come long after their impressions.
//
//	gramian serve &
//	go run ./examples/clicks
//
// An impression counts as not clicked until its click arrives. The model cannot change
// one row, but it can replace a time step, so learner.go sends that step again. After each
// write, the model is exactly the logistic fit of the last day's impressions, as they are then known.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"example.com/gramian/client"
)

func main() {
	address := flag.String("server", "127.0.0.1:50051", "Gramian's `address`")
	flag.Parse()
	c, err := client.Dial(*address, client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, l, site := context.Background(), newLearner(c), newSite()
	for range 2 * retention / step {
		for _, e := range site.advance() {
			l.record(e)
		}
		if err := l.flush(ctx, site.now); err != nil {
			log.Print(err) // the steps stay marked, so the next flush sends them
		}
	}
	for _, ad := range ads {
		chance, err := l.chance(ctx, ad, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-5s at the top: %.3f, truly %.3f\n", ad, chance, trueChance(ad, 1))
	}
}

var (
	ads  = []string{"bikes", "books", "shoes"}
	odds = map[string]float64{"bikes": 0.1, "books": 0.2, "shoes": 0.4}
)

func trueChance(ad string, rank float64) float64 { return odds[ad] / (odds[ad] + rank) }

// A site makes up the events.
type site struct {
	random *rand.Rand
	now    time.Time
	shown  int
	due    map[int64][]event // by the start of the step in which they arrive
}

func newSite() *site {
	return &site{random: rand.New(rand.NewPCG(1, 2)), now: time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC), due: map[int64][]event{}}
}

// advance lets a step pass, and returns the events that arrive in it.
func (s *site) advance() []event {
	for range 100 {
		s.shown++
		i := impression{s.shown, s.now.Add(time.Duration(s.random.Int64N(int64(step)))), ads[s.random.IntN(len(ads))], float64(1 + s.random.IntN(4))}
		s.send(event{i, false}, 10*time.Second)
		if s.random.Float64() < trueChance(i.ad, i.rank) {
			s.send(event{i, true}, 3*time.Minute)
		}
	}
	arrived := s.due[s.now.Unix()]
	delete(s.due, s.now.Unix())
	s.now = s.now.Add(step)
	return arrived
}

// send delays an event by about some time, and now and then by far longer.
func (s *site) send(e event, median time.Duration) {
	delay := time.Duration(float64(median) * math.Exp(2*s.random.NormFloat64()))
	arrival := e.shown.Add(delay).Truncate(step).Unix()
	s.due[arrival] = append(s.due[arrival], e)
}
