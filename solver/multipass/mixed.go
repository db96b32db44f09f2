package multipass

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
)

// quasiLikelihood is the method of a family with random terms or smooths: REML on each
// iteration's weighted problem, as in mgcv's bam. The weights are Fisher's, as they are there.
type quasiLikelihood struct{ newton }

func (q quasiLikelihood) record(f *fitter, _ estimate.Estimator, r *Record) error {
	all, warm := f.selected.Rows(), f.warm
	m := &mixedDescent{descent: q.descent(f, estimate.Straight{})}
	if warm != nil && warm.variances != nil && warm.escapes == nil {
		m.at, m.variances = warm.at, warm.variances
	} else {
		// No penalty can hold what escapes in a fit without the penalised columns, so that finds the separated rows.
		straight, err := m.minimise()
		if err != nil {
			return err
		}
		m.at = straight.Coefficients
	}
	found, err := m.converge()
	if err != nil {
		return err
	}
	loss, err := m.recordFit(found, all, r)
	if err != nil {
		return err
	}
	loss.Variances, loss.Pearson, r.Random = m.variances, m.pearson, found.problem.RandomSums()
	return nil
}

// mixedDescent seeks the coefficients whose weighted problem gives them back.
type mixedDescent struct {
	*descent
	at        pass.Coefficients
	variances estimate.Variances
	pearson   float64
	solved    bool // some problem has been
}

func (m *mixedDescent) converge() (*optimum, error) {
	const mostIterations, tolerance = 200, 1e-9
	var last pass.Coefficients // whose problem was sound
	var mixing anderson
	ceiling := math.Inf(1)
	for iteration := range mostIterations {
		p, err := m.linearise(ceiling)
		if err != nil {
			return nil, err
		}
		if p.System == nil || !(p.deviance < ceiling) {
			if !m.solved {
				break
			}
			m.at, mixing = last.Plus(0.5, m.at.Minus(last)), anderson{}
			continue
		}
		found, err := m.solve(p)
		if err != nil {
			return nil, err
		}
		step := found.Minus(m.at)
		length := m.meanMove(p, step)
		moved, err := m.followTheta(found)
		if err != nil {
			return nil, err
		}
		if !moved && length < tolerance+m.noise(p.System, m.at)/math.Sqrt(m.plain.N) {
			found.iterations = iteration + 1
			return found, nil
		}
		last, ceiling = m.at, 2*p.deviance+m.plain.Weight
		m.at = mixing.next(found.Coefficients, step, length)
	}
	return nil, design.Refuse(design.NotConverged, "the %v fit did not converge, as when the random terms or smooths can predict the response exactly; "+
		"leave out a term or a slope, or use fewer knots", m.Smooth)
}

func (m *mixedDescent) linearise(ceiling float64) (*problem, error) {
	loss := m.Smooth
	if other, ok := loss.(family.NonCanonical); ok {
		loss = other.Expected()
	}
	how := posing{ceiling: ceiling}
	if m.pass.Random.Terms != nil {
		how.also = pass.ByLevel{}
	}
	p, err := m.pose(m.fitter.at(m.at, family.Newton{Smooth: loss}), how)
	if err != nil || p.System == nil || how.also == nil {
		return p, err
	}
	sums := m.randomSums(p.also.(*pass.LevelProducts))
	sums.AddToResponse(m.at.Columns)
	return p, p.UseRandom(sums)
}

func (f *fitter) randomSums(found *pass.LevelProducts) *estimate.RandomSums {
	terms, _ := groupings(f.plan)
	return &estimate.RandomSums{Sums: found.Sums, Keys: f.levels.keys(terms)}
}

func (m *mixedDescent) solve(p *problem) (*optimum, error) {
	_, dispersed := m.Smooth.(family.Dispersed)
	estimator := estimate.REML{Start: m.variances, Resume: m.solved, KnownScale: !dispersed}
	if p.projection != nil {
		estimator.Absorbed = p.projection.Rank - 1
	}
	e, err := p.Solve(m.ctx, estimator)
	if err != nil {
		return nil, err
	}
	m.variances, m.pearson, m.solved = e.Mixed.Variances, e.Mixed.RSS, true
	found := &optimum{Coefficients: p.withEffects(e.Centred), reported: e.Reported, problem: p}
	found.Random = nil
	for _, effects := range e.Mixed.Effects {
		found.Random = append(found.Random, effects)
	}
	return found, nil
}

// meanMove bounds the root mean square of what a step adds to the rows' linear predictors, under their working weights.
func (m *mixedDescent) meanMove(p *problem, step pass.Coefficients) float64 {
	move := m.length(p, step) * math.Sqrt(m.plain.Weight/m.plain.N)
	for k, effects := range step.Random {
		move += math.Sqrt(p.RandomSums().Squares(k, effects))
	}
	return move / math.Sqrt(p.Weight)
}

// randomEffectsFrom returns a record's, or nil if they are of other terms. A new level starts at 0.
func (f *fitter) randomEffectsFrom(r *Record) (effects []estimate.Floats) {
	terms, _ := groupings(f.plan)
	stored := r.Loss.Start.Random
	if r.Random == nil || r.Choices.Formula != f.plan.Model.Text || len(stored) != len(terms) || len(r.Random.Keys) != len(terms) {
		return nil
	}
	for k, keys := range f.levels.keys(terms) {
		width, levels := len(f.plain.Random[k]), estimate.SplitKeys(r.Random.Keys[k])
		if width == 0 || len(stored[k]) != width*len(levels) {
			return nil
		}
		byLevel := slices.Collect(slices.Chunk(stored[k], width))
		effects = append(effects, slices.Concat(byName(byLevel, levels, estimate.SplitKeys(keys), make([]float64, width))...))
	}
	return effects
}

// anderson hastens an iteration that nears its limit by a like share at each step.
type anderson struct {
	found, step pass.Coefficients
	length      float64
}

// next takes what an iteration found, and the step to that with its length.
func (a *anderson) next(found, step pass.Coefficients, length float64) pass.Coefficients {
	*a = anderson{found, step, length}
	return found
}
