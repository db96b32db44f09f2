package dist

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

// FractionalFPValue is FPValue for the numerator of Wood (2013), whose df1 is at least 1 and need not be whole.
// That is a sum of ⌈df1⌉ squared normals, of which the last two are weighted to give it a chi-squared's mean and variance.
//
// The normals' direction is independent of their length. Given it, the sum is a
// multiple of a chi-squared, so this is a mean of F's tails over the directions.
func FractionalFPValue(f, df1, df2 float64) float64 {
	whole, fraction := math.Modf(df1)
	if !(fraction > 0) {
		return FPValue(f, df1, df2)
	}
	const nodes = 24
	heavy := (1 + fraction + math.Sqrt(1-fraction*fraction)) / 2
	light, squares := 1+fraction-heavy, whole+1
	var at, weights [nodes]float64
	quad.Legendre{}.FixedLocations(at[:], weights[:], 0, 1)
	power := min(whole-1, nodes) // of the distribution of u, which the nodes must resolve
	p := 0.0
	for i, turn := range at {
		sine := math.Sin(turn * math.Pi / 2)
		pair := light + (heavy-light)*sine*sine // the weight of the last two, at this angle between them
		if whole == 1 {
			p += weights[i] * FPValue(f*df1/(squares*pair), squares, df2)
			continue
		}
		total, mean := 0.0, 0.0
		for j, u := range at {
			weight := weights[j] * math.Pow(u, power-1)
			others := math.Pow(u, 2*power/(whole-1)) // their share of the squared length
			multiple := pair + (1-pair)*others
			total, mean = total+weight, mean+weight*FPValue(f*df1/(squares*multiple), squares, df2)
		}
		p += weights[i] * mean / total
	}
	return min(p, 1)
}
