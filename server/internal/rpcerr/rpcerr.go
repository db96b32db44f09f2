// Package rpcerr turns a model.Error into a gRPC status: a code, the sentence,
// and a google.rpc.ErrorInfo for programs.
package rpcerr

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/model"
)

const (
	domain = "gramian"
	// maxTextBytes bounds a message, and each value of its metadata.
	maxTextBytes = 1200
	// trailerBytes is a status's part of the 8 KiB of trailers that clients accept.
	trailerBytes = 6 << 10
)

var statusCodes = map[model.Reason]codes.Code{
	model.BadRequest:       codes.InvalidArgument,
	model.BadFormula:       codes.InvalidArgument,
	model.BadSpec:          codes.InvalidArgument,
	model.BadTable:         codes.InvalidArgument,
	model.BadValue:         codes.InvalidArgument,
	model.BadOptions:       codes.InvalidArgument,
	model.BadPageToken:     codes.InvalidArgument,
	model.BadExport:        codes.InvalidArgument,
	model.ModelNotFound:    codes.NotFound,
	model.ModelExists:      codes.AlreadyExists,
	model.BatchIDReused:    codes.AlreadyExists,
	model.RowsRepeated:     codes.AlreadyExists,
	model.ModelFrozen:      codes.FailedPrecondition,
	model.NoRows:           codes.FailedPrecondition,
	model.SpecDiffers:      codes.FailedPrecondition,
	model.PositionOverlaps: codes.FailedPrecondition,
	model.PositionSkips:    codes.FailedPrecondition,
	model.PositionReused:   codes.FailedPrecondition,
	model.RowsDiffer:       codes.FailedPrecondition,
	model.NotConverged:     codes.FailedPrecondition,
	model.ModelReplaced:    codes.Aborted,
	model.ModelChanged:     codes.Aborted,
	model.StreamCut:        codes.Aborted,
	model.BadToken:         codes.Unauthenticated,
	model.NotAllowed:       codes.PermissionDenied,
	model.OverLimit:        codes.ResourceExhausted,
	model.Busy:             codes.ResourceExhausted,
	model.StoreFull:        codes.ResourceExhausted,
	model.Cancelled:        codes.Canceled,
	model.Draining:         codes.Unavailable,
	model.StoreUnavailable: codes.Unavailable,
	model.StoreDamaged:     codes.DataLoss,
	model.Internal:         codes.Internal,
}

type statusError struct {
	code  codes.Code
	cause *model.Error
}

// From returns e under its reason's code.
func From(e *model.Error) error { return WithCode(cmp.Or(statusCodes[e.Reason], codes.Internal), e) }

// WithCode returns e under another code than its reason's.
func WithCode(code codes.Code, e *model.Error) error { return &statusError{code, e} }

// Errorf is model.Errorf, as a status.
func Errorf(reason model.Reason, format string, args ...any) error {
	return From(model.Errorf(reason, format, args...))
}

// Invalid is model.Invalid, as a status.
func Invalid(format string, args ...any) error { return From(model.Invalid(format, args...)) }

func (e *statusError) Error() string { return e.cause.Message }

// GRPCStatus is how gRPC finds the status to send. Long texts lose their middles until it fits.
func (e *statusError) GRPCStatus() *status.Status {
	for textBytes := maxTextBytes; ; textBytes /= 2 {
		if s := e.clipped(textBytes); sizeInTrailers(s) <= trailerBytes || textBytes == 0 {
			return s
		}
	}
}

func (e *statusError) clipped(textBytes int) *status.Status {
	info := &errdetails.ErrorInfo{Domain: domain, Reason: string(e.cause.Reason), Metadata: map[string]string{}}
	for key, value := range e.cause.Metadata {
		info.Metadata[key] = clip(value, textBytes)
	}
	plain := status.New(e.code, clip(e.cause.Message, textBytes))
	detailed, err := plain.WithDetails(info)
	if err != nil {
		return plain
	}
	return detailed
}

// sizeInTrailers bounds what a status takes: its message with percent escapes, then all of it in base64.
func sizeInTrailers(s *status.Status) int {
	return len(url.QueryEscape(s.Message())) + base64.StdEncoding.EncodedLen(proto.Size(s.Proto()))
}

// Ellipsis stands for the middle of a text that was too long.
const Ellipsis = " … "

// clip makes text short and valid UTF-8, without which the details are lost.
func clip(text string, bytes int) string {
	if len(text) > bytes {
		text = text[:bytes/2] + Ellipsis + text[len(text)-bytes/2:]
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Info returns the ErrorInfo of a status error, or nil.
func Info(err error) *errdetails.ErrorInfo {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info
		}
	}
	return nil
}
