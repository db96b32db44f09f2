// Package covariance turns a fit's scores into the middle of its sandwich. The
// kinds differ only in how the scores are grouped and weighted, and the scores
// come from stored parts or from a pass over the rows.
package covariance

import (
	"math"
	"slices"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/refusal"
)

// Kind says how to estimate the way that the coefficients would vary over samples.
type Kind int

// The kinds. Records store these numbers.
const (
	// Default is Cluster for a spec with ClusterBy, and else Classical.
	Default Kind = iota
	// Classical assumes independent errors, of the variance that the loss implies.
	Classical
	// HC0 to HC3 are robust to unequal variances, as in R's sandwich package.
	HC0
	HC1
	HC2
	HC3
	// Cluster is robust to correlation within the clusters of a spec's ClusterBy or, without that, of its PartitionBy.
	Cluster
	// NeweyWest is robust to unequal variances, and to correlation within a time step and over
	// some lags. With several rows to a step it is Driscoll and Kraay's. Only the steps that have rows count.
	NeweyWest
)

var names = [...]string{"default", "classical", "HC0", "HC1", "HC2", "HC3", "cluster", "Newey-West"}

// Known reports whether the kind is one of the constants.
func (k Kind) Known() bool { return k >= 0 && int(k) < len(names) }

func (k Kind) String() string {
	if !k.Known() {
		return "unknown"
	}
	return names[k]
}

// ByRow reports whether the kind needs each row's own score, which no sum has.
func (k Kind) ByRow() bool { return k >= HC0 && k <= HC3 }

// LeveragePower is that of 1 − leverage by which a squared score is divided.
func (k Kind) LeveragePower() int {
	switch k {
	case HC2:
		return 1
	case HC3:
		return 2
	}
	return 0
}

// SharesMeat reports whether two kinds differ at most in their correction.
func (k Kind) SharesMeat(other Kind) bool {
	return k == other || k.ByRow() && other.ByRow() && k.LeveragePower() == other.LeveragePower()
}

// Meat is the variance of one equation's total score, along its directions.
// The bread is the identity there, so with its Correction it is the covariance.
type Meat struct {
	Kind  Kind `cbor:"Kind"`
	Stage int  `cbor:"Stage,omitempty"`
	// Matrix is by rows, and only its upper triangle counts. It is empty where
	// there is no such covariance, as when a row has a leverage of 1.
	Matrix estimate.Floats `cbor:"Matrix"`

	// Under Cluster: each column's number of them, and what the effects that are nested in none add to the parameters.
	Clusters     []int `cbor:"Clusters,omitempty"`
	EffectLevels int   `cbor:"EffectLevels,omitempty"`
	// Under NeweyWest.
	Steps Steps `cbor:"Steps"`
	Lags  int   `cbor:"Lags,omitempty"`
	// Under Classical with decay: the total of each row's decay times the leverage that its effects give it.
	EffectsTrace float64 `cbor:"EffectsTrace,omitempty"`
}

// Identity returns the Classical meat of scores whose variances are the system's own weights.
func Identity(rank int) Meat {
	meat := Meat{Kind: Classical, Matrix: make([]float64, rank*rank)}
	for k := range rank {
		meat.Matrix[k*rank+k] = 1
	}
	return meat
}

// Check refuses a stored meat that cannot be an equation's.
func (m *Meat) Check(q estimate.Equation) error {
	fits := len(m.Matrix) == 0 || len(m.Matrix) == q.Rank()*q.Rank()
	if !fits || m.Kind == Cluster && len(m.Clusters) != len(q.Design.Spec().Clusters()) {
		return refusal.New(refusal.Damaged, "a stored %v covariance does not fit its model", m.Kind)
	}
	return nil
}

// Steps counts the time steps that have rows, and adds up their decay weights.
type Steps struct {
	Count         int     `cbor:"Count"`
	Weight        float64 `cbor:"Weight"`
	SquaredWeight float64 `cbor:"SquaredWeight"`
}

func (s *Steps) add(decay float64) {
	s.Count++
	s.Weight += decay
	s.SquaredWeight += decay * decay
}

// lags returns those that are asked for, or Newey and West's rule.
func (s Steps) lags(asked *int) int {
	if asked != nil {
		return *asked
	}
	return int(4*math.Pow(float64(s.Count)/100, 2.0/9) + 1e-12)
}

// Correction returns what multiplies the meat in a small sample, and the most
// degrees of freedom that tests can have. The former is NaN if there are too few clusters or steps.
func (m *Meat) Correction(kind Kind, q estimate.Equation) (scale, df float64) {
	switch kind {
	case HC1:
		return q.N / (q.N - q.Parameters), math.Inf(1)
	case Cluster:
		return m.clusterCorrection(q)
	case NeweyWest:
		const rounding = 1e-9
		steps := m.Steps.Weight * m.Steps.Weight / m.Steps.SquaredWeight
		if !(steps > 1+rounding) {
			return math.NaN(), 0
		}
		return steps / (steps - 1) * (q.N - 1) / (q.N - q.Parameters), max(steps-1, 1)
	}
	return 1, math.Inf(1)
}

// clusterCorrection leaves out G / (G − 1), which the meat has.
func (m *Meat) clusterCorrection(q estimate.Equation) (scale, df float64) {
	df = float64(slices.Min(m.Clusters) - 1)
	// Levels that are nested in the clusters count as one.
	left := q.N - q.Parameters + float64(q.Absorbed.ExtraLevels()-m.EffectLevels)
	switch {
	case df < 1 || !(left > 0 && q.N > 1):
		return math.NaN(), 0
	case followsSandwich(q):
		return 1, df
	}
	return (q.N - 1) / left, df
}

// followsSandwich reports whether clusters are scaled as by R's sandwich::vcovCL, and not as by fixest.
func followsSandwich(q estimate.Equation) bool {
	return q.Design.Spec().Loss != nil && !q.Model.Absorbs()
}

// fewClusters is G / (G − 1).
func fewClusters(count int) float64 { return float64(count) / float64(max(count-1, 1)) }
