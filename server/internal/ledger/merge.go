package ledger

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// Import adds an export to a target, all or nothing.
func (l *Ledger) Import(ctx context.Context, t Target, batch string, position *gramianv1.Position, in io.Reader) (Result, error) {
	file, err := spool.NewFile()
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	if err := l.download(file, in); err != nil {
		return Result{}, err
	}
	return l.merge(ctx, t, mergeRequest{batch: batch, position: position}, []*io.SectionReader{file.Since(0)})
}

// download spools an export, but no more of it than its header accounts for.
func (l *Ledger) download(file *spool.File, in io.Reader) error {
	allowed := l.catalog.Limits
	r, err := export.NewReader(io.TeeReader(in, file), allowed.BatchBytes)
	if err != nil {
		return err
	}
	if err := cmp.Or(
		model.CheckLimit(limits.Parts, "the export's parts", r.Model.GetParts(), int64(allowed.Parts)),
		model.CheckLimit(limits.ModelBytes, "the export's bytes", r.Model.GetBytes(), allowed.ModelBytes),
		model.CheckLimit(limits.ModelBytes, "the export's batch ids", r.Batches, allowed.ModelBytes),
	); err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(in, r.MaxBytes(allowed.KeyBytes)+1))
	return err
}

// Merge adds up models with equal specs, as they were at one moment, all or nothing.
func (l *Ledger) Merge(ctx context.Context, t Target, batch string, sourceIDs []string) (Result, error) {
	return l.mergeModels(ctx, t, mergeRequest{batch: batch}, sourceIDs)
}

func (l *Ledger) mergeModels(ctx context.Context, t Target, request mergeRequest, sourceIDs []string) (Result, error) {
	if err := l.checkSourceIDs(t, sourceIDs); err != nil {
		return Result{}, err
	}
	file, err := spool.NewFile()
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	var exports []*io.SectionReader
	err = l.catalog.Store.View(ctx, func(tx *store.Tx) error {
		var bytes int64
		for _, id := range sourceIDs {
			m, err := model.Find(tx, id, "")
			if err != nil {
				return err
			}
			if id == t.ID && t.Mode == Replace {
				// Adding the others gives the same sum, loses no concurrent write, and can be retried.
				t.UID, t.Mode = m.UID, Add
				continue
			}
			bytes += m.Bytes
			if err := model.CheckLimit(limits.ModelBytes, "the bytes of the sources", bytes, l.catalog.Limits.ModelBytes); err != nil {
				return err
			}
			exported, err := spoolExport(file, tx, m, len(sourceIDs) == 1)
			if err != nil {
				return err
			}
			exports = append(exports, exported)
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	return l.merge(ctx, t, request, exports)
}

// Copy makes a model the same as another. It is the merge of that one source.
func (l *Ledger) Copy(ctx context.Context, t Target, sourceID string) (Result, error) {
	switch {
	case sourceID == "":
		return Result{}, model.Invalid("source_id is missing")
	case sourceID == t.ID:
		return Result{}, model.Invalid("%q cannot be copied onto itself", t.ID)
	case t.Extends():
		return Result{}, model.Invalid("a copy can only create or replace a model; to add to one, use MergeModels")
	case t.Mode != Replace && (t.UID != "" || t.Version != 0):
		return Result{}, model.Invalid("uid and version are those of the model to replace, so they need if_exists to replace it").Naming("if_exists")
	}
	return l.mergeModels(ctx, t, mergeRequest{isCopy: true}, []string{sourceID})
}

func (l *Ledger) checkSourceIDs(t Target, ids []string) error {
	if err := model.CheckLimit(limits.Sources, "the models to merge", len(ids), l.catalog.Limits.Sources); err != nil {
		return err
	}
	for i, id := range ids {
		switch {
		case slices.Contains(ids[:i], id):
			return model.Invalid("source_ids names %q twice, which would count its rows twice", id)
		case id == t.ID && t.Extends():
			return model.Invalid("%q cannot be added to itself; leave it out of source_ids", id)
		}
	}
	if len(ids) == 0 || len(ids) == 1 && ids[0] == t.ID {
		return model.Invalid("source_ids names no model to merge into %q", t.ID)
	}
	return nil
}

// mergeRequest is what a caller says of a merge, a copy or an import, by which to know its retry.
type mergeRequest struct {
	batch    string
	position *gramianv1.Position
	isCopy   bool
}

// merge adds exports to a target, all or nothing.
func (l *Ledger) merge(ctx context.Context, t Target, request mergeRequest, exports []*io.SectionReader) (Result, error) {
	w := &Write{Target: t, kind: ofModels, spellingsChecked: len(exports) == 1}
	mem := l.catalog.Memory.Lease()
	defer mem.Release()
	var sources []*source
	var bytes, largest, recordBytes, largestRecord, storedBytes, storedRows int64
	for _, file := range exports {
		src, err := l.inspect(ctx, file)
		if err != nil {
			return Result{}, err
		}
		if err := mem.Grow(ctx, OriginBytes*int64(len(src.Origins))); err != nil {
			return Result{}, err
		}
		if w.Definition, err = cmp.Or(w.Definition, src.def).Combine(src.def); err != nil {
			return Result{}, err
		}
		if err := src.def.CheckCompatible(w.Definition); err != nil { // so that no order of the sources loses kept rows
			return Result{}, err
		}
		sources = append(sources, src)
		bytes += src.bytes
		largest = max(largest, src.largest)
		recordBytes += src.recordBytes
		largestRecord = max(largestRecord, src.largestRecord)
		storedBytes += file.Size()
		storedRows += src.Model.GetParts() + src.Blocks + src.Pieces + src.Batches
	}
	if err := w.inherit(request, sources); err != nil {
		return Result{}, err
	}
	w.identities = request.identify(t.Mode, sources)
	sliceBytes := min(model.SliceBytes/2, l.catalog.Limits.BatchBytes/4, l.catalog.Memory.Most()/8)
	w.slices = allSlices(sources, sliceBytes)
	// A slice of sums is held as it was read, as it is stored, and as it will be written. One of blocks or Records is held once.
	if err := mem.Grow(ctx, max(3*min(bytes, sliceBytes+largest), min(recordBytes, sliceBytes+largestRecord))); err != nil {
		return Result{}, err
	}
	if bytes+recordBytes > model.SliceBytes || storedRows > 2*sliceParts {
		if r, err := l.commitDraft(ctx, w, storedBytes); !errors.Is(err, errNoDraft) {
			return r, err
		}
	}
	return l.Commit(ctx, w, mem)
}

func allSlices(sources []*source, sliceBytes int64) iter.Seq2[slice, error] {
	return func(yield func(slice, error) bool) {
		for _, src := range sources {
			for s, err := range src.slices(sliceBytes) {
				if !yield(s, err) {
					return
				}
			}
		}
	}
}

// inherit gives a write the origins and the log positions of its sources, and refuses sources that share rows.
func (w *Write) inherit(request mergeRequest, sources []*source) error {
	named := request.batch != ""
	w.origins.AllowRepeats = named
	if named || request.position == nil { // a log of exports would leave an origin for each
		for _, src := range sources {
			if err := w.origins.addSource(src); err != nil {
				return err
			}
		}
	}
	w.mergedPositions = map[string]store.Position{}
	for _, src := range sources {
		for _, p := range src.Positions {
			if err := checkDisjoint(w.mergedPositions[p.Source], p); err != nil {
				return err
			}
			w.mergedPositions[p.Source] = union(w.mergedPositions[p.Source], p)
		}
	}
	return nil
}

// identify makes a merge count once. One that its caller has not named is known by its sources.
func (r mergeRequest) identify(mode gramianv1.IfExists, sources []*source) (identities []Identity) {
	sources = slices.SortedFunc(slices.Values(sources), func(a, b *source) int { return cmp.Compare(a.Model.GetUid(), b.Model.GetUid()) })
	var outlines []byte
	var versions int64
	var models mergedModels
	for _, src := range sources {
		outlines = append(outlines, src.outline...)
		versions += src.Model.GetVersion()
		models = append(models, src.origin())
	}
	if r.position != nil {
		// A replay may round its sums differently, so only their keys and counts are compared.
		identities = append(identities, newLogPosition(r.position, Content{Digest: outlines}))
	}
	if r.batch != "" {
		identities = append(identities, batchID{r.batch, digestOf(sources)})
	}
	switch {
	case identities != nil:
		return identities
	case r.isCopy || mode == Replace || mode == ReplaceParts:
		// It also copies options and positions, which change a source's version and not its parts.
		return []Identity{replacement{mode, strconv.AppendInt(digestOf(sources), versions, 10)}}
	}
	return []Identity{models}
}

// digestOf is stored with batch ids, so it cannot change.
func digestOf(sources []*source) []byte {
	hash := xxh3.New()
	for _, src := range sources {
		_, _ = hash.Write(append([]byte("\xff"+src.Model.GetUid()), src.digest...))
	}
	digest := hash.Sum128().Bytes()
	return digest[:]
}
