package multipass

import (
	"context"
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
	meat        linalg.Symmetric
}

// residual gives what multiplies the columns of a tile's ith row in its score.
type residual func(t *tile, i int) float64

// clustering is one column's clusters, or the cells where two columns' cross.
type clustering struct {
	effects.Factor
	count int     // with the cells of one row, which go straight to a meat
	scale float64 // of its part in the meat

	first, window int     // the clusters that the current pass adds up
	shares        []share // by worker
}

// share is what one worker has added up.
type share struct {
	totals []float64        // by cluster
	alone  linalg.Symmetric // the meat of the cells of one row, if there are any
}

// The clusters' totals in one pass take about this much, less for a wide
// design's matrices. More clusters take more passes.
const (
	mostTotalsBytes  = 128 << 20
	leastTotalsBytes = 24 << 20
)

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
	for more := true; more; {
		if more, err = ps.addUpWindows(workers); err != nil {
			return err
		}
	}
	for _, p := range ps.all {
		if !p.failed() {
			p.found.Clusters = p.finishScores()
		}
	}
	return nil
}

// addUpWindows makes a pass for each clustering's next clusters, and reports whether any has more.
func (ps *panels) addUpWindows(workers int) (more bool, err error) {
	err = ps.pass(workers, func(p *panel, t *tile) {
		p.removeEffects(t)
		for _, s := range p.scores {
			s.ofTile(t)
			for k := range s.clusterings {
				s.clusterings[k].add(t, s.meat.N)
			}
		}
	})
	if err != nil {
		return false, err
	}
	var w worker
	for _, p := range ps.all {
		for _, s := range p.scores {
			for k := range s.clusterings {
				c := &s.clusterings[k]
				if err := c.finishWindow(ps.ctx, &w, s.meat); err != nil {
					return false, err
				}
				more = more || c.first < c.Levels
			}
		}
	}
	return more, nil
}

func (ps *panels) startScores(p *panel, workers int) error {
	if p.failed() {
		return nil
	}
	residuals, err := p.residuals()
	if err != nil {
		return p.fail(err)
	}
	if len(p.clusters) == 2 {
		if err := ps.hold(8 * p.Rows); err != nil {
			return err
		}
	}
	clusterings, columns := p.clusterings(), p.ScoreColumns()
	room := max(mostTotalsBytes-systemTriangles*p.triangleBytes(), leastTotalsBytes)
	window := max(int(room)/(8*max(columns, 1)*workers*len(clusterings)*len(residuals)), 1)
	for _, residual := range residuals {
		s := scores{residual, slices.Clone(clusterings), linalg.NewSymmetric(columns)}
		for k := range s.clusterings {
			c, aloneColumns := &s.clusterings[k], 0
			c.window = min(window, c.Levels)
			if c.count > c.Levels {
				aloneColumns = columns
			}
			if err := ps.hold(8 * int64(workers*columns) * int64(c.window+aloneColumns)); err != nil {
				return err
			}
			for range workers {
				c.shares = append(c.shares, share{make([]float64, c.window*columns), linalg.NewSymmetric(aloneColumns)})
			}
		}
		p.scores = append(p.scores, s)
	}
	return nil
}

// clusterings returns each column's and, of two, their cells.
func (p *panel) clusterings() (all []clustering) {
	fewest := p.clusters[0].Levels
	for _, f := range p.clusters {
		all = append(all, clustering{Factor: f.Factor, count: f.Levels, scale: 1})
		fewest = min(fewest, f.Levels)
	}
	if len(p.clusters) == 2 {
		cells, alone := effects.Cross(p.clusters[0].Factor, p.clusters[1].Factor)
		// Both columns have counted the products within a cell.
		all = append(all, clustering{Factor: cells, count: cells.Levels + alone, scale: -1})
	}
	for k := range all {
		// fixest scales every part by the fewest clusters, and sandwich each by its own.
		clusters := float64(fewest)
		if p.found.Loss != nil {
			clusters = float64(all[k].count)
		}
		all[k].scale *= clusters / max(clusters-1, 1)
	}
	return all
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
func (s scores) ofTile(t *tile) {
	rows, columns := t.to-t.from, s.meat.N
	t.scaled = slices.Grow(t.scaled[:0], rows*columns)[:rows*columns]
	for i := range rows {
		multiplier, score := t.block.weight(t.from+i)*s.residual(t, i), t.scaled[i*columns:][:columns]
		for j, x := range t.row(i)[:columns] {
			score[j] = multiplier * x
		}
	}
}

// add takes a tile's scores.
func (c *clustering) add(t *tile, columns int) {
	own, codes := c.shares[t.index], t.codes(c.Factor)
	if c.window == c.count {
		effects.Prefetch(own.totals, codes, columns)
	}
	t.alone = t.alone[:0]
	for i, code := range codes {
		score := t.scaled[i*columns:][:columns]
		if code == effects.Alone {
			t.alone = append(t.alone, score...)
			continue
		}
		if place := int(code) - c.first; place >= 0 && place < c.window {
			total := own.totals[place*columns:][:columns]
			for j, x := range score {
				total[j] += x
			}
		}
	}
	if len(t.alone) > 0 && own.alone.N > 0 {
		t.addProducts(own.alone, t.alone, nil)
	}
}

// finishWindow adds to a meat the products of each cluster's total score with itself, and moves on.
func (c *clustering) finishWindow(ctx context.Context, w *worker, meat linalg.Symmetric) error {
	all := c.shares[0].totals
	for i := range c.shares {
		linalg.AddScaled(meat.Data, dd.New(c.scale), c.shares[i].alone.Data)
		c.shares[i].alone = linalg.Symmetric{} // so that later passes leave those cells out
		if i > 0 {
			floats.Add(all, c.shares[i].totals)
			clear(c.shares[i].totals)
		}
	}
	w.products.Reset(meat.N)
	for totals := range slices.Chunk(all[:c.window*meat.N], max(tileRows*meat.N, 1)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.addProducts(w.products, totals, nil)
	}
	linalg.AddScaled(meat.Data, dd.New(c.scale), w.products.Data)
	clear(all)
	c.first += c.window
	c.window = min(c.window, c.Levels-c.first)
	return nil
}

func (p *panel) finishScores() *infer.ClusterMeat {
	found := &infer.ClusterMeat{}
	for _, f := range p.clusters {
		found.Counts = append(found.Counts, f.Levels)
	}
	for _, s := range p.scores {
		found.Matrices = append(found.Matrices, s.meat)
	}
	for _, f := range p.factors[:len(p.effects)] {
		if !slices.ContainsFunc(p.clusters, func(c *factor) bool { return c == f || f.NestedIn(c.Factor) }) {
			found.EffectLevels += f.Levels - 1
		}
	}
	return found
}
