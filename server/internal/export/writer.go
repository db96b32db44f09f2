package export

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"

	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/store"
)

// Writer writes an export.
type Writer struct {
	out *bufio.Writer // keeps its first error for Flush
	crc uint32

	group *string // of the last part

	batches      fields // of the record being filled
	batchesCount int
}

// NewWriter starts an export, with as many of the first origins as fit. The
// parts must follow in order, and then the batches.
func NewWriter(out io.Writer, h Header) (*Writer, error) {
	described, err := proto.MarshalOptions{Deterministic: true}.Marshal(h.Model)
	if err != nil {
		return nil, err
	}
	var positions, origins, count fields
	for _, p := range h.Positions {
		positions.putPosition(p)
	}
	for _, o := range h.Origins {
		fitting := origins
		if origins.putOrigin(o); len(origins.data) > maxListBytes {
			origins = fitting
			break
		}
	}
	count.putInts(h.Batches)
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	w.put(order.AppendUint32([]byte(magic), version))
	return w, errors.Join(w.record(described), w.record(positions.data), w.record(origins.data), w.record(count.data))
}

// WritePart adds a part.
func (w *Writer) WritePart(p Part) error {
	if w.group != nil && *w.group == p.Group {
		p.GroupSteps = nil // the group's first part has them
	}
	w.group = &p.Group
	var head fields
	head.putPartHead(p)
	return w.record(head.data, p.Sum)
}

// WriteBatch adds a batch id.
func (w *Writer) WriteBatch(b store.Batch) error {
	w.batches.putBatch(b)
	if w.batchesCount++; w.batchesCount < batchesPerRecord {
		return nil
	}
	return w.endBatches()
}

func (w *Writer) endBatches() error {
	if w.batchesCount == 0 {
		return nil
	}
	err := w.record(w.batches.data)
	w.batches.data, w.batchesCount = w.batches.data[:0], 0
	return err
}

// Flush ends the export.
func (w *Writer) Flush() error {
	if err := w.endBatches(); err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *Writer) record(pieces ...[]byte) error {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	w.put(order.AppendUint32(nil, uint32(size)))
	for _, piece := range pieces {
		w.put(piece)
	}
	_, err := w.out.Write(order.AppendUint32(nil, w.crc))
	return err
}

func (w *Writer) put(data []byte) {
	w.crc = crc32.Update(w.crc, castagnoli, data)
	_, _ = w.out.Write(data)
}
