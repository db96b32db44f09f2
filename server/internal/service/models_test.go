package service

import (
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestGetModelGivesTheOptionsInForce(t *testing.T) {
	r := start(t)
	defaults := &pb.Options{Lasso: new(1.0), L1Ratio: new(0.5), ConfidenceLevel: new(0.9)}
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x", Options: defaults}}))
	got := must(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "m", Options: &pb.Options{Lasso: new(0.0)}}))
	want := &pb.Options{Lasso: new(0.0), ConfidenceLevel: new(0.9)}
	if !proto.Equal(got.Options, want) || !proto.Equal(got.Model.Spec.Options, defaults) {
		t.Errorf("got %v, want the options %v", got, want)
	}
}

func TestErrorsNameTheirSettingsAndRemedy(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line})), "AlreadyExists MODEL_EXISTS", "fields=if_exists")
	summarize := func(o *pb.Options) error {
		return errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: o}))
	}
	const want = "InvalidArgument BAD_OPTIONS"
	refused(t, summarize(&pb.Options{CrossValidate: new(true)}), want, "fields=cross_validate,lasso_cv,keep_rows,partition_by", "needs_rows=")
	refused(t, summarize(&pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1}), want, "fields=keep_rows", "needs_rows=true")
}
