package service

import (
	"fmt"
	"path/filepath"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestAPageOfOver512SummariesIsNotCached(t *testing.T) {
	for groups, solves := range map[int]int{512: 512, 513: 2 * 513} {
		r := start(t)
		r.write(lineByGroup, manyGroups(groups))
		r.summaries("m")
		r.summaries("m")
		equal(t, r.solves.Load(), solves)
	}
}

// wideTable has a response and so many other columns, of full rank.
func wideTable(columns, rows int) *pb.Table {
	var pairs []any
	for j := range columns + 1 {
		values := make(nums, rows)
		values[j%rows] = 1
		pairs = append(pairs, fmt.Sprint("x", j), values)
	}
	return table(pairs...)
}

// A summary needs the whole fit, so it solves again if Predict has kept less.
func TestPredictCachesAFitWholeUpTo4MiB(t *testing.T) {
	for columns, solves := range map[int]int{330: 1, 400: 2} {
		r := start(t)
		r.write(&pb.ModelSpec{Formula: "x0 ~ ."}, wideTable(columns, columns+2))
		r.predict("m", wideTable(columns, 1))
		r.predict("m", wideTable(columns, 1))
		equal(t, r.solves.Load(), 1)
		r.summaries("m")
		equal(t, r.solves.Load(), solves)
	}
}

func TestOnlyAReadOfOver8MiBNeedsAFile(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "x0 ~ .", PartitionBy: "l", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLUSTER}}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	growTo := func(bytes int64) error {
		for size := int64(0); size < bytes; size = r.model("m").Bytes {
			rows := wideTable(100, 4)
			rows.Columns = append(rows.Columns, &pb.Column{Name: "l", Strings: names(fmt.Sprint(r.commits.Load(), "-"), 4)})
			r.write(spec, rows)
		}
		return errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m"}))
	}
	equal(t, growTo(7<<20), nil)
	refused(t, growTo(8<<20), "Unavailable STORE_UNAVAILABLE")
}
