// Package multipass makes the fits that sums alone cannot: those under another
// loss, with effects and clusters other than the partition's, with HC errors or
// with folds that are drawn. One driver repeats pass → absorb → solve, and then
// makes a pass for the scores. Least squares is the case of one iteration.
//
// What it finds is a [Record], to be kept beside the rows' sums.
package multipass

import (
	"context"
	"iter"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

// The losses, which package family defines.
type (
	// Smooth is any convex loss with two derivatives.
	Smooth = family.Smooth
	// Logistic is as R's glm with the binomial family.
	Logistic = family.Logistic
	// Poisson is as R's glm with the poisson family.
	Poisson = family.Poisson
	// Probit is as R's glm with the binomial family and the probit link.
	Probit = family.Probit
	// QuasiPoisson is as R's glm with the quasipoisson family.
	QuasiPoisson = family.QuasiPoisson
	// NegativeBinomial is as R's MASS::glm.nb.
	NegativeBinomial = family.NegativeBinomial
	// Gamma is as R's glm with the Gamma family and the log link.
	Gamma = family.Gamma
	// Tweedie is as R's glm with statmod's tweedie family and the log link.
	Tweedie = family.Tweedie
	// Huber is as R's MASS::rlm.
	Huber = family.Huber
	// Quantile is as R's quantreg::rq.
	Quantile = family.Quantile
)

// Rows yields the same tables each time it is called. They must have the given
// columns, and may have others.
type Rows = pass.Tables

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

// Records has the encoded Record of each group, by its key. One is good only while its group's sums are those that it was made with.
type Records map[string][]byte

// Sum returns the sums of the rows, and records of all else that a read under
// these options needs. It reports its memory as [sum.WithMeter] describes.
func Sum(ctx context.Context, d *design.Design, rows Rows, o plan.Options) (sum.Parts, Records, error) {
	p, err := plan.Check(d, o)
	if err != nil {
		return nil, nil, err
	}
	j := &job{plan: p, rows: rows, room: roomOf(ctx), records: Records{}}
	switch {
	case !p.NeedsPass:
		err = j.sumTogether(ctx)
	case len(d.Spec().GroupBy) == 0:
		err = j.fitUngrouped(ctx)
	default:
		err = j.fitGrouped(ctx)
	}
	if err != nil {
		return nil, nil, j.locate(err)
	}
	return j.parts, j.records, nil
}
