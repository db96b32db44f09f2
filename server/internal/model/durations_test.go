package model

import (
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
)

var (
	ofDates   = &pb.ModelSpec{Time: &pb.Time{Column: "t", Step: 1, EpochSeconds: true}, DatetimeColumns: []string{"t"}}
	ofSeconds = &pb.ModelSpec{Time: &pb.Time{Column: "t", Step: 1, EpochSeconds: true}}
	ofNumbers = &pb.ModelSpec{Time: &pb.Time{Column: "t", Step: 1}}
	ofMonths  = &pb.ModelSpec{Time: &pb.Time{Column: "t", Months: 1, EpochSeconds: true}, DatetimeColumns: []string{"t"}}
	clocks    = []*pb.ModelSpec{ofDates, ofSeconds, ofNumbers, ofMonths, {}}
)

func TestALengthIsReadInTheColumnsUnits(t *testing.T) {
	const no, day = -1, 86400
	for text, want := range map[string][5]float64{ // under each of the clocks
		"30d":   {30 * day, 30 * day, no, no, no},
		"1h30m": {5400, 5400, no, no, no},
		"1.5h":  {5400, 5400, no, no, no},
		"90min": {5400, 5400, no, no, no},
		"1w 7D": {14 * day, 14 * day, no, no, no},
		"9ms":   {0.009, 0.009, no, no, no},
		"2y":    {730 * day, 730 * day, no, 24, no},
		"1y6mo": {no, no, no, 18, no},
		"1mo1d": {no, no, no, no, no},
		"30":    {no, 30, 30, no, no},
		"0":     {0, 0, 0, 0, no},
		"1M":    {no, no, no, no, no},
		"-1d":   {no, no, no, no, no},
		"1d2":   {no, no, no, no, no},
		"NaN":   {no, no, no, no, no},
		"":      {no, no, no, no, no},
	} {
		for i, spec := range clocks {
			got := float64(no)
			o, err := ReadOptions(spec, &pb.Options{HalfLifeText: &text})
			if err == nil && o.HalfLifeText == nil {
				got = o.GetHalfLife()
			}
			if got != want[i] {
				t.Errorf("%q under %v: got %v (%v), want %v", text, spec, got, err, want[i])
			}
		}
	}
}

func TestAStepIsInMonthsOrInSeconds(t *testing.T) {
	dated := design.Table{{Name: "t", Type: design.Datetime}}
	of365Days := &pb.ModelSpec{Time: &pb.Time{Column: "t", Step: 365 * 86400}}
	for _, c := range []struct {
		text     string
		existing *pb.ModelSpec
		want     *pb.Time // nil if it is refused
	}{
		{"1d", nil, &pb.Time{Column: "t", Step: 86400}},
		{"3mo", nil, &pb.Time{Column: "t", Months: 3}},
		{"1.5y", nil, &pb.Time{Column: "t", Months: 18}},
		{"1y", nil, &pb.Time{Column: "t", Months: 12}},
		{"1y", of365Days, of365Days.Time},
		{"12mo", of365Days, &pb.Time{Column: "t", Months: 12}},
		{"1.5mo", nil, nil},
		{"7", nil, nil},
	} {
		spec, err := ReadDurations(&pb.ModelSpec{Time: &pb.Time{Column: "t", StepText: &c.text}}, dated, c.existing)
		if (err != nil) != (c.want == nil) || !proto.Equal(spec.GetTime(), c.want) {
			t.Errorf("%q beside %v: got %v, %v", c.text, c.existing, spec, err)
		}
	}
}

func TestALengthIsGivenOnce(t *testing.T) {
	for _, spec := range []*pb.ModelSpec{
		{Time: &pb.Time{Column: "t", Step: 1, StepText: new("1")}},
		{Time: ofNumbers.Time, Retention: new(1.0), RetentionText: new("1")},
		{Time: ofNumbers.Time, Options: &pb.Options{Window: new(1.0), WindowText: new("1")}},
	} {
		if _, err := ReadDurations(spec, nil, nil); err == nil || !strings.Contains(err.Error(), "give one") {
			t.Errorf("%v: got %v", spec, err)
		}
	}
}

// Two lengths written one after the other are their sum.
func FuzzLength(f *testing.F) {
	for _, text := range []string{"30d", "1h 30m", "1y6mo", "250ms", "1e3", "1.5w"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, spec := range clocks {
			x, err := clockOf(spec, nil).read("window", text)
			if err != nil {
				continue
			}
			if math.IsNaN(x) || math.IsInf(x, 0) {
				t.Fatalf("%q under %v is %v", text, spec, x)
			}
			if _, isNumber := finiteNumber(text); isNumber {
				continue
			}
			if twice, err := clockOf(spec, nil).read("window", text+text); err != nil || math.Abs(twice-2*x) > 1e-9*x {
				t.Fatalf("%q under %v is %v, and twice it is %v, %v", text, spec, x, twice, err)
			}
		}
	})
}
