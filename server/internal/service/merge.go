package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/solver"
)

// source is an export that has been checked from end to end.
type source struct {
	file   *io.SectionReader
	model  *gramianv1.Model
	def    *definition
	digest []byte // of its parts
	// bytes is the memory of all its sums, and largest that of one.
	bytes, largest int64
}

// sourceClaimID is how a model remembers that it holds another's rows. No batch id has the byte 0xff.
func sourceClaimID(uid string) string { return "\xff" + uid }

// merge adds exports to a target in one transaction. It serves MergeModels and ImportModel.
func (s *Service) merge(ctx context.Context, t target, batchID string, position *gramianv1.Position, exports []*io.SectionReader) (result, error) {
	w := &write{target: t, position: position, describe: true, positions: map[string]int64{}}
	var sources []*source
	var bytes, largest int64
	for _, file := range exports {
		src, err := s.inspect(ctx, file)
		if err != nil {
			return result{}, err
		}
		if w.def, err = cmp.Or(w.def, src.def).combine(src.def); err != nil {
			return result{}, err
		}
		for name, next := range src.model.GetPositions() {
			w.positions[name] = max(w.positions[name], next)
		}
		sources, bytes, largest = append(sources, src), bytes+src.bytes, max(largest, src.largest)
	}
	if position == nil || batchID != "" {
		w.claims, w.marks = mergeClaims(t.mode, batchID, sources)
	}
	w.parts = func(yield func(solver.Parts, error) bool) {
		for _, src := range sources {
			if !s.readSlices(src, yield) {
				return
			}
		}
	}
	// A slice is held as it was read, as it is stored, and as it will be written.
	mem := s.newMemory()
	if err := mem.use(ctx, 3*min(bytes, s.mergeSliceBytes()+largest)); err != nil {
		return result{}, err
	}
	return s.commitAndWait(ctx, w, mem)
}

func (s *Service) mergeSliceBytes() int64 {
	return min(sliceBytes, s.limits.BatchBytes/4, s.budget.Most()/8)
}

// mergeClaims makes a merge count once. Without a batch id, adding is refused if
// the target holds any of the sources already. Replacing can count nothing twice,
// so it is a duplicate only while the target is as that same call left it.
func mergeClaims(mode gramianv1.IfExists, batchID string, sources []*source) (claims, marks []claim) {
	for _, src := range sources {
		name := cmp.Or(src.model.GetModelId(), "the export")
		marks = append(marks, claim{id: sourceClaimID(src.model.GetUid()), digest: src.digest, source: name})
	}
	slices.SortFunc(marks, func(a, b claim) int { return cmp.Compare(a.id, b.id) })
	all := xxh3.New()
	for _, mark := range marks {
		_, _ = all.Write(append([]byte(mark.id), mark.digest...))
	}
	digest := all.Sum128().Bytes()
	switch {
	case batchID != "":
		return []claim{{id: batchID, digest: digest[:]}}, marks
	case mode == replace || mode == replaceParts:
		return []claim{{id: "\xfe" + mode.String(), digest: digest[:], repeatable: true}}, marks
	}
	return marks, nil
}

// inspect checks an export as strictly as a request, since anyone can write one.
func (s *Service) inspect(ctx context.Context, file *io.SectionReader) (*source, error) {
	src := &source{file: file}
	r, err := s.reopen(src)
	if err != nil {
		return nil, err
	}
	src.model = r.Model
	if src.def, err = s.restore(src.model); err != nil {
		return nil, err
	}
	if err := cmp.Or(src.def.check(), s.checkKey("the export's uid", src.model.GetUid())); err != nil {
		return nil, err
	}
	for name, next := range src.model.GetPositions() {
		if err := s.checkPosition(&gramianv1.Position{Source: name, End: next}); err != nil {
			return nil, err
		}
	}
	content := xxh3.New()
	for ctx.Err() == nil {
		key, data, err := r.Next()
		if errors.Is(err, io.EOF) {
			digest := content.Sum128().Bytes()
			src.digest = digest[:]
			return src, nil
		} else if err != nil {
			return nil, err
		}
		if err := s.checkPartKey(solver.PartKey(key)); err != nil {
			return nil, err
		}
		sum, err := src.def.design.UnmarshalSum(data)
		if err != nil {
			return nil, &export.FormatError{Problem: fmt.Sprintf("cannot be read: %v", err)}
		}
		if !src.def.couldHold(solver.PartKey(key), sum) {
			return nil, &export.FormatError{Problem: "is damaged: a part's key does not match its spec"}
		}
		if _, err := src.def.design.Widen(nil, sum); err != nil {
			return nil, err
		}
		_, _ = content.Write(fmt.Appendf(nil, "%q%d%q", key.Group, key.Step, key.Label))
		_, _ = content.Write(data)
		src.bytes, src.largest = src.bytes+int64(sum.Bytes()), max(src.largest, int64(sum.Bytes()))
	}
	return nil, ctx.Err()
}

func (s *Service) reopen(src *source) (*export.Reader, error) {
	return export.NewReader(io.NewSectionReader(src.file, 0, src.file.Size()), s.limits.BatchBytes)
}

// couldHold reports whether summing under this definition could give such a part.
func (d *definition) couldHold(key solver.PartKey, sum *solver.Sum) bool {
	values, partitioned := solver.GroupValues(key.Group), d.spec.GetPartitionBy() != ""
	keyless := d.grouped() && key.Group == "" || key.Step == solver.NoStep || partitioned && key.Label == ""
	validStep := key.Step == 0 || d.timed() && (key.Step == solver.NoStep || -1<<53 <= key.Step && key.Step <= 1<<53)
	validGroup := key.Group == "" || len(values) == len(d.spec.GetGroupBy()) && solver.GroupKey(values...) == key.Group
	return validStep && validGroup && (partitioned || key.Label == "") && (!keyless || sum.Rows() == 0) &&
		utf8.ValidString(key.Group) && utf8.ValidString(key.Label)
}

// readSlices yields a source's sums a slice at a time, and reports whether to go on.
func (s *Service) readSlices(src *source, yield func(solver.Parts, error) bool) bool {
	r, err := s.reopen(src)
	parts, bytes := solver.Parts{}, int64(0)
	for err == nil {
		key, data, readErr := r.Next()
		if errors.Is(readErr, io.EOF) {
			return yield(parts, nil)
		} else if err = readErr; err != nil {
			break
		}
		if bytes >= s.mergeSliceBytes() {
			if !yield(parts, nil) {
				return false
			}
			parts, bytes = solver.Parts{}, 0
		}
		var sum *solver.Sum
		if sum, err = src.def.design.UnmarshalSum(data); err == nil {
			parts[solver.PartKey(key)], bytes = sum, bytes+int64(sum.Bytes())
		}
	}
	yield(nil, err)
	return false
}
