package sqlgen

import (
	"math"
	"slices"
)

// Where arithmetic raises, every number is finite, and a step is guarded if the
// sizes of its operands could make it fail. Elsewhere a number that is not
// finite stays so through arithmetic, and is made NULL before a step that could lose it.

const maxDouble = "1.7976931348623157e308"

func (b *builder) finite(x *expr) *expr {
	if x.most <= largest {
		return x
	}
	return b.sized(x.least, largest, "CASE WHEN abs($1) <= "+maxDouble+" THEN $1 END", x)
}

func (b *builder) between(x *expr, low, high float64) *expr {
	return b.op("($1 BETWEEN "+spell(low)+" AND "+spell(high)+")", x)
}

// confine is x up to a bound, and NULL beyond. Where arithmetic raises it is also 0 if it is negligible.
func (b *builder) confine(x *expr, bound float64) *expr {
	const negligible = 1e-140
	least, most := math.Log10(negligible), math.Log10(bound)
	switch {
	case b.raises && x.least < least:
		return b.sized(least, min(x.most, most), "CASE WHEN abs($1) < "+spell(negligible)+" THEN 0 WHEN abs($1) <= "+spell(bound)+" THEN $1 END", x)
	case x.most <= most:
		return x
	}
	return b.sized(x.least, most, "CASE WHEN abs($1) <= "+spell(bound)+" THEN $1 END", x)
}

func (b *builder) neg(x *expr) *expr {
	if x.constant {
		return b.num(-x.value)
	}
	return b.like(0, "(-$1)", x)
}

func (b *builder) abs(x *expr) *expr {
	if x.constant {
		return b.num(math.Abs(x.value))
	}
	return b.like(0, "abs($1)", x)
}

func (b *builder) floor(x *expr) *expr { return b.whole(x.most, "floor($1)", x) }

func (b *builder) sub(x, y *expr) *expr { return b.sum(x, b.neg(y)) }

func (b *builder) sum(terms ...*expr) *expr {
	terms = slices.DeleteFunc(slices.Clone(terms), func(x *expr) bool { return x.is(0) })
	if len(terms) == 0 {
		return b.num(0)
	}
	return chain(terms, " + ", b.add)
}

func (b *builder) add(form string, terms []*expr) *expr {
	const digits = 17 // that a sum can cancel
	least, size, huge := math.Inf(1), 0.0, 0
	for _, x := range terms {
		least, size = min(least, x.least), size+math.Pow(10, x.most-digits)
		if x.most > largest-digits {
			huge++
		}
	}
	if i := slices.IndexFunc(terms, func(x *expr) bool { return x.constant }); i >= 0 && len(terms) == 2 {
		least = terms[i].least
	}
	least, most := least-digits, max(math.Log10(size)+digits, least)
	switch {
	case huge == 1 && !slices.ContainsFunc(terms, func(x *expr) bool { return x.most > largest }):
		return b.sized(least, min(most, largest), form, terms...) // the others round away
	case !b.raises || most <= largest:
		return b.sized(least, most, form, terms...)
	}
	total := terms[0]
	for _, x := range terms[1:] {
		total = b.sized(least, largest, "CASE WHEN abs($1) <= "+maxDouble+" - abs($2) OR ($1 < 0) <> ($2 < 0) THEN $1 + $2 END", total, x)
	}
	return total
}

// safe reports whether a step whose results have these sizes needs no guard.
func (b *builder) safe(least, most float64) bool {
	return !b.raises || least > smallest && most <= largest
}

func (b *builder) mul(x, y *expr) *expr {
	switch {
	case x.constant && y.constant:
		return b.num(x.value * y.value)
	case x.is(1):
		return y
	case y.is(1):
		return x
	case x.is(0):
		return b.like(0, "(0 * $1)", y)
	case y.is(0):
		return b.like(0, "(0 * $1)", x)
	}
	least, most := x.least+y.least, product(x, y.most, y)
	if b.safe(least, most) {
		return b.sized(least, most, "($1 * $2)", x, y)
	}
	return b.sized(least, min(most, largest), "CASE WHEN abs($1) > 1.797693134862315e308 / greatest(abs($2), 1) THEN NULL "+
		"WHEN abs($1) < 1e-322 / least(greatest(abs($2), 1e-322), 1) THEN 0 * $1 * $2 ELSE $1 * $2 END", x, y)
}

// product returns the most that x can be when 10^by multiplies it, which stays past largest if x or another may not be finite.
func product(x *expr, by float64, other *expr) float64 {
	if x.most > largest || other.most > largest {
		return math.Inf(1)
	}
	return x.most + by
}

func (b *builder) div(x, y *expr) *expr {
	if y.is(0) {
		return b.null()
	}
	y = b.finite(y)
	least, most := x.least-y.most, product(x, -y.least, y)
	switch {
	case !b.safe(least, most):
		return b.sized(least, min(most, largest), "CASE WHEN $2 = 0 OR abs($1) > 1.797693134862315e308 * least(abs($2), 1) THEN NULL "+
			"WHEN abs($1) < 1e-322 * greatest(abs($2), 1) THEN 0 * $1 * $2 ELSE $1 / nullif($2, 0) END", x, y)
	case y.constant:
		return b.sized(least, most, "($1 / $2)", x, y)
	}
	return b.sized(least, most, "($1 / nullif($2, 0))", x, y)
}

func (b *builder) times(x *expr, by float64) *expr { return b.mul(x, b.num(by)) }

func (b *builder) plus(x *expr, by float64) *expr { return b.sum(x, b.num(by)) }

// quotient is the floor of x over a number.
func (b *builder) quotient(x *expr, by float64) *expr { return b.floor(b.div(x, b.num(by))) }

// wrap is the remainder of a whole number, from 0 to under another.
func (b *builder) wrap(x *expr, by float64) *expr {
	return b.whole(math.Log10(by), "($1 - $2 * floor($1 / $2))", x, b.num(by))
}

// horner evaluates a polynomial, given its coefficients by power.
func (b *builder) horner(x *expr, coefficients []*expr) *expr {
	value := b.num(0)
	for _, c := range slices.Backward(coefficients) {
		if !value.is(0) {
			value = b.mul(x, value)
		}
		value = b.sum(c, value)
	}
	return value
}

// keeps returns the most that a function gives, which is past largest if it passes on an x that is not finite.
func keeps(x *expr, most float64) float64 {
	if x.most > largest {
		return math.Inf(1)
	}
	return most
}

func (b *builder) log(x *expr) *expr {
	return b.sized(-17, keeps(x, 3), "CASE WHEN $1 > 0 THEN ln($1) END", x)
}

func (b *builder) log1p(x *expr) *expr {
	return b.sized(x.least-1, keeps(x, 3), "CASE WHEN 1 + $1 = 1 THEN $1 WHEN $1 > -1 THEN ln(1 + $1) * ($1 / nullif((1 + $1) - 1, 0)) END", x)
}

// log2 is exact for a power of 2.
func (b *builder) log2(x *expr) *expr {
	near := b.div(b.log(b.finite(x)), b.num(math.Ln2))
	return b.like(1, "CASE WHEN $2 > 1023.4 THEN $2 WHEN power(2, floor($2 + 0.5)) = $1 THEN floor($2 + 0.5) ELSE $2 END", x, near)
}

// The logarithms of the smallest and the largest double.
const (
	lowestLog  = "-745"
	highestLog = "709.782712893384"
)

func (b *builder) exp(x *expr) *expr {
	x = b.finite(x)
	most := min(math.Pow(10, x.most)/math.Ln10, largest)
	if most < 300 {
		return b.sized(-most, most, "exp($1)", x)
	}
	return b.op("CASE WHEN $1 < "+lowestLog+" THEN 0 WHEN $1 <= "+highestLog+" THEN exp($1) END", x)
}

func (b *builder) pow(x, y *expr) *expr {
	if y.is(2) {
		return b.mul(x, x)
	}
	x, y = b.finite(x), b.finite(y)
	if !b.raises {
		return b.sized(smallest-1, math.Inf(1), "power($1, $2)", x, y)
	}
	log := b.mul(y, b.log(b.abs(x)))
	return b.op("CASE WHEN $1 = 0 AND $2 >= 0 THEN CAST($2 = 0 AS INTEGER) WHEN $1 < 0 AND $2 <> floor($2) THEN NULL "+
		"WHEN $3 < -744 OR $3 IS NULL AND $1 <> 0 AND (abs($1) < 1) = ($2 > 0) THEN 0 WHEN $3 < "+highestLog+" THEN power($1, $2) END", x, y, log)
}

// remainder has the sign of x, and is exact.
func (b *builder) remainder(x, y *expr) *expr {
	x, y = b.finite(x), b.finite(y)
	if y.is(0) {
		return b.null()
	}
	if !y.constant {
		y = b.like(0, "nullif($1, 0)", y)
	}
	return b.sized(min(x.least, y.least)-17, y.most, b.Dialect.remainder, x, y)
}

// modulo has the sign of y, as in R.
func (b *builder) modulo(x, y *expr) *expr {
	rest := b.remainder(x, y)
	return b.like(0, "CASE WHEN $1 <> 0 AND ($1 < 0) <> ($2 < 0) THEN $1 + $2 ELSE $1 END", rest, b.finite(y))
}

// nearer picks below or above for x, and in a tie the first if even is.
func (b *builder) nearer(x, below, above, even *expr) *expr {
	return b.like(0, "CASE WHEN $1 - $2 < $3 - $1 OR $1 - $2 = $3 - $1 AND $4 = 2 * floor($4 / 2) THEN $2 ELSE $3 END", x, below, above, even)
}

func (b *builder) round(x *expr, digits int) *expr {
	x = b.finite(x)
	if digits == 0 {
		return b.nearer(x, b.floor(x), b.whole(x.most, "ceil($1)", x), b.floor(x))
	}
	power := math.Pow10(digits)
	scaled := b.times(b.confine(x, 1e50), power)
	below, above := b.div(b.floor(scaled), b.num(power)), b.div(b.whole(scaled.most, "ceil($1)", scaled), b.num(power))
	return b.like(1, "CASE WHEN abs($1) < 1e15 THEN $2 ELSE $3 END", scaled, b.nearer(x, below, above, b.floor(scaled)), x)
}
