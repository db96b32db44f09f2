// Package formula parses model formulas in R's notation, such as
//
//	log(mass) ~ species * sex + bs(length, df=5)
//
// into the variables and terms of a linear model. A formula is data: only the
// operators and functions that this package lists have a meaning, and anything
// else is an [*Error] that gives its position.
package formula

import (
	"cmp"
	"slices"
	"strings"

	"example.com/gramian/solver/basis"
)

// The limits that a zero in Config stands for.
const (
	DefaultMaxBytes   = 256 << 10
	DefaultMaxColumns = 2048
)

// Config is what Parse needs besides the text. The zero value works.
type Config struct {
	// Columns is what "." stands for, less the response's columns and the
	// absorbed one. When nil, "." is refused.
	Columns []string
	// Bases adds to the built-in bases.
	Bases basis.Registry
	// MaxBytes bounds the text, both as given and in canonical form.
	MaxBytes int
	// MaxTerms bounds the terms at every step of the expansion. The default is
	// twice MaxColumns, which leaves room for terms that are then removed.
	MaxTerms int
	// MaxColumns bounds the design's columns. Only the data can tell how many a
	// category or a text basis has, so here each counts as one.
	MaxColumns int
	// Quantiles resolves df= and a missing Boundary.knots, over the rows where x
	// is not NaN. When nil, a formula that needs it is refused. It may return
	// nil, nil for "not known yet": the call then stays as written, and the
	// Formula describes a model but must not be used to fit one.
	Quantiles func(x *Expr, probabilities []float64) ([]float64, error)
}

// A Formula is a parsed model. It is safe for concurrent use.
type Formula struct {
	Response *Expr
	// Intercept is always true with Absorb, whose levels include one.
	Intercept bool
	// Variables holds those that Terms use, in order of first appearance.
	Variables []*Variable
	// Terms is in R's order: main effects, then pairs, and so on.
	Terms []Term
	// Absorb is the column after "|", or "".
	Absorb string
	// Unused lists the columns that were named only to be removed. It is no part
	// of the model or of String, but check it against the data: ". - yr" keeps year.
	Unused []string
}

// A Term is a product of variables, as ascending indexes into Formula.Variables.
type Term []int

// Parse reads a formula. Every error is an [*Error].
func Parse(text string, c Config) (*Formula, error) {
	c.MaxBytes = cmp.Or(c.MaxBytes, DefaultMaxBytes)
	c.MaxColumns = cmp.Or(c.MaxColumns, DefaultMaxColumns)
	c.MaxTerms = cmp.Or(c.MaxTerms, 2*c.MaxColumns)
	if len(text) > c.MaxBytes {
		return nil, overLimit(LimitBytes, c.MaxBytes, "the formula is longer than %d bytes")
	}
	tree, err := parseSyntax(text)
	if err != nil {
		return nil, err
	}
	return newBuilder(text, c).formula(tree)
}

// String returns the canonical form, which has no "." and no df=. Parsing it
// gives the same variables and terms in the same order.
func (f *Formula) String() string {
	return strings.Join(f.pieces(), "")
}

// pieces returns the canonical form in parts, so that it can be measured
// without being built.
func (f *Formula) pieces() []string {
	out := []string{f.Response.String(), " ~ "}
	started := false
	write := func(operator string, t Term) {
		if started {
			out = append(out, operator)
		} else if operator == " - " {
			out = append(out, "1 - ")
		}
		started = true
		for _, v := range t {
			out = append(out, f.Variables[v].text, ":")
		}
		out = out[:len(out)-1]
	}
	if !f.Intercept {
		out, started = append(out, "0"), true
	}

	// Parse orders variables by first mention, and terms by degree and then by
	// mention. So terms of one degree must stay in order, and the degrees may be
	// interleaved until the variables come in order too: b:a + a + b.
	queues := byDegree(f.Terms)
	mentioned := 0
	if len(f.Variables) > 0 && f.Variables[0].text == f.Response.String() {
		mentioned = 1
	}
	for len(queues) > 0 {
		q := slices.IndexFunc(queues, func(queue []Term) bool { return queue[0].follows(mentioned) })
		if q < 0 {
			// No term can be next. Removing a variable that is not there yet mentions it.
			write(" - ", Term{mentioned})
			mentioned++
			continue
		}
		t := queues[q][0]
		write(" + ", t)
		mentioned = max(mentioned, t[len(t)-1]+1)
		if queues[q] = queues[q][1:]; len(queues[q]) == 0 {
			queues = slices.Delete(queues, q, q+1)
		}
	}

	if !started {
		out = append(out, "1")
	}
	if f.Absorb != "" {
		out = append(out, " | ", quoteName(f.Absorb))
	}
	return out
}

// byDegree cuts terms into runs of equal degree.
func byDegree(terms []Term) [][]Term {
	var runs [][]Term
	for i, t := range terms {
		if i == 0 || len(t) != len(terms[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], t)
	}
	return runs
}

// follows reports whether t skips no variable, given that the first n have been mentioned.
func (t Term) follows(n int) bool {
	old, _ := slices.BinarySearch(t, n)
	return old == len(t) || t[len(t)-1] == n+len(t)-old-1
}
