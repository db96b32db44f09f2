package effects

import "example.com/gramian/solver/internal/disjoint"

// Ways are how a row lets the sum of its levels' values move. A row that is left out lets it move in both.
type Ways uint8

// The Ways, which combine.
const (
	Falls Ways = 1 << iota
	Rises
)

// Escape returns values for the levels of two factors whose sum moves every row that
// any values can, each in a way that it allows. It returns nil if none can move.
//
// With the second factor's values negated, a row that may not fall says that its first
// level is at least its second, and one that may not rise says the opposite. So the levels
// on a cycle of such rows are all equal, and the rest can be set in order.
func Escape(a, b Factor, ways []Ways) (first, second []float64) {
	if heldTogether(a, b, ways) {
		return nil, nil
	}
	heights := newOrder(a, b, ways).heights()
	for row, way := range ways {
		if way != Falls|Rises && heights[a.Codes[row]] != heights[a.Levels+int(b.Codes[row])] {
			for level := range b.Levels {
				heights[a.Levels+level] *= -1
			}
			return heights[:a.Levels:a.Levels], heights[a.Levels:]
		}
	}
	return nil, nil
}

// heldTogether reports whether the rows that cannot move connect the levels of every other row. Counts mostly do, and it is far quicker to tell.
func heldTogether(a, b Factor, ways []Ways) bool {
	sets := disjoint.New(a.Levels + b.Levels)
	for row, way := range ways {
		if way == 0 {
			sets.Join(a.Codes[row], int32(a.Levels)+b.Codes[row])
		}
	}
	for row, way := range ways {
		if (way == Falls || way == Rises) && sets.Root(a.Codes[row]) != sets.Root(int32(a.Levels)+b.Codes[row]) {
			return false
		}
	}
	return true
}

// order lists, from starts[l] to starts[l+1], the levels that may not be above level l.
type order struct{ starts, below []int32 }

func newOrder(a, b Factor, ways []Ways) order {
	each := func(visit func(upper, lower int32)) {
		for row, way := range ways {
			first, second := a.Codes[row], int32(a.Levels)+b.Codes[row]
			if way&Falls == 0 {
				visit(first, second)
			}
			if way&Rises == 0 {
				visit(second, first)
			}
		}
	}
	o := order{starts: make([]int32, a.Levels+b.Levels+1)}
	each(func(upper, _ int32) { o.starts[upper]++ })
	for level := 1; level < len(o.starts); level++ {
		o.starts[level] += o.starts[level-1]
	}
	o.below = make([]int32, o.starts[len(o.starts)-1])
	each(func(upper, lower int32) {
		o.starts[upper]--
		o.below[o.starts[upper]] = lower
	})
	return o
}

// heights puts each strongly connected set of levels, as Tarjan's method finds them, 1 above the highest set below it.
func (o order) heights() []float64 {
	const closed = 1<<31 - 1
	levels := len(o.starts) - 1
	heights := make([]float64, levels)
	earliest := make([]int32, levels) // the first place in open, from 1, that a level reaches
	type visit struct{ level, place, next int32 }
	var path []visit
	var open []int32
	enter := func(level int32) {
		open = append(open, level)
		earliest[level] = int32(len(open))
		path = append(path, visit{level, earliest[level], o.starts[level]})
	}
	for root := range int32(levels) {
		if earliest[root] == 0 {
			enter(root)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			if v.next == o.starts[v.level+1] {
				if earliest[v.level] == v.place {
					for _, level := range open[v.place-1:] {
						heights[level], earliest[level] = heights[v.level], closed
					}
					open = open[:v.place-1]
				}
				path = path[:len(path)-1]
				continue
			}
			switch lower := o.below[v.next]; earliest[lower] {
			case 0:
				enter(lower)
			case closed:
				heights[v.level] = max(heights[v.level], heights[lower]+1)
				v.next++
			default:
				heights[v.level] = max(heights[v.level], heights[lower])
				earliest[v.level] = min(earliest[v.level], earliest[lower])
				v.next++
			}
		}
	}
	return heights
}
