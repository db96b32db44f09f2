package multipass

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/sum"
)

// A method is a loss with a way of its own to be minimised. Any other is [Smooth].
type method interface {
	design.Loss
	check(infer.Options) error
	// bytes estimates what fit holds. One that comes to hold more asks for it.
	bytes(g *group) int64
	// fit gives a design.Error of kind NotConverged for a group that has no fit.
	fit(g *group) (*infer.LossFit, error)
}

func methodOf(loss design.Loss) (method, error) {
	switch loss := loss.(type) {
	case method:
		return loss, nil
	case Smooth:
		return newton{loss}, nil
	}
	return nil, design.Refuse(design.BadSpec, "the loss %v is not a multipass.Smooth", loss)
}

// checkPlain refuses the options that only a smooth loss takes.
func checkPlain(loss design.Loss, o infer.Options) error {
	if o.Ridge > 0 {
		return design.Refuse(design.BadOptions, "ridge cannot be combined with the %v loss", loss)
	}
	if o.Covariance != nil && o.Covariance != infer.Classical {
		return design.Refuse(design.BadOptions, "the %v covariance cannot be combined with the %v loss, which has standard errors of its own", o.Covariance, loss)
	}
	return nil
}

// metered runs work that holds so many bytes.
func metered(ctx context.Context, bytes int64, work func() error) error {
	if err := sum.Meter(ctx, bytes); err != nil {
		return err
	}
	return cmp.Or(work(), sum.Meter(ctx, -bytes))
}

// fitTogether runs each group's fit as a coroutine, which stops whenever it
// wants a pass. One pass then serves them all.
func fitTogether(ctx context.Context, d *design.Design, rows Rows, m method, groups map[string]*group) error {
	for _, g := range groups {
		var stop func()
		g.resume, stop = iter.Pull(func(yield func(*pass) bool) {
			g.yield = yield
			g.err = g.fitLoss(m)
		})
		defer stop()
	}
	for {
		active := slices.Collect(maps.Values(groups))
		err := inParallel(ctx, len(active), func(i int) error {
			active[i].wanted, _ = active[i].resume()
			return active[i].err
		})
		if err != nil {
			return err
		}
		thin := 0
		for key, g := range groups {
			if g.wanted == nil {
				delete(groups, key)
			} else {
				thin = g.wanted.thin // only a model without groups asks for that
			}
		}
		if len(groups) == 0 {
			return nil
		}
		if err := makePass(ctx, d, rows, groups, thin); err != nil {
			return err
		}
	}
}

func makePass(ctx context.Context, d *design.Design, rows Rows, groups map[string]*group, thin int) error {
	reweighing := sum.Reweighing{Thin: thin, Run: func(f *design.Frame, r design.Run, weights, response []float64) bool {
		g := groups[r.Key.Group]
		if g == nil {
			return false
		}
		g.wanted.visit(g.block(f, r, weights, response))
		return g.wanted.sums
	}}
	reweighing.Select = func(f *design.Frame, runs []design.Run) []design.Run { return dropSeparated(groups, f, runs) }
	parts, err := reweighing.Stream(ctx, d, rows(d.InputNames()))
	for key, g := range groups {
		g.wanted.total = cmp.Or(parts[design.PartKey{Group: key}], sum.New(d))
	}
	return err
}

func (g *group) fitLoss(m method) (err error) {
	g.found.Loss, err = m.fit(g)
	return g.fail(err)
}
