package service

import (
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// FuzzCompare sets a real fit beside one that has lost a field of its summary, and gained any others.
func FuzzCompare(f *testing.F) {
	r := startOn(f, tempStore(f), Config{})
	var fits []*pb.ComparedFit
	for _, spec := range []*pb.ModelSpec{
		{Formula: "y ~ x"},
		{Formula: "y ~ poly(x, 2) * c"},
		{Formula: "y ~ x + c", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1}},
		{Formula: "y ~ x | c"},
		{Formula: "y ~ x + (1 | c)"},
		{Formula: "y ~ x + (t | c)"},
		{Formula: "y ~ x", Loss: pb.Loss_LOSS_GAMMA},
		{Formula: "y ~ ns(x, knots = 100, Boundary.knots = c(98, 102))", Loss: pb.Loss_LOSS_GAMMA},
	} {
		summary := must(r.Fit(r.ctx, &pb.FitRequest{Spec: spec, Table: sample(1, 60)})).Summaries[0]
		f.Add(uint8(len(fits)), uint8(len(fits)^1), uint8(len(fits)), must(proto.Marshal(&pb.ComparedFit{Summary: &pb.Summary{Formula: spec.Formula}})))
		fits = append(fits, &pb.ComparedFit{Spec: spec, Summary: summary})
	}
	f.Fuzz(func(t *testing.T, first, second, lost uint8, overlay []byte) {
		intact, changed := fits[int(first)%len(fits)], proto.CloneOf(fits[int(second)%len(fits)])
		fields := changed.Summary.ProtoReflect().Descriptor().Fields()
		changed.Summary.ProtoReflect().Clear(fields.Get(int(lost) % fields.Len()))
		if (proto.UnmarshalOptions{Merge: true}).Unmarshal(overlay, changed) != nil {
			return
		}
		response, err := r.Compare(r.ctx, &pb.CompareRequest{Fits: []*pb.ComparedFit{intact, changed, intact}})
		sound(t, err, changed)
		for _, test := range response.GetTests() {
			if p := test.GetPValue(); p < 0 || p > 1 {
				t.Errorf("the p-value is %v", p)
			}
		}
	})
}
