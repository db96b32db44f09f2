package service

import (
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// withoutZeros returns a table with its numbers sparse.
func withoutZeros(t *pb.Table) *pb.Table {
	t = proto.CloneOf(t)
	for _, c := range t.GetColumns() {
		if c.Numbers == nil {
			continue
		}
		c.SparseLength = uint32(len(c.Numbers))
		for row, x := range c.Numbers {
			if x != 0 {
				c.SparseRows, c.SparseNumbers = append(c.SparseRows, uint32(row)), append(c.SparseNumbers, x)
			}
		}
		c.Numbers = nil
	}
	return t
}

func TestSparseColumnsAreTheSameRowsAsTheirNumbers(t *testing.T) {
	r, _ := spilling(t, 0)
	rows := sample(1, 40_000)
	for row := range column(rows, "x").Numbers {
		if row%11 > 0 {
			column(rows, "x").Numbers[row] = 0
		}
	}
	spec := &pb.ModelSpec{Formula: "y ~ x + t", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC3}}
	request := &pb.FitStreamRequest{ModelId: "m", Spec: spec, BatchId: "once"}
	pieces := inPieces(request, rows)
	for _, piece := range pieces {
		piece.Table = withoutZeros(piece.Table)
	}
	sameFits(t, must(r.fitStream(pieces...)).GetSummaries(), start(t).offline(spec, rows))
	equal(t, must(r.fitStream(inPieces(request, rows)...)).GetDuplicate(), true)

	some := cut(rows, 0, 100)
	want := r.predict("m", some).GetValues()
	got := r.predict("m", withoutZeros(some)).GetValues()
	equal(t, len(got), 100)
	for row, value := range got {
		near(t, value, want[row])
	}

	some = withoutZeros(some)
	column(some, "x").SparseRows[1] = 0
	refused(t, errOf(r.tryAdd("bad", spec, some)), "InvalidArgument BAD_TABLE", "column=x")
}
