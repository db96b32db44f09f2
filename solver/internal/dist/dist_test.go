package dist

import (
	"math"
	"testing"
)

func TestAgainstR(t *testing.T) {
	for _, c := range []struct {
		r         string
		got, want float64
	}{
		{"2*pt(-9, 3)", TPValue(-9, 3), 0.002895812161864147},
		{"2*pt(-0.001, 3)", TPValue(0.001, 3), 0.9992648949694609},
		{"qt(0.975, 3)", TCritical(0.95, 3), 3.182446305283708},
		{"2*pt(-9, 9e4)", TPValue(-9, 9e4), 2.299694243460614e-19},
		{"2*pt(-0.001, 9e4)", TPValue(0.001, 9e4), 0.999202117788522},
		{"qt(0.975, 9e4)", TCritical(0.95, 9e4), 1.959990343457739},
		{"2*pt(-9, 1e5)", TPValue(-9, 1e5), 2.295409005023159e-19},
		{"2*pt(-0.001, 1e5)", TPValue(0.001, 1e5), 0.9992021175668877},
		{"qt(0.975, 1e5)", TCritical(0.95, 1e5), 1.959987707534609},
		{"2*pt(-9, 1e12)", TPValue(-9, 1e12), 2.257176815700911e-19},
		{"2*pt(-0.001, 1e12)", TPValue(0.001, 1e12), 0.9992021155721781},
		{"qt(0.975, 1e12)", TCritical(0.95, 1e12), 1.959963984542426},
		{"pf(100, 2, 100, lower.tail=FALSE)", FPValue(100, 2, 100), 1.392955569098535e-24},
		{"pf(0.5, 40, 7, lower.tail=FALSE)", FPValue(0.5, 40, 7), 0.9208334893826695},
		{"pf(3, 50, 1e6, lower.tail=FALSE)", FPValue(3, 50, 1e6), 6.331812619982311e-12},
		{"pf(3, 50, 1e8, lower.tail=FALSE)", FPValue(3, 50, 1e8), 6.315388954124542e-12},
		{"pf(1.1, 2000, 1e12, lower.tail=FALSE)", FPValue(1.1, 2000, 1e12), 0.001059323265636636},
	} {
		if !(math.Abs(c.got-c.want) <= 1e-9*c.want) {
			t.Errorf("%s is %v, not %v", c.r, c.want, c.got)
		}
	}
}

func TestCriticalInvertsPValue(t *testing.T) {
	for _, level := range []float64{0.01, 0.5, 0.95, 1 - 1e-9, 1 - 1e-15} {
		for df := 0.2; df < 1e7; df *= 1.3 {
			if p := TPValue(TCritical(level, df), df); !(math.Abs(p/(1-level)-1) < 1e-8) {
				t.Errorf("the t for level %v on %v degrees of freedom has the p-value %v", level, df, p)
			}
		}
	}
}

func TestUndefinedIsNaN(t *testing.T) {
	nan := math.NaN()
	for i, got := range []float64{TPValue(1, 0), TPValue(nan, 5), TCritical(0.95, 0), TCritical(0.95, nan), TCritical(0.95, 1e-3), FPValue(1, 0, 5), FPValue(nan, 1, 5)} {
		if !math.IsNaN(got) {
			t.Errorf("case %d is %v", i, got)
		}
	}
}
