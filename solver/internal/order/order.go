// Package order finds order statistics, and sorts, in linear time.
package order

import (
	"math"

	"example.com/gramian/solver/internal/vec"
)

// Sample is values, each with a weight. Nil weights are 1.
type Sample struct{ Values, Weights []float64 }

// Weight returns that of one value.
func (s Sample) Weight(i int) float64 { return vec.OrOne(s.Weights, i) }

// Add appends a value to a sample that has weights.
func (s *Sample) Add(value, weight float64) {
	s.Values, s.Weights = append(s.Values, value), append(s.Weights, weight)
}

// Reach returns the least value that brings the weight of those up to it to the
// target, and the weight of those below it. If none does, it returns the
// greatest. It reorders the sample, in linear time.
func (s Sample) Reach(target float64) (value, below float64) {
	for low, high := 0, len(s.Values); ; {
		a, b, c := s.Values[low], s.Values[low+(high-low)/2], s.Values[high-1]
		pivot := max(min(a, b), min(max(a, b), c))
		equal := s.partition(low, high, pivot)
		less := s.total(low, equal)
		if below+less >= target && equal > low {
			high = equal
			continue
		}
		greater := s.partition(equal, high, math.Nextafter(pivot, math.Inf(1)))
		below += less
		tied := s.total(equal, greater)
		if below+tied >= target || greater == high || greater == equal {
			return pivot, below
		}
		below += tied
		low = greater
	}
}

// Median returns the value with half of the weight on each side, or the mean of
// two that the half falls between. Whole weights give the median of the repeated
// values, and scaling the weights changes nothing. It reorders the sample.
func (s Sample) Median() float64 {
	total := s.total(0, len(s.Values))
	return Median(func(share float64) float64 {
		value, _ := s.Reach(share * total)
		return value
	})
}

// Median is that of any values, given the way to reach a share of their weight.
func Median(reach func(share float64) float64) float64 {
	const rounding = 1e-10 // of a total of weights
	low, high := reach((1-rounding)/2), reach((1+rounding)/2)
	return low + (high-low)/2
}

// partition moves the values under a bound to the front of [low, high), and
// returns where the others start. It has no branch to mispredict.
func (s Sample) partition(low, high int, bound float64) int {
	for i := low; i < high; i++ {
		x := s.Values[i]
		s.Values[i], s.Values[low] = s.Values[low], x
		if s.Weights != nil {
			s.Weights[i], s.Weights[low] = s.Weights[low], s.Weights[i]
		}
		under := 0
		if x < bound {
			under = 1
		}
		low += under
	}
	return low
}

func (s Sample) total(low, high int) (weight float64) {
	if s.Weights == nil {
		return float64(high - low)
	}
	for _, w := range s.Weights[low:high] {
		weight += w
	}
	return weight
}
