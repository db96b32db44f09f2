package clock

import (
	"math"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestClock(t *testing.T) {
	dates := &pb.ModelSpec{Time: &pb.Time{Column: "t", EpochSeconds: true}, DatetimeColumns: []string{"t"}}
	seconds := &pb.ModelSpec{Time: &pb.Time{Column: "t", EpochSeconds: true}}
	numbers := &pb.ModelSpec{Time: &pb.Time{Column: "t"}}
	refused := math.Inf(1)
	for _, c := range []struct {
		text string
		want [3]float64 // for dates, seconds and numbers
	}{
		{"1970-01-02", [3]float64{86400, 86400, refused}},
		{"1970-01-01 00:01", [3]float64{60, 60, refused}},
		{"1970-01-01T02:00:00.5+01:00", [3]float64{3600.5, 3600.5, refused}},
		{"2024", [3]float64{refused, 2024, 2024}},
		{"@2024", [3]float64{2024, 2024, 2024}},
		{"01/02/2024", [3]float64{refused, refused, refused}},
	} {
		for i, spec := range []*pb.ModelSpec{dates, seconds, numbers} {
			times, got := New(spec), refused
			if x := times.Time("flag", &c.text); times.Err == nil {
				got = *x
			}
			if got != c.want[i] {
				t.Errorf("%q for column kind %d: got %v, want %v", c.text, i, got, c.want[i])
			}
		}
	}
}

func FuzzClock(f *testing.F) {
	for _, text := range []string{"1e3", "@1709303400", "2024-03-31T02:30"} {
		f.Add(text)
	}
	times := []*pb.Time{{Column: "t"}, {Column: "t", EpochSeconds: true}, {Column: "t", Months: 1, Zone: "Europe/Paris"}}
	f.Fuzz(func(t *testing.T, text string) {
		for _, column := range times {
			spec := &pb.ModelSpec{Time: column}
			c := New(spec)
			if x := c.Time("flag", &text); (x == nil) != (c.Err != nil) || x != nil && (math.IsNaN(*x) || math.IsInf(*x, 0)) {
				t.Fatalf("%q under %v: got %v, %v", text, column, x, c.Err)
			}
		}
	})
}
