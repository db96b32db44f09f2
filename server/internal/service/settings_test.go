package service

import (
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestFitAndFitStreamHaveTheSameSettings(t *testing.T) {
	settings := func(m protoreflect.Message) map[protoreflect.Name]protoreflect.Kind {
		kinds := map[protoreflect.Name]protoreflect.Kind{}
		fields := m.Descriptor().Fields()
		for i := range fields.Len() {
			kinds[fields.Get(i).Name()] = fields.Get(i).Kind()
		}
		delete(kinds, "more")
		return kinds
	}
	equal(t, settings(new(pb.FitRequest).ProtoReflect()), settings(new(pb.FitStreamRequest).ProtoReflect()))
}

func TestFitAndFitStreamKnowEachOthersRows(t *testing.T) {
	r := start(t)
	at := &pb.Position{Source: "log", End: 4}
	file := []*pb.Origin{{Fingerprint: "f", Name: "a.csv"}}
	stream := func(first *pb.FitStreamRequest) (*pb.FitStreamResponse, error) {
		first.ModelId, first.Spec, first.IfExists, first.Table = "m", line, add, firstTwo
		return r.fitStream(first, &pb.FitStreamRequest{Table: secondTwo})
	}
	whole := func(request *pb.FitRequest) (*pb.FitResponse, error) {
		request.ModelId, request.IfExists, request.Table = "m", add, joined(firstTwo, secondTwo)
		return r.Fit(r.ctx, request)
	}
	first := must(stream(&pb.FitStreamRequest{Position: at, OmitSummaries: true}))
	equal(t, []any{first.Rows, len(first.Summaries), r.model("m").Positions["log"]}, []any{4, 0, 4})
	equal(t, must(whole(&pb.FitRequest{Position: at})).Duplicate, true)
	refused(t, errOf(r.fitStream(&pb.FitStreamRequest{ModelId: "n", Spec: line, Position: at})), "InvalidArgument BAD_REQUEST")

	must(whole(&pb.FitRequest{Origins: file}))
	refused(t, errOf(stream(&pb.FitStreamRequest{Origins: file})), "AlreadyExists ROWS_REPEATED", "fields=allow_repeats")
	refused(t, errOf(whole(&pb.FitRequest{Origins: file})), "AlreadyExists ROWS_REPEATED")
	must(whole(&pb.FitRequest{Origins: file, AllowRepeats: true}))
	equal(t, r.model("m").Rows, 12)
}

func TestLengthsOfTimeMayBeText(t *testing.T) {
	const day = 86400.0
	r := start(t)
	spec := &pb.ModelSpec{
		Formula: "y ~ 1", DatetimeColumns: texts{"t"}, Time: &pb.Time{Column: "t", StepText: new("1d")},
		RetentionText: new("2w"), Options: &pb.Options{WindowText: new("2d")},
	}
	rows := objects(`{"t": "2024-03-01", "y": 1}, {"t": "2024-03-02", "y": 2}, {"t": "2024-03-03", "y": 6}`)
	near(t, r.add("m", spec, rows).Summaries[0].Coefficients[0].GetEstimate(), 4)
	r.add("m", spec, rows)
	stored := r.model("m").Spec
	equal(t, []any{stored.Time.Step, stored.GetRetention(), stored.Options}, []any{day, 14 * day, &pb.Options{Window: new(2 * day)}})
	equal(t, must(r.DescribeFormula(r.ctx, &pb.DescribeFormulaRequest{Spec: spec})).Spec.Options, stored.Options)

	lastDay := &pb.Options{WindowText: new("24h")}
	near(t, must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: rows, Options: lastDay})).Values[0], 6)
	near(t, must(exchange(must(r.Diagnose(r.ctx)), &pb.DiagnoseRequest{ModelId: "m", Table: rows, Options: lastDay}))[0].Fitted[2], 6)
	equal(t, must(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "m", Options: lastDay})).Options.GetWindow(), day)
	refused(t, errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{WindowText: new("2")}})),
		"InvalidArgument BAD_OPTIONS", "fields=window")

	mask := &fieldmaskpb.FieldMask{Paths: texts{"options.window_text"}}
	updated := must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: lastDay, UpdateMask: mask, RetentionText: new("1w")})).Model.Spec
	equal(t, []any{updated.GetRetention(), updated.Options}, []any{7 * day, &pb.Options{Window: new(day)}})
}
