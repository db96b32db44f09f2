package service

import (
	"archive/tar"
	"bytes"
	"io"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Format 2 stored the findings of instruments at other centres, and took defaults that are now refused.
func TestModelsOfFormat2ThatWouldNowBeFittedOtherwise(t *testing.T) {
	r := start(t)
	files := tar.NewReader(bytes.NewReader(readFormat(t, 2, "changed.tar")))
	next := func() []byte {
		must(files.Next())
		return must(io.ReadAll(files))
	}
	for _, id := range (texts{"effects", "clusters", "powers", "ridge", "contrast"}) {
		must(r.upload(&pb.ImportModelRequest{ModelId: id}, next()))
		var recorded pb.FitResponse
		must(0, protojson.Unmarshal(next(), &recorded))
		estimates := func(s *pb.Summary) *pb.Summary {
			return &pb.Summary{Coefficients: s.Coefficients, FirstStages: s.FirstStages, Sigma: s.Sigma}
		}
		got := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: id})).Summaries[0]
		sameMessage(t, id, estimates(got), estimates(recorded.Summaries[0]))
	}
}

func TestRobustErrorsOfFormat2KeepToTheirWindow(t *testing.T) {
	r := start(t)
	files := tar.NewReader(bytes.NewReader(readFormat(t, 2, "window.tar")))
	must(files.Next())
	must(r.upload(&pb.ImportModelRequest{ModelId: "m"}, must(io.ReadAll(files))))
	must(files.Next())
	var recorded pb.FitResponse
	must(0, protojson.Unmarshal(must(io.ReadAll(files)), &recorded))
	sameFits(t, r.summaries("m"), recorded.Summaries)
	equal(t, r.withErrors("m"), []bool{true})

	earlier := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{AsOf: new(3.0)}})).Summaries[0]
	equal(t, []any{earlier.Rows, earlier.Coefficients[1].StdError == nil}, []any{recorded.Summaries[0].Rows, true})
}
