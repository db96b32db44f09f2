package service

import (
	"context"

	"google.golang.org/grpc/status"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

// finish turns a handler's error into the status that its caller sees.
func (s *Service) finish(ctx context.Context, err *error) {
	if *err != nil {
		*err = s.status(ctx, *err)
	}
}

// status gives every error its code. Only the server's own faults are logged.
func (s *Service) status(ctx context.Context, err error) error {
	if _, fromTransport := err.(interface{ GRPCStatus() *status.Status }); fromTransport {
		return err
	}
	e := model.Refusal(err)
	if e == nil && ctx.Err() != nil {
		return rpcerr.WithCode(status.FromContextError(ctx.Err()).Code(), model.Errorf(model.Cancelled, "%v", ctx.Err()))
	}
	if e == nil {
		e = model.Failure(err)
	}
	if e.Fault != nil {
		s.catalog.Logger.ErrorContext(ctx, "call failed", "reason", e.Reason, "error", e.Fault)
	}
	return rpcerr.From(e)
}
