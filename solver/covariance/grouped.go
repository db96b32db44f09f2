package covariance

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
)

// crossing is the place of two columns' cells among the groupings.
const crossing = 2

// Clusters returns the meats of one column's clusters, or of two columns'.
func (r *Rows) Clusters(ctx context.Context, clusters []effects.Factor) ([]Meat, error) {
	meat := Meat{Kind: Cluster, EffectLevels: r.unnestedLevels(clusters)}
	for _, f := range clusters {
		meat.Clusters = append(meat.Clusters, f.Where(r.Kept).Used())
	}
	groupings, counts, signs := clusters, meat.Clusters, []float64{1, 1, -1}
	if len(clusters) == 2 { // both columns count the products within a cell, so those are taken away once
		cells := effects.Cross(clusters[0], clusters[1])
		kept := cells.Where(r.Kept)
		groupings, counts = append(slices.Clip(groupings), cells), append(slices.Clip(counts), kept.Used()+kept.Alone())
	}
	width := r.Bread.Width()
	meats := make([]linalg.Symmetric, len(r.Equations))
	for i := range meats {
		meats[i] = linalg.NewSymmetric(width)
	}
	var squares linalg.Symmetric
	var workspace estimate.Workspace
	err := r.eachWindow(ctx, groupings, func(equation, grouping int, t *groupTotals) error {
		// fixest scales every part by the fewest clusters, and sandwich each by its own.
		count := slices.Min(meat.Clusters)
		if followsSandwich(r.Equations[0]) {
			count = counts[grouping]
		}
		squares.Reset(width)
		linalg.AddScaled(squares.Data, dd.New(1), t.alone.Data)
		const groupsAtOnce = 512
		for totals := range slices.Chunk(t.totals, groupsAtOnce*width) {
			if err := ctx.Err(); err != nil {
				return err
			}
			estimate.AddOuterProducts(squares, totals, &workspace)
		}
		linalg.AddScaled(meats[equation].Data, dd.New(signs[grouping]*fewClusters(count)), squares.Data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r.along(ctx, meat, meats)
}

// unnestedLevels counts all but one level of each effect that is nested in none of the clusters.
func (r *Rows) unnestedLevels(clusters []effects.Factor) (levels int) {
	for _, f := range r.Pass.Effects {
		effect := f.Where(r.Kept)
		if !slices.ContainsFunc(clusters, func(c effects.Factor) bool { return effect.NestedIn(c.Where(r.Kept)) }) {
			levels += effect.Used() - 1
		}
	}
	return levels
}

// NeweyWest returns the meats of time steps, which are numbered in order and
// have the given decays. Without lags it takes Newey and West's rule.
func (r *Rows) NeweyWest(ctx context.Context, steps effects.Factor, decays []float64, lags *int) ([]Meat, error) {
	meat, used := Meat{Kind: NeweyWest}, make([]bool, steps.Levels)
	for _, step := range steps.Where(r.Kept).Codes {
		used[step] = true
	}
	for step, decay := range decays {
		if used[step] {
			meat.Steps.add(decay)
		}
	}
	meat.Lags = meat.Steps.lags(lags)
	var all []*runs
	for _, q := range r.Equations {
		all = append(all, newRuns(q, meat.Lags))
	}
	width := r.Bread.Width()
	err := r.eachWindow(ctx, []effects.Factor{steps}, func(equation, _ int, t *groupTotals) error {
		for i := range len(t.totals) / width {
			if err := ctx.Err(); err != nil {
				return err
			}
			if used[t.first+i] {
				all[equation].add(linalg.Widened(t.totals[i*width:][:width]))
			}
		}
		return nil
	})
	meats := make([]Meat, len(all))
	for i, runs := range all {
		meats[i], meats[i].Stage, meats[i].Matrix = meat, r.Equations[i].Stage, r.outOfUnit(runs.finish())
	}
	return meats, err
}

// The groups' totals in one pass take about this much. More groups take more passes.
var windowBytes = 64 << 20

// eachWindow adds up each equation's scores by each grouping, and visits the totals of some groups at a time, in order.
func (r *Rows) eachWindow(ctx context.Context, groupings []effects.Factor, visit func(equation, grouping int, t *groupTotals) error) error {
	most := slices.MaxFunc(groupings, func(a, b effects.Factor) int { return a.Levels - b.Levels }).Levels
	size := max(windowBytes/(8*r.Bread.Width()*len(groupings)*len(r.Equations)), 1)
	for first := 0; first < most; first += size {
		found, err := pass.Run[*scoreTotals](ctx, r.Source, r.Pass, byGroup{r, groupings, first, size})
		if err != nil {
			return err
		}
		for i := range found.each {
			if err := visit(i/len(groupings), i%len(groupings), &found.each[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// byGroup wants the total scores of so many groups, from the first on.
type byGroup struct {
	*Rows
	groupings   []effects.Factor
	first, size int
}

func (w byGroup) count(f effects.Factor) int { return min(max(f.Levels-w.first, 0), w.size) }

// hasAlone reports whether the pass takes the rows that are alone in a cell of two columns.
func (w byGroup) hasAlone(grouping int) bool { return grouping == crossing && w.first == 0 }

func (w byGroup) Bytes(p *pass.Pass) (bytes int64) {
	for k, f := range w.groupings {
		bytes += 8 * int64(w.count(f)) * int64(p.Coding.Width())
		if w.hasAlone(k) {
			bytes += pass.TriangleBytes(p.Coding.Width())
		}
	}
	return bytes * int64(len(w.Equations))
}

func (w byGroup) Start(p *pass.Pass) pass.Totals {
	t := &scoreTotals{errors: w.errors(), width: p.Coding.Width()}
	for range w.Equations {
		for k, f := range w.groupings {
			totals := groupTotals{Factor: f, crossed: k == crossing, first: w.first, totals: make([]float64, w.count(f)*t.width)}
			if w.hasAlone(k) {
				totals.alone = linalg.NewSymmetric(t.width)
			}
			t.each = append(t.each, totals)
		}
	}
	return t
}

type scoreTotals struct {
	errors [][]float64
	width  int
	each   []groupTotals // by equation, and then by grouping
	scores []float64
}

// groupTotals are one equation's, by one grouping.
type groupTotals struct {
	effects.Factor
	crossed bool // so some rows may be alone
	first   int
	totals  []float64        // by group
	alone   linalg.Symmetric // the squares of the scores of rows that are alone, if the pass takes those
	rows    []float64
}

func (t *scoreTotals) AddRows(b *pass.Block) {
	columns, working := b.Linearised()
	groupings := len(t.each) / len(t.errors)
	t.scores = slices.Grow(t.scores[:0], b.Len()*t.width)[:b.Len()*t.width]
	for i, errors := range t.errors {
		columns.Fill(t.scores, t.width, multipliers(b, columns, working, errors))
		for k := range groupings {
			t.each[i*groupings+k].add(b, t.scores, t.width)
		}
	}
}

func (g *groupTotals) add(b *pass.Block, scores []float64, width int) {
	codes, count := b.Codes(g.Factor), len(g.totals)/width
	if count == g.Levels && !g.crossed {
		effects.Prefetch(g.totals, codes, width)
	}
	g.rows = g.rows[:0]
	for i, code := range codes {
		score := scores[i*width:][:width]
		if place := int(code) - g.first; place >= 0 && place < count {
			total := g.totals[place*width:][:width]
			for j, x := range score {
				total[j] += x
			}
		} else if code == effects.Alone && g.alone.N > 0 {
			g.rows = append(g.rows, score...)
		}
	}
	if len(g.rows) > 0 {
		estimate.AddOuterProducts(g.alone, g.rows, b.Workspace)
	}
}

func (t *scoreTotals) Add(other pass.Totals) {
	for i, o := range other.(*scoreTotals).each {
		floats.Add(t.each[i].totals, o.totals)
		linalg.AddScaled(t.each[i].alone.Data, dd.New(1), o.alone.Data)
	}
}
