package service

import (
	"compress/gzip"
	"flag"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// The files in testdata/v1 stand for what users have stored. Once a format is
// released they never change: a new format gets a new folder, and a test beside this one.
var writeFixtures = flag.Bool("write-fixtures", false, "write the files in testdata/v1 again")

func fixturePath(name string) string { return filepath.Join("testdata", "v1", name+".gz") }

func readFixture(t testing.TB, name string) []byte {
	file := must(os.Open(fixturePath(name)))
	t.Cleanup(func() { file.Close() })
	return must(io.ReadAll(must(gzip.NewReader(file))))
}

func writeFixture(name string, data []byte) {
	must(0, os.MkdirAll(filepath.Dir(fixturePath(name)), 0o755))
	file := must(os.Create(fixturePath(name)))
	packed := gzip.NewWriter(file)
	must(packed.Write(data))
	must(0, packed.Close())
	must(0, file.Close())
}

// fixtureBatches use all that a store keeps. Their rows come from arithmetic
// that is exact, so they are the same on every machine.
func fixtureBatches() []*pb.PartialFitRequest {
	var y, x, w, t nums
	var c, g, l texts
	for i := range 120 {
		y, x, w, t = append(y, float64(i*i%31)), append(x, 1000+float64(i*7%23)), append(w, float64(1+i%3)), append(t, float64(i%7))
		c, g, l = append(c, texts{"a", "é", "b\x00"}[i*i%11%3]), append(g, texts{"north", "south"}[i%2]), append(l, texts{"p", "q"}[i%5%2])
	}
	x[3], t[4], g[5] = math.NaN(), math.NaN(), ""
	rows := table("y", y, "x", x, "w", w, "t", t, "c", c, "g", g, "l", l)
	spec := &pb.ModelSpec{
		Formula: "y ~ poly(x, 2) + c", Weights: "w", GroupBy: texts{"g"}, PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 2},
		Options: &pb.Options{Window: new(6.0)}, Retention: new(6.0), DatetimeColumns: texts{"t"},
	}
	return []*pb.PartialFitRequest{
		{ModelId: "m", Spec: spec, BatchId: "first", Table: cut(rows, 0, 50)},
		{Position: &pb.Position{Source: "log", First: 50, End: 120}, Table: cut(rows, 50, 120)},
	}
}

func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("needs -write-fixtures")
	}
	location := tempStore(t)
	t.Run("fill", func(t *testing.T) { // the store closes as this ends
		r := startOn(t, location, Config{})
		must(r.feed(fixtureBatches()...))
		must(r.merge("merged", add, "m"))
		writeFixture("models.gramian", must(r.export("m")))
	})
	writeFixture("models.db", must(os.ReadFile(location)))
}

func TestStoredFormatsOpenWhole(t *testing.T) {
	fresh := start(t)
	must(fresh.feed(fixtureBatches()...))
	location := tempStore(t)
	must(0, os.WriteFile(location, readFixture(t, "models.db"), 0o600))
	r := startOn(t, location, Config{})
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, readFixture(t, "models.gramian")))

	for _, id := range (texts{"m", "merged", "imported"}) {
		got, want := r.model(id), fresh.model("m")
		equal(t, proto.Equal(got.Spec, want.Spec), true)
		equal(t, []any{got.Rows, got.SkippedRows, got.Inputs, got.Positions}, []any{117, 3, want.Inputs, want.Positions})
		equal(t, r.parts(id), fresh.parts("m"))
		sameFits(t, r.summaries(id), fresh.summaries("m"))
		r.consistent(id)
	}
	acks := must(r.feed(fixtureBatches()...))
	equal(t, []bool{acks[0].Duplicate, acks[1].Duplicate, must(r.merge("merged", add, "m")).Duplicate}, []bool{true, true, true})

	// New rows add to the old sums, and move retention on from where it stood.
	more := fixtureBatches()[0].Table
	column(more, "t").Numbers[0] = 8
	sameFits(t, r.add("m", nil, more).Summaries, fresh.add("m", nil, more).Summaries)
	equal(t, r.parts("m"), fresh.parts("m"))
}
