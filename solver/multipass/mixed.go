package multipass

import (
	"math"
	"slices"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// quasiLikelihood is the method of a family with random terms or smooths: REML on each
// iteration's weighted problem, as in mgcv's bam. The weights are Fisher's, as they are there.
type quasiLikelihood struct{ newton }

func (q quasiLikelihood) record(f *fitter, _ estimate.Estimator, r *Record) error {
	all, warm := f.selected.Rows(), f.warm
	m := &mixedDescent{descent: q.descent(f, estimate.Straight{})}
	if warm != nil && warm.variances != nil && warm.escapes == nil {
		m.at, m.variances = warm.at, warm.variances
	} else if _, err := m.minimise(); err != nil { // no penalty can hold what escapes in this fit, so it finds the separated rows
		return err
	}
	found, err := m.converge()
	if err != nil {
		return err
	}
	loss, err := m.recordFit(found, all, r)
	if err != nil {
		return err
	}
	loss.Variances, loss.Pearson, r.Random = m.variances, m.pearson, m.sums
	return nil
}

// mixedDescent seeks the coefficients whose weighted problem gives them back.
type mixedDescent struct {
	*descent
	at pass.Coefficients // none for a start from the responses

	// These are of the last problem.
	sums      *estimate.RandomSums
	variances estimate.Variances
	pearson   float64
}

func (m *mixedDescent) converge() (*optimum, error) {
	const mostIterations, patience, tolerance, near = 200, 20, 1e-9, 1e-2
	var from, step pass.Coefficients // the last whose problem was sound, and its whole step
	share, length, ceiling := 1.0, math.Inf(1), math.Inf(1)
	for iteration := range mostIterations {
		p, err := m.linearise(ceiling)
		if err != nil {
			return nil, err
		}
		var found *optimum
		if p.System != nil && p.deviance < ceiling {
			found, err = m.solve(p, length < near || iteration > patience)
		}
		if err != nil && (step.Columns == nil || !refusal.Is(err, refusal.NotConverged)) {
			return nil, err
		}
		if found == nil { // the last step went too far
			if step.Columns == nil {
				break
			}
			share /= 2
			m.at = from.Plus(share, step)
			continue
		}
		next := found.Minus(m.at)
		length = math.Sqrt(m.meanSquare(p, next))
		if length < tolerance+m.noise(p.System, m.at)/math.Sqrt(m.plain.N) {
			found.iterations = iteration + 1
			return found, nil
		}
		if m.at.Columns == nil {
			m.at = found.Coefficients
			continue
		}
		if step.Columns != nil {
			share = m.relax(p, share, step, next)
		}
		from, step, ceiling = m.at, next, 2*p.deviance+m.plain.Weight
		m.at = from.Plus(share, step)
	}
	return nil, refusal.New(refusal.NotConverged, "the %v fit did not converge, as when the random terms or smooths can predict the response exactly, or few rows hold most of it; "+
		"leave out a term or a slope, or use fewer knots", m.Smooth)
}

// relax is Aitken's rule for the share of a step to take, given that taken of the one before. It damps an iteration that swings, and hastens one that creeps.
func (m *mixedDescent) relax(p *problem, taken float64, before, step pass.Coefficients) float64 {
	const least, most = 0.05, 2
	change := m.meanSquare(p, before.Minus(step))
	along := (m.meanSquare(p, before) + change - m.meanSquare(p, step)) / 2
	if !(along > 0) { // the steps grow, and no limit is in sight
		return min(2*taken, 1)
	}
	return min(max(taken*along/change, least), most)
}

func (m *mixedDescent) linearise(ceiling float64) (*problem, error) {
	if m.theta > 0 && m.at.Columns != nil { // so that the problem depends on the coefficients alone
		best, _, err := m.bestTheta(m.at, m.theta)
		if refusal.Is(err, refusal.NotConverged) {
			return &problem{}, nil
		}
		if err != nil {
			return nil, err
		}
		m.setTheta(best)
	}
	loss := m.Smooth
	if other, ok := loss.(family.NonCanonical); ok {
		loss = other.Expected()
	}
	how := posing{ceiling: ceiling}
	if m.pass.Random.Terms != nil {
		how.also, m.sums = pass.ByLevel{}, nil // or two would be in memory
	}
	p, err := m.pose(m.fitter.at(m.at, family.Newton{Smooth: loss, FromStart: m.at.Columns == nil}), how)
	if err != nil || p.System == nil || how.also == nil {
		return p, err
	}
	m.sums = m.randomSums(p.also.(*pass.LevelProducts))
	m.sums.AddToResponse(m.at.Columns)
	return p, p.UseRandom(m.sums)
}

func (f *fitter) randomSums(found *pass.LevelProducts) *estimate.RandomSums {
	terms, _ := groupings(f.plan)
	return &estimate.RandomSums{Sums: found.Sums, Keys: f.levels.keys(terms)}
}

// solve keeps to the last variances' optimum only if it must, since an early problem may have one that the last has not.
func (m *mixedDescent) solve(p *problem, resume bool) (*optimum, error) {
	_, dispersed := m.Smooth.(family.Dispersed)
	estimator := estimate.REML{Start: m.variances, Resume: resume, KnownScale: !dispersed}
	if p.projection != nil {
		estimator.Absorbed = p.projection.Rank - 1
	}
	e, err := p.Solve(m.ctx, estimator)
	if err != nil {
		return nil, err
	}
	m.variances, m.pearson = e.Mixed.Variances, e.Mixed.RSS
	found := &optimum{Coefficients: p.withEffects(e.Centred), reported: e.Reported, problem: p}
	found.Random = nil
	for _, effects := range e.Mixed.Effects {
		found.Random = append(found.Random, effects)
	}
	return found, nil
}

// meanSquare is that of what each part of a step adds to the rows' linear predictors, under their working weights.
func (m *mixedDescent) meanSquare(p *problem, step pass.Coefficients) float64 {
	squares := math.Pow(m.length(p, step), 2) * m.plain.Weight / m.plain.N
	for k, effects := range step.Random {
		squares += m.sums.Squares(k, effects)
	}
	return squares / p.Weight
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
