package multipass

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
)

// scores adds up a fit's scores, each row's columns times its residual, within clusters.
type scores struct {
	residual    residual
	clusterings []clustering
}

// residual gives what multiplies the columns of a tile's ith row in its score.
type residual func(t *tile, i int) float64

// clustering is one column's clusters, or the cells where two columns' cross.
type clustering struct {
	effects.Factor
	count  int     // with the cells of one row, which go straight to meat
	shares []share // by worker
}

// share is what one worker has added up.
type share struct {
	totals []float64 // by cluster
	meat   linalg.Symmetric
}

// addUpClusters gives each panel the meat of its cluster covariance.
func (ps *panels) addUpClusters() error {
	workers := ps.workers(func(p *panel) int {
		if len(p.clusters) == 2 {
			return int(p.Rows / 2) // as many cells may have several rows
		}
		return p.clusters[0].Levels
	})
	err := inParallel(ps.ctx, len(ps.all), func(i int) error { return ps.startScores(ps.all[i], workers) })
	if err != nil {
		return err
	}
	err = ps.pass(workers, func(p *panel, t *tile) {
		p.removeEffects(t)
		for _, s := range p.scores {
			s.ofTile(t, p.ScoreColumns())
			for k := range s.clusterings {
				s.clusterings[k].add(t)
			}
		}
	})
	if err != nil {
		return err
	}
	var w worker
	for _, p := range ps.all {
		if !p.failed() {
			p.found.Clusters = p.finishScores(&w)
		}
	}
	return nil
}

func (ps *panels) startScores(p *panel, workers int) error {
	if p.failed() {
		return nil
	}
	residuals, err := p.residuals()
	if err != nil {
		return p.fail(err)
	}
	var clusterings []clustering
	for _, f := range p.clusters {
		clusterings = append(clusterings, clustering{Factor: f.Factor, count: f.Levels})
	}
	if len(p.clusters) == 2 {
		if err := ps.hold(8 * p.Rows); err != nil {
			return err
		}
		cells, alone := effects.Cross(p.clusters[0].Factor, p.clusters[1].Factor)
		clusterings = append(clusterings, clustering{Factor: cells, count: cells.Levels + alone})
	}
	for _, residual := range residuals {
		s := scores{residual, slices.Clone(clusterings)}
		for k := range s.clusterings {
			c, columns := &s.clusterings[k], p.ScoreColumns()
			if err := ps.hold(8 * int64(workers*columns) * int64(c.Levels+columns)); err != nil {
				return err
			}
			for range workers {
				c.shares = append(c.shares, share{make([]float64, c.Levels*columns), linalg.NewSymmetric(columns)})
			}
		}
		p.scores = append(p.scores, s)
	}
	return nil
}

// residuals returns that of each of the fit's equations.
func (p *panel) residuals() (residuals []residual, err error) {
	if loss, ok := p.Design.Spec().Loss.(Smooth); ok {
		w := rounded(p.found.Loss.Centred)
		return []residual{func(t *tile, i int) float64 {
			b := t.block
			_, score, _ := loss.Evaluate(b.y[t.from+i], floats.Dot(w, t.row(i)[:len(w)])+b.centre+b.offset(t.from+i))
			return score
		}}, nil
	}
	e, err := p.leastSquares()
	if err != nil {
		return nil, err
	}
	for _, q := range e.Equations() {
		combination := linalg.Rounded(q.Errors, e.Gram.N)
		residuals = append(residuals, func(t *tile, i int) float64 { return floats.Dot(combination, t.row(i)) })
	}
	return residuals, nil
}

// leastSquares fits what the effects, if any, leave of the columns.
func (p *panel) leastSquares() (*estimate.Estimate, error) {
	parts := p.parts
	parts.Effects = p.found.Effects
	system, err := estimate.NewSystem(p.ctx, p.Design, p.Model, parts)
	if err != nil {
		return nil, err
	}
	return system.Solve(p.ctx, estimate.LeastSquares{})
}

// ofTile finds the rows' scores in their first columns.
func (s scores) ofTile(t *tile, columns int) {
	rows := t.to - t.from
	t.scaled = slices.Grow(t.scaled[:0], rows*columns)[:rows*columns]
	for i := range rows {
		multiplier, score := t.block.weight(t.from+i)*s.residual(t, i), t.scaled[i*columns:][:columns]
		for j, x := range t.row(i)[:columns] {
			score[j] = multiplier * x
		}
	}
}

// add takes a tile's scores.
func (c *clustering) add(t *tile) {
	own, codes := c.shares[t.index], t.codes(c.Factor)
	columns := own.meat.N
	if c.count == c.Levels {
		effects.Prefetch(own.totals, codes, columns)
	}
	t.alone = t.alone[:0]
	for i, code := range codes {
		score := t.scaled[i*columns:][:columns]
		if code == effects.Alone {
			t.alone = append(t.alone, score...)
			continue
		}
		total := own.totals[int(code)*columns:][:columns]
		for j, x := range score {
			total[j] += x
		}
	}
	if len(t.alone) > 0 {
		t.addProducts(own.meat, t.alone, nil)
	}
}

// meat returns the products of each cluster's total score with itself, added up.
func (c *clustering) meat(w *worker) linalg.Symmetric {
	all := c.shares[0]
	for _, other := range c.shares[1:] {
		floats.Add(all.totals, other.totals)
		linalg.AddScaled(all.meat.Data, dd.New(1), other.meat.Data)
	}
	for totals := range slices.Chunk(all.totals, max(tileRows*all.meat.N, 1)) {
		w.addProducts(all.meat, totals, nil)
	}
	return all.meat
}

func (p *panel) finishScores(w *worker) *infer.ClusterMeat {
	found := &infer.ClusterMeat{}
	for _, f := range p.clusters {
		found.Counts = append(found.Counts, f.Levels)
	}
	for _, s := range p.scores {
		meat := linalg.NewSymmetric(p.ScoreColumns())
		for k, c := range s.clusterings {
			// fixest scales every part by the fewest clusters, and sandwich each by its own.
			clusters := float64(slices.Min(found.Counts))
			if p.found.Loss != nil {
				clusters = float64(c.count)
			}
			scale := clusters / max(clusters-1, 1)
			if k == 2 {
				scale = -scale // both columns have counted the products within a cell
			}
			linalg.AddScaled(meat.Data, dd.New(scale), c.meat(w).Data)
		}
		found.Matrices = append(found.Matrices, meat)
	}
	for _, f := range p.factors[:len(p.effects)] {
		if !slices.ContainsFunc(p.clusters, func(c *factor) bool { return c == f || f.NestedIn(c.Factor) }) {
			found.EffectLevels += f.Levels - 1
		}
	}
	return found
}
