package formula

import (
	"math"
	"testing"
)

func TestLogarithmsOfSubnormalNumbers(t *testing.T) {
	for name, ofTwo := range map[string]float64{"log": math.Ln2, "log10": math.Ln2 / math.Ln10, "log2": 1} {
		for _, power := range []int{-1074, -1050, -1023, -1022} {
			got, want := unaryFunctions[name](math.Ldexp(1, power)), float64(power)*ofTwo
			if !(math.Abs(got/want-1) < 1e-15) {
				t.Errorf("%s(2^%d) = %v, want %v", name, power, got, want)
			}
		}
	}
}
