package service

import (
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
)

func TestADoubtfulNameIsRefusedInNewDefaultsAndKeptInStoredOnes(t *testing.T) {
	r := start(t)
	doubtful := &pb.Options{Contrasts: []*pb.Contrast{{Expression: "slope = x"}}}
	for _, rows := range []*pb.Table{firstTwo, nil} {
		refused(t, errOf(r.tryAdd("new", &pb.ModelSpec{Formula: "y ~ x", Options: doubtful}, rows)), "InvalidArgument BAD_OPTIONS")
	}

	r.add("m", line, firstTwo)
	stored := r.model("m")
	stored.Spec.Options = doubtful // as format 2 allowed
	old := must(model.Restore(stored, &r.service.catalog.Limits))
	equal(t, old.Defaults.Contrasts[0].Name, "slope")
	equal(t, old.Defaults.Contrasts[0].Expression, "x")
	must(0, old.Check())
}

func TestStoredDefaultsDoNotBarANewRetention(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x", PartitionBy: "g", ClusterBy: texts{"g"}, Time: &pb.Time{Column: "x", Step: 1}}
	r.add("m", spec, table("x", nums{1, 2}, "y", nums{1, 3}, "g", texts{"a", "b"}))
	stored := r.model("m")
	stored.Spec.Options = &pb.Options{Lasso: new(1.0)} // as format 2 allowed
	old := must(model.Restore(stored, &r.service.catalog.Limits))
	equal(t, must(old.Update(nil, nil, new(5.0))).Spec.GetRetention(), 5.0)
	if _, err := old.Update(&pb.Options{Lasso: new(2.0)}, nil, nil); err == nil {
		t.Error("a new penalty was accepted beside the clusters")
	}
}
