//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/server/store/pgtest"
)

// fill waits until each model has so many rows that it has a fit.
func (tr *traffic) fill(t *testing.T) {
	t.Helper()
	for _, id := range tr.models {
		for least := int64(0); least < 1000; least, _ = tr.counts(id, tr.mark()) {
			tr.flow(t)
		}
	}
}

// keepRefitting reads each model from each server without a pause, until the traffic finishes.
func (tr *traffic) keepRefitting(t *testing.T, servers ...*process) {
	var readers sync.WaitGroup
	var reads atomic.Int64
	for _, p := range servers {
		for _, id := range tr.models {
			readers.Go(func() {
				for ; !tr.finishing.Load(); reads.Add(1) {
					if err := tr.read(t.Context(), p, id); err != nil {
						if t.Context().Err() == nil {
							t.Errorf("a read of %s: %v", id, err)
						}
						return
					}
				}
			})
		}
	}
	t.Cleanup(func() {
		readers.Wait()
		t.Logf("%d exact reads had every acknowledged row", reads.Load())
	})
}

// read leaves a refit running behind a stale read, and then waits for an exact one.
func (tr *traffic) read(ctx context.Context, p *process, id string) error {
	if _, err := p.Summarize(ctx, &pb.SummarizeRequest{ModelId: id, Options: &pb.Options{MaxStaleness: new(0.05)}}); err != nil {
		return err
	}
	mark := tr.mark()
	reply, err := p.Summarize(ctx, &pb.SummarizeRequest{ModelId: id})
	if err != nil {
		return err
	}
	least, most := tr.counts(id, mark)
	if summary := reply.GetSummaries()[0]; summary.GetRows() < least || summary.GetRows() > most {
		return fmt.Errorf("%d rows were acknowledged and %d sent, but the summary is %v", least, most, summary)
	}
	return nil
}

// withBlocks hands over a model's blocks as they are in the store, to inspect or to damage.
func withBlocks(t *testing.T, location, id string, work func(*store.Tx, *store.Model, []store.Block) error) {
	t.Helper()
	s, err := store.Open(t.Context(), location)
	must(t, err)
	defer s.Close()
	must(t, s.Update(t.Context(), []string{id}, func(tx *store.Tx) error {
		m, err := tx.Model(id)
		if err != nil {
			return err
		}
		var blocks []store.Block
		err = tx.AllBlocks(m, math.MaxInt32, func(b store.Block) error {
			blocks = append(blocks, b)
			return nil
		})
		if err != nil {
			return err
		}
		return work(tx, m, blocks)
	}))
}

func stampsOfBlocks(t *testing.T, location, id string) (stamps []int64) {
	t.Helper()
	withBlocks(t, location, id, func(_ *store.Tx, _ *store.Model, blocks []store.Block) error {
		for _, b := range blocks {
			stamps = append(stamps, b.Stamp)
		}
		return nil
	})
	return stamps
}

func killAmidRefits(t *testing.T, location string, replicas int) {
	var servers []*process
	for range replicas {
		servers = append(servers, serve(t, binary, location))
	}
	tr := keptTraffic()
	tr.start(t, servers...)
	tr.fill(t)
	before := map[string][]int64{}
	for _, id := range tr.models {
		before[id] = stampsOfBlocks(t, location, id)
	}
	tr.keepRefitting(t, servers...)
	killInTurn(t, tr, servers...)

	// Nothing is deleted, so only a merge removes a block.
	for id, old := range before {
		now := stampsOfBlocks(t, location, id)
		t.Logf("%s has %d blocks", id, len(now))
		if !slices.ContainsFunc(old, func(stamp int64) bool { return !slices.Contains(now, stamp) }) {
			t.Errorf("no block of %s was merged meanwhile", id)
		}
	}
}

func TestKillsAmidRefitsAndCompaction(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { killAmidRefits(t, newStore(t), 1) })
	t.Run("PostgreSQL", func(t *testing.T) { killAmidRefits(t, pgtest.Start(t).Database(t), 2) })
}

// A compaction that went wrong would leave the sums as they were.
func TestKillsCatchWrongRowsBehindRightSums(t *testing.T) {
	location := newStore(t)
	p, tr := serve(t, binary, location), keptTraffic()
	tr.start(t, p)
	tr.fill(t)
	tr.verify(t, p)
	for _, id := range tr.models {
		want := tr.acknowledged(id)
		for row := range want.byRow {
			want.byRow[row]--
			want.byRow[keptRow{row.a, row.b, 1 - row.y}]++
			break
		}
		_, err := want.compare(t.Context(), p)
		mustMiscount(t, err, errInRows, errInCoefficients)

		p.kill()
		withBlocks(t, location, id, func(tx *store.Tx, m *store.Model, blocks []store.Block) error {
			return errors.Join(tx.AddBlocks(m, blocks[:1]), tx.PutModel(m))
		})
		p.start()
		must(t, want.compareSums(t.Context(), p))
		if _, err := tr.compare(t.Context(), p, id); err == nil {
			t.Errorf("the check passed %s with a block stored twice", id)
		}
	}
}
