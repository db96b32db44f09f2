package server

import (
	"context"
	"log/slog"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/internal/service"
)

// handlers are the service's, with what depends on who calls: the log of changes, and what an append token is not shown.
type handlers struct {
	*service.Service
	logger *slog.Logger
}

func (h handlers) Fit(ctx context.Context, request *gramianv1.FitRequest) (*gramianv1.FitResponse, error) {
	reply, err := h.Service.Fit(ctx, request)
	h.audit(ctx, request, reply, err)
	return reply, concealed(ctx, err)
}

func (h handlers) FitStream(rpc gramianv1.RegressionService_FitStreamServer) error {
	u := &upload[gramianv1.FitStreamRequest, gramianv1.FitStreamResponse]{ClientStreamingServer: rpc}
	err := h.Service.FitStream(u)
	h.audit(rpc.Context(), u.target.Load(), u.reply, u.failure(err))
	return concealed(rpc.Context(), err)
}

func (h handlers) PartialFit(rpc gramianv1.RegressionService_PartialFitServer) error {
	return concealed(rpc.Context(), h.Service.PartialFit(rpc))
}

func (h handlers) ImportModel(rpc gramianv1.RegressionService_ImportModelServer) error {
	u := &upload[gramianv1.ImportModelRequest, gramianv1.ImportModelResponse]{ClientStreamingServer: rpc}
	err := h.Service.ImportModel(u)
	h.audit(rpc.Context(), u.target.Load(), u.reply, u.failure(err))
	return err
}

func (h handlers) MergeModels(ctx context.Context, request *gramianv1.MergeModelsRequest) (*gramianv1.MergeModelsResponse, error) {
	return audited(ctx, h, h.Service.MergeModels, request)
}

func (h handlers) CopyModel(ctx context.Context, request *gramianv1.CopyModelRequest) (*gramianv1.CopyModelResponse, error) {
	return audited(ctx, h, h.Service.CopyModel, request)
}

func (h handlers) UpdateModel(ctx context.Context, request *gramianv1.UpdateModelRequest) (*gramianv1.UpdateModelResponse, error) {
	return audited(ctx, h, h.Service.UpdateModel, request)
}

func (h handlers) DeleteModel(ctx context.Context, request *gramianv1.DeleteModelRequest) (*gramianv1.DeleteModelResponse, error) {
	return audited(ctx, h, h.Service.DeleteModel, request)
}

func (h handlers) DeleteParts(ctx context.Context, request *gramianv1.DeletePartsRequest) (*gramianv1.DeletePartsResponse, error) {
	return audited(ctx, h, h.Service.DeleteParts, request)
}

func (h handlers) GetModel(ctx context.Context, request *gramianv1.GetModelRequest) (*gramianv1.GetModelResponse, error) {
	reply, err := h.Service.GetModel(ctx, request)
	if err == nil && onlyAppends(ctx) {
		reply.Model = auth.ForAppend(reply.GetModel())
	}
	return reply, concealed(ctx, err)
}

func onlyAppends(ctx context.Context) bool {
	grant, _ := auth.GrantOf(ctx)
	return grant.Access == auth.Append
}

func concealed(ctx context.Context, err error) error {
	if err != nil && onlyAppends(ctx) {
		return auth.Conceal(err)
	}
	return err
}

// admitSpec takes the spec of a write. Of a model that exists, a spec can change only level_case, which is logged, and refused to an append token.
func (h handlers) admitSpec(ctx context.Context, request proto.Message) error {
	write, isWrite := request.(specWrite)
	if !isWrite {
		return nil
	}
	changes, err := h.changesLevelCase(ctx, write)
	switch {
	case err != nil:
		return err
	case changes && onlyAppends(ctx):
		return rpcerr.From(model.Errorf(model.NotAllowed,
			"this token can only append, and level_case would change the model: leave it out, or use a token that can write").Naming("level_case"))
	case changes: // the write is yet to be made
		h.log(ctx, "update", write.GetModelId(), "unknown", "settings", "level_case")
	case onlyAppends(ctx) && write.GetSpec().GetFormula() == "": // a client sends back the spec that it was shown
		m := request.ProtoReflect()
		m.Clear(m.Descriptor().Fields().ByName("spec"))
	}
	return nil
}

type specWrite interface {
	GetModelId() string
	GetSpec() *gramianv1.ModelSpec
}

func (h handlers) changesLevelCase(ctx context.Context, write specWrite) (bool, error) {
	if model.CheckID(write.GetModelId()) != nil || write.GetSpec().GetLevelCase() != gramianv1.LevelCase_LEVEL_CASE_KEEP {
		return false, nil //nolint:nilerr // the write refuses a bad id, or needs none
	}
	if fit, ok := write.(targeted); ok && fit.GetIfExists() != gramianv1.IfExists_IF_EXISTS_ADD && fit.GetIfExists() != gramianv1.IfExists_IF_EXISTS_REPLACE_PARTS {
		return false, nil // it makes a model of its own
	}
	reply, err := h.GetModel(ctx, &gramianv1.GetModelRequest{ModelId: write.GetModelId(), ForPredict: true})
	if status.Code(err) == codes.NotFound {
		return false, nil
	}
	return err == nil && reply.GetModel().GetSpec().GetLevelCase() == gramianv1.LevelCase_LEVEL_CASE_UNSPECIFIED, err
}
