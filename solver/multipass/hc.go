package multipass

import (
	"context"
	"errors"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/sum"
)

// The fits of one pass take about this much. More groups take more passes.
const passBytes = 64 << 20

// attachMeats gives each group what its HC errors need of the residuals.
func attachMeats(ctx context.Context, d *design.Design, rows Rows, parts sum.Parts, records Records, o infer.Options) error {
	o.CrossValidate, o.Contrasts, o.Tests = false, nil, nil
	groups := parts.Groups()
	return eachCohort(ctx, d, rows, groups, func(keys []string, rows Rows) error {
		return attachMeatsTo(ctx, d, rows, keys, groups, records, o)
	})
}

func attachMeatsTo(ctx context.Context, d *design.Design, rows Rows, keys []string, groups map[string]sum.Parts, records Records, o infer.Options) error {
	for len(keys) > 0 {
		fits, bytes := infer.Fits{}, int64(0)
		for ; len(keys) > 0 && bytes < passBytes; keys = keys[1:] {
			fit, err := infer.Solve(ctx, d, groups[keys[0]], records[keys[0]], o)
			if _, refused := errors.AsType[*design.Error](err); refused {
				continue // a read of this group will say why
			}
			if err != nil {
				return err
			}
			fits[keys[0]] = infer.Outcome{Fit: fit}
			bytes += int64(fit.Bytes() + cores.Count()*fit.MeatBytes())
		}
		err := metered(ctx, bytes, func() error { return meatPass(ctx, d, rows, groups, records, fits, o.Covariance.(infer.HC)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func meatPass(ctx context.Context, d *design.Design, rows Rows, groups map[string]sum.Parts, records Records, fits infer.Fits, covariance infer.HC) error {
	passes := make([]*infer.MeatPass, cores.Count())
	for i := range passes {
		passes[i] = infer.NewMeatPass(d, covariance, fits)
	}
	err := eachChunk(ctx, d, rows, len(passes), func(worker int, c chunk) error {
		return passes[worker].Add(ctx, c.table, c.from, c.to)
	})
	if err != nil {
		return err
	}
	for key, outcome := range fits {
		if records[key], err = outcome.Fit.WithMeats(groups[key], records[key], passes); err != nil {
			return err
		}
	}
	return nil
}
