package auth

import (
	"context"
	"strings"

	grpcauth "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

type need int

const (
	unlisted need = iota // nobody may call it
	nothing
	read
	write
)

var needs = map[string]need{
	// Load balancers and orchestrators probe without credentials.
	grpc_health_v1.Health_Check_FullMethodName: nothing,
	grpc_health_v1.Health_List_FullMethodName:  nothing,
	grpc_health_v1.Health_Watch_FullMethodName: nothing,

	grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName:      read,
	grpc_reflection_v1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: read,

	gramianv1.RegressionService_Predict_FullMethodName:         read,
	gramianv1.RegressionService_Summarize_FullMethodName:       read,
	gramianv1.RegressionService_History_FullMethodName:         read,
	gramianv1.RegressionService_Diagnose_FullMethodName:        read,
	gramianv1.RegressionService_DescribeFormula_FullMethodName: read,
	gramianv1.RegressionService_ListModels_FullMethodName:      read,
	gramianv1.RegressionService_GetModel_FullMethodName:        read,
	gramianv1.RegressionService_ListParts_FullMethodName:       read,
	gramianv1.RegressionService_ExportModel_FullMethodName:     read,

	gramianv1.RegressionService_Fit_FullMethodName:         write,
	gramianv1.RegressionService_FitStream_FullMethodName:   write,
	gramianv1.RegressionService_PartialFit_FullMethodName:  write,
	gramianv1.RegressionService_UpdateModel_FullMethodName: write,
	gramianv1.RegressionService_DeleteModel_FullMethodName: write,
	gramianv1.RegressionService_DeleteParts_FullMethodName: write,
	gramianv1.RegressionService_MergeModels_FullMethodName: write,
	gramianv1.RegressionService_CopyModel_FullMethodName:   write,
	gramianv1.RegressionService_ImportModel_FullMethodName: write,
}

// Authenticate checks, from the headers alone, that the caller's token allows the method.
func (t *Tokens) Authenticate(ctx context.Context) (Grant, error) {
	method, _ := grpc.Method(ctx)
	needed := needs[method]
	if needed == nothing {
		return Grant{}, nil
	}
	token, err := grpcauth.AuthFromMD(ctx, "bearer")
	if err != nil {
		return Grant{}, rpcerr.Errorf(model.BadToken, `this server needs a token: send the header "authorization: Bearer TOKEN"`)
	}
	switch grant, ok := t.Find(token); {
	case !ok:
		return Grant{}, rpcerr.Errorf(model.BadToken, "the server does not know this token")
	case needed == unlisted:
		return Grant{}, denied("no token allows %s", method)
	case needed == write && !grant.Write:
		return Grant{}, denied("this token can only read, and %s needs one that can write", method)
	default:
		return grant, nil
	}
}

// Authorize checks that a request names no model outside its caller's prefix,
// and narrows a listing to it. Every message of a call must pass through here.
// It authenticates each anew, so that a stream ends when its token is withdrawn.
func (t *Tokens) Authorize(ctx context.Context, request proto.Message) error {
	grant, err := t.Authenticate(ctx)
	if err != nil {
		return err
	}
	// An empty id names no model: it continues a stream, or stores nothing.
	if r, ok := request.(interface{ GetModelId() string }); ok && r.GetModelId() != "" {
		if err := grant.covers(r.GetModelId()); err != nil {
			return err
		}
	}
	switch r := request.(type) {
	case *gramianv1.MergeModelsRequest:
		for _, id := range r.GetSourceIds() {
			if err := grant.covers(id); err != nil {
				return err
			}
		}
	case *gramianv1.CopyModelRequest:
		return grant.covers(r.GetSourceId())
	case *gramianv1.ListModelsRequest:
		if strings.HasPrefix(grant.Prefix, r.GetPrefix()) {
			r.Prefix = grant.Prefix
		}
		return grant.covers(r.GetPrefix())
	}
	return nil
}

func (g Grant) covers(id string) error {
	if !strings.HasPrefix(id, g.Prefix) {
		return denied("this token is held to models whose ids start with %q, which %q does not", g.Prefix, id)
	}
	return nil
}

func denied(format string, args ...any) error {
	return rpcerr.Errorf(model.NotAllowed, format, args...)
}
