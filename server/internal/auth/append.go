package auth

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

// authorizeAppend holds a request to adding rows, and keeps summaries out of its reply.
func authorizeAppend(request proto.Message) error {
	switch r := request.(type) {
	case *gramianv1.FitRequest:
		r.OmitSummaries = true
		return checkAdds(r.GetModelId(), r.GetIfExists())
	case *gramianv1.FitStreamRequest:
		r.OmitSummaries = true
		if r.GetModelId() == "" && r.GetSpec() == nil && r.GetIfExists() == gramianv1.IfExists_IF_EXISTS_UNSPECIFIED {
			return nil // it continues a stream
		}
		return checkAdds(r.GetModelId(), r.GetIfExists())
	case *gramianv1.GetModelRequest:
		if r.GetOptions() != nil {
			return denied("this token can only append, and may not see a model's options: send none, or use a token that can read")
		}
	}
	return nil
}

func checkAdds(id string, mode gramianv1.IfExists) error {
	if id == "" || mode != gramianv1.IfExists_IF_EXISTS_ADD {
		return denied("this token can only append: give a model_id and IF_EXISTS_ADD, or use a token that can write")
	}
	return nil
}

// ForAppend returns what a writer must know of a model: how it reads its columns, and what it has been sent.
// It leaves out the formula, which may name levels and hold quantiles of the rows.
func ForAppend(m *gramianv1.Model) *gramianv1.Model {
	spec := m.GetSpec()
	return &gramianv1.Model{
		ModelId: m.GetModelId(), Uid: m.GetUid(), Version: m.GetVersion(), Inputs: m.GetInputs(), Frozen: m.GetFrozen(),
		Positions: m.GetPositions(), Gaps: m.GetGaps(), Fingerprints: m.GetFingerprints(), Origins: m.GetOrigins(),
		Spec: &gramianv1.ModelSpec{
			Weights: spec.GetWeights(), GroupBy: spec.GetGroupBy(), PartitionBy: spec.GetPartitionBy(), ClusterBy: spec.GetClusterBy(),
			Time: spec.GetTime(), DatetimeColumns: spec.GetDatetimeColumns(), LevelCase: spec.GetLevelCase(),
			OnInvalid: spec.GetOnInvalid(), KeepRows: spec.GetKeepRows(), Retention: spec.Retention,
		},
	}
}

// revealing are the reasons whose messages may quote a model's keys, levels or terms.
var revealing = []model.Reason{model.BadValue, model.BadTable, model.BadOptions, model.SpecDiffers, model.OverLimit, model.ModelFrozen}

// Conceal takes out of a status what it may tell of a model's rows. It keeps the code, the reason, the row and the column.
func Conceal(err error) error {
	info := rpcerr.Info(err)
	if !slices.Contains(revealing, model.Reason(info.GetReason())) {
		return err
	}
	s := status.Convert(err)
	known := []string{strconv.Quote(info.GetMetadata()["column"]), strconv.Quote(info.GetMetadata()["prefix"])}
	e := &model.Error{Reason: model.Reason(info.GetReason()), Message: conceal(s.Message(), known), Metadata: info.GetMetadata()}
	if cause, placed := e.Metadata["cause"]; placed {
		e = e.With("cause", conceal(cause, known))
	}
	return rpcerr.WithCode(s.Code(), e)
}

// pieces matches a quotation, the start of a term's arguments, or any other character.
var pieces = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|\w\(|.`)

// conceal blanks the arguments of terms, and every quotation but those that the caller knows.
func conceal(message string, known []string) string {
	// A status that was too long has lost its middle, and so may open or close a quotation there.
	message, _, _ = strings.Cut(message, rpcerr.Ellipsis)
	var kept strings.Builder
	depth := 0 // of parentheses, within a term's
	for _, piece := range pieces.FindAllString(message, -1) {
		quoted := piece[0] == '"'
		opens := !quoted && strings.HasSuffix(piece, "(")
		switch {
		case depth > 0 && opens:
			depth++
		case depth > 0 && piece == ")":
			depth--
		case depth > 0:
		case opens && piece != "(":
			depth = 1
			kept.WriteString(piece + "…)")
		case quoted && !slices.Contains(known, piece):
			kept.WriteString(`"…"`)
		default:
			kept.WriteString(piece)
		}
	}
	return kept.String()
}
