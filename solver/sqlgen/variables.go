package sqlgen

import (
	"math"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// A variable gives the factors of monomials.
type variable struct {
	// base is the number that they are powers of, unless they are columns.
	base *expr
	// column gives one. With exact, it is 0 wherever Predict's is, and not only near that.
	column func(index int, exact bool) *expr
	runs   *expr // how many a text has
}

// readVariable translates one that some fit needs, and requires that a row of such a fit has it.
func (t *translator) readVariable(index int) {
	v := &t.design.Variables[index]
	t.term = "the term " + v.String()
	o, others := v.Input.Operation(t.typeOf), t.conditions
	t.conditions, t.optional = nil, t.readers[index] < t.fits
	switch b := v.Basis.(type) {
	case nil:
		if v.Role == design.Factor {
			t.matchers[key{variable: index}] = t.factorMatcher(index, o)
		} else {
			t.variables[index].base = t.bounded(t.number(o), 0, math.Pow(design.MaxValue, 1/float64(v.Width)))
		}
	case basis.Piecewise:
		t.readSpline(index, b, t.number(o))
	case basis.Periodic:
		t.variables[index].column = t.harmonics(t.bounded(t.number(o), 0, math.MaxFloat64), b.Period())
	case basis.Radial:
		t.variables[index].column = t.bumps(t.bounded(t.number(o), 0, math.MaxFloat64), b)
	case basis.Runs:
		t.readRuns(index, o, b.RunLength())
	default:
		t.refuse("has no form of a Go program's own basis")
	}
	t.unlessDropped(index, others)
}

// unlessDropped adds to some other conditions the current ones, for the rows whose fits read a variable.
func (t *translator) unlessDropped(v int, others []*expr) {
	own := t.all(t.conditions...)
	t.conditions = others
	if own != nil && t.readers[v] < t.fits {
		own = t.either(t.truth(t.setting(quantity{dropped, v})), own)
	}
	t.require(own)
}

// bounded requires x to be within a distance of a point, and returns it fit for arithmetic.
func (t *translator) bounded(x *expr, point, distance float64) *expr {
	low, high := max(point-distance, -math.MaxFloat64), min(point+distance, math.MaxFloat64)
	if x.most < math.Log10(min(-low, high)) {
		t.require(t.known(x))
	} else {
		t.require(t.between(x, low, high))
	}
	if t.raises || t.optional {
		x = t.confine(x, max(-low, high))
	}
	if t.optional {
		x = t.like(0, "coalesce($1, $2)", x, t.num(point))
	}
	return x
}

func (t *translator) readSpline(v int, spline basis.Piecewise, x *expr) {
	breaks, pieces := spline.Pieces()
	degree := 1
	var indexes, origins []*expr
	for i, piece := range pieces {
		indexes, origins = append(indexes, t.num(float64(i))), append(origins, t.num(-piece.Origin))
	}
	last := pieces[len(pieces)-1]
	for _, coefficients := range last.Columns {
		for power, c := range coefficients {
			if c != 0 {
				degree = max(degree, power)
			}
		}
	}
	x = t.bounded(x, last.Origin, last.Length*math.Pow(design.MaxValue, 1/float64(degree)))
	t.matchers[key{variable: v}] = t.numberMatcher(t.search(x, "<", breaks, indexes))
	t.variables[v].base = t.sum(x, t.search(x, "<", breaks, origins))
}

func (t *translator) harmonics(x *expr, period float64) func(int, bool) *expr {
	// So few periods times each half of a period's digits is exact, and far quicker than a remainder.
	const few = 1 << 26
	x = t.finite(x)
	high := math.Float64frombits(math.Float64bits(period) &^ (1<<27 - 1))
	whole := t.quotient(t.confine(x, few*period), period)
	near := t.sub(t.sub(x, t.times(whole, high)), t.times(whole, period-high))
	rest := t.sized(near.least, math.Log10(period), "coalesce($1, $2)", near, t.remainder(x, t.num(period)))
	return func(index int, exact bool) *expr {
		harmonic := float64(index/2 + 1)
		wave := t.sized(-170, 0, []string{"sin($1)", "cos($1)"}[index%2], t.times(rest, 2*math.Pi*harmonic/period))
		if !exact {
			return wave
		}
		slack := t.plus(t.times(t.abs(x), 2*math.Pi*harmonic*0x1p-51/period), 1e-14*harmonic)
		return t.like(1, "CASE WHEN abs($2) <= $1 AND abs($2) < 1.6e-9 THEN 0 ELSE $2 END", slack, wave)
	}
}

func (t *translator) bumps(x *expr, b basis.Radial) func(int, bool) *expr {
	centers, width := b.Bumps()
	reach := math.Sqrt(-2 * math.Log(1e-40)) // beyond which a bump is 0
	return func(index int, _ bool) *expr {
		z := t.confine(t.div(t.confine(t.plus(x, -centers[index]), reach*width), t.num(width)), reach)
		return t.sized(-40, 0, "coalesce($1, 0)", t.exp(t.times(t.mul(z, z), -0.5)))
	}
}

// readRuns counts a run by how much shorter the list of all is without it.
func (t *translator) readRuns(v int, o formula.Operation, length int) {
	text := t.key(o)
	t.require(t.known(text))
	text = t.op("coalesce($1, '')", text)
	list, keys := t.op(t.listRuns, text, t.op(formula.NumberKey(float64(length)))), make([]string, len(t.runs[v]))
	list.named = true
	for key, index := range t.runs[v] {
		keys[index] = key
	}
	t.variables[v].runs = t.op("CASE WHEN length($1) < $2 THEN 0 ELSE length($1) - $2 + 1 END", text, t.num(float64(length)))
	t.variables[v].column = func(index int, _ bool) *expr {
		if !t.holds(keys[index]) {
			return t.num(0)
		}
		return t.whole(10, "((length($1) - length(replace($1, $2, ''))) / $3)", list, t.str("\x01"+keys[index]+"\x02"), t.num(float64(length+2)))
	}
}

// A term is a coefficient times a monomial.
type term struct {
	coefficient *expr
	monomial    []factor
}

// polynomial adds up terms, or their sizes, taking out each variable's powers by Horner's rule.
func (t *translator) polynomial(terms []term, exact, sizes bool) *expr {
	size := func(x *expr) *expr {
		if sizes {
			return t.abs(x)
		}
		return x
	}
	var parts []*expr
	var order []int
	multiples := map[int][][]term{} // by variable and index
	for _, each := range terms {
		switch {
		case each.coefficient.is(0):
		case len(each.monomial) == 0:
			parts = append(parts, size(each.coefficient))
		default:
			first := each.monomial[0]
			byIndex, seen := multiples[first.variable]
			if !seen {
				order = append(order, first.variable)
			}
			byIndex = append(byIndex, make([][]term, max(0, first.index+1-len(byIndex)))...)
			each.monomial = each.monomial[1:]
			byIndex[first.index] = append(byIndex[first.index], each)
			multiples[first.variable] = byIndex
		}
	}
	for _, v := range order {
		coefficients := []*expr{t.num(0)}
		for index, rest := range multiples[v] {
			c := t.polynomial(rest, exact, sizes)
			coefficients = append(coefficients, c)
			if t.variables[v].base == nil && !c.is(0) {
				parts = append(parts, t.mul(c, size(t.variables[v].column(index, exact))))
			}
		}
		if base := t.variables[v].base; base != nil {
			parts = append(parts, t.horner(size(base), coefficients))
		}
	}
	return t.sum(parts...)
}
