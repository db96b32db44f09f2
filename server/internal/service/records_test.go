package service

import (
	"bytes"
	"database/sql"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
)

// records returns those of a model, by group.
func (r *rig) records(id string) map[string][]byte {
	records := map[string][]byte{}
	r.view(func(tx *store.Tx) {
		must(0, tx.AllRecords(must(tx.Model(id)), func(p store.Piece, _ int64) error {
			records[p.Group] = append(records[p.Group], p.Data...)
			return nil
		}))
	})
	return records
}

func database(t *testing.T, location string) *sql.DB {
	driver, name := "sqlite", location+"?_pragma=busy_timeout(60000)" // the server writes in the background
	if strings.HasPrefix(location, "postgres") {
		driver, name = "pgx", location
	}
	db := must(sql.Open(driver, name))
	t.Cleanup(func() { db.Close() })
	return db
}

// robustByStep has a part for each of two groups and six steps.
func robustByStep() *pb.ModelSpec {
	return &pb.ModelSpec{
		Formula: "y ~ x + c", GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1},
		Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC1},
	}
}

// ofGroup returns the rows of a sample's first or second group.
func ofGroup(rows *pb.Table, group byte) *pb.Table {
	return where(rows, func(row int) bool { return column(rows, "g").Strings[row][2] == '0'+group })
}

// withErrors says which of a model's groups have standard errors.
func (r *rig) withErrors(id string) []bool {
	return convertAll(r.summaries(id), func(s *pb.Summary) bool { return s.Coefficients[1].StdError != nil })
}

func TestRecordsGoWhereTheirSumsGo(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r, rows, others := startOn(t, location, Config{}), sample(1, 300), sample(2, 300)
		for name, spec := range map[string]*pb.ModelSpec{
			"robust":  robustByStep(),
			"effects": {Formula: "y ~ x + t | c + l", GroupBy: texts{"g"}},
			"huber":   {Formula: "y ~ x + c", GroupBy: texts{"g"}, Loss: pb.Loss_LOSS_HUBER},
		} {
			want := r.offline(spec, rows)
			holdsAll := func(id string) {
				t.Helper()
				sameFits(t, r.summaries(id), want)
				equal(t, r.withErrors(id), []bool{true, true})
				r.consistent(id)
			}
			fit := func(id string, rows *pb.Table) {
				must(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: rows, IfExists: replace}))
			}
			fit(name, others)
			fit(name, rows)
			holdsAll(name)
			must(r.fitStream(inPieces(&pb.FitStreamRequest{ModelId: "streamed", Spec: spec, IfExists: replace}, rows)...))
			holdsAll("streamed")
			must(r.upload(&pb.ImportModelRequest{ModelId: "imported", IfExists: replace}, must(r.export(name))))
			holdsAll("imported")
			r.copy("saved", name)
			holdsAll("saved")
			fit(name, others)
			r.copy(name, "saved")
			holdsAll(name)
		}
	})
}

func TestAMergeKeepsTheRecordsOfGroupsThatNoOtherModelHas(t *testing.T) {
	r, rows, spec := start(t), sample(1, 300), robustByStep()
	want := r.create("whole", spec, rows).Summaries
	r.create("first", spec, ofGroup(rows, 0))
	r.create("second", spec, ofGroup(rows, 1))
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "empty", Spec: spec}))
	must(r.merge("empty", add, "whole"))
	must(r.merge("new", failIfExists, "first", "second"))
	must(r.merge("first", add, "second"))
	for _, id := range (texts{"empty", "new", "first"}) {
		sameFits(t, r.summaries(id), want)
		r.consistent(id)
	}

	r.create("more", spec, ofGroup(sample(2, 100), 0))
	for id, sources := range map[string]texts{"before": {"more", "whole"}, "after": {"whole", "more"}} {
		must(r.merge(id, failIfExists, sources...))
		equal(t, []any{r.withErrors(id), len(r.records(id))}, []any{[]bool{false, true}, 1})
		r.consistent(id)
	}
}

func TestAChangeToAGroupsRowsEndsItsRecord(t *testing.T) { onBothStores(t, testEndOfRecords) }

func testEndOfRecords(t *testing.T, location string) {
	r, rows, db := startOn(t, location, Config{}), sample(1, 300), database(t, location)
	first := ofGroup(rows, 0)
	oneRow := func(name string, value float64) *pb.Table {
		row := cut(first, 0, 1)
		column(row, name).Numbers[0] = value
		return row
	}
	retain := func(steps float64) {
		must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: &steps}))
	}
	for _, c := range []struct {
		name   string
		change func()
		left   []bool
	}{
		{"an addition", func() { r.add("m", nil, cut(first, 0, 1)) }, []bool{false, true}},
		{"a batch", func() { must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: cut(first, 0, 1)})) }, []bool{false, true}},
		{"a correction of as many rows", func() {
			corrected := cut(first, 0, math.MaxInt)
			column(corrected, "y").Numbers[0]++
			must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Table: corrected, IfExists: replaceParts}))
		}, []bool{false, true}},
		{"a merge", func() {
			r.create("shard", robustByStep(), first)
			must(r.merge("m", add, "shard"))
		}, []bool{false, true}},
		{"a deletion", func() {
			selector := &pb.PartSelector{Groups: []*pb.Group{{Values: texts{"g\x000"}}}, EndTime: new(1.0)}
			must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: selector}))
		}, []bool{false, true}},
		{"a short retention", func() { retain(2) }, []bool{false, false}},
		{"a long retention", func() { retain(100) }, []bool{true, true}},
		{"a skipped row", func() { r.add("m", nil, oneRow("y", math.NaN())) }, []bool{true, true}},
	} {
		must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: robustByStep(), Table: rows, IfExists: replace}))
		c.change()
		var stored int
		must(0, db.QueryRow(`SELECT count(*) FROM gramian_records JOIN gramian_models USING (model) WHERE length(id) = 1`).Scan(&stored))
		kept := slices.DeleteFunc(slices.Clone(c.left), func(has bool) bool { return !has })
		equal(t, []any{c.name, r.withErrors("m"), stored}, []any{c.name, c.left, len(kept)})
		r.consistent("m")
	}
}

// allAt returns a sample's rows of one group, all at one time.
func allAt(time float64, rows *pb.Table) *pb.Table {
	for row := range column(rows, "t").Numbers {
		column(rows, "t").Numbers[row], column(rows, "g").Strings[row] = time, "g"
	}
	return rows
}

func TestARecordIsNotTakenForAsManyOtherRows(t *testing.T) {
	r, spec := start(t), robustByStep()
	spec.Retention, spec.Time.EpochSeconds = new(2.0), true
	r.create("m", spec, allAt(10, sample(1, 20)))
	r.add("m", nil, allAt(11, sample(2, 20)))
	r.create("old", spec, allAt(5, sample(3, 40)))
	equal(t, must(r.merge("m", add, "old")).ExpiredRows, 40)
	equal(t, []any{r.model("m").Rows, len(r.records("m"))}, []any{40, 0})
}

func TestAnImportThatReplacesAllOfAGroupsPartsBringsItsRecord(t *testing.T) {
	r := start(t)
	r.create("m", robustByStep(), sample(1, 300))
	want := r.create("corrected", robustByStep(), sample(2, 300)).Summaries
	must(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replaceParts}, must(r.export("corrected"))))
	sameFits(t, r.summaries("m"), want)
	r.consistent("m")
}

func TestADamagedRecordFailsOnlyTheCallsThatNeedIt(t *testing.T) {
	location := tempStore(t)
	r := startOn(t, location, Config{})
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: robustByStep(), Table: sample(1, 300), OmitSummaries: true}))
	must(database(t, location).Exec(`UPDATE gramian_records SET piece = zeroblob(length(piece))`))
	refused(t, errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m"})), "DataLoss STORE_DAMAGED")
	refused(t, errOf(r.export("m")), "DataLoss STORE_DAMAGED")
	refused(t, errOf(r.history(&pb.HistoryRequest{ModelId: "m"})), "DataLoss STORE_DAMAGED")
	classical := &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLASSICAL}
	must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: classical}))
	equal(t, len(must(r.history(&pb.HistoryRequest{ModelId: "m", Options: classical}))), 12)
}

func TestAHistoryHasTheErrorsOfTheStepThatWasFitted(t *testing.T) {
	r := start(t)
	want := r.create("m", robustByStep(), sample(1, 300)).Summaries
	for i, step := range must(r.history(&pb.HistoryRequest{ModelId: "m"})) {
		equal(t, step.Coefficients[1].StdError != nil, i%6 == 5)
		if i%6 == 5 {
			near(t, step.Coefficients[1].GetStdError(), want[i/6].Coefficients[1].GetStdError())
		}
	}
}

func TestADeletedGroupsRecordLeavesTheFile(t *testing.T) {
	location := tempStore(t)
	r := startOn(t, location, Config{})
	r.create("m", robustByStep(), allAt(0, sample(1, 30)))
	record := r.records("m")["g"]
	inFiles := func() bool {
		log, _ := os.ReadFile(location + "-wal")
		return bytes.Contains(slices.Concat(must(os.ReadFile(location)), log), record)
	}
	equal(t, inFiles(), true)
	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{EndTime: new(1.0)}}))
	equal(t, inFiles(), false)
}

func TestARecordOfSeveralPiecesIsReadWhole(t *testing.T) {
	const levels = 150_000
	var y, x, worker nums
	for i := range 2 * levels {
		y, x, worker = append(y, float64(i*i%1009)), append(x, float64(i*7%23)), append(worker, float64(i/2))
	}
	r, spec, rows := start(t), &pb.ModelSpec{Formula: "y ~ x | worker"}, table("y", y, "x", x, "worker", worker)
	r.create("m", spec, rows)
	equal(t, len(r.records("m")[""]) > store.PieceBytes, true)
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))

	// A worker's residuals add up to 0, so each prediction rests on that worker's effect.
	for _, from := range []int{0, levels, 2*levels - 2} {
		values := r.predict("imported", cut(rows, from, from+2)).Values
		near(t, values[0]+values[1], y[from]+y[from+1])
	}
}

func TestAWindowWithinTheRetentionHasItsErrors(t *testing.T) {
	r, rows, spec := start(t), sample(1, 300), robustByStep()
	spec.Retention = new(2.0)
	equal(t, r.create("all", spec, rows).ExpiredRows > 0, true)
	equal(t, r.withErrors("all"), []bool{false, false})

	spec.Options.Window = new(2.0)
	r.create("window", spec, rows)
	r.copy("copied", "window")
	spec.Retention = nil
	for _, id := range (texts{"window", "copied"}) {
		sameFits(t, r.summaries(id), r.offline(spec, rows))
		r.consistent(id)
	}
}
