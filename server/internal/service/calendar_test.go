package service

import (
	"fmt"
	"testing"
	"time"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
)

// monthEnds has a row in the first hour of each month of 2023 in Tokyo, which in UTC is still the month before.
func monthEnds() *pb.Table {
	var t texts
	var y nums
	for month := 1; month <= 12; month++ {
		t = append(t, fmt.Sprintf("2023-%02d-01T00:30:00+09:00", month))
		y = append(y, float64(month))
	}
	return table("t", t, "y", y)
}

func TestWindowsDecayAndRetentionInMonths(t *testing.T) {
	r := start(t)
	tokyo := time.FixedZone("", 9*3600)
	first := func(month time.Month) float64 { return float64(time.Date(2023, month, 1, 0, 0, 0, 0, tokyo).Unix()) }
	quarters := &pb.Time{Column: "t", Months: 3, Zone: "Asia/Tokyo", EpochSeconds: true}
	r.add("m", &pb.ModelSpec{Formula: "y ~ 1", Time: quarters}, monthEnds())
	equal(t, len(r.parts("m")), 4)
	read := func(o *pb.Options) *pb.Summary {
		return must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: o})).Summaries[0]
	}

	s := read(&pb.Options{Window: new(6.0), AsOf: new(first(8))})
	equal(t, nums{s.Span.Start, s.Span.End}, nums{first(4), first(10)})
	near(t, s.Coefficients[0].GetEstimate(), 6.5)
	near(t, read(&pb.Options{HalfLife: new(3.0)}).Coefficients[0].GetEstimate(), (2+2*5+4*8+8*11)/15.0)
	refused(t, errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{Window: new(4.0)}})), "InvalidArgument BAD_OPTIONS")

	remove := func(end float64) error {
		return errOf(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{EndTime: &end}}))
	}
	equal(t, []bool{remove(first(2)) == nil, remove(first(4)) == nil}, []bool{false, true})
	equal(t, r.model("m").Rows, 9)

	// The newest month is the last to be trusted, so one more than the retention stays.
	months := &pb.Time{Column: "t", Months: 1, Zone: "Asia/Tokyo", EpochSeconds: true}
	kept := r.add("kept", &pb.ModelSpec{Formula: "y ~ 1", Time: months, Retention: new(4.0)}, monthEnds())
	equal(t, kept.Summaries[0].Span.Start, first(8))
}

func TestTheZoneServesTheFormula(t *testing.T) {
	spec := &pb.ModelSpec{Formula: `y ~ 0 + month(t)`, Time: &pb.Time{Column: "t", Step: 86400, Zone: "Asia/Tokyo"}}
	near(t, start(t).offline(spec, monthEnds())[0].Coefficients[0].GetEstimate(), 1)
}

func TestBadCalendarsAreRefused(t *testing.T) {
	r := start(t)
	for _, steps := range []*pb.Time{
		{Column: "t", Months: 1, Step: 1}, {Column: "t", Months: -1}, {Zone: "UTC", Step: 1}, {Zone: "Atlantis"},
		{Column: "t", Step: 86400, FirstWeekday: 1}, {Column: "t", Step: 7 * 86400, FirstWeekday: 8},
		{Column: "t", Months: 1, Zone: "Local"}, {Column: "t", Months: 1, Zone: "Europe/Atlantis"},
	} {
		refused(t, errOf(r.tryAdd("m", &pb.ModelSpec{Formula: "y ~ 1", Time: steps}, monthEnds())), "InvalidArgument BAD_SPEC")
	}
	monthly := func(zone string) *pb.ModelSpec {
		return &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Months: 1, Zone: zone}}
	}
	refused(t, errOf(r.tryAdd("m", monthly(""), marked(numeric, table("t", nums{202301}, "y", nums{1})))), "InvalidArgument BAD_TABLE")
	r.add("m", monthly(""), monthEnds())
	r.add("m", monthly("UTC"), monthEnds())
	refused(t, errOf(r.tryAdd("m", monthly("Asia/Tokyo"), monthEnds())), "FailedPrecondition SPEC_DIFFERS")
}

func TestLevelOrdersOutlastLaterWrites(t *testing.T) {
	r := start(t)
	rows := table("x", texts{"high", "low"}, "y", nums{3, 1})
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", LevelOrders: map[string]*pb.Levels{"x": {Values: texts{"low", "high"}}}}, rows)
	equal(t, r.add("m", line, rows).Summaries[0].Coefficients[1].Name, "x[high]")
}

func instant(text string) float64 { return float64(must(time.Parse(time.RFC3339, text)).Unix()) }

func TestWeeksStartOnMonday(t *testing.T) {
	r := start(t)
	weekly := func(zone string, weekday int32) *pb.ModelSpec {
		return &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: 7 * 86400, Zone: zone, FirstWeekday: weekday}}
	}
	// Saturday to Tuesday, over a change of the clocks in Paris.
	rows := func() *pb.Table {
		return marked(datetime, table("t", texts{"2024-03-30", "2024-03-31", "2024-04-01", "2024-04-02"}, "y", nums{1, 2, 3, 4}))
	}
	starts := func(id string) (all nums) {
		for _, part := range r.parts(id) {
			all = append(all, part.Span.Start)
		}
		return all
	}
	r.add("utc", weekly("", 0), nil)
	r.add("utc", weekly("", 0), rows())
	equal(t, starts("utc"), nums{instant("2024-03-25T00:00:00Z"), instant("2024-04-01T00:00:00Z")})
	equal(t, r.parts("utc")[0].Rows, int64(2))
	r.add("paris", weekly("Europe/Paris", 0), rows())
	equal(t, starts("paris"), nums{instant("2024-03-25T00:00:00+01:00"), instant("2024-04-01T00:00:00+02:00")})
	r.add("sunday", weekly("", 7), rows())
	r.add("sunday", weekly("", 0), rows())
	equal(t, starts("sunday"), nums{instant("2024-03-24T00:00:00Z"), instant("2024-03-31T00:00:00Z")})
	refused(t, errOf(r.merge("utc", add, "sunday")), "FailedPrecondition SPEC_DIFFERS")
	r.add("plain", weekly("", 0), table("t", nums{1}, "y", nums{1}))
	equal(t, starts("plain"), nums{0})

	stored := r.model("utc")
	stored.Spec.Time.FirstWeekday = 0 // as in formats 1 and 2
	old := must(model.Restore(stored, &r.service.catalog.Limits)).Time()
	equal(t, old.Span(old.StepOf(instant("2024-04-01T00:00:00Z"))).Start, instant("2024-03-28T00:00:00Z"))
}

func TestAZoneNeedsNoTimeColumn(t *testing.T) {
	r := start(t)
	hour := func(zone string, rows *pb.Table) float64 {
		return r.offline(&pb.ModelSpec{Formula: "y ~ 0 + I(1/hour(t))", Time: &pb.Time{Zone: zone}}, rows)[0].Coefficients[0].GetEstimate()
	}
	noon := marked(datetime, table("t", nums{instant("2050-07-01T12:00:00Z")}, "y", nums{1}))
	near(t, hour("Europe/Paris", noon), 14)
	near(t, hour("+09:00", noon), 21)
	noon.Columns[0].WallClock = true
	near(t, hour("Europe/Paris", noon), 12)
}

func TestADateThatIsAlsoANumberKeepsItsSpelling(t *testing.T) {
	rows := table("t", texts{"2024-01-01", "2024-02-01", "2024-01-01", "2024-02-01"}, "x", nums{1, 1, 2, 2}, "y", nums{2, 7, 3, 9})
	s := start(t).offline(&pb.ModelSpec{Formula: `y ~ C(t, ref="2024-02-01") + x:month(t)`}, rows)[0]
	equal(t, s.Coefficients[1].Name, "t[2024-01-01]")
	near(t, s.Coefficients[1].GetEstimate(), -4)
}

func TestNoDateOrNumberIsComparedByItsBytes(t *testing.T) {
	r := start(t)
	fit := func(condition string, rows *pb.Table) error {
		return errOf(r.Fit(r.ctx, &pb.FitRequest{Spec: &pb.ModelSpec{Formula: "y ~ I(" + condition + ")"}, Table: rows}))
	}
	words := table("t", texts{"a", "z"}, "y", nums{1, 2})
	for _, text := range (texts{"01 Jan 2024", "1/2/24", "Jan 2024", "Jan-24", "2024Q1", "2024-01", "2024/01/05", "10"}) {
		refused(t, fit(`t >= "`+text+`"`, words), "InvalidArgument BAD_FORMULA")
	}
	equal(t, fit(`t >= "B2"`, words), nil)
	dates := marked(datetime, table("t", nums{0, 86400}, "y", nums{1, 2}))
	refused(t, fit(`t == "01 Jan 1970"`, dates), "InvalidArgument BAD_TABLE", "column=t")
	equal(t, fit(`t >= "2024-01-01"`, table("t", texts{"2023-12", "2024-01"}, "y", nums{1, 2})), nil)
}

func TestAnOrderedCategoryComparesByItsOrder(t *testing.T) {
	r := start(t)
	spec := func(condition string, levels ...string) *pb.ModelSpec {
		return &pb.ModelSpec{Formula: "y ~ I(" + condition + ")", LevelOrders: map[string]*pb.Levels{"size": {Values: levels, Ordered: true}}}
	}
	rows := table("size", texts{"small", "medium", "large"}, "other", texts{"medium", "small", "medium"}, "y", nums{1, 4, 6})
	for i, condition := range (texts{`size >= "medium"`, `"small" < size`, `size > other`}) {
		id := fmt.Sprint(i)
		near(t, r.add(id, spec(condition, "small", "medium", "large"), rows).Summaries[0].Coefficients[1].GetEstimate(), 4)
		near(t, r.add(id, nil, rows).Summaries[0].Coefficients[1].GetEstimate(), 4)
	}
	refused(t, errOf(r.tryAdd("0", nil, table("size", texts{"huge"}, "y", nums{1}))), "InvalidArgument BAD_VALUE", "column=size")
	refused(t, errOf(r.tryAdd("m", spec(`size > "huge"`, "small", "large"), rows)), "InvalidArgument BAD_FORMULA")
	r.add("reversed", spec(`size >= "medium"`, "large", "medium", "small"), rows)
	refused(t, errOf(r.merge("0", add, "reversed")), "FailedPrecondition SPEC_DIFFERS")
}
