package service

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// objects makes a table of rows in JSON.
func objects(rows string) *pb.Table {
	t := &pb.Table{}
	if err := protojson.Unmarshal([]byte(`{"rows": [`+rows+`]}`), t); err != nil {
		panic(err)
	}
	return t
}

func TestRowsGiveWhatColumnsDoHoweverTheyAreCut(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x:flag + factor(zip)"}
	want := r.offline(spec, table(
		"x", nums{math.NaN(), 1, 2, 4, 3, 7, 5, 6, 1}, "flag", []bool{true, true, false, true, false, true, false, true, true},
		"zip", texts{"7", "7", "A1", "7", "A1", "A1", "7", "7", "7"}, "y", nums{0, 1, 3, 2, 5, 4, 9, 3, math.NaN()}))
	rows := []string{
		`{"flag": true, "zip": 7, "y": 0}`,
		`{"x": 1, "flag": true, "zip": 7, "y": 1, "extra": [1]}`,
		`{"y": 3, "zip": "A1", "flag": false, "x": 2, "extra": "text"}`,
		`{"x": 4, "flag": true, "zip": "7", "y": 2, "extra": {"deep": [{}]}}`,
		`{"x": 3, "flag": false, "zip": "A1", "y": 5}`,
		`{"x": 7, "flag": true, "zip": "A1", "y": 4}`,
		`{"x": 5, "flag": false, "zip": 7.0, "y": 9}`,
		`{"x": 6, "flag": true, "zip": 7, "y": 3}`,
		`{"x": 1, "flag": true, "zip": 7, "y": null}`,
	}
	whole := &pb.Table{}
	var batches []*pb.PartialFitRequest
	var pieces []*pb.FitStreamRequest
	for _, row := range rows {
		whole.Rows = append(whole.Rows, objects(row).Rows...)
		batches = append(batches, &pb.PartialFitRequest{ModelId: "fed", Spec: spec, Table: objects(row)})
		pieces = append(pieces, &pb.FitStreamRequest{Spec: spec, Table: objects(row)})
		r.add("added", spec, objects(row))
	}
	must(r.feed(batches...))
	for _, got := range [][]*pb.Summary{r.offline(spec, whole), must(r.fitStream(pieces...)).Summaries, r.summaries("fed"), r.summaries("added")} {
		sameFits(t, got, want)
		equal(t, got[0].SkippedRows, int64(2))
	}
}

func TestEveryRowIsAnsweredWhateverItLacks(t *testing.T) {
	r := start(t)
	line := objects(`{"x": 1, "y": 1}, {"x": 2, "y": 3}, {"x": 3, "y": 2}, {"x": 4, "y": 5}`)
	r.add("line", &pb.ModelSpec{Formula: "y ~ ."}, line)
	near(t, r.predict("line", objects(`{}, {"x": 10, "y": null}`)).Values[1], 11)
	equal(t, r.predict("line", objects(`{"z": 1}`)).Problems[0].Reason, pb.Reason_REASON_MISSING_VALUE)
	equal(t, r.add("line", &pb.ModelSpec{Formula: "y ~ ."}, objects(`{"y": 1, "z": 1}`)).SkippedRows, int64(1))
	r.add("mean", &pb.ModelSpec{Formula: "y ~ 1"}, line)
	equal(t, r.predict("mean", objects(`{}, {}`)).Values, nums{2.75, 2.75})
}

func TestRowsThatCannotBeRead(t *testing.T) {
	r := start(t)
	fit := func(spec *pb.ModelSpec, t *pb.Table) error {
		return errOf(r.Fit(r.ctx, &pb.FitRequest{Spec: spec, Table: t}))
	}
	line, mixed := &pb.ModelSpec{Formula: "y ~ x"}, objects(`{"x": 1, "y": 1}, {"x": "n/a", "y": 2}, {"x": [3], "y": 2}`)
	refused(t, fit(line, mixed), "InvalidArgument BAD_TABLE", "column=x", "row=1")
	refused(t, fit(line, objects(`{"x": 1, "y": 1}, {"x": 2, "y": "two"}`)), "InvalidArgument BAD_VALUE", "column=y", "row=1")
	refused(t, fit(line, objects(`{"x": {"a": 1}, "y": 1}`)), "InvalidArgument BAD_VALUE", "column=x", "row=0")
	refused(t, fit(line, objects(`{"X": 1, "y": 1}`)), "InvalidArgument BAD_TABLE", "column=x")
	refused(t, fit(line, &pb.Table{Rows: mixed.Rows, Columns: sample(1, 3).Columns}), "InvalidArgument BAD_TABLE")
	byUser := &pb.ModelSpec{Formula: "y ~ 1", GroupBy: texts{"user"}}
	refused(t, fit(byUser, objects(`{"user": 9007199254740993, "y": 1}`)), "InvalidArgument BAD_VALUE", "column=user")
	refused(t, errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "none", Table: mixed})), "NotFound MODEL_NOT_FOUND")

	ownKeys := &pb.Table{}
	for i := range 1000 {
		ownKeys.Rows = append(ownKeys.Rows, objects(fmt.Sprintf(`{"y": 1, "x%d": 1}`, i)).Rows...)
	}
	refused(t, fit(&pb.ModelSpec{Formula: "y ~ ."}, ownKeys), "InvalidArgument BAD_TABLE")
	equal(t, r.offline(&pb.ModelSpec{Formula: "y ~ 1"}, ownKeys)[0].Rows, int64(1000))

	lenient := &pb.ModelSpec{Formula: "y ~ x", OnInvalid: pb.OnInvalid_ON_INVALID_SKIP, ColumnTypes: map[string]pb.InputType{"x": numeric}}
	written := r.add("lenient", lenient, mixed)
	equal(t, []int64{written.Rows, written.SkippedRows}, []int64{1, 2})
}

func TestAWriterThatLacksAKeyIsRefused(t *testing.T) {
	r := start(t)
	batch := func(rows int, row string) *pb.Table { return objects(strings.Repeat(row+",", rows-1) + row) }
	write := func(id string, spec *pb.ModelSpec, t *pb.Table) error {
		at := &pb.Position{Source: "log", End: int64(len(t.Rows))}
		return errOf(r.feed(&pb.PartialFitRequest{ModelId: id, Spec: spec, Table: t, Position: at}))
	}
	r.add("m", line, objects(`{"x": 1, "y": 1}`))
	refused(t, write("m", nil, batch(manyRows, `{"y": 1}`)), "InvalidArgument BAD_TABLE", "column=x")
	equal(t, write("m", nil, batch(manyRows, `{"x": 2, "y": 1}`)), nil)
	equal(t, r.model("m").Rows, int64(manyRows+1))
	equal(t, r.add("m", nil, batch(manyRows-1, `{"y": 1}`)).SkippedRows, int64(manyRows-1))
	equal(t, r.add("m", nil, batch(manyRows, `{"x": null, "y": 1}`)).SkippedRows, int64(manyRows))
	equal(t, write("skips", &pb.ModelSpec{Formula: "y ~ x", OnInvalid: pb.OnInvalid_ON_INVALID_SKIP}, batch(manyRows, `{"y": 1}`)), nil)

	refused(t, write("misspelt", line, batch(1, `{"X": 1, "y": 1}`)), "InvalidArgument BAD_TABLE", "column=x")
	refused(t, errOf(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "misspelt"})), "NotFound MODEL_NOT_FOUND")
}

func TestQuantitiesSentAsText(t *testing.T) {
	r := start(t)
	declared := func(formula string, kind pb.InputType) *pb.ModelSpec {
		return &pb.ModelSpec{Formula: formula, ColumnTypes: map[string]pb.InputType{"x": kind}}
	}
	four := func(x ...any) *pb.Table {
		return objects(fmt.Sprintf(`{"x": %#v, "y": 1}, {"x": %#v, "y": 3}, {"x": %#v, "y": 2}, {"x": %#v, "y": 5}`, x...))
	}
	numbers, days := four("1.00", "2", "3e0", "4.0"), four("1970-01-02", "1970-01-03T00:00:00Z", "1970-01-04", "1970-01-05")
	for _, rows := range []*pb.Table{numbers, days} {
		refused(t, errOf(r.tryAdd("m", line, rows)), "InvalidArgument BAD_TABLE", "column=x", "fields=column_types")
		equal(t, r.offline(&pb.ModelSpec{Formula: "y ~ factor(x)"}, rows)[0].Rank, int32(4))
	}
	for _, rows := range []*pb.Table{numbers, four(1, "2.0", 3, "4"), table("x", texts{"1", "2", "3", "4"}, "y", nums{1, 3, 2, 5})} {
		near(t, r.offline(declared("y ~ x", numeric), rows)[0].Coefficients[1].GetEstimate(), 1.1)
	}
	for _, rows := range []*pb.Table{days, four(86400, "1970-01-03", 3*86400, "1970-01-05")} {
		near(t, r.offline(declared("y ~ I(x/86400)", datetime), rows)[0].Coefficients[1].GetEstimate(), 1.1)
	}
	keys := r.offline(declared("y ~ 0 + factor(x)", numeric), four("7", "7.0", "9007199254740993", "9007199254740992"))[0].Coefficients
	equal(t, texts{keys[0].Name, keys[1].Name, keys[2].Name}, texts{"x[7]", "x[9007199254740992]", "x[9007199254740993]"})
	refused(t, errOf(r.tryAdd("m", declared("y ~ x", numeric), four("1", "0x2", "3", "4"))), "InvalidArgument BAD_VALUE", "row=1")

	// A column that must be numeric needs no declaration.
	near(t, r.offline(&pb.ModelSpec{Formula: "y ~ I(x)"}, numbers)[0].Coefficients[1].GetEstimate(), 1.1)
	r.add("line", line, four(1, 2, 3, 4))
	predicted := r.predict("line", table("x", texts{"10", "n/a"}))
	near(t, predicted.Values[0], 11)
	equal(t, len(predicted.Problems), 1)

	// Columns of text are categories, unless they were gathered from objects.
	gathered := table("x", texts{"1.5", "", "2024-02-29", "4"}, "y", nums{1, 3, 2, 5})
	equal(t, r.offline(line, gathered)[0].Rank, int32(3))
	gathered.Columns[0].FromObjects = true
	refused(t, errOf(r.tryAdd("m", line, gathered)), "InvalidArgument BAD_TABLE", "column=x")
	must(r.feed(&pb.PartialFitRequest{ModelId: "words", Spec: line, Table: four("A1", "7", "7", "7")}, &pb.PartialFitRequest{Table: gathered}))

	// Once a column holds words, a later batch may have only numbers.
	must(r.feed(&pb.PartialFitRequest{ModelId: "codes", Spec: line, Table: four("A1", "7", "7", "7")}, &pb.PartialFitRequest{Table: four("7", 7, "8", "8")}))
}

func TestAnUnreadableValueCostsOnlyItsRow(t *testing.T) {
	r := start(t)
	r.add("m", line, table("x", nums{1, 2, 3, 4}, "y", nums{1, 3, 2, 5}))
	rows := objects(`{"x": 10, "y": "n/a"}, {"x": "n/a", "y": 1}, {"x": [1], "y": 1}, {"y": 1}, {"x": 1, "y": 1}`)
	reasons := func(problems []*pb.Problem) (all texts) {
		for _, p := range problems {
			all = append(all, fmt.Sprint(p.Row, " ", p.Reason))
		}
		return all
	}
	want := texts{"0 REASON_INVALID_VALUE", "1 REASON_INVALID_VALUE", "2 REASON_INVALID_VALUE", "3 REASON_MISSING_VALUE"}
	predicted := r.predict("m", rows)
	near(t, predicted.Values[0], 11)
	equal(t, reasons(predicted.Problems), want[1:])
	diagnosed := must(exchange(must(r.Diagnose(r.ctx)), &pb.DiagnoseRequest{ModelId: "m", Table: rows}))[0]
	near(t, diagnosed.Fitted[4], 1.1)
	equal(t, reasons(diagnosed.Problems), want)
}
