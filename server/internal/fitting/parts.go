package fitting

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// mostPartBytes is the size at which a fit's labels move to a file, however much memory it may have.
const mostPartBytes = 160 << 20

// partSpool keeps the sums of a fit that has too many labels for memory. They come in runs, which
// it sorts into a file and merges from there, so that the store is given each part once, in order.
type partSpool struct {
	mostBytes int64

	mu     sync.Mutex // since runs are added on all cores
	def    *model.Definition
	totals sum.Parts // one for each group
	file   *spool.File
	runs   []*io.SectionReader
}

// A filedPart is its head, and then its group, its label and its encoded sum.
type filedPart struct {
	store.PartKey
	first refusal.Place
	sum   []byte
}

// add files a run, and takes its sums over.
func (s *partSpool) add(ctx context.Context, d *model.Definition, parts sum.Parts) (err error) {
	if err := ledger.CheckKeys(d, parts); err != nil {
		return err
	}
	run, totals := make([]byte, 0, parts.Bytes()/2), sum.Parts{}
	for _, p := range ledger.InKeyOrder(parts) {
		data, err := p.Sum.MarshalBinary()
		if err != nil {
			return err
		}
		run = filedPart{p.PartKey, p.Sum.First(), data}.appendTo(run)
		if err := addPart(totals, design.PartKey{Group: p.Group}, p.Sum); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = spool.NewFile(); err != nil {
			return err
		}
		s.totals = sum.Parts{}
	}
	start, before := s.file.Size(), s.totals.Bytes()
	if err := model.CheckLimit(limits.SpoolBytes, "the bytes of this fit's sums", start+int64(len(run)), s.mostBytes); err != nil {
		return err
	}
	if _, err := s.file.Write(run); err != nil {
		return err
	}
	s.def, s.runs = d, append(s.runs, s.file.Since(start))
	return cmp.Or(s.totals.Add(totals), sum.Meter(ctx, s.totals.Bytes()-before))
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

// spooled yields each part's whole sum, some at a time. It adds up the next ones while its caller stores those.
func (s *partSpool) spooled(yield func(sum.Parts, error) bool) {
	ready, stop := make(chan sum.Parts), make(chan struct{})
	var adder errgroup.Group
	adder.Go(func() error {
		defer close(ready)
		return panics.Catch(func() error { return s.addUp(ready, stop) })
	})
	defer func() {
		close(stop)
		_ = adder.Wait() // so that the file outlasts it
	}()
	for some := range ready {
		if !yield(some, nil) {
			return
		}
	}
	if err := adder.Wait(); err != nil {
		yield(nil, err)
	}
}

func (s *partSpool) addUp(ready chan<- sum.Parts, stop <-chan struct{}) error {
	const mostAtOnce = 4096
	some, bytes := sum.Parts{}, 0
	send := func() bool {
		select {
		case ready <- some:
			some, bytes = make(sum.Parts, len(some)), 0
			return true
		case <-stop:
			return false
		}
	}
	for p, err := range s.merged {
		if err != nil {
			return err
		}
		full := len(some) == mostAtOnce || bytes > model.SliceBytes/4
		if full && some[design.PartKey(p.PartKey)] == nil && !send() {
			return nil
		}
		if err := s.addTo(some, p); err != nil {
			return err
		}
		bytes += len(p.sum)
	}
	send()
	return nil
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

// A head has a part's step, its first row, and the lengths of what follows.
type head [5]int64

func (p filedPart) appendTo(b []byte) []byte {
	for _, n := range (head{p.Step, int64(p.first), int64(len(p.Group)), int64(len(p.Label)), int64(len(p.sum))}) {
		b = binary.AppendVarint(b, n)
	}
	return append(append(append(b, p.Group...), p.Label...), p.sum...)
}

// runReader is at one part of a run.
type runReader struct {
	filedPart
	in   *bufio.Reader
	body []byte
}

func newRunReader(run *io.SectionReader) *runReader {
	const bufferBytes = 32 << 10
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
	r.filedPart = filedPart{key, refusal.Place(h[1]), r.body[data:]}
	return nil
}
