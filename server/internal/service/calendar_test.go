package service

import (
	"fmt"
	"testing"
	"time"

	pb "example.com/gramian/gen/go/gramian/v1"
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
