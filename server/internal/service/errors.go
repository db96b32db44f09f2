package service

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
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
	if fields := fieldsIn(e.Message); fields != nil {
		e = e.With("fields", strings.Join(fields, ","))
	}
	return rpcerr.From(e)
}

// settings are the messages whose fields an error may advise on.
var settings = []proto.Message{&gramianv1.FitStreamRequest{}, &gramianv1.ModelSpec{}, &gramianv1.Time{}, &gramianv1.Options{}}

// fieldsIn lists the settings that a message names, so that a client that spells
// them otherwise can say how. Those of one word read well in any spelling.
func fieldsIn(message string) (fields []string) {
	for message != "" {
		if quoted, err := strconv.QuotedPrefix(message); err == nil && quoted[0] == '"' {
			message = message[len(quoted):] // a caller's text
			continue
		}
		rest := strings.TrimLeftFunc(message, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
		word := message[:len(message)-len(rest)]
		if strings.Contains(word, "_") && isSetting(word) && !slices.Contains(fields, word) {
			fields = append(fields, word)
		}
		message = message[max(len(word), 1):]
	}
	return fields
}

func isSetting(name string) bool {
	return slices.ContainsFunc(settings, func(m proto.Message) bool {
		return m.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name)) != nil
	})
}
