package multipass

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// panel is a group whose rows have effects or clusters. It keeps their levels
// and weights in memory, each at the row's place, and no other column.
type panel struct {
	*group
	factors  []*factor // the effects', then those of the clusters that are none of them
	clusters []*factor
	effects  []*effects.Effect
	weights  []float64 // only for several effects
	uneven   bool      // as the effects have it
	placed   int

	solver *effects.Solver
	totals [][]*effects.Totals // by effect and worker
	within []linalg.Symmetric  // by worker
	scores []scores            // by equation

	// For HC2 and HC3 under several effects.
	leverages []float64
	estimate  *estimate.Estimate
}

// panels are the groups that share some passes.
type panels struct {
	ctx    context.Context
	design *design.Design
	rows   Rows
	groups map[string]*group
	byKey  map[string]*panel
	all    []*panel
	places [][]int32 // of the first row of each run of each chunk
	held   atomic.Int64
}

// fitPanels finds the groups' effects, and then the meat of their clusters.
func fitPanels(ctx context.Context, d *design.Design, rows Rows, groups map[string]*group, o infer.Options) error {
	ps := &panels{ctx: ctx, design: d, rows: rows, groups: groups, byKey: map[string]*panel{}}
	defer func() { _ = sum.Meter(ctx, -ps.held.Load()) }() // giving back is never refused
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if err := ps.add(key, groups[key]); err != nil {
			return err
		}
	}
	if err := ps.number(); err != nil {
		return err
	}
	if d.Model.Absorbs() {
		if err := ps.absorb(); err != nil {
			return err
		}
	}
	if power := leveragePower(d, o); power > 0 {
		if err := ps.addUpLeveraged(power); err != nil {
			return err
		}
	}
	if len(d.Spec().Clusters()) == 0 {
		return nil
	}
	return ps.addUpClusters()
}

// panelBytes estimates what a group holds while its effects or clusters are found, before its panel asks for more.
func (g *group) panelBytes() int64 {
	triangles := int64(systemTriangles + 1)
	if g.Model.Absorbs() {
		triangles++ // for what the effects leave
	}
	return triangles*g.triangleBytes() + 4*g.Rows
}

// hold asks for memory, or gives it back.
func (ps *panels) hold(bytes int64) error {
	err := sum.Meter(ps.ctx, bytes)
	if err == nil {
		ps.held.Add(bytes)
	}
	return err
}

func (ps *panels) add(key string, g *group) error {
	if g.failed() {
		return nil
	}
	if g.Rows > math.MaxInt32 {
		return design.Exceeds("rows", g.Rows, math.MaxInt32, "a group has %d rows, over the %d that effects or clusters can take in a frozen model", g.Rows, math.MaxInt32)
	}
	absorbed, clusters := g.Model.Formula.Effects, g.Design.Spec().Clusters()
	weighted := len(absorbed) > 1 && g.Design.Spec().Weights != ""
	rowBytes := 4 * (len(absorbed) + len(clusters))
	if weighted {
		rowBytes += 8
	}
	if err := ps.hold(g.Rows * int64(rowBytes)); err != nil {
		return err
	}
	g.forgetBasis()
	p := &panel{group: g}
	if weighted {
		p.weights = make([]float64, g.Rows)
	}
	for _, columns := range absorbed {
		p.factors, p.effects = append(p.factors, newFactor(columns, g.Rows)), append(p.effects, &effects.Effect{})
	}
	for _, column := range clusters {
		i := slices.IndexFunc(p.factors, func(f *factor) bool { return slices.Equal(f.columns, []string{column}) })
		if i < 0 {
			i, p.factors = len(p.factors), append(p.factors, newFactor([]string{column}, g.Rows))
		}
		p.clusters = append(p.clusters, p.factors[i])
	}
	ps.byKey[key], ps.all = p, append(ps.all, p)
	return nil
}

func rowsDiffer() error {
	return design.Refuse(design.RowsDiffer, "a later pass had other rows than the first")
}

// number gives each row its place and its levels.
func (ps *panels) number() error {
	var w worker
	var held int64
	err := eachChunk(ps.ctx, ps.design, ps.rows, 1, func(_ int, c chunk) error {
		runs := w.load(ps, c)
		places, grown := make([]int32, len(runs)), int64(0)
		for i, r := range runs {
			p := ps.byKey[r.Key.Group]
			if p == nil {
				continue
			}
			if int64(p.placed+r.To-r.From) > p.Rows {
				return rowsDiffer()
			}
			places[i] = int32(p.placed)
			before := p.levelBytes()
			p.place(&w, r)
			grown += p.levelBytes() - before
		}
		ps.places = append(ps.places, places)
		held += grown
		return ps.hold(grown + 4*int64(len(places)))
	})
	if err != nil {
		return err
	}
	for _, p := range ps.all {
		for _, f := range p.factors {
			if err := f.checkSpellings(ps.design, ps.rows); err != nil {
				return err
			}
			f.numberings, f.crossings = nil, nil
		}
		held -= p.levelBytes()
	}
	return ps.hold(-held)
}

func (p *panel) place(w *worker, r design.Run) {
	for _, f := range p.factors {
		f.number(&w.frame, r, p.placed)
	}
	if p.weights != nil {
		copy(p.weights[p.placed:], r.Slice(w.frame.Weights))
	}
	p.addKeys(&w.frame, r)
	p.placed += r.To - r.From
}

// levelBytes is the memory that grows with the levels.
func (p *panel) levelBytes() (bytes int64) {
	for _, f := range p.factors {
		bytes += f.bytes() + int64(cap(f.stored.Keys))
	}
	return bytes
}

// pass visits the rows of the panels that have not failed.
func (ps *panels) pass(workers int, visit func(p *panel, t *tile)) error {
	all := make([]worker, workers)
	return eachChunk(ps.ctx, ps.design, ps.rows, workers, func(i int, c chunk) error {
		w := &all[i]
		w.index = i
		runs := w.load(ps, c)
		if c.index >= len(ps.places) || len(runs) != len(ps.places[c.index]) {
			return rowsDiffer()
		}
		for k, r := range runs {
			if p := ps.byKey[r.Key.Group]; p != nil && !p.failed() {
				w.eachTile(p, r, int(ps.places[c.index][k]), func(t *tile) { visit(p, t) })
			}
		}
		return nil
	})
}

// workers returns how many should share a pass in which each adds up totals of
// its own for so many levels: as many as leave each a few rows to a level.
func (ps *panels) workers(levels func(*panel) int) int {
	var rows, total int64
	for _, p := range ps.all {
		rows, total = rows+p.Rows, total+int64(levels(p))
	}
	return int(max(1, min(rows/(4*total+1), int64(ps.mostWorkers()))))
}

// mostWorkers bounds those of a pass in which each may hold a triangle for every panel.
func (ps *panels) mostWorkers() int {
	bytes := int64(1)
	for _, p := range ps.all {
		bytes += p.triangleBytes()
	}
	return int(max(1, min(2*passBytes/bytes, int64(cores.Count()))))
}
