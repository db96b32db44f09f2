package estimate

import (
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Absorbed is an intercept for each partition label, or empty. Moving every
// label's means onto the grand means takes the intercepts out of the Gram
// matrix, and leaves an ordinary fit whose slopes are those within the labels.
type Absorbed struct {
	// There may be millions of labels, so each has a place in these and no entry in a map.
	labels     []string // sorted
	like       design.LikenessFinder
	shifts     []dd.Float
	leverages  []float64
	singletons int
	stored     *storedEffects // in place of those, if a pass found the effects
	bytes      int
}

// AbsorbedLevel is how one label's rows were moved.
type AbsorbedLevel struct {
	Shift    []dd.Float // of each column, then of the response
	Leverage float64    // what the label's own intercept adds to the grand one's; NaN under several effects
}

// Level returns a label's, if it had rows.
func (a Absorbed) Level(label string) (AbsorbedLevel, bool) {
	i, ok := slices.BinarySearch(a.labels, label)
	if !ok {
		return AbsorbedLevel{}, false
	}
	width := len(a.shifts) / len(a.labels)
	return AbsorbedLevel{Shift: a.shifts[i*width : (i+1)*width], Leverage: a.leverages[i]}, true
}

// ExtraLevels counts the intercepts beyond the one that the columns have.
func (a Absorbed) ExtraLevels() int {
	if a.stored != nil {
		return a.stored.Rank - 1
	}
	return max(len(a.labels)-1, 0)
}

// Levels counts those of the model's ith effect.
func (a Absorbed) Levels(i int) int {
	if a.stored != nil {
		return a.stored.Each[i].Levels - a.stored.Each[i].Empty
	}
	return len(a.labels)
}

// Singletons counts the levels of the model's ith effect that have one row.
func (a Absorbed) Singletons(i int) int {
	if a.stored != nil {
		return a.stored.Each[i].Singletons
	}
	return a.singletons
}

func (s *System) absorb(ctx context.Context, parts Selection) error {
	weight, grand := s.Gram.At(0, 0), means(s.Gram)
	a := &s.Absorbed
	a.labels, a.leverages = make([]string, 0, parts.Labels), make([]float64, 0, parts.Labels)
	a.shifts = make([]dd.Float, 0, parts.Labels*s.Gram.N)
	a.like = s.Design.FindLikeness(1, func() []string { return a.labels }, func(label string) bool {
		_, held := a.Level(label)
		return held
	})
	s.Gram = linalg.NewSymmetric(s.Gram.N)
	s.Gram.AddOuter(weight, grand)
	return parts.EachLabel(ctx, func(label string, total *sum.Sum) error {
		gram := s.GramOf(total)
		a.labels = append(a.labels, label)
		repeated := s.Design.Spec().FrequencyWeights && total.Weight() > 1
		if total.Rows() == 1 && !repeated {
			a.singletons++
		}
		a.leverages = append(a.leverages, 1/gram.At(0, 0).Hi-1/weight.Hi)
		for j, mean := range RemoveMeans(gram) {
			a.shifts = append(a.shifts, grand[j].Sub(mean))
		}
		a.bytes += 24 + len(label) + 16*gram.N
		linalg.AddScaled(s.Gram.Data, dd.New(1), gram.Data)
		return nil
	})
}

// means returns those of a Gram matrix's columns. The first is the intercept.
func means(gram linalg.Symmetric) []dd.Float {
	means := gram.Column(0)
	for j := range means {
		means[j] = means[j].Div(gram.At(0, 0))
	}
	return means
}

// RemoveMeans centres a Gram matrix's columns, and returns their means.
func RemoveMeans(gram linalg.Symmetric) []dd.Float {
	means := means(gram)
	gram.AddOuter(gram.At(0, 0).Neg(), means)
	return means
}

// shifted returns the combination of the level's rows that equals one of its
// moved rows. Moving them adds a multiple of the first column, which is 1.
func (l AbsorbedLevel) shifted(combination []dd.Float) []dd.Float {
	if l.Shift == nil {
		return combination
	}
	c := slices.Clone(combination)
	c[0] = c[0].Add(linalg.Dot(combination, l.Shift))
	return c
}
