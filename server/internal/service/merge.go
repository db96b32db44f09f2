package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/solver"
)

// source is an export that has been checked from end to end.
type source struct {
	file      *io.SectionReader
	ancestors []string
	model     *gramianv1.Model
	def       *definition
	digest    []byte // of its parts
	// bytes is the memory of all its sums, and largest that of one.
	bytes, largest int64
}

// merge adds exports to a target in one transaction. It serves MergeModels and ImportModel.
func (s *Service) merge(ctx context.Context, t target, batchID string, position *gramianv1.Position, exports []*io.SectionReader) (result, error) {
	w := &write{target: t, position: position, describe: true, positions: map[string]int64{}}
	mem := s.newMemory()
	defer mem.release()
	var sources []*source
	var bytes, largest int64
	for _, file := range exports {
		src, err := s.inspect(ctx, file)
		if err != nil {
			return result{}, err
		}
		if err := mem.use(ctx, claimBytes*int64(len(src.ancestors))); err != nil {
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
		if err := w.claimSources(batchID, sources); err != nil {
			return result{}, err
		}
	}
	w.parts = func(yield func(solver.Parts, error) bool) {
		for _, src := range sources {
			if !s.readSlices(src, yield) {
				return
			}
		}
	}
	// A slice is held as it was read, as it is stored, and as it will be written.
	if err := mem.use(ctx, 3*min(bytes, s.mergeSliceBytes()+largest)); err != nil {
		return result{}, err
	}
	return s.commitAndWait(ctx, w, mem)
}

func (s *Service) mergeSliceBytes() int64 {
	return min(sliceBytes, s.limits.BatchBytes/4, s.budget.Most()/8)
}

// inspect checks an export as strictly as a request, since anyone can write one.
func (s *Service) inspect(ctx context.Context, file *io.SectionReader) (*source, error) {
	src := &source{file: file}
	r, err := s.reopen(src)
	if err != nil {
		return nil, err
	}
	src.model, src.ancestors = r.Model, r.Ancestors
	if src.def, err = s.restore(src.model); err != nil {
		return nil, err
	}
	if err := src.def.check(); err != nil {
		return nil, err
	}
	if uid, err := uuid.Parse(src.model.GetUid()); err != nil || uid.String() != src.model.GetUid() {
		return nil, &export.FormatError{Problem: "is damaged: its uid is not a UUID"}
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
