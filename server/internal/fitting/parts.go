package fitting

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// mostPartBytes is the size at which a fit's labels move to a file, however much memory it may have.
const mostPartBytes = 160 << 20

// partSpool keeps the sums of a fit that has too many labels for memory. They come in runs, which
// it sorts into a file and merges from there, so that the store is given each part once, in order.
type partSpool struct {
	mostBytes int64

	def    *model.Definition
	totals sum.Parts // one for each group
	file   *spool.File
	runs   []*io.SectionReader
}

// A filedPart is its head, and then its group, its label and its encoded sum.
type filedPart struct {
	store.PartKey
	first design.Place
	sum   []byte
}

// add files a run, and takes its sums over.
func (s *partSpool) add(ctx context.Context, d *model.Definition, parts sum.Parts) (err error) {
	if err := ledger.CheckKeys(d, parts); err != nil {
		return err
	}
	if s.file == nil {
		if s.file, err = spool.NewFile(); err != nil {
			return err
		}
		s.totals = sum.Parts{}
	}
	s.def = d
	before := s.totals.Bytes()
	start, w := s.file.Size(), bufio.NewWriterSize(s.file, bufferBytes)
	for _, p := range ledger.InKeyOrder(parts) {
		data, err := p.Sum.MarshalBinary()
		if err != nil {
			return err
		}
		filedPart{p.PartKey, p.Sum.First(), data}.write(w)
		if err := addPart(s.totals, design.PartKey{Group: p.Group}, p.Sum); err != nil {
			return err
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	s.runs = append(s.runs, s.file.Since(start))
	return cmp.Or(model.CheckLimit(limits.SpoolBytes, "the bytes of this fit's sums", s.file.Size(), s.mostBytes), sum.Meter(ctx, s.totals.Bytes()-before))
}

// merged yields the parts of all the runs, in order. Each lasts until the next.
func (s *partSpool) merged(yield func(filedPart, error) bool) {
	var readers []*runReader // in order of their parts
	advance := func(r *runReader) error {
		if err := r.next(); err != nil {
			return err
		}
		at, _ := slices.BinarySearchFunc(readers, r, func(a, b *runReader) int { return a.Compare(b.PartKey) })
		readers = slices.Insert(readers, at, r)
		return nil
	}
	for _, run := range s.runs {
		if err := advance(newRunReader(run)); err != nil && !errors.Is(err, io.EOF) {
			yield(filedPart{}, err)
			return
		}
	}
	for len(readers) > 0 {
		r := readers[0]
		readers = slices.Delete(readers, 0, 1)
		if !yield(r.filedPart, nil) {
			return
		}
		if err := advance(r); err != nil && !errors.Is(err, io.EOF) {
			yield(filedPart{}, err)
			return
		}
	}
}

// checkLabels refuses a value of theirs that the rows spell in two ways.
func (s *partSpool) checkLabels(ctx context.Context) error {
	d := s.def.Design
	if d.KeepsSpellings() {
		return nil
	}
	for i, column := range d.LabelColumns() {
		values, err := s.labelValues(ctx, i)
		if err := cmp.Or(err, values.Check(d, []string{column}, nil)); err != nil {
			return err
		}
	}
	return nil
}

func (s *partSpool) labelValues(ctx context.Context, column int) (sum.SentKeys, error) {
	const valueBytes, atOnce = 112, 1024 // in the map, and then in the check
	values, counted := sum.SentKeys{}, 0
	for p, err := range s.merged {
		if err == nil && len(values) == counted {
			counted += atOnce
			err = sum.Meter(ctx, atOnce*int64(valueBytes+len(p.Label)))
		}
		if err != nil {
			return nil, err
		}
		if p.Label != "" {
			values.Add(design.GroupKey(s.def.Design.SplitLabel(p.Label)[column]), p.first)
		}
	}
	return values, nil
}

// spooled yields each part's whole sum, some at a time.
func (s *partSpool) spooled(yield func(sum.Parts, error) bool) {
	const mostAtOnce = 2048
	some, bytes := sum.Parts{}, 0
	for p, err := range s.merged {
		key := design.PartKey(p.PartKey)
		if err == nil && some[key] == nil && (len(some) == mostAtOnce || bytes > model.SliceBytes/4) {
			if !yield(some, nil) {
				return
			}
			some, bytes = sum.Parts{}, 0
		}
		if err == nil {
			err = s.addTo(some, p)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		bytes += len(p.sum)
	}
	yield(some, nil)
}

func (s *partSpool) addTo(parts sum.Parts, p filedPart) error {
	part, err := sum.Unmarshal(s.def.Design, p.sum)
	if err != nil {
		return err
	}
	return addPart(parts, design.PartKey(p.PartKey), part)
}

// addPart may take the part over.
func addPart(parts sum.Parts, key design.PartKey, part *sum.Sum) error {
	if total := parts[key]; total != nil {
		return total.Add(part)
	}
	parts[key] = part
	return nil
}

func (s *partSpool) close() {
	if s.file != nil {
		s.file.Close()
	}
}

const bufferBytes = 32 << 10

// A head has a part's step, its first row, and the lengths of what follows.
type head [5]int64

// write leaves any error to the writer's Flush.
func (p filedPart) write(w *bufio.Writer) {
	b := w.AvailableBuffer()
	for _, n := range (head{p.Step, int64(p.first), int64(len(p.Group)), int64(len(p.Label)), int64(len(p.sum))}) {
		b = binary.AppendVarint(b, n)
	}
	_, _ = w.Write(append(append(append(b, p.Group...), p.Label...), p.sum...))
}

// runReader is at one part of a run.
type runReader struct {
	filedPart
	in   *bufio.Reader
	body []byte
}

func newRunReader(run *io.SectionReader) *runReader {
	return &runReader{in: bufio.NewReaderSize(io.NewSectionReader(run, 0, run.Size()), bufferBytes)}
}

// next returns io.EOF after the last.
func (r *runReader) next() (err error) {
	var h head
	for i := range h {
		if h[i], err = binary.ReadVarint(r.in); err != nil {
			return err
		}
	}
	label, data, end := h[2], h[2]+h[3], h[2]+h[3]+h[4]
	r.body = slices.Grow(r.body[:0], int(end))[:end]
	if _, err := io.ReadFull(r.in, r.body); err != nil {
		return err
	}
	key := store.PartKey{Group: string(r.body[:label]), Step: h[0], Label: string(r.body[label:data])}
	r.filedPart = filedPart{key, design.Place(h[1]), r.body[data:]}
	return nil
}
