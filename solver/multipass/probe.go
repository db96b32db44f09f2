package multipass

import (
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/moments"
	"example.com/gramian/solver/refusal"
)

// A probe is both the want and the totals of a pass that a formula needs before it has a design.
// Its exported fields travel to the partitions and back.
type probe interface {
	// read takes some rows. The expression is that of the statistic in hand.
	read(ctx context.Context, r unresolved, x *formula.Expr) error
	// add takes what a copy of the probe has read of other rows.
	add(probe) error
}

// unresolved is a spec and some of its rows.
type unresolved struct {
	spec    design.Spec
	columns []string
	rows    Rows
}

// A valueProbe reads an expression's finite values. Their frequencies are nil unless the spec has such weights.
type valueProbe interface {
	probe
	take(x, frequencies []float64)
}

func (r unresolved) readValues(ctx context.Context, x *formula.Expr, p valueProbe) error {
	batch := 0
	for t, err := range r.rows(r.spec.ColumnsToEvaluate(x)) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		some, frequencies, err := r.spec.Evaluate(x, t)
		if err != nil {
			return refusal.InBatch(err, batch)
		}
		p.take(some, frequencies)
		batch++
	}
	return nil
}

// spread finds the moments of the values.
type spread struct{ moments.Moments }

func (s *spread) read(ctx context.Context, r unresolved, x *formula.Expr) error {
	return r.readValues(ctx, x, s)
}

func (s *spread) take(x, frequencies []float64) { s.Moments = s.Add(moments.Of(x, frequencies)) }

func (s *spread) add(other probe) error {
	s.Moments = s.Add(other.(*spread).Moments)
	return nil
}

// inFit visits the values in the rows that a fit will have. A copy that has travelled lists the distinct ones.
type inFit struct {
	Values []float64
	// Invalid says why, if some rows had none in the fit.
	Invalid *refusal.Error

	visit func([]float64) error
	found bool
}

func (f *inFit) read(ctx context.Context, r unresolved, x *formula.Expr) (err error) {
	f.Invalid, err = r.spec.EachInFit(x, r.columns, r.rows, func(some []float64) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return f.take(some)
	})
	slices.Sort(f.Values)
	f.Values = slices.Compact(f.Values)
	return err
}

func (f *inFit) take(values []float64) error {
	f.found = f.found || len(values) > 0
	if f.visit == nil {
		f.Values = append(f.Values, values...)
		return nil
	}
	return f.visit(values)
}

func (f *inFit) add(other probe) error {
	o := other.(*inFit)
	if f.Invalid == nil && o.Invalid != nil {
		f.Invalid = o.Invalid
		f.Invalid.Batch, f.Invalid.Row = -1, -1 // which are a partition's own
	}
	return f.take(o.Values)
}

// firstLevels finds up to three of the response's.
type firstLevels struct {
	Column string
	Factor bool

	Levels []string
	Type   formula.Type
}

func (l *firstLevels) read(_ context.Context, r unresolved, _ *formula.Expr) (err error) {
	l.Levels, l.Type, err = r.spec.FirstLevels(l.Column, l.Factor, r.rows([]string{l.Column}))
	return err
}

func (l *firstLevels) add(other probe) error {
	if o := other.(*firstLevels); len(o.Levels) > 0 {
		levels := design.JoinLevels(l.Levels, o.Levels)
		l.Levels, l.Type = levels[:min(len(levels), 3)], o.Type
	}
	return nil
}
