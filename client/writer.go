package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// ErrClosed is returned by a write to a [Writer] that is closed, or that did
// not come from [Client.PartialFit].
var ErrClosed = errors.New("client: the writer is closed")

// WriterConfig says which model a [Writer] feeds, and how.
type WriterConfig struct {
	ModelID string
	// Spec creates the model if it is missing, and must otherwise equal its spec.
	Spec *pb.ModelSpec
	// UID, when set, is the uid that the model must have. Otherwise the writer
	// keeps to the uid of its first acknowledgement. Only with it may a log
	// skip ahead after the model has been replaced or rolled back.
	UID string
	// OnAck is called for each batch once it is durable, in order, on the
	// writer's goroutine. It must not call the writer.
	OnAck func(Ack)
	// Window and WindowBytes bound the batches that await acknowledgement: a
	// write waits for room. 0 means 1,024 batches and 64 MiB, or up to 256 MiB
	// of large batches, since the server stores those faster when many share a commit.
	Window, WindowBytes int
	// RetryFor is how long to go on resending while nothing is acknowledged.
	// 0 means 5 minutes, and a negative value never.
	RetryFor time.Duration
}

// A Batch is rows that count once, all or none. Give it an ID or a Position to
// keep that promise across restarts of your own program; with neither, the
// writer makes an id.
type Batch struct {
	Table    *pb.Table
	ID       string
	Position *pb.Position
}

// An Ack says that a batch is durable.
type Ack struct {
	*pb.PartialFitResponse
	// Table counts calls of Write and WriteBatch from 0. The batch held that
	// table's rows from Start up to End.
	Table, Start, End int
	// Position is the batch's own, if it had one.
	Position *pb.Position
}

// A Writer adds batches to a model through PartialFit. When the connection
// breaks or the server restarts, it sends again what was not acknowledged,
// under the same ids, so each batch counts once.
//
// Any other error stops the writer, and every later call returns it. The
// batches acknowledged before it are counted. After a refusal the others are
// not; after a cancellation, or when the retries run out, they may be.
//
// A Writer is safe for concurrent use.
type Writer struct {
	client     *Client
	forBatches func() *Client // cuts large tables
	config     WriterConfig
	uid        string // of the last acknowledgement; it belongs to run
	done       chan struct{}

	writing sync.Mutex // keeps a table's pieces together
	tables  int

	mu      sync.Mutex
	changed *sync.Cond
	pending []pendingBatch // not acknowledged, oldest first
	bytes   int            // of pending
	sent    int            // how many of pending the current stream has taken
	acked   int
	closed  bool
	err     error
}

type pendingBatch struct {
	Batch
	from        location
	rows, bytes int
}

// PartialFit returns a writer, which lives until it is closed or ctx ends.
func (c *Client) PartialFit(ctx context.Context, config WriterConfig) *Writer {
	config.Window = cmp.Or(config.Window, 1024)
	config.RetryFor = cmp.Or(config.RetryFor, 5*time.Minute)
	w := &Writer{client: c, config: config, done: make(chan struct{})}
	w.forBatches = sync.OnceValue(func() *Client { return c.forBatches(ctx, config.Spec) })
	w.changed = sync.NewCond(&w.mu)
	go func() {
		defer close(w.done)
		err := w.run(ctx)
		w.update(func() { w.err = err })
	}()
	return w
}

// Write queues a table of any size, and returns before it is acknowledged.
// A large table becomes several batches, of which a refusal leaves the earlier
// ones counted; for all or nothing, use WriteBatch or [Client.Fit].
func (w *Writer) Write(table *pb.Table) error {
	if w.client == nil {
		return ErrClosed
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	w.tables++
	cutter := w.client
	if !cutter.fitsOneMessage(table) {
		cutter = w.forBatches()
	}
	for p, err := range cutter.cut(table, w.tables-1) {
		if err == nil {
			err = w.enqueue(Batch{Table: p.table}, p.from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteBatch queues one batch, and returns before it is acknowledged. The batch
// is never cut, so it must fit the server's largest message.
func (w *Writer) WriteBatch(batch Batch) error {
	if w.client == nil {
		return ErrClosed
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	w.tables++
	return w.enqueue(batch, location{table: w.tables - 1})
}

func (w *Writer) enqueue(batch Batch, from location) error {
	if batch.ID == "" && batch.Position == nil {
		batch.ID = newBatchID()
	}
	b := pendingBatch{Batch: batch, from: from, rows: Rows(batch.Table), bytes: proto.Size(batch.Table)}
	room := cmp.Or(w.config.WindowBytes, 16*min(max(b.bytes, 4<<20), 16<<20))
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.err == nil && len(w.pending) > 0 && (len(w.pending) >= w.config.Window || w.bytes+b.bytes > room) {
		w.changed.Wait()
	}
	if w.err != nil {
		return w.err
	}
	if w.closed {
		return ErrClosed
	}
	w.pending, w.bytes = append(w.pending, b), w.bytes+b.bytes
	w.changed.Broadcast()
	return nil
}

// Flush waits until everything written so far is acknowledged.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for goal := w.acked + len(w.pending); w.err == nil && w.acked < goal; {
		w.changed.Wait()
	}
	return w.err
}

// Close waits until everything written is acknowledged, and ends the stream.
func (w *Writer) Close() error {
	if w.client == nil {
		return nil
	}
	w.update(func() { w.closed = true })
	<-w.done
	return w.err
}

// Done is closed when the writer has stopped. Close then says why.
func (w *Writer) Done() <-chan struct{} { return w.done }

func (w *Writer) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.changed.Broadcast()
}

// run opens a stream whenever there is something to send.
func (w *Writer) run(ctx context.Context) error {
	o := outage{limit: w.config.RetryFor}
	defer context.AfterFunc(ctx, func() { w.update(func() {}) })()
	for {
		w.mu.Lock()
		for len(w.pending) == 0 && !w.closed && ctx.Err() == nil {
			w.changed.Wait()
		}
		finished := len(w.pending) == 0 && w.closed
		w.sent = 0
		w.mu.Unlock()
		if finished {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return decode(err)
		}
		if err := w.stream(ctx, &o); err != nil {
			if e := o.wait(ctx, err); e != nil {
				return w.place(e)
			}
		}
	}
}

// place attributes a refusal to the oldest pending batch, since the server
// acknowledges every batch before the one that it refuses.
func (w *Writer) place(e *Error) *Error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) > 0 && (e.Table >= 0 || e.Row >= 0) {
		return e.place(w.pending[0].from)
	}
	return e
}

// stream sends the pending batches and later ones until the stream ends. An
// error is of no consequence, and so is dropped, if it leaves nothing pending.
func (w *Writer) stream(parent context.Context, o *outage) error {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	stream, err := w.client.rpc().PartialFit(ctx)
	if err != nil {
		return err
	}
	first := &pb.PartialFitRequest{ModelId: w.config.ModelID, Spec: w.config.Spec, Uid: w.config.UID}
	if first.Uid == "" {
		first.Uid, first.Resumed = w.uid, true
	}
	sender := make(chan error, 1)
	go func() { sender <- w.send(ctx, stream, first) }()
	for err == nil {
		var ack *pb.PartialFitResponse
		if ack, err = stream.Recv(); err == nil {
			o.end()
			err = w.acknowledge(ack)
		}
	}
	w.update(cancel)
	sendErr := <-sender
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case len(w.pending) == 0:
		return nil
	case sendFailed(sendErr):
		return sendErr
	case errors.Is(err, io.EOF):
		return status.Error(codes.Unavailable, "the server ended the stream before it acknowledged every batch")
	}
	return err
}

func (w *Writer) send(ctx context.Context, stream pb.RegressionService_PartialFitClient, message *pb.PartialFitRequest) error {
	for {
		w.mu.Lock()
		for w.sent == len(w.pending) && !w.closed && ctx.Err() == nil {
			w.changed.Wait()
		}
		if w.sent == len(w.pending) {
			w.mu.Unlock()
			return stream.CloseSend()
		}
		b := w.pending[w.sent]
		w.sent++
		w.mu.Unlock()
		message.Table, message.BatchId, message.Position = b.Table, b.ID, b.Position
		if err := stream.Send(message); err != nil {
			return err
		}
		message = &pb.PartialFitRequest{}
	}
}

func (w *Writer) acknowledge(ack *pb.PartialFitResponse) error {
	w.mu.Lock()
	if w.sent == 0 || ack.BatchId != w.pending[0].ID {
		w.mu.Unlock()
		return status.Errorf(codes.Internal, "the server acknowledged batch %q out of turn", ack.BatchId)
	}
	b := w.pending[0]
	w.mu.Unlock()
	w.uid = ack.Uid
	// The batch is still pending here, so Flush returns only after OnAck has.
	if w.config.OnAck != nil {
		w.config.OnAck(Ack{PartialFitResponse: ack, Table: b.from.table, Start: b.from.row, End: b.from.row + b.rows, Position: b.Position})
	}
	w.update(func() {
		w.pending[0] = pendingBatch{}
		w.pending, w.bytes, w.sent, w.acked = w.pending[1:], w.bytes-b.bytes, w.sent-1, w.acked+1
	})
	return nil
}
