package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/sum"
)

// source is an export that has been checked from end to end.
type source struct {
	export.Header
	open func() (*export.Reader, error)
	def  *model.Definition
	// digest is of its parts, and outline of only their keys and counts.
	digest, outline []byte
	retention       retention
	rows            int64
	// bytes is the memory of all its sums, and largest that of one.
	bytes, largest int64
	// The same, of its Records and blocks.
	recordBytes, largestRecord int64
	heads                      []kept.Head // of its blocks
}

func (src *source) name() string { return cmp.Or(src.Model.GetModelId(), "the export") }

// origin is how a model that holds the source's rows remembers it.
func (src *source) origin() store.Origin {
	return store.Origin{
		OriginKey: store.OriginKey{Kind: store.ModelOrigin, ID: src.Model.GetUid()},
		Name:      src.name(), Digest: src.digest, Rows: src.rows,
	}
}

// inspect checks an export as strictly as a request, since anyone can write one.
func (l *Ledger) inspect(ctx context.Context, file *io.SectionReader) (*source, error) {
	src := &source{open: func() (*export.Reader, error) {
		return export.NewReader(io.NewSectionReader(file, 0, file.Size()), l.catalog.Limits.BatchBytes)
	}}
	r, err := src.open()
	if err != nil {
		return nil, err
	}
	src.Header = r.Header
	if err := l.inspectHeader(src); err != nil {
		return nil, err
	}
	src.retention = newRetention(src.def.Spec.GetRetention(), src.def.Time(), l.catalog.Now())
	content, outline := xxh3.New(), xxh3.New()
	if src.def.KeepsRows() { // its export without them has the same sums, and is another model
		_, _ = content.WriteString("keep_rows")
	}
	var summed rowCheck
	for range src.Model.GetParts() {
		p, err := r.NextPart()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		s, err := l.inspectPart(src, p)
		if err != nil {
			return nil, err
		}
		summed.add(p.PartKey, s.Rows())
		key := fmt.Appendf(nil, "%q%d%q", p.Group, p.Step, p.Label)
		_, _ = content.Write(key)
		_, _ = content.Write(p.Sum)
		_, _ = outline.Write(fmt.Appendf(key, "%d,%d", s.Rows(), s.Skipped()))
	}
	digest := content.Sum128().Bytes()
	src.digest, src.outline = digest[:], outline.Sum(nil)
	if err := src.inspectBlocks(ctx, r, summed); err != nil {
		return nil, err
	}
	if err := src.inspectPieces(ctx, r); err != nil {
		return nil, err
	}
	return src, l.inspectBatches(r)
}

func (l *Ledger) inspectHeader(src *source) (err error) {
	if src.def, err = model.Restore(src.Model, &l.catalog.Limits); err != nil {
		return err
	}
	if err := src.def.CheckReadable(); err != nil {
		return err
	}
	if uid, err := uuid.Parse(src.Model.GetUid()); err != nil || uid.String() != src.Model.GetUid() {
		return export.Malformed("is damaged: its uid is not a UUID")
	}
	if id := src.Model.GetModelId(); id != "" && model.CheckID(id) != nil {
		return export.Malformed("is damaged: its model's id is not valid")
	}
	for _, p := range src.Positions {
		if !wellFormed(p) || !utf8.ValidString(p.Source) || !utf8.ValidString(p.Fingerprint) {
			return export.Malformed("is damaged: a log position is not valid")
		}
		if err := l.catalog.CheckPosition(&gramianv1.Position{Source: p.Source, End: p.Next, Fingerprint: p.Fingerprint}); err != nil {
			return err
		}
	}
	for _, o := range src.Origins {
		known := o.Kind == store.FileOrigin || o.Kind == store.ModelOrigin
		short := len(o.Name) <= 2*maxNameBytes && len(o.Digest) <= maxNameBytes
		if !known || !short || o.ID == "" || !utf8.ValidString(o.ID) || !utf8.ValidString(o.Name) {
			return export.Malformed("is damaged: an origin is not valid")
		}
		if err := l.catalog.CheckKey("an origin's fingerprint", o.ID); err != nil {
			return err
		}
	}
	return nil
}

// A rowCheck is equal for two lists that give each part as many rows.
type rowCheck uint64

var rowCheckSeed = maphash.MakeSeed()

func (c *rowCheck) add(key store.PartKey, rows int64) {
	*c += rowCheck(maphash.Comparable(rowCheckSeed, key) * uint64(rows))
}

// inspectBlocks refuses kept rows that are not those of the sums.
func (src *source) inspectBlocks(ctx context.Context, r *export.Reader, summed rowCheck) error {
	var held rowCheck
	for range src.Blocks {
		b, err := r.NextBlock()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		block, err := kept.Inspect(src.def.Design, design.PartKey(b.PartKey), b.Data)
		if err != nil {
			return export.Malformed("cannot be read: %v", err)
		}
		if !block.Skipped {
			held.add(b.PartKey, block.Total)
		}
		src.heads = append(src.heads, block.Head)
		src.recordBytes += int64(len(b.Data))
		src.largestRecord = max(src.largestRecord, int64(len(b.Data)))
	}
	if src.def.KeepsRows() && held != summed {
		return export.Malformed("is damaged: it keeps other rows than it has summed")
	}
	return nil
}

func (src *source) inspectPieces(ctx context.Context, r *export.Reader) error {
	for range src.Pieces {
		p, err := r.NextPiece()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := src.def.CheckKeyLength(design.PartKey{Group: p.Group}); err != nil {
			return err
		}
		src.recordBytes += int64(len(p.Data))
		src.largestRecord = max(src.largestRecord, p.RecordBytes)
	}
	return nil
}

func (l *Ledger) inspectBatches(r *export.Reader) error {
	for {
		batches, err := r.NextBatches()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, b := range batches {
			if b.ID == "" || !utf8.ValidString(b.ID) {
				return export.Malformed("is damaged: a batch id is not text")
			}
			if err := l.catalog.CheckBatchID(b.ID); err != nil {
				return err
			}
		}
	}
}

func (l *Ledger) inspectPart(src *source, p export.Part) (*sum.Sum, error) {
	key := design.PartKey(p.PartKey)
	if err := src.def.CheckKeyLength(key); err != nil {
		return nil, err
	}
	s, err := sum.Unmarshal(src.def.Design, p.Sum)
	if err != nil {
		return nil, export.Malformed("cannot be read: %v", err)
	}
	if !couldHold(src.def, key, s) {
		return nil, export.Malformed("is damaged: a part's key does not match its spec")
	}
	if !inOrder(src.retention.loadRuns(p.GroupSteps)) {
		return nil, export.Malformed("is damaged: a group's runs of steps are out of order")
	}
	src.rows += s.Rows()
	_, findings := sum.Format2Findings(p.Sum)
	bytes := int64(s.Bytes() + len(findings))
	src.bytes += bytes
	src.largest = max(src.largest, bytes)
	_, err = sum.MergeLevels(src.def.Design, nil, s)
	return s, err
}

// couldHold reports whether summing under a definition could give such a part.
func couldHold(d *model.Definition, key design.PartKey, s *sum.Sum) bool {
	values := design.GroupValues(key.Group)
	keyless := d.Grouped() && key.Group == "" || key.Step == design.NoStep || d.Partitioned() && key.Label == ""
	validStep := key.Step == 0 || d.Timed() && (key.Step == design.NoStep || -design.MaxStep <= key.Step && key.Step <= design.MaxStep)
	validGroup := key.Group == "" || len(values) == len(d.Spec.GetGroupBy()) && design.GroupKey(values...) == key.Group
	return validStep && validGroup && couldLabel(d.Design, key.Label) && (!keyless || s.Rows() == 0) &&
		utf8.ValidString(key.Group) && utf8.ValidString(key.Label)
}

func couldLabel(d *design.Design, label string) bool {
	if label == "" || !d.Partitioned() {
		return label == ""
	}
	values := d.SplitLabel(label)
	return len(values) == len(d.LabelColumns()) && !slices.Contains(values, "") && design.JoinLabel(values...) == label
}
