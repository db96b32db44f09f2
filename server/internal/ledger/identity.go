package ledger

import (
	"bytes"
	"cmp"

	"github.com/zeebo/xxh3"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

// An Identity tells a write's retry from new rows. A write that has none counts every time.
type Identity interface {
	// addKeys names the records that findDuplicate and record read.
	addKeys(*receiptKeys)
	// findDuplicate returns the result to give again, if the write was counted before.
	findDuplicate(*change, *Write) (*Result, error)
	// record remembers that the write is counted.
	record(*change, Result)
}

// Content stands for a write's rows.
type Content struct {
	Digest []byte
	// FirstRow is a digest of the first row alone, or 0.
	FirstRow int64
}

// Identify returns the identities that a caller gave some rows. Either may be unset.
func Identify(id string, position *gramianv1.Position, rows Content) (identities []Identity) {
	if position != nil {
		identities = append(identities, newLogPosition(position, rows))
	}
	if id != "" {
		identities = append(identities, batchID{id, rows.Digest})
	}
	return identities
}

// batchID is the caller's name for a write. It holds for the server's lifetime of batch ids.
type batchID struct {
	id     string
	digest []byte
}

func (b batchID) addKeys(keys *receiptKeys) { keys.batches = append(keys.batches, b.id) }

func (b batchID) findDuplicate(c *change, w *Write) (*Result, error) {
	held, remembered := c.batches.all[b.id]
	if !remembered {
		return nil, nil
	}
	if !bytes.Equal(held.Digest, b.digest) || c.checkCompatible(w) != nil {
		return nil, reusedID(b.id)
	}
	return c.duplicateOf(held), nil
}

func (b batchID) record(c *change, r Result) { c.recordBatch(b.id, b.digest, r) }

func reusedID(id string) error {
	return model.Errorf(model.BatchIDReused,
		"the batch id %q was used before, for other rows or another spec; give each batch its own id", id).With("batch_id", id)
}

// logPosition is where a write's rows lie in a log.
type logPosition struct {
	source, fingerprint string
	batch               store.LogBatch
}

func newLogPosition(p *gramianv1.Position, rows Content) logPosition {
	return logPosition{
		source:      p.GetSource(),
		fingerprint: p.GetFingerprint(),
		batch: store.LogBatch{
			Span:     store.Span{First: p.GetFirst(), End: p.GetEnd()},
			Digest:   int64(xxh3.Hash(rows.Digest)),
			FirstRow: rows.FirstRow,
		},
	}
}

func (p logPosition) addKeys(keys *receiptKeys) { keys.sources = append(keys.sources, p.source) }

func (p logPosition) findDuplicate(c *change, w *Write) (*Result, error) {
	held := c.positions.all[p.source]
	all, overlap := counted(held, p.batch.Span)
	switch {
	case overlap != nil:
		return nil, cmp.Or(checkSameRows(held, p.batch), overlap)
	case all:
		return c.duplicate(w), cmp.Or(c.checkCompatible(w), checkSameRows(held, p.batch))
	}
	return nil, nil
}

func (p logPosition) record(c *change, _ Result) { c.move(advanced(c.positions.all[p.source], p)) }

// replacement is the identity of a copy, or of a merge that replaces, which its caller did not name.
// Another with the same sources is a duplicate only while the model is as the first left it.
type replacement struct {
	mode   gramianv1.IfExists
	digest []byte
}

// key is where it is stored among the batch ids. No caller's id holds its first byte, which is not UTF-8.
func (p replacement) key() string { return "\xfe" + p.mode.String() }

func (p replacement) addKeys(keys *receiptKeys) { keys.batches = append(keys.batches, p.key()) }

func (p replacement) findDuplicate(c *change, w *Write) (*Result, error) {
	last := c.batches.all[p.key()]
	if last.Version != c.model.Version || !bytes.Equal(last.Digest, p.digest) {
		return nil, nil
	}
	if p.mode == Replace && w.UID == c.model.UID {
		return nil, nil // it must use up the uid that it names, or its repetition could discard later rows
	}
	return c.duplicateOf(last), c.checkCompatible(w)
}

func (p replacement) record(c *change, r Result) { c.recordBatch(p.key(), p.digest, r) }

// mergedModels is the identity of any other merge that its caller did not name.
// It is a duplicate if each of its sources has been merged in, as it is now.
type mergedModels []store.Origin

// The models are among the write's origins, and are loaded and recorded as those.
func (mergedModels) addKeys(*receiptKeys)   {}
func (mergedModels) record(*change, Result) {}

func (m mergedModels) findDuplicate(c *change, w *Write) (*Result, error) {
	if m.heldBy(c) && c.checkCompatible(w) == nil {
		return c.duplicate(w), nil
	}
	return nil, nil
}

func (m mergedModels) heldBy(c *change) (all bool) {
	for _, source := range m {
		held := c.origins.all[source.OriginKey]
		if bytes.Equal(source.Digest, held.Digest) {
			all = true
		} else if source.Rows > 0 || held.Rows > 0 { // a copy forgets the sources that had none
			return false
		}
	}
	return all
}
