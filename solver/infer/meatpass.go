package infer

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// MeatPass adds up the [Meat] of some groups' fits. It is for one goroutine,
// and the passes of several add up.
type MeatPass struct {
	covariance HC
	scorer     scorer
	meats      map[*Fit]*fitMeats
}

// fitMeats has one for each of a fit's equations.
type fitMeats struct {
	equations []estimate.Equation
	meats     []Meat
}

// NewMeatPass starts a pass over the rows that the fits were made from.
func NewMeatPass(d *design.Design, covariance HC, fits Fits) *MeatPass {
	return &MeatPass{covariance: covariance, scorer: scorer{design: d, fits: fits, quiet: true}, meats: map[*Fit]*fitMeats{}}
}

// Add takes rows [from, to) of a table, and passes over those that no fit has used.
func (p *MeatPass) Add(ctx context.Context, table *design.BoundTable, from, to int) error {
	s := &p.scorer
	_, err := s.eachIn(ctx, s.design.Summing, table, from, to, func(int) *Problem {
		m, r := p.meatsOf(s.fit), s.residual()
		if s.fit.estimate.Model.Instrumented() {
			m.addInstrumented(s, r)
		} else {
			m.meats[0].add(s.Loadings, r)
		}
		return nil
	})
	return err
}

func (m *fitMeats) addInstrumented(s *scorer, r residual) {
	whole := s.Whole(&s.frame, s.row)
	for i, q := range m.equations {
		loadings := make([]float64, q.Rank())
		q.Along(loadings, whole)
		floats.Scale(math.Sqrt(r.weight), loadings)
		r.value = linalg.Dot(q.Errors, whole).Hi
		m.meats[i].add(loadings, r)
	}
}

func (p *MeatPass) meatsOf(f *Fit) *fitMeats {
	m := p.meats[f]
	if m == nil {
		m = &fitMeats{equations: f.estimate.Equations()}
		for _, q := range m.equations {
			m.meats = append(m.meats, *p.covariance.newMeat(q))
		}
		p.meats[f] = m
	}
	return m
}

// MeatBytes estimates what a MeatPass holds for the fit.
func (f *Fit) MeatBytes() int {
	n := f.estimate.Gram.N
	return (1 + len(f.firstStages)) * (256 + 8*n*n)
}

// WithMeats adds up what some passes found for the fit, and returns the record that
// the fit was solved from with that in it.
func (f *Fit) WithMeats(parts sum.Parts, record []byte, passes []*MeatPass) ([]byte, error) {
	totals := passes[0].meatsOf(f).meats
	for _, p := range passes[1:] {
		for i, m := range p.meatsOf(f).meats {
			floats.Add(totals[i].Matrix, m.Matrix)
			totals[i].Saturated = totals[i].Saturated || m.Saturated
		}
	}
	d := f.estimate.Design
	selected, err := f.options.Steps(d).Select(d, parts)
	if err != nil {
		return nil, err
	}
	found, err := decodeFindings(record)
	if err != nil {
		return nil, err
	}
	found.Meats = totals
	return found.Record(f.estimate.System, selected)
}
