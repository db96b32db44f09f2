package server

import (
	"context"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/internal/model"
)

// A change is a request that names the model which it changes.
type change interface{ GetModelId() string }

// audited calls a unary handler, and logs what it has done.
func audited[Request change, Reply proto.Message](
	ctx context.Context, h handlers, handle func(context.Context, Request) (Reply, error), request Request,
) (Reply, error) {
	reply, err := handle(ctx, request)
	h.audit(ctx, request, reply, err)
	return reply, err
}

// audit logs a call that has done more than add rows, or may have: one that fails while it commits cannot tell.
func (h handlers) audit(ctx context.Context, request change, reply proto.Message, err error) {
	action, details := describeChange(request)
	if action == "" || model.CheckID(request.GetModelId()) != nil {
		return
	}
	outcome := "done"
	switch r, repeatable := reply.(interface{ GetDuplicate() bool }); {
	case repeatable && r.GetDuplicate():
		return
	case err == nil:
		details = append(details, describeReply(reply)...)
	case slices.Contains([]codes.Code{codes.Canceled, codes.DeadlineExceeded, codes.Unavailable, codes.Internal}, status.Code(err)):
		outcome = "unknown"
	default:
		return // it was refused
	}
	h.log(ctx, action, request.GetModelId(), outcome, details...)
}

func (h handlers) log(ctx context.Context, action, id, outcome string, details ...any) {
	method, _ := grpc.Method(ctx)
	fields := []any{"action", action, "model", id, "outcome", outcome, "method", path.Base(method)}
	h.logger.Log(ctx, slog.LevelInfo, "audit", slices.Concat(fields, describeCaller(ctx), details)...)
}

// describeChange returns no action for a request that only adds rows. It leaves
// out selectors and the values of options, which may hold a model's keys.
func describeChange(request change) (action string, details []any) {
	switch r := request.(type) {
	case *gramianv1.DeleteModelRequest:
		return "delete", nil
	case *gramianv1.DeletePartsRequest:
		return "delete_parts", nil
	case *gramianv1.UpdateModelRequest:
		return "update", []any{"settings", shortList(settingsOf(r))}
	case *gramianv1.CopyModelRequest:
		action = "copy"
		if r.GetIfExists() == gramianv1.IfExists_IF_EXISTS_REPLACE {
			action = "promote"
		}
		return action, []any{"source", shortList([]string{r.GetSourceId()})}
	case *gramianv1.MergeModelsRequest:
		return replacements[r.GetIfExists()], []any{"source", shortList(r.GetSourceIds())}
	case interface{ GetIfExists() gramianv1.IfExists }:
		return replacements[r.GetIfExists()], nil
	}
	return "", nil
}

var replacements = map[gramianv1.IfExists]string{
	gramianv1.IfExists_IF_EXISTS_REPLACE:       "replace",
	gramianv1.IfExists_IF_EXISTS_REPLACE_PARTS: "replace_parts",
}

// settingsOf names what an update sets or clears.
func settingsOf(r *gramianv1.UpdateModelRequest) []string {
	names := map[string]bool{}
	for _, name := range r.GetUpdateMask().GetPaths() {
		if strings.HasPrefix(name, "options") {
			names[strings.TrimSuffix(name, "_text")] = true
		}
	}
	if len(r.GetUpdateMask().GetPaths()) == 0 || names["options"] {
		for field := range r.GetOptions().ProtoReflect().Range {
			names["options."+strings.TrimSuffix(string(field.Name()), "_text")] = true
		}
	}
	if r.Retention != nil || r.RetentionText != nil {
		names["retention"] = true
	}
	if len(r.GetPositions()) > 0 {
		names["positions"] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// shortList bounds a caller's text, which a call that failed early may not have checked.
func shortList(items []string) string {
	const most = 1024
	text := strings.Join(items, ",")
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

func describeReply(reply proto.Message) (details []any) {
	var written any = reply
	if r, ok := reply.(interface{ GetModel() *gramianv1.Model }); ok {
		written = r.GetModel()
	}
	if w, ok := written.(interface{ GetUid() string }); ok {
		details = append(details, "uid", w.GetUid())
	}
	if w, ok := written.(interface{ GetVersion() int64 }); ok {
		details = append(details, "version", w.GetVersion())
	}
	if r, ok := reply.(interface{ GetRemovedRows() int64 }); ok {
		details = append(details, "removed_rows", r.GetRemovedRows())
	}
	return details
}

func describeCaller(ctx context.Context) (details []any) {
	if grant, ok := auth.GrantOf(ctx); ok {
		details = append(details, "token", grant.Name)
	}
	if p, ok := peer.FromContext(ctx); ok {
		details = append(details, "peer", p.Addr.String())
	}
	return details
}

// An upload remembers the target of a stream's first message, and its reply.
type upload[Request, Reply any] struct {
	grpc.ClientStreamingServer[Request, Reply]
	target atomic.Pointer[gramianv1.FitRequest] // set by a goroutine that may outlive the handler
	reply  *Reply
}

type targeted interface {
	GetModelId() string
	GetIfExists() gramianv1.IfExists
}

func (u *upload[Request, Reply]) Recv() (*Request, error) {
	request, err := u.ClientStreamingServer.Recv()
	if err == nil && u.target.Load() == nil {
		first := any(request).(targeted)
		u.target.Store(&gramianv1.FitRequest{ModelId: first.GetModelId(), IfExists: first.GetIfExists()})
	}
	return request, err
}

// failure is nil once there is a reply, whether or not it could be sent.
func (u *upload[Request, Reply]) failure(err error) error {
	if u.reply != nil {
		return nil
	}
	return err
}

func (u *upload[Request, Reply]) SendAndClose(reply *Reply) error {
	u.reply = reply
	return u.ClientStreamingServer.SendAndClose(reply)
}
