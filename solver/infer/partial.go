package infer

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
)

// PartialEffect is what the terms of one input add to the linear predictor, about their mean over the rows.
type PartialEffect struct {
	Terms, Input string
	Level        string // of a factor that the terms interact with, or ""
	Datetime     bool
	Periodic     bool
	// The others are NaN at an input where the rows leave them open.
	Inputs, Values, Lower, Upper []float64
}

func (r *read) findProfiles(f *Fit) (err error) {
	if r.plan.PartialEffects && f.estimate.Rows > 0 {
		f.profiles, err = f.estimate.Profiles(r.ctx, r.parts.Total(1), f.span())
	}
	return err
}

// span returns that of the steps used, or nil for a spec without time.
func (f *Fit) span() *design.Span {
	t := f.estimate.Design.Spec().Time
	if t.Column == "" {
		return nil
	}
	return &design.Span{Start: t.Span(f.sample.firstStep).Start, End: t.Span(f.sample.lastStep).End}
}

func (s *summariser) listPartialEffects() {
	for _, p := range s.profiles {
		if p.By < 0 {
			s.PartialEffects = append(s.PartialEffects, s.partialEffect(p, 0))
			continue
		}
		for i, key := range s.estimate.Levels(p.By) {
			effect := s.partialEffect(p, i)
			effect.Level = s.estimate.Design.Variables[p.By].LevelName(key, false)
			s.PartialEffects = append(s.PartialEffects, effect)
		}
	}
}

func (s *summariser) partialEffect(p *estimate.Profile, level int) PartialEffect {
	const points = 200
	effect := PartialEffect{Terms: p.Terms(), Input: p.Name(), Datetime: p.Datetime, Periodic: p.Periodic}
	effect.Inputs = floats.Span(make([]float64, points), p.Low, p.High)
	for _, weights := range p.Weights(effect.Inputs, level) {
		c := s.point(weights)
		effect.Values, effect.Lower, effect.Upper = append(effect.Values, c.Estimate), append(effect.Lower, c.Lower), append(effect.Upper, c.Upper)
	}
	return effect
}

// point estimates a combination of the reported coefficients, as a contrast is.
func (s *summariser) point(weights []dd.Float) Coefficient {
	c := s.weigh(weights, dd.Float{})
	switch {
	case !vec.Finite(c.value.Hi) || s.checkEstimable(weights, c.rounded(), len(s.estimate.Relations) > 0) != nil:
		return s.coefficient("", math.NaN(), nil)
	case !s.estimate.HasStdErrors:
		return s.coefficient("", c.value.Hi, nil)
	}
	return s.coefficient("", c.value.Hi, c.rounded())
}
