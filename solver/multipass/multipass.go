// Package multipass makes the fits that go over the rows more than once: for
// the constants of a formula, such as a spline's knots, for HC errors, for effects
// and clusters other than the partition's, and for the losses [Huber], [Quantile],
// [Logistic] and [Poisson], or any that is [Smooth].
//
// The result is still sums. What a sum cannot tell comes beside them, in [Records].
package multipass

import (
	"context"
	"iter"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/sum"
)

// Rows yields the same tables each time it is called. They must have the given
// columns, and may have others.
type Rows func(columns []string) iter.Seq2[design.Table, error]

// Records hold what passes over each group's rows found, encoded, by group key.
// One is good only while its group's sums are those that it was made with.
type Records map[string][]byte

// Tables returns the Rows of tables in memory.
func Tables(tables ...design.Table) Rows {
	return func([]string) iter.Seq2[design.Table, error] {
		return func(yield func(design.Table, error) bool) {
			for _, t := range tables {
				if !yield(t, nil) {
					return
				}
			}
		}
	}
}

// Needed reports whether Sum reads the rows more than once.
func Needed(d *design.Design, o infer.Options) bool {
	return d.Frozen() != "" || o.Covariance != nil && o.Covariance.NeedsRows()
}

// Check refuses what Sum would, whatever the rows.
func Check(d *design.Design, o infer.Options) error {
	if err := o.CheckFit(d); err != nil || d.Spec().Loss == nil {
		return err
	}
	m, err := methodOf(d.Spec().Loss)
	if err != nil {
		return err
	}
	if _, smooth := m.(newton); !smooth && len(d.Spec().Clusters()) > 0 {
		return design.Refuse(design.BadSpec, "the %v loss cannot be combined with cluster_by or partition_by", m)
	}
	return m.check(o)
}

// Sum returns the sums of the rows, and the records that Solve needs under
// these options. It reports its memory as [sum.WithMeter] describes.
func Sum(ctx context.Context, d *design.Design, rows Rows, o infer.Options) (sum.Parts, Records, error) {
	if err := Check(d, o); err != nil {
		return nil, nil, err
	}
	records := Records{}
	parts, err := sum.Stream(ctx, d, rows(d.InputNames()))
	if err == nil {
		err = parts.CheckSpellings(d)
	}
	if err == nil && d.Frozen() != "" {
		err = attachFrozen(ctx, d, rows, parts, records, o)
	}
	if err != nil || d.Spec().Loss != nil || o.Covariance == nil || !o.Covariance.NeedsRows() || leveragePower(d, o) > 0 {
		return parts, records, err
	}
	return parts, records, attachMeats(ctx, d, rows, parts, records, o)
}
