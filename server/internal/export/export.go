package export

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

const (
	magic   = "\x89GRAMIAN\r\n\x1a\n" // as in PNG, a transfer as text breaks it
	version = 3

	// maxModelBytes bounds the one frame that is decoded as protobuf, which can
	// take many times its size in memory.
	maxModelBytes = 4 << 20
	// maxListBytes bounds a frame of positions, origins or batches, or a piece.
	maxListBytes = 16 << 20
	// batchesPerFrame keeps a frame of the longest ids well within that.
	batchesPerFrame = 2048

	// maxGroupSteps bounds what a group remembers for its retention.
	maxGroupSteps = 128

	// MaxOrigins is how many origins of each kind an export is offered.
	MaxOrigins = 1 << 17
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Header is all of an export that comes before its parts.
type Header struct {
	Model     *gramianv1.Model
	Positions []store.Position
	// Origins lose their versions and rows.
	Origins []store.Origin
	// The parts are followed by so many blocks of kept rows, pieces of Records and batch ids, in that order.
	Blocks, Pieces, Batches int64
}

// Part is one part of an export.
type Part struct {
	store.PartKey
	Sum []byte
	// GroupSteps are the [store.Group.Steps] of its group. Formats 1 and 2 have none.
	GroupSteps []int64
}

// Block is some of the rows that a model keeps of one part.
type Block struct {
	store.PartKey
	Data []byte
}

// Piece is some of a group's Record.
type Piece struct {
	store.Piece
	// GroupRows are the rows of the group's parts. Only a Record's first piece has them.
	GroupRows int64
}

// Malformed says why bytes are not a whole export.
func Malformed(format string, args ...any) error {
	return model.Errorf(model.BadExport, "the export "+format, args...)
}

// fields is the content of a frame. Reading past its end gives zeros, and sets cut.
type fields struct {
	data   []byte
	cut    bool
	format uint32 // of a frame that is read
}

func (f *fields) putInts(values ...int64) {
	for _, n := range values {
		f.data = order.AppendUint64(f.data, uint64(n))
	}
}

func (f *fields) putTexts(values ...string) {
	for _, text := range values {
		f.data = append(order.AppendUint32(f.data, uint32(len(text))), text...)
	}
}

func (f *fields) take(size int64) []byte {
	if size > int64(len(f.data)) {
		f.data, f.cut = nil, true
		return make([]byte, 8)
	}
	taken := f.data[:size]
	f.data = f.data[size:]
	return taken
}

func (f *fields) int() int64 { return int64(order.Uint64(f.take(8))) }

func (f *fields) text() string { return string(f.take(int64(order.Uint32(f.take(4))))) }

func (f *fields) putKey(key store.PartKey) {
	f.putInts(key.Step)
	f.putTexts(key.Group, key.Label)
}

func (f *fields) key() store.PartKey {
	return store.PartKey{Step: f.int(), Group: f.text(), Label: f.text()}
}

// putPartHead puts all of a part but its sum.
func (f *fields) putPartHead(p Part) {
	f.putKey(p.PartKey)
	f.putInts(int64(len(p.GroupSteps)))
	f.putInts(p.GroupSteps...)
}

func (f *fields) part() Part {
	p := Part{PartKey: f.key()}
	if f.format >= 3 {
		p.GroupSteps = counted(f, f.int)
	}
	p.Sum = f.data
	return p
}

// putPieceHead puts all of a piece but its data.
func (f *fields) putPieceHead(p Piece) {
	f.putTexts(p.Group)
	f.putInts(p.Offset, p.RecordBytes, p.GroupRows)
}

func (f *fields) piece() Piece {
	p := Piece{Piece: store.Piece{Group: f.text(), Offset: f.int(), RecordBytes: f.int()}, GroupRows: f.int()}
	p.Data = f.data
	return p
}

// counted reads a count, and then that many values.
func counted[T any](f *fields, read func() T) (values []T) {
	for left := f.int(); left > 0 && !f.cut; left-- {
		values = append(values, read())
	}
	return values
}

func (f *fields) span() store.Span { return store.Span{First: f.int(), End: f.int()} }

func (f *fields) putPosition(p store.Position) {
	f.putTexts(p.Source, p.Fingerprint)
	f.putInts(p.Next, p.UnsureBelow, int64(len(p.Spans)))
	for _, s := range p.Spans {
		f.putInts(s.First, s.End)
	}
	f.putInts(int64(len(p.Batches)))
	for _, b := range p.Batches {
		f.putInts(b.First, b.End, b.Digest, b.FirstRow)
	}
}

func (f *fields) position() store.Position {
	p := store.Position{Source: f.text(), Fingerprint: f.text(), Next: f.int(), UnsureBelow: f.int()}
	p.Spans = counted(f, f.span)
	if f.format >= 3 {
		p.Batches = counted(f, func() store.LogBatch { return store.LogBatch{Span: f.span(), Digest: f.int(), FirstRow: f.int()} })
	}
	return p
}

func (f *fields) putOrigin(o store.Origin) {
	f.putInts(int64(o.Kind))
	f.putTexts(o.ID, o.Name, string(o.Digest))
}

func (f *fields) origin() store.Origin {
	o := store.Origin{OriginKey: store.OriginKey{Kind: store.OriginKind(f.int()), ID: f.text()}, Name: f.text()}
	if f.format >= 3 {
		o.Digest = []byte(f.text())
	}
	return o
}

// batchBytes is the size of a batch, apart from its id.
const batchBytes = 4 + 4 + 16 + 4*8

func (f *fields) putBatch(b store.Batch) {
	f.putTexts(b.ID, string(b.Digest))
	f.putInts(b.Rows, b.Skipped, b.Expired, b.Expires.UnixMicro())
}

func (f *fields) batch() store.Batch {
	return store.Batch{ID: f.text(), Digest: []byte(f.text()), Rows: f.int(), Skipped: f.int(), Expired: f.int(), Expires: time.UnixMicro(f.int())}
}
