package multipass

import (
	"bytes"
	"context"
	"encoding/gob"
	"maps"
	"slices"
	"sync/atomic"

	"example.com/gramian/internal/wire"
	"example.com/gramian/solver/pass"
)

// posted is a question, and where its fit waits to hear that it has been answered.
type posted struct {
	pass.Question
	answered chan error
}

// inRounds makes n fits, so many at once. When each of those has asked a question, one round answers them all.
func inRounds(ctx context.Context, cluster Cluster, atOnce, n int, fit func(ctx context.Context, i int, ask func(pass.Question) error) error) error {
	atOnce = min(atOnce, n)
	questions := make(chan *posted, 2*atOnce) // nil says that a goroutine has no more
	ended := make(chan struct{})
	ask := func(q pass.Question) error {
		p := &posted{q, make(chan error, 1)}
		questions <- p
		select {
		case err := <-p.answered:
			return err
		case <-ended: // by a panic
			return context.Canceled
		}
	}
	var next atomic.Int64
	return pass.Together(ctx, atOnce+1, func(ctx context.Context, goroutine int) error {
		if goroutine == atOnce {
			defer close(ended)
			answerAll(ctx, cluster, questions, atOnce)
			return nil
		}
		defer func() { questions <- nil }()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := fit(ctx, i, ask); err != nil {
				return err
			}
		}
		return nil
	})
}

func answerAll(ctx context.Context, cluster Cluster, questions <-chan *posted, asking int) {
	var waiting []*posted
	for asking > 0 {
		if p := <-questions; p == nil {
			asking--
		} else {
			waiting = append(waiting, p)
		}
		if len(waiting) == 0 || len(waiting) < asking {
			continue
		}
		err := ctx.Err()
		if err == nil {
			err = cluster(ctx, roundOf(waiting))
		}
		for _, p := range waiting {
			p.answered <- err
		}
		waiting = nil
	}
}

// roundOf gives each partition its part of every question.
func roundOf(questions []*posted) Round {
	type part struct {
		*posted
		i int
	}
	parts := map[int][]part{}
	for _, q := range questions {
		for i, partition := range q.Partitions {
			parts[partition] = append(parts[partition], part{q, i})
		}
	}
	round := Round{
		Partitions: slices.Sorted(maps.Keys(parts)),
		Bytes: func(partition int) (bytes int64) {
			for _, p := range parts[partition] {
				bytes += p.Bytes(p.i)
			}
			return bytes
		},
		Task: func(partition int) ([]byte, error) {
			var tasks []pass.Task
			for _, p := range parts[partition] {
				tasks = append(tasks, p.Task(p.i))
			}
			return wire.Encode(tasks)
		},
		Take: func(partition int, answer []byte) error {
			in := gob.NewDecoder(bytes.NewReader(answer))
			for _, p := range parts[partition] {
				if err := p.Take(p.i, in); err != nil {
					return err
				}
			}
			return nil
		},
	}
	if slices.ContainsFunc(questions, func(q *posted) bool { return q.Bytes == nil }) {
		round.Bytes = nil
	}
	return round
}
