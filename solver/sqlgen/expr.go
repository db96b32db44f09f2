package sqlgen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/internal/vec"
)

// An expr is a piece of SQL that never fails. It is NULL where a formula's value is NaN.
type expr struct {
	id   int
	form string // in which $1, $2 and so on are the args, if it has any
	args []*expr
	// A number other than 0 has a size from 10^least to 10^most. If most is
	// past largest, it may be infinite or NaN.
	least, most float64

	constant  bool
	value     float64 // of a constant
	condition *expr   // of a number that is 1 where it holds
	join      *join   // of one that is a join's column
	named     bool    // it is a column of its stage, and not written out where it is used
}

// The sizes of doubles, as powers of 10.
const (
	largest  = 308.25
	smallest = -323.0
)

// A builder makes expressions, each only once.
type builder struct {
	*Dialect
	made map[string]*expr
}

// op returns an expression that may be any finite number, or not a number at all.
func (b *builder) op(form string, args ...*expr) *expr {
	return b.sized(smallest-1, largest, form, args...)
}

func (b *builder) sized(least, most float64, form string, args ...*expr) *expr {
	key := []byte(form)
	for _, arg := range args {
		key = strconv.AppendInt(append(key, 0), int64(arg.id), 36)
	}
	e := b.made[string(key)]
	if e == nil {
		e = &expr{id: len(b.made), form: form, args: args, least: max(least, smallest-1), most: most}
		b.made[string(key)] = e
	}
	return e
}

// like returns an expression whose value is one of its numbers from the first on, or has their size.
func (b *builder) like(first int, form string, args ...*expr) *expr {
	least, most := math.Inf(1), math.Inf(-1)
	for _, arg := range args[first:] {
		least, most = min(least, arg.least), max(most, arg.most)
	}
	return b.sized(least, most, form, args...)
}

// whole returns an expression that gives whole numbers, up to 10^most.
func (b *builder) whole(most float64, form string, args ...*expr) *expr {
	return b.sized(0, max(most, 0), form, args...)
}

func (b *builder) null() *expr { return b.sized(0, 0, "CAST(NULL AS DOUBLE PRECISION)") }

func (b *builder) num(x float64) *expr {
	if !vec.Finite(x) {
		return b.null()
	}
	size, form := math.Log10(math.Abs(x)), spell(math.Abs(x))+b.double
	if x < 0 {
		form = "(-" + form + ")"
	}
	e := b.sized(size, min(size, largest), form)
	e.constant, e.value = true, x
	if x == 0 {
		e.least = math.Inf(1)
	}
	return e
}

func (e *expr) is(x float64) bool { return e.constant && e.value == x }

func (b *builder) str(text string) *expr { return b.op(b.quote(text)) }

// placeholders lists those from first to last.
func placeholders(first, last int, separator string) string {
	var list []string
	for i := first; i <= last; i++ {
		list = append(list, "$"+strconv.Itoa(i))
	}
	return strings.Join(list, separator)
}

// A long list is cut into lists of so many, since databases limit the depth of an expression.
const listLength = 32

// chain joins some expressions by an associative operator.
func chain(items []*expr, operator string, combine func(form string, items []*expr) *expr) *expr {
	for len(items) > 1 {
		var joined []*expr
		for some := range slices.Chunk(items, listLength) {
			if len(some) > 1 {
				some = []*expr{combine("("+placeholders(1, len(some), operator)+")", some)}
			}
			joined = append(joined, some[0])
		}
		items = joined
	}
	return items[0]
}

// all returns the condition that some others hold, or nil if there are none.
func (b *builder) all(conditions ...*expr) *expr {
	seen := map[*expr]bool{nil: true}
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c *expr) bool {
		repeated := seen[c]
		seen[c] = true
		return repeated
	})
	if len(conditions) == 0 {
		return nil
	}
	return chain(conditions, " AND ", func(form string, some []*expr) *expr { return b.op(form, some...) })
}

// when is x where a condition holds, which nil always does, and else NULL.
func (b *builder) when(condition, x *expr) *expr {
	if condition == nil {
		return x
	}
	return b.like(1, "CASE WHEN $1 THEN $2 END", condition, x)
}

// choose is NULL where its condition is.
func (b *builder) choose(condition, yes, no *expr) *expr {
	return b.like(1, "CASE WHEN $1 THEN $2 WHEN NOT $1 THEN $3 END", condition, yes, no)
}

// boolean does without TRUE and FALSE, which SQLite would take for columns of those names.
func (b *builder) boolean(value bool) *expr {
	if value {
		return b.op("1 = 1")
	}
	return b.op("1 = 0")
}

func (b *builder) either(x, y *expr) *expr { return b.op("($1 OR $2)", x, y) }

func (b *builder) not(x *expr) *expr { return b.op("(NOT $1)", x) }

func (b *builder) known(x *expr) *expr { return b.op("($1 IS NOT NULL)", x) }

func (b *builder) in(x *expr, list []*expr) *expr {
	return b.op("($1 IN ("+placeholders(2, len(list)+1, ", ")+"))", append([]*expr{x}, list...)...)
}

// indicator turns a condition into 1 or 0, and truth undoes it.
func (b *builder) indicator(condition *expr) *expr {
	e := b.whole(0, "CAST(CAST($1 AS INTEGER) AS DOUBLE PRECISION)", condition)
	e.condition = condition
	return e
}

func (b *builder) truth(x *expr) *expr {
	if x.condition != nil {
		return x.condition
	}
	return b.op("($1 <> 0)", b.finite(x))
}

// match gives the result of the case that x equals, or else a last result or NULL.
func (b *builder) match(x *expr, cases, results []*expr) *expr {
	var form strings.Builder
	x.named = true // some databases would compute it for each case
	for i := range cases {
		fmt.Fprintf(&form, " WHEN $%d THEN $%d", 2+i, 2+len(cases)+i)
	}
	if len(results) > len(cases) {
		fmt.Fprintf(&form, " ELSE $%d", 2+2*len(cases))
	}
	return b.like(1+len(cases), "CASE $1"+form.String()+" END", slices.Concat([]*expr{x}, cases, results)...)
}

// search gives the result before the first break that x is below, by an operator, or else the last result.
func (b *builder) search(x *expr, below string, breaks []float64, results []*expr) *expr {
	const branches = 12
	if len(breaks) == 0 {
		return results[0]
	}
	var form strings.Builder
	args, step := []*expr{x}, (len(results)+branches-1)/branches
	for from := 0; from < len(results); from += step {
		to := min(from+step, len(results))
		args = append(args, b.search(x, below, breaks[from:to-1], results[from:to]))
		if to < len(results) {
			fmt.Fprintf(&form, " WHEN $1 %s %s THEN $%d", below, spell(breaks[to-1]), len(args))
		}
	}
	return b.like(1, fmt.Sprintf("CASE%s ELSE $%d END", form.String(), len(args)), args...)
}
