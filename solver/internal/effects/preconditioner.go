package effects

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
)

// A preconditioner is L·D·L', for a matrix near the equations'. Without columns it is their diagonal.
type preconditioner struct {
	inverses []float64 // of D, by unknown
	columns  []column  // of L, in the order of elimination
}

// A column ties an unknown to later ones, by shares of its weight that add up to 1.
type column struct {
	unknown int32
	shares  []tie
}

type tie struct {
	to     int32
	next   int32 // see laplacian
	weight float64
}

// solve sets z to the preconditioned r, and returns their product.
func (p preconditioner) solve(z, r []quad) (product quad) {
	copy(z, r)
	for _, c := range p.columns {
		value := z[c.unknown]
		for _, share := range c.shares {
			z[share.to] = z[share.to].plus(value.scaled(share.weight))
		}
	}
	for u, inverse := range p.inverses {
		scaled := z[u].scaled(inverse)
		z[u], product = scaled, product.plus(scaled.times(z[u]))
	}
	for _, c := range slices.Backward(p.columns) {
		value := z[c.unknown]
		for _, share := range c.shares {
			value = value.plus(z[share.to].scaled(share.weight))
		}
		z[c.unknown] = value
	}
	return product
}

// Reserve asks for memory, which is held until the solves have ended.
type Reserve func(bytes int64) error

// system is a graph, with its approximate factor once some part has wanted that.
type system struct {
	*graph
	approximate func() (preconditioner, error)
}

func newSystem(ctx context.Context, g *graph, reserve Reserve) system {
	return system{g, sync.OnceValues(func() (preconditioner, error) { return g.approximate(ctx, reserve) })}
}

// fewLevels cost few iterations however they are connected, so their factor keeps its diagonal.
const fewLevels = 32

func (g *graph) hasManyLevels() bool {
	for k := range g.others {
		if g.levels(k) > fewLevels {
			return true
		}
	}
	return false
}

// approximate returns an approximate Cholesky factor, after Kyng and Sachdeva (2016), of each
// factor's own block of the equations. Such a block is the Laplacian of a graph of the levels.
func (g *graph) approximate(ctx context.Context, reserve Reserve) (preconditioner, error) {
	if err := reserve(unknownBytes * int64(len(g.inverseDiagonal))); err != nil {
		return preconditioner{}, err
	}
	l := newLaplacian(g, reserve)
	p := preconditioner{inverses: slices.Clone(g.inverseDiagonal), columns: make([]column, 0, len(l.order))}
	for k := range g.others {
		if g.levels(k) <= fewLevels {
			continue
		}
		if err := l.addMovers(g, k); err != nil {
			return p, err
		}
	}
	for _, u := range l.order {
		shares, weight, err := l.eliminate(u)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return p, err
		}
		p.inverses[u] = 0 // the last of an island, which the others are relative to
		if weight > 0 {
			p.inverses[u], p.columns = 1/weight, append(p.columns, column{u, shares})
		}
	}
	return p, nil
}

// The memory of a laplacian and its factor.
const unknownBytes, tieBytes = 80, 16

// laplacian is a graph of unknowns that are eliminated in a fixed order.
type laplacian struct {
	order  []int32
	places []int32 // in that order, by unknown

	// Each tie is in a list, that of its earlier unknown or that of the free ones. 0 ends a list.
	ties   []tie
	firsts []int32
	free   int32

	star   []tie   // of whatever is being eliminated
	inStar []int32 // by unknown, its place there from 1
	rests  []float64

	spare   []tie // for the shares of columns
	reserve Reserve
	random  *rand.Rand
}

// newLaplacian puts light unknowns first, as they have few ties. Chance keeps neighbours from going one after another, which would gather ties.
func newLaplacian(g *graph, reserve Reserve) *laplacian {
	n := len(g.inverseDiagonal)
	l := &laplacian{places: make([]int32, n), firsts: make([]int32, n), inStar: make([]int32, n), reserve: reserve, random: rand.New(rand.NewPCG(1, 3))}
	l.ties = make([]tie, 1)
	keys := make([]tie, 0, n)
	for k := range g.others {
		if g.levels(k) <= fewLevels {
			continue
		}
		for u := g.offsets[k]; u < g.offsets[k+1]; u++ {
			if inverse := g.inverseDiagonal[u]; inverse > 0 {
				keys = append(keys, tie{to: u, weight: (1 + l.random.Float64()) / inverse})
			}
		}
	}
	slices.SortFunc(keys, lighter)
	for place, key := range keys {
		l.order, l.places[key.to] = append(l.order, key.to), int32(place)
	}
	return l
}

func lighter(a, b tie) int { return cmp.Compare(a.weight, b.weight) }

// addMovers eliminates the levels of the largest factor from among those of another.
func (l *laplacian) addMovers(g *graph, k int) error {
	for _, m := range g.movers {
		for link := m.first; link < m.first+m.links; link++ {
			l.addToStar(g.unknownsOf(link)[k], g.weights[link])
		}
		if size := len(l.ties) + len(l.star); size > cap(l.ties) {
			size += size / 2
			if err := l.reserve(tieBytes * int64(size-cap(l.ties))); err != nil {
				return err
			}
			l.ties = append(make([]tie, 0, size), l.ties...)
		}
		l.replaceStar()
	}
	return nil
}

// eliminate returns the whole weight of an unknown's ties, and their shares of it.
func (l *laplacian) eliminate(u int32) (shares []tie, weight float64, err error) {
	for at := l.firsts[u]; at != 0; {
		t := l.ties[at]
		l.addToStar(t.to, t.weight)
		l.ties[at].next, l.free, at = l.free, at, t.next
	}
	if len(l.star) > len(l.spare) {
		size := len(l.star) + len(l.order)
		if err := l.reserve(tieBytes * int64(size)); err != nil {
			return nil, 0, err
		}
		l.spare = make([]tie, size)
	}
	shares, l.spare = l.spare[:len(l.star)], l.spare[len(l.star):]
	copy(shares, l.star)
	weight = l.replaceStar()
	for i := range shares {
		shares[i].weight /= weight
	}
	return shares, weight, nil
}

func (l *laplacian) addToStar(u int32, weight float64) {
	if l.inStar[u] == 0 {
		l.star = append(l.star, tie{to: u})
		l.inStar[u] = int32(len(l.star))
	}
	l.star[l.inStar[u]-1].weight += weight
}

// replaceStar empties it, and returns its weight. Exact elimination would tie every pair of its unknowns.
// This ties each to one heavier, at random, so that the tree equals that clique on average. Nothing is subtracted.
func (l *laplacian) replaceStar() (weight float64) {
	star := l.star
	slices.SortFunc(star, lighter)
	l.rests = l.rests[:0] // the weights of the heaviest one, two, and so on
	for _, t := range slices.Backward(star) {
		weight += t.weight
		l.rests, l.inStar[t.to] = append(l.rests, weight), 0
	}
	for i := range len(star) - 1 {
		heavier := l.rests[:len(star)-1-i]
		rest := heavier[len(heavier)-1]
		drawn, _ := slices.BinarySearch(heavier, rest*l.random.Float64())
		l.join(star[i].to, star[len(star)-1-drawn].to, star[i].weight*(rest/weight))
	}
	l.star = star[:0]
	return weight
}

func (l *laplacian) join(u, v int32, weight float64) {
	if l.places[v] < l.places[u] {
		u, v = v, u
	}
	at := l.free
	if at == 0 {
		at, l.ties = int32(len(l.ties)), append(l.ties, tie{})
	}
	l.free = l.ties[at].next
	l.ties[at], l.firsts[u] = tie{v, l.firsts[u], weight}, at
}
