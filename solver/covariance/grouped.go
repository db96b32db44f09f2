package covariance

import (
	"context"
	"slices"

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
		cells := effects.Cross(clusters[0], clusters[1], r.Several)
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
		linalg.AddScaled(squares.Data, dd.New(1), t.Alone.Data)
		const groupsAtOnce = 512
		for totals := range slices.Chunk(t.Totals, groupsAtOnce*width) {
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
		for i := range len(t.Totals) / width {
			if err := ctx.Err(); err != nil {
				return err
			}
			if used[t.First+i] {
				all[equation].add(linalg.Widened(t.Totals[i*width:][:width]))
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
		want := byGroup{Errors: r.errors()}
		for k, f := range groupings {
			count := min(max(f.Levels-first, 0), size)
			want.Windows = append(want.Windows, window{Groups: f, First: first, Count: count, Crossed: k == crossing, TakesAlone: k == crossing && first == 0})
		}
		found, err := pass.Run[*scoreTotals](ctx, r.Source, r.Pass, want)
		if err != nil {
			return err
		}
		for i := range found.Each {
			if err := visit(i/len(groupings), i%len(groupings), &found.Each[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
