package export

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// Reader reads an export, and hands over nothing that its checksum does not cover.
type Reader struct {
	Header

	in                             *bufio.Reader
	format, crc                    uint32
	maxPartBytes                   int64
	frames                         int64 // read so far
	parts, blocks, pieces, batches int64
	least                          store.PartKey // that the next part may have
	groupSteps                     []int64       // of the last part
	lastBlock                      store.PartKey
	lastPiece                      store.Piece
}

// NewReader reads an export's header.
func NewReader(in io.Reader, maxPartBytes int64) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(in, 64<<10), maxPartBytes: maxPartBytes, least: store.FirstKey}
	start, err := r.in.Peek(len(magic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) != magic {
		return nil, Malformed("does not start as a Gramian export does")
	}
	if start, err = r.take(int64(len(magic) + 4)); err != nil {
		return nil, err
	}
	r.format = order.Uint32(start[len(magic):])
	if r.format < 1 || r.format > version {
		return nil, Malformed("is in format %d, and this server reads formats up to %d; upgrade the server", r.format, version)
	}
	described, err := r.boundedFrame(maxModelBytes)
	if err != nil {
		return nil, err
	}
	r.Model = &gramianv1.Model{}
	if proto.Unmarshal(described, r.Model) != nil || r.Model.GetParts() < 0 {
		return nil, Malformed("is damaged: its header is not a model")
	}
	if r.format == 1 {
		return r, r.readFormat1()
	}
	return r, r.readLists()
}

func (r *Reader) readLists() (err error) {
	if r.Positions, err = readList(r, (*fields).position); err != nil {
		return err
	}
	if r.Origins, err = readList(r, (*fields).origin); err != nil {
		return err
	}
	counts, err := readList(r, (*fields).int)
	if err != nil {
		return err
	}
	if r.format == 2 {
		counts = append(counts, 0, 0) // it has no Records and no blocks
	}
	if len(counts) != 3 || slices.Min(counts) < 0 {
		return Malformed("is damaged: it has no count of batch ids, pieces and blocks")
	}
	r.Batches, r.Pieces, r.Blocks = counts[0], counts[1], counts[2]
	if r.Blocks > 0 && (r.Blocks > r.Model.GetBytes()/leastBlockBytes || !r.Model.GetSpec().GetKeepRows()) {
		return Malformed("is damaged: it counts more blocks than its model could have")
	}
	if r.Pieces > 0 && r.Pieces > r.Model.GetParts()+r.Model.GetBytes()/store.PieceBytes {
		return Malformed("is damaged: it counts more pieces than its model could have")
	}
	return nil
}

// readFormat1 reads the uids of the merged models. That format kept no gaps in a log, and no batch ids.
func (r *Reader) readFormat1() (err error) {
	positions := r.Model.GetPositions()
	for _, source := range slices.Sorted(maps.Keys(positions)) {
		next := positions[source]
		r.Positions = append(r.Positions, store.Position{Source: source, Next: next, Spans: []store.Span{{End: next}}})
	}
	r.Origins, err = readList(r, func(f *fields) store.Origin {
		var uid uuid.UUID
		copy(uid[:], f.take(int64(len(uid))))
		return store.Origin{OriginKey: store.OriginKey{Kind: store.ModelOrigin, ID: uid.String()}, Name: uid.String()}
	})
	return err
}

func readList[T any](r *Reader, read func(*fields) T) (list []T, err error) {
	f := fields{format: r.format}
	if f.data, err = r.boundedFrame(maxListBytes); err != nil {
		return nil, err
	}
	for len(f.data) > 0 && len(list) < 2*MaxOrigins {
		list = append(list, read(&f))
	}
	if f.cut || len(f.data) > 0 {
		return nil, Malformed("is damaged: frame %d is not a whole list", r.frames)
	}
	return list, nil
}

func (r *Reader) boundedFrame(maxBytes int64) ([]byte, error) {
	data, err := r.frame(maxBytes)
	if e, ok := errors.AsType[*model.Error](err); ok && e.Reason == model.OverLimit {
		return nil, Malformed("is damaged: frame %d is too long", r.frames)
	}
	return data, err
}

// MaxBytes returns the most that can follow the header, if that is true and no
// group's key, label or batch id is longer than keyBytes.
func (r *Reader) MaxBytes(keyBytes int) int64 {
	const framing, partHead, pieceHead = 4 + 4, 8 + 4 + 4 + 8 + 8*maxGroupSteps, 4 + 3*8
	return r.Model.GetBytes() + r.Model.GetParts()*int64(framing+partHead+2*keyBytes) +
		r.Blocks*int64(framing+partHead+2*keyBytes) + r.Pieces*int64(framing+pieceHead+keyBytes) + r.Batches*int64(framing+batchBytes+keyBytes)
}

// NextPart returns the next part, and io.EOF after the last.
func (r *Reader) NextPart() (p Part, err error) {
	if r.parts == r.Model.GetParts() {
		return p, io.EOF
	}
	r.parts++
	f := fields{format: r.format}
	if f.data, err = r.frame(r.maxPartBytes); err != nil {
		return p, err
	}
	p = f.part()
	if f.cut || p.Compare(r.least) < 0 || len(p.GroupSteps) > maxGroupSteps {
		return p, Malformed("is damaged: part %d is malformed or out of order", r.parts)
	}
	if r.parts > 1 && p.Group == r.least.Group {
		p.GroupSteps = r.groupSteps
	}
	r.least, r.groupSteps = p.Next(), p.GroupSteps
	return p, nil
}

// leastBlockBytes is less than any block takes.
const leastBlockBytes = 8

// NextBlock returns the next of the blocks that follow the parts, and io.EOF after the last.
func (r *Reader) NextBlock() (b Block, err error) {
	if r.blocks == r.Blocks {
		return b, io.EOF
	}
	r.blocks++
	f := fields{format: r.format}
	if f.data, err = r.frame(r.maxPartBytes); err != nil {
		return b, err
	}
	b.PartKey = f.key()
	b.Data = f.data
	if f.cut || r.blocks > 1 && b.Compare(r.lastBlock) < 0 {
		return b, Malformed("is damaged: block %d of its rows is malformed or out of order", r.blocks)
	}
	r.lastBlock = b.PartKey
	return b, nil
}

// NextPiece returns the next of the pieces that follow the blocks, and io.EOF after the last.
func (r *Reader) NextPiece() (p Piece, err error) {
	if r.pieces == r.Pieces {
		return p, io.EOF
	}
	r.pieces++
	f := fields{format: r.format}
	if f.data, err = r.boundedFrame(maxListBytes); err != nil {
		return p, err
	}
	p = f.piece()
	inOrder := r.pieces == 1 || p.Offset > 0 || p.Group > r.lastPiece.Group
	unfinished := r.pieces == r.Pieces && !p.Last()
	if f.cut || !inOrder || unfinished || !p.Follows(r.lastPiece) {
		return p, Malformed("is damaged: piece %d of its records is malformed or out of order", r.pieces)
	}
	r.lastPiece = p.Piece
	return p, nil
}

// NextBatches returns some of the batch ids that follow the pieces, and io.EOF
// once the whole export has been read.
func (r *Reader) NextBatches() ([]store.Batch, error) {
	if r.batches == r.Batches {
		if _, err := r.in.Peek(1); err != nil {
			return nil, err
		}
		return nil, Malformed("is damaged: bytes follow its end")
	}
	batches, err := readList(r, (*fields).batch)
	if err != nil {
		return nil, err
	}
	if int64(len(batches)) != min(batchesPerFrame, r.Batches-r.batches) {
		return nil, Malformed("is damaged: frame %d has the wrong number of batch ids", r.frames)
	}
	r.batches += int64(len(batches))
	return batches, nil
}

func (r *Reader) frame(maxBytes int64) ([]byte, error) {
	r.frames++
	prefix, err := r.take(4)
	if err != nil {
		return nil, err
	}
	size := int64(order.Uint32(prefix))
	if err := model.CheckLimit(limits.BatchBytes, "the bytes of a part, unless the export is damaged", size, maxBytes); err != nil {
		return nil, err
	}
	data, err := r.take(size)
	if err != nil {
		return nil, err
	}
	want := r.crc
	checksum, err := r.take(4)
	if err != nil {
		return nil, err
	}
	r.crc = want
	if order.Uint32(checksum) != want {
		return nil, Malformed("is damaged: the checksum of frame %d is wrong", r.frames)
	}
	return data, nil
}

// take grows its buffer as bytes arrive, so a false length costs little memory.
func (r *Reader) take(size int64) (data []byte, err error) {
	for have := 0; int64(have) < size; have = len(data) {
		more := int(min(size-int64(have), int64(max(have, 64<<10))))
		data = slices.Grow(data, more)[:have+more]
		if _, err := io.ReadFull(r.in, data[have:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, Malformed("is cut short")
		} else if err != nil {
			return nil, err
		}
	}
	r.crc = crc32.Update(r.crc, castagnoli, data)
	return data, nil
}
