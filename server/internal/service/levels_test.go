package service

import (
	"fmt"
	"math"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// manyLevels has three rows in each level, about the line y = level + 2x with residuals 1, −2 and 1.
func manyLevels(levels int) *pb.Table {
	var x, y nums
	var f texts
	for level := range levels {
		for i, residual := range (nums{1, -2, 1}) {
			x, y, f = append(x, float64(i)), append(y, float64(level+2*i)+residual), append(f, fmt.Sprint("f", level))
		}
	}
	return table("x", x, "y", y, "f", f)
}

func TestPredictionsFromManyLevelsAreCached(t *testing.T) {
	skipIfShort(t)
	const levels = 2000
	r := start(t)
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x + f"}, Table: manyLevels(levels)}))
	rows := table("x", nums{5, 1}, "f", texts{"f1234", "f0"})
	sigma := math.Sqrt(6.0 * levels / (2*levels - 1))
	for range 2 {
		values := r.predict("m", rows).Values
		near(t, values[0], 1244)
		near(t, values[1], 2)
		errors := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: rows, Interval: pb.Interval_INTERVAL_CONFIDENCE})).StdErrors
		near(t, errors[0], sigma*math.Sqrt(1.0/3+16.0/(2*levels)))
		near(t, errors[1], sigma*math.Sqrt(1.0/3))
		ridge := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: rows, Options: &pb.Options{Ridge: new(1e-20)}}))
		near(t, ridge.Leverages[1], 1.0/3)
		equal(t, r.solves.Load(), 3)
	}
}

func BenchmarkPredictByLevels(b *testing.B) {
	for _, interval := range []pb.Interval{pb.Interval_INTERVAL_UNSPECIFIED, pb.Interval_INTERVAL_CONFIDENCE} {
		for _, levels := range []int{10, 2000} {
			b.Run(fmt.Sprintf("%v/levels=%d", interval, levels), func(b *testing.B) {
				r := start(b)
				must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x + f"}, Table: manyLevels(levels)}))
				request := &pb.PredictRequest{ModelId: "m", Table: table("x", nums{5}, "f", texts{"f1"}), Interval: interval}
				must(r.Predict(r.ctx, request))
				for b.Loop() {
					must(r.Predict(r.ctx, request))
				}
			})
		}
	}
}
