package sum

import (
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/moments"
)

// A sum holds center(x) and scale(x) as x itself, and beside it the moments
// from which a read takes their constants. The Gram matrix cannot give those:
// as in R, precision weights play no part in them.

// MeanAndVariance describes the ith of the design's Scaled variables. The
// variance is the mean square about the mean. Both are 0 without rows.
func (s *Sum) MeanAndVariance(i int) (mean, variance float64) {
	m := s.momentsAt(i)
	if m.Weight.Hi == 0 {
		return 0, 0
	}
	return m.Mean.Hi, max(m.Squares.Div(m.Weight).Hi, 0)
}

// momentsAt is empty for a sum without rows, and for that of a pass.
func (s *Sum) momentsAt(i int) moments.Moments {
	if s.scaled == nil {
		return moments.Moments{}
	}
	return s.scaled[i]
}

func (s *Sum) addMoments(i int, m moments.Moments) {
	if s.scaled == nil {
		s.scaled = make([]moments.Moments, len(s.design.Scaled))
	}
	s.scaled[i] = s.scaled[i].Add(m)
}

func (s *Sum) addMomentsOfRun(f *design.Frame, r design.Run) {
	var frequencies []float64
	if s.design.Spec().FrequencyWeights {
		frequencies = r.Slice(f.Weights)
	}
	for i, v := range s.design.Scaled {
		s.addMoments(i, moments.Of(r.Slice(f.Values[v][0]), frequencies))
	}
}

const momentsBytes = 48

func (w *sumWriter) moments(s *Sum) {
	for i := range s.design.Scaled {
		m := s.momentsAt(i)
		w.wides([]dd.Float{m.Weight, m.Mean, m.Squares})
	}
}

func (r *sumReader) moments(s *Sum) {
	for i := range s.design.Scaled {
		m := moments.Moments{Weight: r.wide(), Mean: r.wide(), Squares: r.wide()}
		r.require(m.Weight.Hi >= 0)
		s.addMoments(i, m)
	}
}
