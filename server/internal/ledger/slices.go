package ledger

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/format2"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/sum"
)

// sliceParts bounds a slice of small parts with their Records, and so the length of a draft's transaction.
const sliceParts = 2048

// slices yields a source's sums, its blocks and its Records, about sliceBytes at a time, and then its batch ids.
func (src *source) slices(sliceBytes int64) iter.Seq2[slice, error] {
	return func(yield func(slice, error) bool) {
		r, err := src.open()
		if err != nil {
			yield(slice{}, err)
			return
		}
		reader := sliceReader{src: src, r: r, sliceBytes: sliceBytes, partsLeft: src.Model.GetParts(), blocksLeft: src.Blocks, piecesLeft: src.Pieces}
		for {
			s, err := reader.next()
			if errors.Is(err, io.EOF) || !yield(s, err) {
				return
			}
		}
	}
}

// sliceReader cuts a source into slices.
type sliceReader struct {
	src                               *source
	r                                 *export.Reader
	sliceBytes                        int64
	partsLeft, blocksLeft, piecesLeft int64

	// The group being read, and any findings that its sums have from format 2.
	group    string
	findings format2.Group
}

// next returns io.EOF after the last.
func (r *sliceReader) next() (s slice, err error) {
	switch {
	case r.partsLeft > 0:
		return r.readParts()
	case r.blocksLeft > 0:
		return r.readBlocks()
	case r.piecesLeft > 0:
		return r.readRecords()
	}
	s.batches, err = r.r.NextBatches()
	return s, err
}

func (r *sliceReader) readParts() (s slice, err error) {
	s = slice{parts: sum.Parts{}, retention: r.src.retention, runs: map[string][]run{}}
	for bytes := int64(0); r.partsLeft > 0 && bytes <= r.sliceBytes && len(s.parts) < sliceParts; r.partsLeft-- {
		p, err := r.r.NextPart()
		if err != nil {
			return s, err
		}
		total, err := sum.Unmarshal(r.src.def.Design, p.Sum)
		if err != nil {
			return s, err
		}
		if p.Group != r.group {
			if err := r.endGroup(&s); err != nil {
				return s, err
			}
			r.group = p.Group
		}
		r.findings.Add(p.Step, total.Rows(), p.Sum)
		s.parts[design.PartKey(p.PartKey)] = total
		s.noteRuns(p, total.Rows())
		bytes += int64(max(total.Bytes(), len(p.Sum))) // the encoded one may hold findings
	}
	if r.partsLeft == 0 {
		err = r.endGroup(&s)
	}
	return s, err
}

// endGroup gives a slice the Record of the findings in the last group's sums, if they have any.
func (r *sliceReader) endGroup(s *slice) error {
	data, err := r.findings.Record(r.src.def.Spec)
	if err != nil {
		return export.Malformed("cannot be read: %v", err)
	}
	if data != nil {
		s.records = append(s.records, offeredRecord{store.Record{Group: r.group, Data: data}, r.findings.Rows})
	}
	r.findings = format2.Group{}
	return nil
}

func (r *sliceReader) readBlocks() (s slice, err error) {
	for bytes := int64(0); r.blocksLeft > 0 && bytes <= r.sliceBytes && len(s.blocks) < sliceParts; r.blocksLeft-- {
		b, err := r.r.NextBlock()
		if err != nil {
			return s, err
		}
		head := r.src.heads[r.src.Blocks-r.blocksLeft]
		s.blocks = append(s.blocks, Block{design.PartKey(b.PartKey), kept.Block{Head: head, Data: b.Data}})
		bytes += int64(len(b.Data))
	}
	return s, nil
}

func (r *sliceReader) readRecords() (s slice, err error) {
	for bytes := int64(0); r.piecesLeft > 0 && bytes <= r.sliceBytes && len(s.records) < sliceParts; {
		record, err := r.readRecord()
		if err != nil {
			return s, err
		}
		s.records = append(s.records, record)
		bytes += int64(len(record.Data))
	}
	return s, nil
}

func (r *sliceReader) readRecord() (record offeredRecord, err error) {
	for {
		p, err := r.r.NextPiece()
		if err != nil {
			return record, err
		}
		r.piecesLeft--
		if p.Offset == 0 { // inspect has seen that the size is true
			record = offeredRecord{store.Record{Group: p.Group, Data: make([]byte, 0, p.RecordBytes)}, p.GroupRows}
		}
		record.Data = append(record.Data, p.Data...)
		if p.Last() {
			return record, nil
		}
	}
}

// noteRuns takes the runs of a part's group from the export, or else infers them from its steps.
func (s *slice) noteRuns(p export.Part, rows int64) {
	switch {
	case s.retention.steps == 0 || rows == 0:
	case len(p.GroupSteps) == 0:
		s.runs[p.Group] = s.retention.infer(s.runs[p.Group], p.Step)
	case s.runs[p.Group] == nil:
		s.runs[p.Group] = s.retention.loadRuns(p.GroupSteps)
	}
}

// inSlices returns a write that was summed in memory, cut for a draft's transactions.
func (w *Write) inSlices() *Write {
	sorted, offered := InKeyOrder(w.summed.held()), recordsOf(w.summed.Parts, w.summed.Records)
	cut := *w
	cut.slices = w.summed.thenSpooled(func(yield func(slice) bool) {
		parts, records := sorted, offered
		for len(parts) > 0 || len(records) > 0 {
			some := parts[:min(len(parts), sliceParts)]
			s := slice{parts: make(sum.Parts, len(some))}
			for _, p := range some {
				s.parts[design.PartKey(p.PartKey)] = p.Sum
			}
			parts = parts[len(some):]
			// A Record goes with its group's last part, so that the group is written once.
			complete := len(records)
			if len(parts) > 0 {
				complete = sort.Search(len(records), func(i int) bool { return records[i].Group >= parts[0].Group })
			}
			s.records, records = records[:complete], records[complete:]
			if !yield(s) {
				return
			}
		}
		for blocks := range slices.Chunk(w.summed.Blocks, sliceParts) {
			if !yield(slice{blocks: blocks}) {
				return
			}
		}
	})
	return &cut
}

// KeyedSum is a part in memory.
type KeyedSum struct {
	store.PartKey
	Sum *sum.Sum
}

// InKeyOrder lists parts as the store does. It sorts each group's parts apart, so that few comparisons are of text.
func InKeyOrder(parts sum.Parts) []KeyedSum {
	byGroup := map[string][]KeyedSum{}
	for key, s := range parts {
		byGroup[key.Group] = append(byGroup[key.Group], KeyedSum{store.PartKey(key), s})
	}
	sorted := make([]KeyedSum, 0, len(parts))
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		own := byGroup[group]
		slices.SortFunc(own, func(a, b KeyedSum) int {
			if a.Step != b.Step {
				return cmp.Compare(a.Step, b.Step)
			}
			return strings.Compare(a.Label, b.Label)
		})
		sorted = append(sorted, own...)
	}
	return sorted
}
