package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"example.com/gramian/client"
	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/fingerprint"
	"example.com/gramian/cmd/gramian/internal/report"
	"example.com/gramian/cmd/gramian/internal/session"
	"example.com/gramian/cmd/gramian/internal/tabular"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A Follower writes each batch as it arrives.
type Follower struct {
	Cmd     *cobra.Command
	Session *session.Session
	Model   *pb.Model // as it was at the start; nil if it is being created
	Source  string    // --source
	Again   bool      // count each source from its first row

	writer *client.Writer
	files  fileCursor
	log    *logReader // of the file being read; nil for a pipe without a name
	tables int

	mu      sync.Mutex
	total   *pb.FitResponse
	waiting map[int]sentRows // by table, from the last one acknowledged on
	last    tabular.Place    // of the last row acknowledged
}

// sentRows are a batch's rows, but for the first few, which the model had.
type sentRows struct {
	places  tabular.Places
	skipped int
}

// Run follows in to its end. An interrupt is the usual one: it stops the
// reading, and what was read is still written. It returns what was counted.
func (f *Follower) Run(in *Input, request *pb.FitRequest) (*pb.FitResponse, error) {
	f.total, f.waiting = &pb.FitResponse{ModelId: request.ModelId}, map[int]sentRows{}
	f.writer = f.Session.PartialFit(context.WithoutCancel(f.Cmd.Context()), client.WriterConfig{
		ModelID: request.ModelId, Spec: request.Spec, UID: request.Uid,
		WindowBytes: 16 << 20, RetryFor: session.RetryFor(f.Cmd, 5*time.Minute), OnAck: f.acknowledge,
	})
	ctx, cancel := context.WithCancel(f.Cmd.Context())
	defer cancel()
	go func() {
		<-f.writer.Done()
		cancel()
	}()
	readErr := f.writeAll(in.BatchesUntil(ctx, f.Cmd, "following"))
	if readErr == nil || errors.Is(readErr, context.Canceled) {
		readErr = f.log.finish()
	}
	err := cmp.Or(f.writer.Close(), readErr)
	if err == nil {
		return f.total, nil
	}
	if f.total.Uid != "" {
		command.Notify(f.Cmd, "%s The last row acknowledged was %v.", DescribeWrite(f.total), f.last)
	}
	if client.Reason(err) == client.ReasonModelReplaced && f.log != nil {
		return nil, fmt.Errorf("model %q was deleted, replaced or rolled back while it was being fed.\n"+
			"To go on from the last row that it has now, run this again, without --again", request.ModelId)
	}
	refused := f.waiting[tableOf(err)]
	if e, ok := errors.AsType[*client.Error](err); ok && e.Row >= 0 {
		e.Row += refused.skipped
	}
	return nil, Locate(err, refused.places)
}

func (f *Follower) writeAll(batches iter.Seq2[*tabular.Batch, error]) error {
	for batch, err := range batches {
		if err != nil {
			return err
		}
		if err := f.write(batch); err != nil {
			return err
		}
	}
	return nil
}

func (f *Follower) write(batch *tabular.Batch) error {
	if f.files.advance(batch) {
		if err := f.open(f.files.path()); err != nil {
			return err
		}
	}
	if f.log == nil {
		f.expect(sentRows{places: batch.Places})
		return f.writer.Write(batch.Table)
	}
	skipped, position, err := f.log.read(batch.Table)
	if err != nil || position == nil {
		return err
	}
	f.expect(sentRows{batch.Places, skipped})
	return f.writer.WriteBatch(client.Batch{Table: client.Slice(batch.Table, skipped, batch.Rows()), Position: position})
}

// open turns to the next file.
func (f *Follower) open(path string) error {
	if err := f.log.finish(); err != nil {
		return err
	}
	source := cmp.Or(f.Source, sourceOf(path))
	if source == "" {
		f.log = nil
		return nil
	}
	f.log = &logReader{cmd: f.Cmd, source: source, isFile: source != f.Source}
	if !f.Again {
		f.log.model = f.Model
		return nil
	}
	if f.Model.GetPositions()[source] == 0 {
		return nil
	}
	rewind := &pb.UpdateModelRequest{ModelId: f.Model.ModelId, Uid: f.Model.Uid, Positions: map[string]int64{source: 0}}
	_, err := f.Session.UpdateModel(f.Cmd.Context(), rewind)
	return err
}

// IsPipe reports whether an input has no path that a later run could resume under.
func IsPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// sourceOf returns the full path of a regular file, or "" for anything else.
func sourceOf(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path
}

func (f *Follower) expect(rows sentRows) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting[f.tables] = rows
	f.tables++
}

func (f *Follower) acknowledge(ack client.Ack) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.total.Rows += ack.Rows
	f.total.SkippedRows += ack.SkippedRows
	f.total.ExpiredRows += ack.ExpiredRows
	f.total.Version, f.total.Uid = ack.Version, ack.Uid
	rows := f.waiting[ack.Table]
	f.last = rows.places.Of(rows.skipped + ack.End - 1)
	delete(f.waiting, ack.Table-1)
}

// A logReader reads a source from its first row, and passes over those that
// the model has, once it has made sure that they are the same.
type logReader struct {
	cmd    *cobra.Command
	model  *pb.Model // nil counts every row
	source string
	isFile bool // source is a path, which may have changed since

	seen   fingerprint.Checkpoint
	held   fingerprint.Checkpoint // where to resume
	heldAs string                 // the source or file that held is of
	proved bool                   // held has more than a number of rows
}

// read returns how many of a table's rows the model has, and the position of
// the others, if there are any.
func (l *logReader) read(table *pb.Table) (skipped int, position *pb.Position, err error) {
	hashes := fingerprint.Hashes(table)
	if l.seen.Rows == 0 {
		if err := l.resume(hashes[0]); err != nil {
			return 0, nil, err
		}
	}
	skipped = int(min(max(l.held.Rows-l.seen.Rows, 0), int64(len(hashes))))
	l.seen.Add(hashes[:skipped]...)
	if l.proved && l.seen.Rows == l.held.Rows && l.seen.Fingerprint != l.held.Fingerprint {
		return 0, nil, l.differs("its first %s are not the same", report.Count(l.held.Rows, "row"))
	}
	if skipped == len(hashes) {
		return skipped, nil, nil
	}
	first := l.seen.Rows
	l.seen.Add(hashes[skipped:]...)
	return skipped, &pb.Position{Source: l.source, First: first, End: l.seen.Rows, Fingerprint: l.seen.String()}, nil
}

// resume finds where the model left a log that starts with this row.
func (l *logReader) resume(firstRow uint64) error {
	if position, known := l.model.GetPositions()[l.source]; known {
		l.held, l.proved = fingerprint.Parse(l.model.Fingerprints[l.source])
		l.proved = l.proved && l.held.Rows == position
		l.held.Rows, l.heldAs = position, l.source
	} else {
		// A new source may go on from a file that was fitted, or that has moved.
		for _, file := range heldFiles(l.model, l.isFile) {
			if file.First == firstRow && file.Rows > l.held.Rows {
				l.held, l.heldAs, l.proved = file.Checkpoint, file.name, true
			}
		}
	}
	if l.proved && l.held.First != firstRow {
		return l.differs("it starts with another row")
	}
	if l.held.Rows > 0 {
		command.Notify(l.cmd, "Resuming after the %s that the model has from %q.", report.Count(l.held.Rows, "row"), l.heldAs)
	}
	return nil
}

// finish refuses an input that ended among the rows that it passed over, since
// those may have been new.
func (l *logReader) finish() error {
	if l == nil || l.seen.Rows >= l.held.Rows {
		return nil
	}
	if err := l.cmd.Context().Err(); err != nil {
		return err
	}
	return l.differs("it ends after %s", report.Count(l.seen.Rows, "row"))
}

func (l *logReader) differs(format string, args ...any) error {
	return command.BadInput("the model has %s from %q, but this input does not continue them: %s. None of it was added.\n"+
		"If all its rows are new, as after a log is rotated, give --again this once to count them from the first.",
		report.Count(l.held.Rows, "row"), l.heldAs, fmt.Sprintf(format, args...))
}
