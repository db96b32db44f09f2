package effects

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/disjoint"
	"example.com/gramian/solver/internal/kernel"
)

// graph is the normal equations of all factors but the largest, which has been
// eliminated: what they fit is taken about its mean in each level of that one.
// The unknowns are the levels of the other factors, one factor after another.
type graph struct {
	others  int     // the factors that are left, and so the unknowns of a link
	offsets []int32 // where each one's unknowns start, and where the last one's end

	// A link stands for the rows that have the same level of every factor. The
	// links of the largest factor's level l run from starts[l] to starts[l+1].
	starts   []int32
	unknowns []int32
	weights  []float64

	movers  []mover
	longest int // the most links that one has

	// unevenness is the rows' greatest weight over their least. A faint link can hide
	// an error that many times the residual.
	unevenness float64

	// An island is the unknowns of one factor that the largest connects.
	islands     []int32   // by unknown
	portions    []float64 // each unknown's, of its island's diagonal
	islandCount int

	inverseDiagonal []float64 // 0 for an unknown that no mover tells of
}

// newGraph gives each link the number of its rows as its weight. If links is not nil, it gets each row's.
func newGraph(largest Factor, others []Factor, links []int32) *graph {
	g := &graph{
		others: len(others), starts: largest.starts(), unevenness: 1,
		unknowns: make([]int32, len(others)*len(largest.Codes)),
	}
	offsets := make([]int32, len(others)+1)
	for k, f := range others {
		offsets[k+1] = offsets[k] + int32(f.Levels)
	}
	next := slices.Clone(g.starts)
	for row, level := range largest.Codes {
		link := next[level]
		next[level]++
		for k := range others {
			g.unknowns[int(link)*len(others)+k] = offsets[k] + others[k].Codes[row]
		}
		if links != nil {
			links[row] = link
		}
	}
	g.offsets, g.inverseDiagonal = offsets, make([]float64, offsets[len(others)])
	g.mergeLinks(links)
	g.findIslands()
	return g
}

func unevenness(weights []float64) float64 {
	if len(weights) == 0 {
		return 1
	}
	least, greatest := kernel.Range(weights)
	return greatest / least
}

// levels counts those of one of the factors that are left.
func (g *graph) levels(k int) int { return int(g.offsets[k+1] - g.offsets[k]) }

func (g *graph) unknownsOf(link int32) []int32 {
	return g.unknowns[int(link)*g.others:][:g.others]
}

// mergeLinks joins a row's link to the level's last that began alike, if they are equal.
func (g *graph) mergeLinks(links []int32) {
	latest := slices.Repeat([]int32{-1}, len(g.inverseDiagonal))
	merged := make([]int32, len(links))
	g.weights = make([]float64, len(g.unknowns)/g.others)
	var kept int32
	for level := range len(g.starts) - 1 {
		from, to := g.starts[level], g.starts[level+1]
		g.starts[level] = kept
		for link := from; link < to; link++ {
			unknowns := g.unknownsOf(link)
			same := latest[unknowns[0]]
			if same < g.starts[level] || g.others > 1 && !slices.Equal(unknowns, g.unknownsOf(same)) {
				same, latest[unknowns[0]] = kept, kept
				if kept < link {
					copy(g.unknownsOf(kept), unknowns)
				}
				kept++
			}
			g.weights[same]++
			if links != nil {
				merged[link] = same
			}
		}
		count := int(kept - g.starts[level])
		g.longest = max(g.longest, count)
		if count > 1 {
			g.movers = append(g.movers, mover{first: g.starts[level], links: int32(count)})
		}
	}
	g.starts[len(g.starts)-1], g.weights = kept, g.weights[:kept]
	for row, link := range links {
		links[row] = merged[link]
	}
}

// reweighed returns the graph under the rows' weights, given their links.
func (g *graph) reweighed(links []int32, weights []float64) *graph {
	other := *g
	other.weights, other.unevenness = make([]float64, len(g.weights)), unevenness(weights)
	other.inverseDiagonal, other.movers = make([]float64, len(g.inverseDiagonal)), slices.Clone(g.movers)
	if len(g.weights) > len(links)/2 { // a link has so few rows that its sum hardly rounds
		for row, link := range links {
			other.weights[link] += weights[row]
		}
		return &other
	}
	lows := make([]float64, len(g.weights))
	for row, link := range links {
		addExactly(&other.weights[link], &lows[link], weights[row])
	}
	floats.Add(other.weights, lows)
	return &other
}

// findDiagonal weighs the movers too.
func (g *graph) findDiagonal() {
	diagonal, shares := g.inverseDiagonal, make([]float64, len(g.inverseDiagonal))
	for i, m := range g.movers {
		from, to := m.first, m.first+m.links
		total, heaviest := 0.0, from
		for link := from; link < to; link++ {
			total += g.weights[link]
			if g.weights[link] > g.weights[heaviest] {
				heaviest = link
			}
			for _, u := range g.unknownsOf(link) {
				shares[u] += g.weights[link]
			}
		}
		g.movers[i].heaviest, g.movers[i].inverse = heaviest, 1/total
		for _, u := range g.unknowns[int(from)*g.others : int(to)*g.others] {
			diagonal[u] += shares[u] * ((total - shares[u]) / total)
			shares[u] = 0
		}
	}
	for u, x := range diagonal {
		if x > 0 {
			diagonal[u] = 1 / x
		}
	}
	g.portions = make([]float64, len(g.islands))
	totals := make([]float64, g.islandCount)
	for u, inverse := range g.inverseDiagonal {
		if inverse > 0 {
			totals[g.islands[u]] += 1 / inverse
		}
	}
	for u, inverse := range g.inverseDiagonal {
		if inverse > 0 {
			g.portions[u] = 1 / inverse / totals[g.islands[u]]
		}
	}
}

// unweighted returns the graph with a weight of 1 on every link.
func (g *graph) unweighted() *graph {
	even := *g
	even.weights, even.unevenness = slices.Repeat([]float64{1}, int(g.starts[len(g.starts)-1])), 1
	even.inverseDiagonal, even.movers = make([]float64, len(g.inverseDiagonal)), slices.Clone(g.movers)
	even.findDiagonal()
	return &even
}

func (g *graph) findIslands() {
	islands := disjoint.New(len(g.inverseDiagonal))
	for _, m := range g.movers {
		unknowns := g.unknowns[int(m.first)*g.others:][:int(m.links)*g.others]
		for i, u := range unknowns[g.others:] {
			if before := unknowns[i]; islands[u] != islands[before] { // most soon have one parent
				islands.Join(u, before)
			}
		}
	}
	g.islands, g.islandCount = islands.Numbered()
}

// balance makes a residual add up to 0 on each island, as it would but for
// rounding. No step could remove what is left over, and the steps would diverge.
func (g *graph) balance(r, excesses []quad) {
	clear(excesses)
	for u, island := range g.islands {
		excesses[island] = excesses[island].plus(r[u])
	}
	for u, island := range g.islands {
		r[u] = r[u].minus(excesses[island].scaled(g.portions[u]))
	}
}

// fit sets dst to what x fits to each link of a level, and returns their mean.
func (g *graph) fit(dst, x []quad, level int) quad {
	from, to, others := int(g.starts[level]), int(g.starts[level+1]), g.others
	if from == to {
		return quad{}
	}
	weights, unknowns := g.weights[from:to], g.unknowns[from*others:to*others]
	dst = dst[:len(weights)]
	var sum quad
	total, at := 0.0, 0
	for i, weight := range weights {
		value, end := x[unknowns[at]], at+others
		for at++; at < end; at++ {
			value = value.plus(x[unknowns[at]])
		}
		dst[i] = value
		sum = sum.plus(value.scaled(weight))
		total += weight
	}
	return sum.scaled(1 / total)
}
