package service

import (
	"math"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
)

const (
	numeric  = pb.InputType_INPUT_TYPE_NUMERIC
	datetime = pb.InputType_INPUT_TYPE_DATETIME
)

// marked says what the table's first column holds.
func marked(kind pb.InputType, t *pb.Table) *pb.Table {
	t.Columns[0].Type = kind
	return t
}

func (r *rig) inputType(id, name string) pb.InputType {
	for _, in := range r.model(id).Inputs {
		if in.Name == name {
			return in.Type
		}
	}
	panic("no input " + name)
}

func TestBooleansAndTheirNumbersFeedOneModel(t *testing.T) {
	r := start(t)
	x, y := nums{1, 2, 4, 3, 7, 5}, nums{1, 3, 2, 5, 4, 9}
	asBooleans := table("flag", []bool{true, false, true, false, true, false}, "x", x, "y", y)
	asNumbers := table("flag", nums{1, 0, 1, 0, 1, 0}, "x", x, "y", y)
	for id, spec := range map[string]*pb.ModelSpec{
		"term": {Formula: "y ~ x:flag"}, "factor": {Formula: "y ~ factor(flag)"},
		"group": {Formula: "y ~ x", GroupBy: texts{"flag"}}, "label": {Formula: "y ~ x | flag", PartitionBy: "flag"},
	} {
		for first, tables := range map[string][2]*pb.Table{"numbers": {asNumbers, asBooleans}, "booleans": {asBooleans, asNumbers}} {
			r.add(id+first, spec, tables[0])
			r.add(id+first+"twice", spec, tables[0])
			sameFits(t, r.add(id+first, spec, tables[1]).Summaries, r.add(id+first+"twice", spec, tables[0]).Summaries)
		}
	}
	equal(t, []int{len(r.summaries("termnumbers")[0].Coefficients), len(r.summaries("termbooleans")[0].Coefficients)}, []int{2, 3})
	refused(t, errOf(r.tryAdd("termbooleans", nil, table("flag", nums{1, 2}, "x", x[:2], "y", y[:2]))), "InvalidArgument BAD_VALUE", "column=flag", "row=1")

	// Sums merge where both types give the same columns.
	refused(t, errOf(r.merge("termnumbers", add, "termbooleans")), "FailedPrecondition SPEC_DIFFERS")
	plain := &pb.ModelSpec{Formula: "y ~ x + flag"}
	r.add("old", plain, asNumbers)
	r.add("new", plain, asBooleans)
	must(r.merge("old", add, "new"))
	sameFits(t, r.summaries("old"), r.add("new", nil, asBooleans).Summaries)
}

func TestMissingValuesDecideNoType(t *testing.T) {
	r := start(t)
	words := table("x", texts{"a", "a", "b", "b"}, "y", nums{1, 3, 2, 5})
	listed := table("x", []bool{true}, "y", nums{9})
	listed.Columns[0].Missing = []uint32{0}
	for id, c := range map[string]struct {
		blank, rows *pb.Table
		slope       float64
	}{
		"text":    {table("x", texts{""}, "y", nums{9}), table("x", nums{1, 2, 3, 4}, "y", nums{1, 3, 2, 5}), 1.1},
		"numbers": {table("x", nums{math.NaN()}, "y", nums{9}), words, 1.5},
		"listed":  {listed, words, 1.5},
	} {
		must(r.feed(&pb.PartialFitRequest{ModelId: id, Spec: line, Table: c.blank}))
		equal(t, r.inputType(id, "x"), pb.InputType_INPUT_TYPE_UNSPECIFIED)
		must(r.feed(&pb.PartialFitRequest{ModelId: id, Table: c.rows}, &pb.PartialFitRequest{Table: c.blank}))
		s := r.summaries(id)[0]
		equal(t, []int64{s.Rows, s.SkippedRows}, []int64{4, 2})
		near(t, s.Coefficients[1].GetEstimate(), c.slope)

		for _, stored := range (texts{"", id + "-stream"}) {
			fit := must(r.fitStream(&pb.FitStreamRequest{ModelId: stored, Spec: line, Table: c.blank}, &pb.FitStreamRequest{Table: c.rows}, &pb.FitStreamRequest{Table: c.blank}))
			sameFits(t, fit.Summaries, r.summaries(id))
		}
	}
	_, err := r.fitStream(&pb.FitStreamRequest{Spec: line, Table: listed}, &pb.FitStreamRequest{Table: firstTwo},
		&pb.FitStreamRequest{Table: table("x", nums{1, math.Inf(1)}, "y", nums{1, 2})})
	refused(t, err, "InvalidArgument BAD_VALUE", "batch=2", "row=1")
}

func TestDatetimesAndPlainNumbersStayApart(t *testing.T) {
	r := start(t)
	days := func() *pb.Table { return table("x", nums{86400, 2 * 86400}, "y", nums{1, 3}) }
	r.add("dates", &pb.ModelSpec{Formula: "y ~ I(x/86400)"}, nil)
	r.add("dates", nil, marked(datetime, days()))
	equal(t, r.model("dates").Spec.DatetimeColumns, texts{"x"})
	refused(t, errOf(r.tryAdd("dates", nil, marked(numeric, days()))), "InvalidArgument BAD_TABLE", "column=x")
	refused(t, errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "dates", Table: marked(numeric, days())})), "InvalidArgument BAD_TABLE")
	refused(t, errOf(r.tryAdd("dates", nil, table("x", texts{"soon"}, "y", nums{1}))), "InvalidArgument BAD_VALUE", "column=x")
	r.add("dates", nil, marked(numeric, table("x", nums{math.NaN()}, "y", nums{1})))
	s := r.add("dates", nil, table("x", texts{"1970-01-04T01:00:00+01:00", "1970-01-05"}, "y", nums{2, 5})).Summaries[0]
	near(t, s.Coefficients[1].GetEstimate(), 1.1)
	equal(t, noteCodes(s), texts{"DATETIME_AS_SECONDS"})
	r.add("dates", nil, days())

	refused(t, errOf(r.tryAdd("dates", r.model("dates").Spec, marked(numeric, days()))), "InvalidArgument BAD_TABLE", "column=x")

	r.add("plain", line, days())
	refused(t, errOf(r.tryAdd("plain", nil, marked(datetime, days()))), "InvalidArgument BAD_TABLE", "column=x")
	refused(t, errOf(r.tryAdd("plain", &pb.ModelSpec{Formula: "y ~ x", DatetimeColumns: texts{"x"}}, days())), "FailedPrecondition SPEC_DIFFERS")
}

func TestDatetimesAsKeys(t *testing.T) {
	r := start(t)
	groups := func(fit *pb.FitResponse) (all texts) {
		for _, s := range fit.Summaries {
			all = append(all, s.Group[0])
		}
		return all
	}
	days := marked(datetime, table("day", nums{86400, 86401.5}, "y", nums{1, 3}))
	spec := &pb.ModelSpec{Formula: "y ~ 1", GroupBy: texts{"day"}}
	r.add("spelt", spec, table("day", texts{"1970-01-02"}, "y", nums{2}))
	equal(t, groups(r.add("spelt", spec, days)), texts{"1970-01-02", "1970-01-02 00:00:01.5"})
	spec.DatetimeColumns = texts{"day"}
	r.add("declared", spec, table("day", texts{"1970-01-02"}, "y", nums{2}))
	equal(t, groups(r.add("declared", spec, days)), texts{"1970-01-02", "1970-01-02 00:00:01.5"})
	for _, name := range (texts{"1970-01-02", "1970-01-02T00:00:00Z", "86400"}) {
		asked := &pb.SummarizeRequest{ModelId: "declared", Groups: []*pb.Group{{Values: texts{name}}}}
		equal(t, must(r.Summarize(r.ctx, asked)).Summaries[0].Rows, int64(2))
	}

	// A model from before keys_by_value has seconds.
	limits := &r.service.catalog.Limits
	stored := r.model("declared")
	current := must(model.Restore(stored, limits))
	for _, in := range stored.Inputs {
		in.KeysByValue = false
	}
	old := must(model.Restore(stored, limits))
	equal(t, old.Design.Key("day", "1970-01-02"), "86400")
	equal(t, model.Refusal(errOf(old.Combine(current))).Reason, model.SpecDiffers)
}

func TestDeclaredTypes(t *testing.T) {
	r := start(t)
	declare := func(formula, name string, kind pb.InputType) *pb.ModelSpec {
		return &pb.ModelSpec{Formula: formula, ColumnTypes: map[string]pb.InputType{name: kind}}
	}
	equal(t, r.offline(declare("y ~ x", "x", pb.InputType_INPUT_TYPE_TEXT), firstTwo)[0].Coefficients[1].Name, "x[2]")
	for _, spec := range []*pb.ModelSpec{declare("y ~ log(x)", "x", pb.InputType_INPUT_TYPE_TEXT), declare("y ~ x", "X", datetime), declare("y ~ x", "x", 9)} {
		refused(t, errOf(r.tryAdd("m", spec, firstTwo)), "InvalidArgument BAD_SPEC")
	}
}

func TestAPeriodOfDatetimesNeedsItsUnit(t *testing.T) {
	r := start(t)
	days := marked(datetime, table("x", nums{0, 86400, 2 * 86400, 4 * 86400}, "y", nums{1, 3, 2, 5}))
	bare := &pb.ModelSpec{Formula: "y ~ fourier(x, 7, 1)"}
	refused(t, errOf(r.tryAdd("m", bare, days)), "InvalidArgument BAD_FORMULA")
	r.add("empty", bare, nil)
	refused(t, errOf(r.tryAdd("empty", nil, days)), "InvalidArgument BAD_FORMULA")
	for _, seconds := range []string{"as.numeric(x)", "I(x - 60)", "(as.numeric(x) + 60)"} {
		spec := &pb.ModelSpec{Formula: "y ~ fourier(" + seconds + ", 7, 1)"}
		refused(t, errOf(r.tryAdd("m", spec, days)), "InvalidArgument BAD_FORMULA")
	}

	got := r.offline(&pb.ModelSpec{Formula: `y ~ fourier(x, "7d", 1)`}, days)[0].Coefficients
	want := r.offline(&pb.ModelSpec{Formula: "y ~ fourier(x/86400, 7, 1)"}, days)[0].Coefficients
	near(t, got[1].GetEstimate(), want[1].GetEstimate())

	bare.DatetimeColumns = texts{"x"}
	stored := &pb.Model{Spec: bare, Inputs: []*pb.Input{{Name: "x", Type: numeric}, {Name: "y", Type: numeric}}}
	must(model.Restore(stored, &r.service.catalog.Limits))
}

func TestLevelCaseHoldsInEveryCall(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: `y ~ C(x, ref="B")`, GroupBy: texts{"g"}, PartitionBy: "l", LevelCase: pb.LevelCase_LEVEL_CASE_LOWER}
	r.add("m", spec, table("x", texts{"a", "B"}, "y", nums{1, 2}, "g", texts{"É", "é"}, "l", texts{"P", "p"}))
	r.add("m", nil, table("x", texts{"A", "b"}, "y", nums{3, 5}, "g", texts{"é", "É"}, "l", texts{"p", "P"}))
	equal(t, len(r.parts("m")), 1)
	s := must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Groups: []*pb.Group{{Values: texts{"É"}}}})).Summaries[0]
	equal(t, s.Coefficients[1].Name, "x[a]")
	near(t, s.Coefficients[1].GetEstimate(), -1.5)
	near(t, r.predict("m", table("x", texts{"A"}, "g", texts{"É"})).Values[0], 2)
	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{Labels: texts{"P"}}}))
	equal(t, r.model("m").Rows, 0)
}
