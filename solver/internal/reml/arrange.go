package reml

import (
	"cmp"
	"math"
	"slices"

	"example.com/gramian/solver/internal/disjoint"
)

// arrangement says which random terms are in the blocks. A block has the levels of those that some chain of rows ties together.
type arrangement struct {
	members []int
	blocks  int
	ofCells []int32 // each one's block
	widest  int     // the columns of the border, or of a larger block
	cost    float64
}

// arrange starts from the term with most columns, and adds each other that leaves less work. The rest get their place in the border.
func (p *Problem) arrange(m Model) (arrangement, error) {
	p.border = len(p.directions)
	if p.random == 0 {
		return arrangement{}, nil
	}
	order := make([]int, p.random)
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(k, l int) int { return cmp.Compare(p.terms[l].columns(), p.terms[k].columns()) })
	best := p.arranged(order[:1:1], m.Sums)
	for _, k := range order[1:] {
		if a := p.arranged(append(slices.Clip(best.members), k), m.Sums); a.before(best, m.MostColumns) {
			best = a
		}
	}
	if best.widest > m.MostColumns && p.random > 1 {
		return best, &Failure{Cause: TooManyColumns, Columns: best.widest, Terms: order[1:]}
	}
	p.members = best.members
	for k := range p.random {
		t := &p.terms[k]
		if t.inBlocks = slices.Contains(p.members, k); !t.inBlocks {
			t.first = p.border
			p.border += t.columns()
		}
	}
	return best, nil
}

func (t *term) columns() int { return t.levels * t.width }

func (a arrangement) before(other arrangement, mostColumns int) bool {
	if max(a.widest, other.widest) > mostColumns {
		return a.widest < other.widest
	}
	return a.cost < other.cost
}

func (p *Problem) arranged(members []int, sums *Sums) arrangement {
	a, first := arrangement{members: members}, sums.Terms[members[0]]
	a.blocks, a.ofCells = first.Levels, first.Cells
	if len(members) > 1 {
		a.ofCells, a.blocks = tie(sums, members)
	}
	sizes, border := make([]int, a.blocks), len(p.directions)
	for k, t := range p.terms[:p.random] {
		if !slices.Contains(members, k) {
			border += t.columns()
			continue
		}
		seen := make([]bool, t.levels)
		for cell, level := range sums.Terms[k].Cells {
			if !seen[level] {
				seen[level] = true
				sizes[a.ofCells[cell]] += t.width
			}
		}
	}
	const blockSlowness = 30 // beside the border's matrix products
	a.widest, a.cost = max(border, slices.Max(sizes)), math.Pow(float64(border), 3)
	for _, size := range sizes {
		a.cost += blockSlowness * float64(size*size) * float64(size)
	}
	return a
}

// tie numbers the sets of cells that share levels of some terms.
func tie(sums *Sums, terms []int) (ofCells []int32, count int) {
	cells := disjoint.New(sums.cells())
	for _, k := range terms {
		last := slices.Repeat([]int32{-1}, sums.Terms[k].Levels)
		for cell, level := range sums.Terms[k].Cells {
			if last[level] >= 0 {
				cells.Join(last[level], int32(cell))
			}
			last[level] = int32(cell)
		}
	}
	return cells.Numbered()
}

// sortCells orders them by block, and says where those of each start.
func (a arrangement) sortCells() (cells, starts []int32) {
	cells, starts = make([]int32, len(a.ofCells)), make([]int32, a.blocks+2)
	for _, block := range a.ofCells {
		starts[block+2]++
	}
	for block := range a.blocks {
		starts[block+2] += starts[block+1]
	}
	for cell, block := range a.ofCells {
		cells[starts[block+1]] = int32(cell)
		starts[block+1]++
	}
	return cells, starts
}
