package family

import (
	"math"

	"example.com/gramian/solver/internal/kernel"
)

// logLink is the range, the mean and the start of a loss whose response is 0 or more.
type logLink struct{}

// Range implements design.Loss.
func (logLink) Range() (low, high float64) { return 0, math.Inf(1) }

// Mean implements design.Loss.
func (logLink) Mean(eta float64) (mean, slope float64) {
	mean = math.Exp(eta)
	return mean, mean
}

// What is added to a count so that 0 has a logarithm.
const (
	startingCount   = 0.1
	negligibleCount = 1e-300
)

// Start implements Smooth.
func (logLink) Start(y float64) float64 { return math.Log(y + startingCount) }

func (logLink) startColumn(eta, y []float64) { logPlus(eta, y, startingCount) }

// logPlus sets dst to log(y + count).
func logPlus(dst, y []float64, count float64) {
	for i := range dst {
		dst[i] = y[i] + count
	}
	kernel.Log(dst, dst)
}
