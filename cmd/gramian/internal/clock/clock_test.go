package clock

import (
	"math"
	"testing"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestClock(t *testing.T) {
	dates := &pb.ModelSpec{Time: &pb.Time{Column: "t", EpochSeconds: true}, DatetimeColumns: []string{"t"}}
	seconds := &pb.ModelSpec{Time: &pb.Time{Column: "t", EpochSeconds: true}}
	numbers := &pb.ModelSpec{Time: &pb.Time{Column: "t"}}
	refused := math.Inf(1)
	for _, c := range []struct {
		read func(*Clock, string, *string) *float64
		text string
		want [3]float64 // for dates, seconds and numbers
	}{
		{(*Clock).Duration, "30d", [3]float64{2592000, 2592000, refused}},
		{(*Clock).Duration, "1h30m", [3]float64{5400, 5400, refused}},
		{(*Clock).Duration, "30", [3]float64{refused, 30, 30}},
		{(*Clock).Duration, "0", [3]float64{0, 0, 0}},
		{(*Clock).Duration, "3mo", [3]float64{refused, refused, refused}},
		{(*Clock).Duration, "NaN", [3]float64{refused, refused, refused}},
		{(*Clock).Time, "1970-01-02", [3]float64{86400, 86400, refused}},
		{(*Clock).Time, "1970-01-01 00:01", [3]float64{60, 60, refused}},
		{(*Clock).Time, "1970-01-01T02:00:00.5+01:00", [3]float64{3600.5, 3600.5, refused}},
		{(*Clock).Time, "2024", [3]float64{refused, 2024, 2024}},
		{(*Clock).Time, "@2024", [3]float64{2024, 2024, 2024}},
		{(*Clock).Time, "01/02/2024", [3]float64{refused, refused, refused}},
	} {
		for i, spec := range []*pb.ModelSpec{dates, seconds, numbers} {
			times, got := New(spec), refused
			if x := c.read(times, "flag", &c.text); times.Err == nil {
				got = *x
			}
			if got != c.want[i] {
				t.Errorf("%q for column kind %d: got %v, want %v", c.text, i, got, c.want[i])
			}
		}
	}
}

func FuzzClock(f *testing.F) {
	for _, text := range []string{"30d", "1h30m", "1y6mo", "2y", "250ms", "1e3", "@1709303400", "2024-03-31T02:30"} {
		f.Add(text)
	}
	times := []*pb.Time{{Column: "t"}, {Column: "t", EpochSeconds: true}, {Column: "t", Months: 1, Zone: "Europe/Paris"}}
	f.Fuzz(func(t *testing.T, text string) {
		for _, column := range times {
			spec := &pb.ModelSpec{Time: column}
			for _, read := range []func(*Clock, string, *string) *float64{(*Clock).Duration, (*Clock).Time} {
				c := New(spec)
				if x := read(c, "flag", &text); (x == nil) != (c.Err != nil) || x != nil && (math.IsNaN(*x) || math.IsInf(*x, 0)) {
					t.Fatalf("%q under %v: got %v, %v", text, column, x, c.Err)
				}
			}
			// A duration with units is printed in a form that reads back the same.
			if x := New(spec).Duration("flag", &text); x != nil && text[len(text)-1] >= 'a' && *x == math.Trunc(*x) {
				shown := report.Duration(column, *x)
				if again := New(spec).Duration("flag", &shown); *x < 1e6 && (again == nil || *again != *x) {
					t.Fatalf("%q under %v is shown as %q, which reads otherwise", text, column, shown)
				}
			}
		}
	})
}
