package model

import (
	"cmp"
	"math"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
)

// Limits that no setting changes.
const (
	maxIDBytes = 128
	// maxSpecBytes keeps a model's description well inside a page.
	maxSpecBytes = 1 << 20
)

// CheckID refuses text that cannot be a model's id.
func CheckID(id string) error {
	if id == "" {
		return Invalid("model_id is missing").Naming("model_id")
	}
	if len(id) > maxIDBytes {
		return Invalid("a model's id has %d bytes, and may have at most %d", len(id), maxIDBytes).
			WithLimit("id_bytes", int64(len(id)), maxIDBytes)
	}
	for _, r := range id {
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("-_./:@=+", r) {
			return Invalid("the model id %q holds %q; use letters, digits and - _ . / : @ = +", id, r)
		}
	}
	return nil
}

// CheckUID refuses a call that is meant for an earlier model with the same id.
func CheckUID(id, uid string, m *store.Model) error {
	if uid != "" && (m == nil || m.UID != uid) {
		return Replaced(id)
	}
	return nil
}

// CheckEnum refuses a number that a newer client knows and this server does not.
func CheckEnum(field string, value protoreflect.Enum) error {
	if value.Descriptor().Values().ByNumber(value.Number()) == nil {
		return Invalid("%s is %d, which this server does not know", field, value.Number()).Naming(field)
	}
	return nil
}

// CheckLimit refuses something, such as "the model's groups", that is over the named limit.
func CheckLimit[N int | int64](name, what string, given, allowed N) error {
	if given <= allowed {
		return nil
	}
	return Exceeds(name, what, int64(given), int64(allowed))
}

// Exceeds is CheckLimit's refusal.
func Exceeds(name, what string, given, allowed int64) *Error {
	return Errorf(OverLimit, "%s: %d is over the server's limit %s of %d", what, given, name, allowed).WithLimit(name, given, allowed)
}

func checkSpecSize(what string, m proto.Message) error {
	return CheckLimit("spec_bytes", "the bytes of "+what, proto.Size(m), maxSpecBytes)
}

// CheckKey refuses text that is too long for the store to index.
func (c *Catalog) CheckKey(what, key string) error {
	if len(key) <= c.Limits.KeyBytes {
		return nil // without building the message, since this runs for every part
	}
	return CheckLimit(limits.KeyBytes, "the bytes of "+what, len(key), c.Limits.KeyBytes)
}

// CheckBatchID is CheckKey for a batch id.
func (c *Catalog) CheckBatchID(id string) error {
	if len(id) <= c.Limits.KeyBytes {
		return nil
	}
	return Exceeds(limits.KeyBytes, "the bytes of batch_id", int64(len(id)), int64(c.Limits.KeyBytes)).Naming("batch_id")
}

// CheckKeyLength refuses a part whose group or label is too long for the store to index.
func (d *Definition) CheckKeyLength(key design.PartKey) *refusal.Error {
	text, columns := key.Group, d.Spec.GetGroupBy()
	if len(key.Label) > len(text) {
		text, columns = key.Label, d.Design.LabelColumns()
	}
	allowed := d.limits.KeyBytes
	if len(text) <= allowed {
		return nil
	}
	return refusal.Exceeds(limits.KeyBytes, int64(len(text)), int64(allowed),
		"the key in %s has %d bytes, over the limit of %d; shorten it", note.JoinNames(columns), len(text), allowed)
}

// CheckPosition refuses a position that is set and names no offsets.
func (c *Catalog) CheckPosition(p *gramianv1.Position) error {
	switch {
	case p == nil:
		return nil
	case p.GetSource() == "":
		return Invalid("a position needs a source")
	case p.GetFirst() < 0 || p.GetEnd() <= p.GetFirst():
		return Invalid("a position needs 0 <= first < end, where end is the offset after the last record; got %d and %d",
			p.GetFirst(), p.GetEnd())
	}
	return cmp.Or(c.CheckKey("a position's source", p.GetSource()), c.CheckKey("a position's fingerprint", p.GetFingerprint()))
}

// checkRetentionLength refuses a new retention that is more likely in other units than meant.
func checkRetentionLength(retention float64, time design.Time) error {
	if retention > 0 && retention < time.Step {
		return Errorf(BadSpec, "retention is %v, which is under one step of %v and would delete nearly everything; "+
			"give it in the time column's units, which for datetimes are seconds", retention, time.Step)
	}
	return nil
}

func checkRetention(retention float64, time design.Time) error {
	switch {
	case !(retention >= 0) || math.IsInf(retention, 0):
		return Errorf(BadSpec, "retention is %v; give a length of time, or 0 to keep everything", retention)
	case retention > 0 && time.Column == "":
		return Errorf(BadSpec, "retention needs a model with time")
	}
	return nil
}
