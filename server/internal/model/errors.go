package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/refusal"
)

// Reason is the stable name of an error's cause.
type Reason string

// The reasons. docs/api.md says when each is given.
const (
	BadRequest       Reason = "BAD_REQUEST"
	BadFormula       Reason = "BAD_FORMULA"
	BadSpec          Reason = "BAD_SPEC"
	BadTable         Reason = "BAD_TABLE"
	BadValue         Reason = "BAD_VALUE"
	BadOptions       Reason = "BAD_OPTIONS"
	BadPageToken     Reason = "BAD_PAGE_TOKEN"
	BadExport        Reason = "BAD_EXPORT"
	OverLimit        Reason = "OVER_LIMIT"
	Busy             Reason = "BUSY"
	ModelNotFound    Reason = "MODEL_NOT_FOUND"
	ModelExists      Reason = "MODEL_EXISTS"
	ModelReplaced    Reason = "MODEL_REPLACED"
	ModelChanged     Reason = "MODEL_CHANGED"
	StreamCut        Reason = "STREAM_CUT"
	BatchIDReused    Reason = "BATCH_ID_REUSED"
	RowsRepeated     Reason = "ROWS_REPEATED"
	ModelFrozen      Reason = "MODEL_FROZEN"
	NoRows           Reason = "NO_ROWS"
	PositionOverlaps Reason = "POSITION_OVERLAPS"
	PositionSkips    Reason = "POSITION_SKIPS"
	PositionReused   Reason = "POSITION_REUSED"
	SpecDiffers      Reason = "SPEC_DIFFERS"
	RowsDiffer       Reason = "ROWS_DIFFER"
	NotConverged     Reason = "NOT_CONVERGED"
	BadToken         Reason = "BAD_TOKEN"
	NotAllowed       Reason = "NOT_ALLOWED"
	Cancelled        Reason = "CANCELLED"
	Draining         Reason = "DRAINING"
	StoreFull        Reason = "STORE_FULL"
	StoreUnavailable Reason = "STORE_UNAVAILABLE"
	StoreDamaged     Reason = "STORE_DAMAGED"
	Internal         Reason = "INTERNAL"
)

// Error is an error as its caller sees it: a reason, a sentence that says what
// to do, and the values that the sentence quotes.
//
// A message may quote a caller's data, so log the reason only.
type Error struct {
	Reason   Reason
	Message  string
	Metadata map[string]string
	// Fault is the server's own error, if the caller is not to blame. It is for the log alone.
	Fault error
}

// Advice is what a caller may do instead, and the setting that it names.
type Advice struct{ Text, Field string }

// Errorf returns an error with a formatted message.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// With returns a copy of e with one more entry of metadata.
func (e *Error) With(key, value string) *Error {
	next := *e
	next.Metadata = map[string]string{}
	maps.Copy(next.Metadata, e.Metadata)
	next.Metadata[key] = value
	return &next
}

// Naming lists the settings that e's message names, so that a client that spells
// them otherwise can say how.
func (e *Error) Naming(fields ...string) *Error {
	if len(fields) == 0 {
		return e
	}
	return e.With("fields", strings.Join(fields, ","))
}

// WithInt is With for a number.
func (e *Error) WithInt(key string, value int64) *Error {
	return e.With(key, strconv.FormatInt(value, 10))
}

// WithLimit adds the metadata of a limit that was passed.
func (e *Error) WithLimit(name string, given, allowed int64) *Error {
	return e.With("limit", name).WithInt("given", given).WithInt("allowed", allowed)
}

// at puts a place before an error's message. The bare message stays in the
// metadata, for a client that knows the place by another name.
func (e *Error) at(unit string, index int) *Error {
	cause, separator := e.Metadata["cause"], ", "
	if cause == "" {
		separator = ": "
	}
	e = e.With("cause", cmp.Or(cause, e.Message)).WithInt(unit, int64(index))
	e.Message = fmt.Sprintf("%s %d%s%s", unit, index, separator, e.Message)
	return e
}

// ErrDraining ends the streams of a server that is shutting down.
var ErrDraining = Errorf(Draining, "the server is shutting down; reconnect, and send again what was not acknowledged")

// Invalid refuses a malformed request.
func Invalid(format string, args ...any) *Error { return Errorf(BadRequest, format, args...) }

// NotFound says that no model has an id.
func NotFound(id string) error {
	return Errorf(ModelNotFound, "there is no model %q", id).With("model_id", id)
}

// Exists refuses to create a model whose id is taken.
func Exists(id string) error {
	return Errorf(ModelExists, "the model %q exists; choose another id, or set if_exists to replace it or add to it", id).
		With("model_id", id).Naming("if_exists")
}

// Replaced refuses a call that is meant for an earlier model with the same id.
func Replaced(id string) error {
	return Errorf(ModelReplaced, "the model %q was deleted or replaced since its uid was taken; start again if the new one is meant", id).
		With("model_id", id)
}

// InBatch says which message of a stream was refused.
func InBatch(batch int, err error) error {
	if e := Refusal(err); e != nil && e.Reason != Draining {
		return e.at("batch", batch)
	}
	return err
}

// Refusal returns the error as its caller should see it, if the request itself caused it, or else nil.
func Refusal(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*refusal.Error](err); ok && e.Kind != refusal.Damaged {
		return fromSolver(e)
	}
	if e, ok := errors.AsType[*budget.TooLargeError](err); ok {
		return Errorf(OverLimit, "the call needs %d bytes or more, and one call may have %d of the server's limit %s; ask for less at a time",
			e.Needed, e.Allowed, limits.MemoryBytes).WithLimit(limits.MemoryBytes, e.Needed, e.Allowed)
	}
	return nil
}

// Failure describes an error that is no Refusal. Of the server's own faults the caller learns the kind alone.
func Failure(err error) *Error {
	fault := func(reason Reason, message string) *Error {
		return &Error{Reason: reason, Message: message, Fault: err}
	}
	_, badSum := errors.AsType[*refusal.Error](err)
	switch {
	case errors.Is(err, budget.ErrBusy):
		return Errorf(Busy, "other calls fill the server's limit %s; try again later", limits.MemoryBytes).With("limit", limits.MemoryBytes)
	case errors.Is(err, store.ErrFull):
		return fault(StoreFull, "the server's disk is full; try again once it has room")
	case errors.Is(err, store.ErrDamaged), badSum:
		return fault(StoreDamaged, "the stored data is damaged; restore it from a backup")
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fault(StoreUnavailable, "the store is unavailable; try again, under the same batch id")
	}
	return fault(Internal, "the server failed; its log says why")
}

var solverReasons = map[refusal.Kind]Reason{
	refusal.BadFormula:   BadFormula,
	refusal.BadSpec:      BadSpec,
	refusal.BadTable:     BadTable,
	refusal.BadValue:     BadValue,
	refusal.BadOptions:   BadOptions,
	refusal.OverLimit:    OverLimit,
	refusal.SpecDiffers:  SpecDiffers,
	refusal.RowsDiffer:   RowsDiffer,
	refusal.Frozen:       ModelFrozen,
	refusal.NotConverged: NotConverged,
}

func fieldNames(settings []refusal.Setting) (fields []string) {
	for _, setting := range settings {
		fields = append(fields, string(setting))
	}
	return fields
}

func fromSolver(e *refusal.Error) *Error {
	refused := Errorf(solverReasons[e.Kind], "%s", e.Message).Naming(fieldNames(e.Settings)...)
	if e.NeedsRows {
		refused = refused.With("needs_rows", "true")
	}
	if e.Kind == refusal.OverLimit {
		refused.Message += fmt.Sprintf(" (the server's limit %s)", e.Limit)
		refused = refused.WithLimit(e.Limit, e.Given, e.Allowed)
	}
	if e.Column != "" {
		refused = refused.With("column", e.Column)
	}
	if e.Row >= 0 {
		refused = refused.at("row", e.Row)
	}
	if e.Batch >= 0 {
		refused = refused.at("batch", e.Batch)
	}
	return refused
}
