//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// Every batch adds to the one sum of "plain". "ledger" keeps a part for each
// block of each feed's rows, so that a miscount has a place. It has time too,
// so its fit is read from rollups, which the slower feeds keep changing.
// The other two keep their rows: no two of "distinct" are equal, and "repeating" has only 24 kinds.
var specs = map[string]*pb.ModelSpec{
	"plain":     {Formula: "y ~ a + b"},
	"ledger":    {Formula: "y ~ a + b", PartitionBy: "block", Time: &pb.Time{Column: "row", Step: stepRows}},
	"distinct":  {Formula: "y ~ a + b", Loss: pb.Loss_LOSS_LOGISTIC, Time: &pb.Time{Column: "row", Step: keptStepRows}},
	"repeating": {Formula: "y ~ factor(a) + factor(b)", Loss: pb.Loss_LOSS_LOGISTIC},
}

const blockRows, stepRows, keptStepRows = 256, 32, 4096

// A feed writes an endless list of rows, in order, to one model.
type feed struct {
	number uint64
	model  string
	write  func(*feed, context.Context, *client.Client, *traffic) error
	// The rows before acknowledged must be counted, and those before sent may be.
	acknowledged, sent atomic.Int64
}

func (f *feed) random(row int64) *rand.Rand {
	return rand.New(rand.NewPCG(*seed<<8|f.number, uint64(row)))
}

// row is noisy, so that no other set of rows has the same coefficients.
func (f *feed) row(i int64) (a, b, y int64) {
	r := f.random(i)
	if levels, kept := keptLevels[f.model]; kept {
		return event(r, levels)
	}
	a, b = r.Int64N(1000), r.Int64N(1000)
	return a, b, 500 + 3*a - 2*b + r.Int64N(1000)
}

func (f *feed) block(row int64) string { return fmt.Sprintf("%d/%d", f.number, row/blockRows) }

// take returns the rows from first up to end, and notes that they may arrive.
func (f *feed) take(first, end int64) *pb.Table {
	f.sent.Store(max(f.sent.Load(), end))
	var as, bs, ys, rows []int64
	var blocks []string
	for i := first; i < end; i++ {
		a, b, y := f.row(i)
		as, bs, ys, blocks = append(as, a), append(bs, b), append(ys, y), append(blocks, f.block(i))
		rows = append(rows, i)
	}
	return client.Table(client.Integers("a", as), client.Integers("b", bs), client.Integers("y", ys),
		client.Integers("row", rows), client.Strings("block", blocks))
}

// batchAt is the same whenever it is asked for, as a batch with an id must be.
func (f *feed) batchAt(first int64) (id string, end int64) {
	return fmt.Sprintf("%d@%d", f.number, first), first + 1 + f.random(first).Int64N(40)
}

func (f *feed) stream(ctx context.Context, c *client.Client, tr *traffic) error {
	w := c.PartialFit(ctx, client.WriterConfig{
		ModelID: f.model, Spec: specs[f.model], Window: 16, RetryFor: tr.retryFor,
		OnAck: func(ack client.Ack) {
			_, end := f.batchAt(f.acknowledged.Load())
			tr.record(f, end, ack.GetDuplicate())
		},
	})
	for first := f.acknowledged.Load(); tr.wants(f, first); {
		id, end := f.batchAt(first)
		if w.WriteBatch(client.Batch{ID: id, Table: f.take(first, end)}) != nil {
			break
		}
		first = end
	}
	return w.Close()
}

func (f *feed) calls(ctx context.Context, c *client.Client, tr *traffic) error {
	for first := f.acknowledged.Load(); tr.wants(f, first); first = f.acknowledged.Load() {
		id, end := f.batchAt(first)
		call, cancel := context.WithTimeout(ctx, tr.retryFor)
		reply, err := c.Fit(call, &pb.FitRequest{
			ModelId: f.model, Spec: specs[f.model], IfExists: pb.IfExists_IF_EXISTS_ADD, BatchId: id, Table: f.take(first, end),
		})
		cancel()
		if err != nil {
			return err
		}
		tr.record(f, end, reply.GetDuplicate())
	}
	return nil
}

// log acts as a Kafka consumer that keeps crashing: each life starts from the
// server's position, cuts the rows anew, and ends with batches in flight.
func (f *feed) log(ctx context.Context, c *client.Client, tr *traffic) error {
	source := fmt.Sprint("log/", f.number)
	for life := int64(0); tr.wants(f, f.acknowledged.Load()); life++ {
		model, err := c.Model(ctx, f.model)
		if err != nil && client.Reason(err) != "MODEL_NOT_FOUND" {
			return err
		}
		first := model.GetPositions()[source]
		if first < f.acknowledged.Load() {
			return fmt.Errorf("%s is back at %d, and %d was acknowledged", source, first, f.acknowledged.Load())
		}
		f.acknowledged.Store(first)
		alive, crash := context.WithCancel(ctx)
		w := c.PartialFit(alive, client.WriterConfig{
			ModelID: f.model, Spec: specs[f.model], Window: 16, RetryFor: tr.retryFor,
			// Its own crashes make duplicates, which say nothing of the server's.
			OnAck: func(ack client.Ack) { tr.record(f, ack.Position.GetEnd(), false) },
		})
		cuts := f.random(-life)
		for n := 0; n < 50 && tr.wants(f, first); n++ {
			end := first + 1 + cuts.Int64N(40)
			if w.WriteBatch(client.Batch{Position: &pb.Position{Source: source, First: first, End: end}, Table: f.take(first, end)}) != nil {
				break
			}
			first = end
		}
		if !tr.finishing.Load() {
			crash()
		}
		err = w.Close()
		crash()
		// A batch of the last life may land after this one has read the position.
		if err != nil && !errors.Is(err, context.Canceled) && client.Reason(err) != "POSITION_OVERLAPS" {
			return err
		}
	}
	return nil
}

// traffic is several feeds at once, with three ways of writing to each model.
type traffic struct {
	models              []string
	feeds               []*feed
	retryFor            time.Duration
	batches, duplicates atomic.Int64

	finishing atomic.Bool
	running   sync.WaitGroup
	failures  chan error
}

func newTraffic() *traffic { return trafficTo("plain", "ledger") }

func trafficTo(models ...string) *traffic {
	tr := &traffic{models: models, retryFor: time.Minute}
	for _, model := range models {
		for _, write := range []func(*feed, context.Context, *client.Client, *traffic) error{(*feed).stream, (*feed).stream, (*feed).calls, (*feed).log} {
			tr.feeds = append(tr.feeds, &feed{number: uint64(len(tr.feeds)), model: model, write: write})
		}
	}
	return tr
}

// start deals the feeds out to the servers. Each goes on from its last acknowledgement.
func (tr *traffic) start(t *testing.T, servers ...*process) {
	tr.finishing.Store(false)
	tr.failures = make(chan error, len(tr.feeds))
	for i, f := range tr.feeds {
		tr.running.Go(func() {
			if err := f.write(f, t.Context(), servers[i%len(servers)].Client, tr); err != nil {
				tr.failures <- fmt.Errorf("feed %d: %w", i, err)
			}
		})
	}
}

// finish stops the feeds once all that they ever sent is acknowledged.
func (tr *traffic) finish() (err error) {
	tr.finishing.Store(true)
	tr.running.Wait()
	for len(tr.failures) > 0 {
		err = errors.Join(err, <-tr.failures)
	}
	return err
}

func (tr *traffic) wants(f *feed, row int64) bool {
	return !tr.finishing.Load() || row < f.sent.Load()
}

func (tr *traffic) record(f *feed, end int64, duplicate bool) {
	f.acknowledged.Store(end)
	tr.batches.Add(1)
	if duplicate {
		tr.duplicates.Add(1)
	}
}

// flow waits until every feed has had another batch acknowledged.
func (tr *traffic) flow(t *testing.T) {
	t.Helper()
	before := tr.mark()
	eventually(t, "every feed is writing", func() bool {
		if len(tr.failures) > 0 {
			t.Fatal(<-tr.failures)
		}
		for i, f := range tr.feeds {
			if f.acknowledged.Load() == before[i] {
				return false
			}
		}
		return true
	})
}

// mark returns how far each feed is acknowledged.
func (tr *traffic) mark() (ends []int64) {
	for _, f := range tr.feeds {
		ends = append(ends, f.acknowledged.Load())
	}
	return ends
}

// counts returns how many of a model's rows are acknowledged by a mark, and how many have been sent by now.
func (tr *traffic) counts(id string, mark []int64) (least, most int64) {
	for i, f := range tr.feeds {
		if f.model == id {
			least, most = least+mark[i], most+f.sent.Load()
		}
	}
	return least, most
}
