package service

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// The files in testdata/v1 and v2 stand for what users have stored. Once a format is
// released they never change: a new format gets a new folder, and a test beside this one.
func readFormat(t testing.TB, format int, name string) []byte {
	file := must(os.Open(filepath.Join("testdata", fmt.Sprint("v", format), name+".gz")))
	t.Cleanup(func() { file.Close() })
	return must(io.ReadAll(must(gzip.NewReader(file))))
}

func readFixture(t testing.TB, name string) []byte { return readFormat(t, 1, name) }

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

func openFormat1(t *testing.T, location string) *sql.DB { return openFormat(t, 1, location) }

// openFormat puts the stored fixture at a location, and returns a connection such as a server of that format has.
func openFormat(t *testing.T, format int, location string) *sql.DB {
	postgres, file := strings.HasPrefix(location, "postgres"), location
	if postgres {
		file = tempStore(t)
	}
	must(0, os.WriteFile(file, readFormat(t, format, "models.db"), 0o600))
	from := must(sql.Open("sqlite", file))
	t.Cleanup(func() { from.Close() })
	if !postgres {
		return from
	}
	to := must(sql.Open("pgx", location))
	t.Cleanup(func() { to.Close() })
	for _, migration := range must(filepath.Glob("../../store/migrations/*.sql"))[:format] {
		schema := string(must(os.ReadFile(migration)))
		must(to.Exec(strings.NewReplacer("{{bytes}}", "BYTEA", "{{clustered}}", "").Replace(schema)))
	}
	must(to.Exec(`CREATE TABLE gramian_migrations (version BIGINT PRIMARY KEY)`))
	var tables string
	must(0, from.QueryRow(`SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		rows := must(from.Query(`SELECT * FROM ` + table))
		var into []any
		var placeholders texts
		values := make([]any, len(must(rows.Columns())))
		for i := range values {
			into, placeholders = append(into, &values[i]), append(placeholders, fmt.Sprint("$", i+1))
		}
		for rows.Next() {
			must(0, rows.Scan(into...))
			for i, value := range values {
				if data, ok := value.([]byte); ok && data == nil {
					values[i] = []byte{} // not NULL
				}
			}
			must(to.Exec(`INSERT INTO `+table+` VALUES (`+strings.Join(placeholders, ", ")+`)`, values...))
		}
		must(0, rows.Err())
	}
	return to
}

func TestAServerOfFormat1FailsOnceTheStoreIsMigrated(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		// Each of its reads and writes starts by reading these columns.
		read := must(openFormat1(t, location).Prepare(`SELECT uid, version, revision FROM gramian_models`))
		defer read.Close()
		must(read.Exec())
		startOn(t, location, Config{})
		if _, err := read.Exec(); err == nil || !strings.Contains(err.Error(), "revision") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestStoredFormatsOpenWhole(t *testing.T) { onBothStores(t, testFormat1) }

func testFormat1(t *testing.T, location string) {
	fresh := start(t)
	must(fresh.feed(fixtureBatches()...))
	openFormat1(t, location)
	r := startOn(t, location, Config{})
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, readFixture(t, "models.gramian")))

	for _, id := range (texts{"m", "merged", "imported"}) {
		got, want := r.model(id), fresh.model("m")
		for _, input := range want.Inputs {
			input.KeysByValue = false // which only a new model promises
		}
		equal(t, proto.Equal(got.Spec, want.Spec), true)
		equal(t, []any{got.Rows, got.SkippedRows, got.Inputs, got.Positions}, []any{117, 3, want.Inputs, want.Positions})
		equal(t, r.parts(id), fresh.parts("m"))
		sameFits(t, r.summaries(id), fresh.summaries("m"))
		r.consistent(id)
	}
	acks := must(r.feed(fixtureBatches()...))
	equal(t, []bool{acks[0].Duplicate, acks[1].Duplicate, must(r.merge("merged", add, "m")).Duplicate}, []bool{true, true, true})
	refused(t, errOf(r.merge("sum", add, "merged", "m")), "AlreadyExists BATCH_ID_REUSED")

	// New rows add to the old sums, and move retention on from where it stood.
	more := fixtureBatches()[0].Table
	column(more, "t").Numbers[0] = 8
	sameFits(t, r.add("m", nil, more).Summaries, fresh.add("m", nil, more).Summaries)
	equal(t, r.parts("m"), fresh.parts("m"))
}
