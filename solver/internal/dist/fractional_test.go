package dist

import (
	"math"
	"testing"
)

// The answers are Davies's method, from mgcv's psum.chisq.
func TestFractionalFPValue(t *testing.T) {
	for _, c := range []struct{ f, df1, df2, want float64 }{
		{0.001, 1.02, 50, 0.995016308},
		{0.05, 1.001, 1e300, 0.823896613},
		{2, 1.5, 30, 0.153527004},
		{3, 2.3, 12, 0.0817630823},
		{0.4, 2.97, 1e300, 0.751884709},
		{4, 7.6, 200, 0.000291473803},
		{1.5, 38.2, 1e300, 0.0242169088},
		{1.1, 400.5, 5000, 0.0907639451},
		{12, 3.4, 1e300, 3.06738521e-08},
	} {
		if got := FractionalFPValue(c.f, c.df1, c.df2); !(math.Abs(got-c.want) <= 1e-4*c.want) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}
