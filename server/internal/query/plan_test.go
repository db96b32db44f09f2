package query

import (
	"math"
	"math/rand/v2"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
)

// weightedMean is that of the rows in a window, which ends at their newest step up to asOf.
func weightedMean(times, values []float64, asOf, window, halfLife float64) (mean float64, rows int64) {
	var total, weights float64
	for i, step := range times {
		if step > asOf || window > 0 && step <= asOf-window {
			continue
		}
		weight := 1.0
		if halfLife > 0 {
			weight = math.Exp2((step - asOf) / halfLife)
		}
		total += weight * values[i]
		weights += weight
		rows++
	}
	return total / weights, rows
}

func TestAReadTakesTheStepsThatItsOptionsName(t *testing.T) {
	const steps = 600
	r, random := start(t), rand.New(rand.NewPCG(1, 2))
	var times, values []float64
	for i := range 2 * steps {
		times = append(times, float64(i%steps))
		values = append(values, 10+random.NormFloat64())
	}
	defaults := &pb.Options{Window: new(100.0), HalfLife: new(30.0)}
	r.write(&pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: 1}, Options: defaults},
		design.Table{{Name: "t", Numbers: times}, {Name: "y", Numbers: values}})
	// Each option is left to its default, turned off, or set.
	choose := func(byDefault, off float64) (set *float64, inForce float64) {
		switch random.IntN(3) {
		case 0:
			return nil, byDefault
		case 1:
			return &off, off
		}
		value := float64(20 + random.IntN(steps-20))
		return &value, value
	}
	for range 60 {
		var o pb.Options
		var window, halfLife, asOf float64
		o.Window, window = choose(defaults.GetWindow(), 0)
		o.HalfLife, halfLife = choose(defaults.GetHalfLife(), 0)
		o.AsOf, asOf = choose(steps-1, math.Inf(1))
		mean, rows := weightedMean(times, values, min(asOf, steps-1), window, halfLife)
		got := r.summarize(&o)[0].Solved
		near(t, got.Coefficients[0].Estimate, mean)
		equal(t, got.Rows, rows)
	}
}

func TestAHistoryHasTheStepsThatStartInItsSpan(t *testing.T) {
	tenths := design.Time{Column: "t", Step: 0.1}
	for time, want := range map[float64]int64{0: 0, 0.3: 3, 0.31: 4, -0.25: -2} {
		first, end, err := stepsBetween(tenths, &time, &time)
		equal(t, []any{first, end, err}, []any{want, want, nil})
	}
	for _, until := range []float64{math.NaN(), -1} {
		if _, _, err := stepsBetween(tenths, new(0.0), &until); err == nil {
			t.Errorf("a span from 0 until %v was taken", until)
		}
	}
}
