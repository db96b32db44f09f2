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
	"time"

	"example.com/gramian/solver/basis"
)

// The limits that a zero in Config stands for.
const (
	DefaultMaxBytes   = 256 << 10
	DefaultMaxColumns = 2048
)

// Config is what Parse needs besides the text. The zero value works.
type Config struct {
	// Columns is what "." stands for, less the response's columns and
	// those after a bar. When nil, "." is refused.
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
	// DistinctQuantiles resolves s(x) in the same way. It returns k evenly spaced
	// quantiles of the distinct values that x has in the rows of the fit, or all
	// those values if they are fewer.
	DistinctQuantiles func(x *Expr, k int) ([]float64, error)
	// Moments resolves scale() and center() in the same way, where they are
	// inside another function. For the others, see [Expr.Scaling].
	Moments func(x *Expr) (*Moments, error)
	// Fold, if set, is what the data's levels pass through, such as
	// strings.ToLower. The levels that the formula names then do too.
	Fold func(level string) string
	// Ordered has the levels, from first to last, of the columns that < and > compare by rank.
	Ordered map[string][]string
	// Zone is for calendar functions, and times written without an offset. Nil is UTC.
	Zone *time.Location
}

// A Formula is a parsed model. It is safe for concurrent use.
type Formula struct {
	Response *Expr
	// FactorResponse says that the Response, a column, was written in factor().
	FactorResponse bool
	// Intercept is always true with Effects, whose levels include one.
	Intercept bool
	// Variables holds those that the terms of every part use, in order of first appearance.
	Variables []*Variable
	// Terms is in R's order: main effects, then pairs, and so on.
	Terms []Term
	// Offsets are added to the fitted values with no coefficient.
	Offsets []*Expr
	// Effects are absorbed: y ~ x | firm + state^year.
	Effects []Effect
	// Endogenous and Instruments are the sides of "| price ~ tariff + rain".
	// Neither shares a term with the other, or with Terms.
	Endogenous, Instruments []Term
	// Random is in the formula's order, with (1 | a/b) as (1 | a) and then (1 | a:b).
	// The variables that only it uses are the last.
	Random []RandomTerm
	// Unused lists the columns that were named only to be removed. It is no part
	// of the model or of String, but check it against the data: ". - yr" keeps year.
	Unused []string
	// Unresolved says that some call still waits for constants from the data.
	Unresolved bool
}

// A Term is a product of variables, as ascending indexes into Formula.Variables.
type Term []int

// Parse reads a formula. Every error is an [*Error].
func Parse(text string, c Config) (*Formula, error) {
	c.MaxBytes = cmp.Or(c.MaxBytes, DefaultMaxBytes)
	c.MaxColumns = cmp.Or(c.MaxColumns, DefaultMaxColumns)
	c.MaxTerms = cmp.Or(c.MaxTerms, 2*c.MaxColumns)
	c.Zone = cmp.Or(c.Zone, time.UTC)
	if c.Fold == nil {
		c.Fold = func(level string) string { return level }
	}
	if len(text) > c.MaxBytes {
		return nil, overLimit(LimitBytes, c.MaxBytes, "the formula is longer than %d bytes")
	}
	tree, err := parseSyntax(text)
	if err != nil {
		return nil, err
	}
	return newBuilder(text, c).formula(tree)
}

// AllTerms returns Terms, Endogenous and Instruments, and then the other terms that are in Random. Each is there once.
func (f *Formula) AllTerms() []Term {
	all := slices.Concat(f.Terms, f.Endogenous, f.Instruments)
	for _, r := range f.Random {
		for _, t := range r.Terms {
			if !slices.ContainsFunc(all, func(earlier Term) bool { return slices.Equal(earlier, t) }) {
				all = append(all, t)
			}
		}
	}
	return all
}

// keyColumns returns those of the effects and the groupings.
func (f *Formula) keyColumns() []string {
	columns := []string(slices.Concat(f.Effects...))
	for _, r := range f.Random {
		columns = append(columns, r.Grouping...)
	}
	return columns
}

// Reads calls visit for each use of a column, with the type that it is read as.
// AnyType leaves it to the data.
func (f *Formula) Reads(visit func(column string, as Type)) {
	f.Response.Reads(NumberType, visit)
	f.ReadsPredictors(visit)
}

// ReadsPredictors is Reads without the response.
func (f *Formula) ReadsPredictors(visit func(column string, as Type)) {
	for _, v := range f.Variables {
		v.Reads(visit)
	}
	for _, offset := range f.Offsets {
		offset.Reads(NumberType, visit)
	}
	for _, column := range f.keyColumns() {
		visit(column, TextType)
	}
}

// Check refuses a formula that does not suit the types of its columns, or that
// was written to mean something else.
func (f *Formula) Check(typeOf func(column string) Type) error {
	if err := f.checkNotIvreg(); err != nil {
		return err
	}
	for _, v := range f.Variables {
		if err := v.Check(typeOf); err != nil {
			return err
		}
	}
	for _, e := range append([]*Expr{f.Response}, f.Offsets...) {
		if err := e.Check(typeOf); err != nil {
			return err
		}
	}
	return nil
}
