package service

import (
	"fmt"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

func (r *rig) write(spec *pb.ModelSpec, t *pb.Table) {
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: spec, Table: t}))
}

// levelRows has two rows of y = 1 for each level of c, in one group.
func levelRows(group string, levels int) *pb.Table {
	var y nums
	var c, g texts
	for i := range 2 * levels {
		y, c, g = append(y, 1), append(c, fmt.Sprint("c", i/2)), append(g, group)
	}
	return table("y", y, "c", c, "g", g)
}

var levelsByGroup = &pb.ModelSpec{Formula: "y ~ c", GroupBy: texts{"g"}}

func TestAnOversizedGroupFailsNoOther(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{MemoryBytes: 32 << 20}})
	rows := joined(joined(levelRows("a", 3), levelRows("b", 1500)), levelRows("c", 2))
	r.write(levelsByGroup, rows)
	summaries := r.summaries("m")
	equal(t, []any{len(summaries[0].Coefficients), noteCodes(summaries[1]), len(summaries[2].Coefficients)}, []any{3, texts{noteNotSolved}, 2})
	answer := r.predict("m", table("c", texts{"c0", "c0", "c1"}, "g", texts{"a", "b", "c"}))
	equal(t, []any{answer.Values, len(answer.Problems), answer.Problems[0].Reason}, []any{"[1 NaN 1]", 1, pb.Reason_REASON_NOT_ESTIMABLE})
}

func TestLabelsNeedNotFitInMemory(t *testing.T) {
	skipIfShort(t)
	const labels, batch = 24_000, 1000
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{MemoryBytes: 16 << 20}})
	rows := sample(1, 2*labels)
	for row := range 2 * labels {
		column(rows, "l").Strings[row] = fmt.Sprint(row * 7 % labels)
	}
	spec := &pb.ModelSpec{
		Formula: "y ~ x | l", PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 3},
		Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLUSTER},
	}
	for from := 0; from < 2*labels; from += batch {
		r.write(spec, cut(rows, from, from+batch))
	}
	if bytes := r.model("m").Bytes; bytes < r.service.catalog.Memory.Most() {
		t.Fatalf("the parts' %d bytes would fit", bytes)
	}
	sameMessage(t, "the summary", r.summaries("m")[0], start(t).offline(spec, rows)[0])
}
