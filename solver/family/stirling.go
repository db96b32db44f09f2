package family

import "math"

// Log-gamma and digamma functions of large arguments cancel in a likelihood. These are what is left of them.

// Stirling's series has every digit from here on.
const stirlingFrom = 16

// stirlingError returns log Γ(x) less Stirling's approximation, (x − 1/2)·log x − x + log(2π)/2.
func stirlingError(x float64) float64 {
	if x < stirlingFrom {
		logGamma, _ := math.Lgamma(x)
		return logGamma - (x-0.5)*math.Log(x) + x - math.Log(2*math.Pi)/2
	}
	z := 1 / (x * x)
	return (1./12 - z*(1./360-z*(1./1260-z*(1./1680-z/1188)))) / x
}

// digammaError returns ψ(x) − log x, and its derivative.
func digammaError(x float64) (value, slope float64) {
	far := x
	for ; far < stirlingFrom; far++ {
		value, slope = value-1/far, slope+1/(far*far)
	}
	if far != x {
		value, slope = value+math.Log(far/x), slope+1/far-1/x
	}
	z := 1 / (far * far)
	value -= 0.5/far + z*(1./12-z*(1./120-z*(1./252-z*(1./240-z/132))))
	slope += z/2 + z*(1./6-z*(1./30-z*(1./42-z*(1./30-z*5/66))))/far
	return value, slope
}
