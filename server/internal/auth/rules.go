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

// anyone is what a method needs that takes no token.
const anyone Access = 0

// needs lists every method that may be called, with the kinds of token that may call it.
var needs = map[string]Access{
	// Load balancers and orchestrators probe without credentials.
	grpc_health_v1.Health_Check_FullMethodName: anyone,
	grpc_health_v1.Health_List_FullMethodName:  anyone,
	grpc_health_v1.Health_Watch_FullMethodName: anyone,

	grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName:      Any,
	grpc_reflection_v1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: Any,

	// Authorize narrows these.
	gramianv1.RegressionService_GetModel_FullMethodName:  Any,
	gramianv1.RegressionService_Predict_FullMethodName:   Predict | Read | Write,
	gramianv1.RegressionService_Fit_FullMethodName:       Append | Write,
	gramianv1.RegressionService_FitStream_FullMethodName: Append | Write,

	gramianv1.RegressionService_PartialFit_FullMethodName:      Append | Write,
	gramianv1.RegressionService_DescribeFormula_FullMethodName: Append | Read | Write,

	gramianv1.RegressionService_Summarize_FullMethodName:   Read | Write,
	gramianv1.RegressionService_ListEffects_FullMethodName: Read | Write,
	gramianv1.RegressionService_Compare_FullMethodName:     Read | Write,
	gramianv1.RegressionService_ExportSql_FullMethodName:   Read | Write,
	gramianv1.RegressionService_History_FullMethodName:     Read | Write,
	gramianv1.RegressionService_Diagnose_FullMethodName:    Read | Write,
	gramianv1.RegressionService_ListModels_FullMethodName:  Read | Write,
	gramianv1.RegressionService_ListParts_FullMethodName:   Read | Write,
	gramianv1.RegressionService_ExportModel_FullMethodName: Read | Write,

	gramianv1.RegressionService_UpdateModel_FullMethodName: Write,
	gramianv1.RegressionService_DeleteModel_FullMethodName: Write,
	gramianv1.RegressionService_DeleteParts_FullMethodName: Write,
	gramianv1.RegressionService_MergeModels_FullMethodName: Write,
	gramianv1.RegressionService_CopyModel_FullMethodName:   Write,
	gramianv1.RegressionService_ImportModel_FullMethodName: Write,

	gramianv1.SparkService_FitPartitions_FullMethodName: Write,
}

// Authenticate checks, from the headers alone, that the caller's token allows the method.
// It returns the grant of a token that it knows, even with a refusal.
func (t *Tokens) Authenticate(ctx context.Context) (Grant, error) {
	method, _ := grpc.Method(ctx)
	needed, listed := needs[method]
	if listed && needed == anyone {
		return Grant{}, nil
	}
	token, err := grpcauth.AuthFromMD(ctx, "bearer")
	if err != nil {
		return Grant{}, rpcerr.Errorf(model.BadToken, `this server needs a token: send the header "authorization: Bearer TOKEN"`)
	}
	switch grant, ok := t.Find(token); {
	case !ok:
		return Grant{}, rpcerr.Errorf(model.BadToken, "the server does not know this token")
	case !listed:
		return grant, denied("no token allows %s", method)
	case !grant.Access.In(needed):
		return grant, denied("this token can only %v, and %s needs one that can %v", grant.Access, method, needed)
	default:
		return grant, nil
	}
}

// Reauthenticate checks that these tokens allow an open call all that it began with.
func (t *Tokens) Reauthenticate(ctx context.Context) error {
	grant, err := t.Authenticate(ctx)
	if err != nil {
		return err
	}
	old, authenticated := GrantOf(ctx)
	switch {
	case !authenticated:
	case !strings.HasPrefix(old.Prefix, grant.Prefix):
		return denied("this token is now held to models whose ids start with %q; call again", grant.Prefix)
	case grant.Access == Append && old.Access != Append: // the call may be a replacement
		return denied("this token can now only append; call again")
	}
	return nil
}

// Authorize checks that a request names no model outside its caller's prefix,
// and narrows a listing to it. Every message of a call must pass through here.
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
	if grant.Access == Append {
		return authorizeAppend(request)
	}
	switch r := request.(type) {
	case *gramianv1.PredictRequest:
		// Windows and sub-models would take a model apart, down to the rows of one step.
		if grant.Access == Predict && proto.Size(r.GetOptions()) > 0 {
			return denied("this token can only predict under the model's own options: send none, or use a token that can read")
		}
	case *gramianv1.GetModelRequest:
		if grant.Access == Predict && !r.GetForPredict() {
			return denied("this token can only predict under the model's own options: for anything else, use a token that can read")
		}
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

// AuthorizeRows checks that a caller could have written the rows that a model keeps, and so may have them.
func (t *Tokens) AuthorizeRows(ctx context.Context, instead model.Advice) error {
	grant, err := t.Authenticate(ctx)
	if err == nil && grant.Access != Write {
		return rpcerr.From(model.Errorf(model.NotAllowed, "only a token that can write may have the rows that a model keeps; %s", instead.Text).Naming(instead.Field))
	}
	return err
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
