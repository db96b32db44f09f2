package reml

import (
	"math"
	"slices"
)

// arrangement says which random terms are in the blocks.
type arrangement struct {
	leader   int // has a level for each block
	inBlocks []bool
	widest   int // the columns of the border, or of a larger block
	cost     float64
}

// arrange chooses the factor whose blocks leave the least work, and gives the other terms their place in the border.
func (p *Problem) arrange(m Model) error {
	p.border = len(p.directions)
	if p.random == 0 {
		return nil
	}
	var best arrangement
	for leader := range p.random {
		if a := p.arrangedBy(leader, m); leader == 0 || a.before(best, m.MostColumns) {
			best = a
		}
	}
	p.leader = best.leader
	failure := &Failure{Cause: TooManyColumns, Columns: best.widest}
	for k := range p.random {
		t := &p.terms[k]
		if t.inBlocks = best.inBlocks[k]; t.inBlocks {
			p.members = append(p.members, k)
		} else {
			t.first = p.border
			p.border += t.levels * t.width
		}
		if k != p.leader {
			failure.Terms = append(failure.Terms, k)
		}
	}
	if best.widest > m.MostColumns && len(failure.Terms) > 0 {
		return failure
	}
	return nil
}

func (a arrangement) before(other arrangement, mostColumns int) bool {
	if max(a.widest, other.widest) > mostColumns {
		return a.widest < other.widest
	}
	return a.cost < other.cost
}

func (p *Problem) arrangedBy(leader int, m Model) arrangement {
	a := arrangement{leader: leader, inBlocks: make([]bool, p.random)}
	sizes, border := make([]int, p.terms[leader].levels), len(p.directions)
	for k, t := range p.terms[:p.random] {
		parents := parentsOf(m.Sums.Terms[k], m.Sums.Terms[leader])
		if a.inBlocks[k] = parents != nil; parents == nil {
			border += t.levels * t.width
		}
		for _, parent := range parents {
			sizes[parent] += t.width
		}
	}
	const blockSlowness = 30 // beside the border's matrix products
	a.widest, a.cost = max(border, slices.Max(sizes)), math.Pow(float64(border), 3)
	for _, size := range sizes {
		a.cost += blockSlowness * float64(size*size) * float64(size)
	}
	return a
}

// parentsOf returns, for each level of a term, the only one of another term that it has rows with, or nil if it is not nested in that.
func parentsOf(t, other TermSums) []int32 {
	parents := slices.Repeat([]int32{-1}, t.Levels)
	for cell, level := range t.Cells {
		if parents[level] >= 0 && parents[level] != other.Cells[cell] {
			return nil
		}
		parents[level] = other.Cells[cell]
	}
	if slices.Contains(parents, -1) {
		return nil
	}
	return parents
}
