package export

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

var sample = []Part{
	{PartKey: store.PartKey{Step: math.MinInt64}, Sum: []byte("first")},
	{PartKey: store.PartKey{Group: "a\x00b", Step: -3, Label: "é"}, Sum: []byte{0}, GroupSteps: []int64{-3, 4}},
	{PartKey: store.PartKey{Group: "a\x00b", Step: 4}, Sum: []byte("last"), GroupSteps: []int64{-3, 4}},
}

var header = Header{
	Positions: []store.Position{{
		Source: "log", Next: 9, Spans: []store.Span{{End: 2}, {First: 4, End: 9}}, UnsureBelow: 1, Fingerprint: "f",
		Batches: []store.LogBatch{{Span: store.Span{First: 4, End: 9}, Digest: -7, FirstRow: 11}},
	}},
	Origins: []store.Origin{{OriginKey: store.OriginKey{Kind: store.ModelOrigin, ID: "uid"}, Name: "shard", Digest: []byte{6}}},
}

func batch(i int) store.Batch {
	return store.Batch{ID: strconv.Itoa(i), Digest: []byte{1}, Rows: 2, Skipped: 3, Expired: 4, Expires: time.UnixMicro(5)}
}

var samplePieces = []Piece{
	{Piece: store.Piece{RecordBytes: 3, Data: []byte("one")}, GroupRows: 7},
	{Piece: store.Piece{Group: "a\x00b", RecordBytes: 1, Data: []byte{0}}, GroupRows: 2},
}

func writeWith(t testing.TB, parts []Part, pieces []Piece, batches int) []byte {
	var file bytes.Buffer
	h := header
	h.Model, h.Pieces, h.Batches = &gramianv1.Model{Uid: "u", Parts: int64(len(parts))}, int64(len(pieces)), int64(batches)
	w, err := NewWriter(&file, h)
	for _, p := range parts {
		err = errors.Join(err, w.WritePart(p))
	}
	for _, p := range pieces {
		err = errors.Join(err, w.WritePiece(p))
	}
	for i := range batches {
		err = errors.Join(err, w.WriteBatch(batch(i)))
	}
	if err := errors.Join(err, w.Flush()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func write(t testing.TB, parts []Part) []byte { return writeWith(t, parts, nil, 1) }

type contents struct {
	Header
	parts   []Part
	pieces  []Piece
	batches []store.Batch
}

func read(file []byte) (c contents, err error) {
	r, err := NewReader(bytes.NewReader(file), 100)
	if err != nil {
		return c, err
	}
	c.Header = r.Header
	for range r.Model.GetParts() {
		p, err := r.NextPart()
		if err != nil {
			return c, err
		}
		c.parts = append(c.parts, p)
	}
	for range r.Pieces {
		p, err := r.NextPiece()
		if err != nil {
			return c, err
		}
		c.pieces = append(c.pieces, p)
	}
	for {
		batches, err := r.NextBatches()
		if errors.Is(err, io.EOF) {
			return c, nil
		} else if err != nil {
			return c, err
		}
		c.batches = append(c.batches, batches...)
	}
}

func TestRoundTrip(t *testing.T) {
	for _, parts := range [][]Part{nil, sample} {
		for _, batches := range []int{0, 1, batchesPerFrame, batchesPerFrame + 1} {
			got, err := read(writeWith(t, parts, nil, batches))
			want := contents{Header: header, parts: parts}
			want.Model, want.Batches = got.Model, int64(batches)
			for i := range batches {
				want.batches = append(want.batches, batch(i))
			}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%d parts and %d batches: got %v, %v", len(parts), batches, got.Header, err)
			}
		}
	}
}

func TestEveryCutAndFlippedBitIsRefused(t *testing.T) {
	file := writeWith(t, sample, samplePieces, 1)
	for i := range file {
		if _, err := read(file[:i]); err == nil {
			t.Errorf("accepted the first %d bytes", i)
		}
		for bit := range 8 {
			flipped := slices.Clone(file)
			flipped[i] ^= 1 << bit
			if _, err := read(flipped); err == nil {
				t.Errorf("accepted a flip of bit %d in byte %d", bit, i)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	newer := write(t, sample)
	newer[len(magic)]++
	for want, file := range map[string][]byte{
		"does not start": []byte("x,y\n1,2\n"),
		"upgrade":        newer,
		"bytes follow":   append(write(t, sample), 0),
		"out of order":   write(t, []Part{sample[1], sample[1]}),
		"101 is over":    write(t, []Part{{Sum: make([]byte, 77)}}),
	} {
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPiecesMakeWholeRecordsInOrder(t *testing.T) {
	piece := func(group string, offset, recordBytes int64, bytes int) Piece {
		return Piece{Piece: store.Piece{Group: group, Offset: offset, RecordBytes: recordBytes, Data: make([]byte, bytes)}}
	}
	const full = store.PieceBytes
	first, last := piece("a", 0, full+5, full), piece("a", full, full+5, 5)
	for _, pieces := range [][]Piece{samplePieces, {first, last, piece("b", 0, full, full)}} {
		if got, err := read(writeWith(t, sample, pieces, 0)); err != nil || !reflect.DeepEqual(got.pieces, pieces) {
			t.Errorf("got %d pieces of %d: %v", len(got.pieces), len(pieces), err)
		}
	}
	for name, pieces := range map[string][]Piece{
		"no start":      {last},
		"no end":        {first},
		"another group": {first, piece("b", full, full+5, 5)},
		"another size":  {first, piece("a", full, full+4, 4)},
		"a short piece": {piece("a", 0, 10, 5), piece("a", 5, 10, 5)},
		"a long piece":  {piece("a", 0, 4, 5)},
		"an empty one":  {piece("a", 0, 0, 0)},
		"a group twice": {samplePieces[0], samplePieces[0]},
		"more than fit": {piece("a", 0, 1, 1), piece("b", 0, 1, 1), piece("c", 0, 1, 1), piece("d", 0, 1, 1)},
	} {
		if _, err := read(writeWith(t, sample, pieces, 0)); err == nil || !strings.Contains(err.Error(), "piece") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func soundPiece() []byte {
	var f fields
	f.putPieceHead(samplePieces[0])
	return append(f.data, samplePieces[0].Data...)
}

func FuzzReader(f *testing.F) {
	f.Add(writeWith(f, sample, samplePieces, 1))
	f.Add(soundPiece())
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00g\x00\x00\x00\x00sum"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Random bytes never pass a checksum, so they are also tried as each frame of a sound file.
		files := [][]byte{data}
		for format, sound := range map[uint32][][]byte{
			1:       {{0x40, 1}, nil, make([]byte, 16)},                                                                                         // one part
			2:       {{0x40, 1}, nil, nil, order.AppendUint64(nil, 1), make([]byte, 16), make([]byte, 40)},                                      // and one batch
			version: {{0x40, 1}, nil, nil, order.AppendUint64(order.AppendUint64(nil, 1), 1), make([]byte, 24), soundPiece(), make([]byte, 40)}, // and one piece
		} {
			for place := range sound {
				var file bytes.Buffer
				w := &Writer{out: bufio.NewWriter(&file)}
				w.put(order.AppendUint32([]byte(magic), format))
				for _, frame := range slices.Concat(sound[:place], [][]byte{data}, sound[place+1:]) {
					_ = w.frame(frame)
				}
				if err := w.Flush(); err != nil {
					t.Fatal(err)
				}
				files = append(files, file.Bytes())
			}
		}
		for _, file := range files {
			if _, err := read(file); err != nil && model.Refusal(err) == nil {
				t.Errorf("an untyped error: %v", err)
			}
		}
	})
}
