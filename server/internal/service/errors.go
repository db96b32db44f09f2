package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

var errDraining = rpcerr.New(codes.Unavailable, rpcerr.Draining,
	"the server is shutting down; reconnect, and send again what was not acknowledged")

func notFound(id string) error {
	return rpcerr.New(codes.NotFound, rpcerr.ModelNotFound, "there is no model %q", id).With("model_id", id)
}

func alreadyExists(id string) error {
	return rpcerr.New(codes.AlreadyExists, rpcerr.ModelExists,
		"the model %q exists; choose another id, or set if_exists to replace it or add to it", id).With("model_id", id)
}

func replaced(id string) error {
	return rpcerr.New(codes.Aborted, rpcerr.ModelReplaced,
		"the model %q was deleted or replaced since its uid was taken; start again if the new one is meant", id).With("model_id", id)
}

// finish turns a handler's error into the status that its caller sees.
func (s *Service) finish(ctx context.Context, err *error) {
	if *err != nil {
		*err = s.status(ctx, *err)
	}
}

// status gives every error its code. Only the server's own faults are logged,
// and of those the caller learns the kind alone.
func (s *Service) status(ctx context.Context, err error) error {
	if _, ok := err.(interface{ GRPCStatus() *status.Status }); ok {
		return err
	}
	if e, ok := errors.AsType[*solver.Error](err); ok && e.Kind != solver.Damaged {
		return s.solverStatus(e)
	} else if ok {
		err = fmt.Errorf("%w: %w", store.ErrDamaged, err)
	}
	if e, ok := errors.AsType[*budget.TooLargeError](err); ok {
		return rpcerr.New(codes.ResourceExhausted, rpcerr.OverLimit,
			"the call needs %d bytes or more, and one call may have %d of the server's limit %s of %d; ask for less at a time",
			e.Needed, s.budget.Most(), limits.MemoryBytes, s.limits.MemoryBytes).
			With("limit", limits.MemoryBytes).WithInt("given", e.Needed).WithInt("allowed", s.budget.Most())
	}
	if e, ok := errors.AsType[*export.FormatError](err); ok {
		return rpcerr.New(codes.InvalidArgument, rpcerr.BadExport, "%v", e)
	}
	if e, ok := errors.AsType[*export.SizeError](err); ok {
		return rpcerr.Limit(limits.BatchBytes, "the bytes of a part, unless the export is damaged", e.Bytes, s.limits.BatchBytes)
	}
	var fault *rpcerr.Error
	switch {
	case ctx.Err() != nil:
		return rpcerr.New(status.FromContextError(ctx.Err()).Code(), rpcerr.Cancelled, "%v", ctx.Err())
	case errors.Is(err, budget.ErrBusy):
		return rpcerr.New(codes.ResourceExhausted, rpcerr.Busy, "other calls fill the server's limit %s; try again later", limits.MemoryBytes).
			With("limit", limits.MemoryBytes)
	case errors.Is(err, store.ErrFull):
		fault = rpcerr.New(codes.ResourceExhausted, rpcerr.StoreFull, "the server's disk is full; try again once it has room")
	case errors.Is(err, store.ErrDamaged):
		fault = rpcerr.New(codes.DataLoss, rpcerr.StoreDamaged, "the stored data is damaged; restore it from a backup")
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		fault = rpcerr.New(codes.Unavailable, rpcerr.StoreUnavailable, "the store is unavailable; try again, under the same batch id")
	default:
		fault = rpcerr.New(codes.Internal, rpcerr.Internal, "the server failed; its log says why")
	}
	s.log.ErrorContext(ctx, "call failed", "reason", fault.Reason, "error", err)
	return fault
}

var solverStatuses = map[solver.ErrorKind]struct {
	code   codes.Code
	reason string
}{
	solver.BadFormula:   {codes.InvalidArgument, rpcerr.BadFormula},
	solver.BadSpec:      {codes.InvalidArgument, rpcerr.BadSpec},
	solver.BadTable:     {codes.InvalidArgument, rpcerr.BadTable},
	solver.BadValue:     {codes.InvalidArgument, rpcerr.BadValue},
	solver.BadOptions:   {codes.InvalidArgument, rpcerr.BadOptions},
	solver.OverLimit:    {codes.ResourceExhausted, rpcerr.OverLimit},
	solver.SpecDiffers:  {codes.FailedPrecondition, rpcerr.SpecDiffers},
	solver.RowsDiffer:   {codes.FailedPrecondition, rpcerr.RowsDiffer},
	solver.NotConverged: {codes.FailedPrecondition, rpcerr.NotConverged},
}

func (s *Service) solverStatus(e *solver.Error) *rpcerr.Error {
	kind := solverStatuses[e.Kind]
	refusal := rpcerr.New(kind.code, kind.reason, "%s", e.Message)
	if e.Kind == solver.OverLimit {
		refusal.Message += fmt.Sprintf(" (the server's limit %s)", e.Limit)
		refusal = refusal.With("limit", e.Limit).WithInt("given", e.Given).WithInt("allowed", e.Allowed)
	}
	if e.Column != "" {
		refusal = refusal.With("column", e.Column)
	}
	if e.Row >= 0 {
		refusal = locate(refusal, "row", e.Row)
	}
	if e.Batch >= 0 {
		refusal = locate(refusal, "batch", e.Batch)
	}
	return refusal
}

// inBatch says which message of a stream was refused.
func (s *Service) inBatch(batch int, err error) error {
	if e, ok := errors.AsType[*solver.Error](err); ok && e.Kind != solver.Damaged {
		err = s.solverStatus(e)
	}
	if e, ok := errors.AsType[*rpcerr.Error](err); ok && e != errDraining {
		return locate(e, "batch", batch)
	}
	return err
}

// locate puts a place before an error's message. The bare message stays in the
// metadata, for a client that knows the place by another name.
func locate(e *rpcerr.Error, unit string, index int) *rpcerr.Error {
	cause, separator := e.Metadata["cause"], ", "
	if cause == "" {
		separator = ": "
	}
	e = e.With("cause", cmp.Or(cause, e.Message)).WithInt(unit, int64(index))
	e.Message = fmt.Sprintf("%s %d%s%s", unit, index, separator, e.Message)
	return e
}

// safely turns a panic into an error, on goroutines that no interceptor covers.
func safely(work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("a panic of type %T at %s", r, rpcerr.PanicSite())
		}
	}()
	return work()
}
