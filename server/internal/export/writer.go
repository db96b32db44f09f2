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

	batches      fields // of the frame being filled
	batchesCount int
}

// NewWriter starts an export, with as many of the first origins as fit. The
// parts must follow in order, then the blocks, the pieces, and then the batches.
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
		origins.putOrigin(o)
		if len(origins.data) > maxListBytes {
			origins = fitting
			break
		}
	}
	count.putInts(h.Batches, h.Pieces, h.Blocks)
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10)}
	w.put(order.AppendUint32([]byte(magic), version))
	return w, errors.Join(w.frame(described), w.frame(positions.data), w.frame(origins.data), w.frame(count.data))
}

// WritePart adds a part.
func (w *Writer) WritePart(p Part) error {
	if w.group != nil && *w.group == p.Group {
		p.GroupSteps = nil // the group's first part has them
	}
	w.group = &p.Group
	var head fields
	head.putPartHead(p)
	return w.frame(head.data, p.Sum)
}

// WriteBlock adds a block of kept rows.
func (w *Writer) WriteBlock(b Block) error {
	var head fields
	head.putKey(b.PartKey)
	return w.frame(head.data, b.Data)
}

// WritePiece adds a piece of a Record.
func (w *Writer) WritePiece(p Piece) error {
	var head fields
	head.putPieceHead(p)
	return w.frame(head.data, p.Data)
}

// WriteBatch adds a batch id.
func (w *Writer) WriteBatch(b store.Batch) error {
	w.batches.putBatch(b)
	w.batchesCount++
	if w.batchesCount < batchesPerFrame {
		return nil
	}
	return w.endBatches()
}

func (w *Writer) endBatches() error {
	if w.batchesCount == 0 {
		return nil
	}
	err := w.frame(w.batches.data)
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

func (w *Writer) frame(contents ...[]byte) error {
	size := 0
	for _, content := range contents {
		size += len(content)
	}
	w.put(order.AppendUint32(nil, uint32(size)))
	for _, content := range contents {
		w.put(content)
	}
	_, err := w.out.Write(order.AppendUint32(nil, w.crc))
	return err
}

func (w *Writer) put(data []byte) {
	w.crc = crc32.Update(w.crc, castagnoli, data)
	_, _ = w.out.Write(data)
}
