package multipass

import (
	"context"
	"errors"
	"maps"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/sum"
)

// attachFrozen gives each group of a frozen design its fit under the loss, its
// effects and its clusters. Some groups at a time share their passes.
func attachFrozen(ctx context.Context, d *design.Design, rows Rows, parts sum.Parts, records Records, o infer.Options) error {
	byGroup := parts.Groups()
	return eachCohort(ctx, d, rows, byGroup, func(keys []string, rows Rows) error {
		return attachFrozenTo(ctx, d, rows, keys, byGroup, records, o)
	})
}

func attachFrozenTo(ctx context.Context, d *design.Design, rows Rows, keys []string, byGroup map[string]sum.Parts, records Records, o infer.Options) error {
	for len(keys) > 0 {
		groups, bytes := map[string]*group{}, int64(0)
		for ; len(keys) > 0 && bytes < passBytes; keys = keys[1:] {
			if byGroup[keys[0]].Rows() == 0 {
				continue
			}
			g, err := newGroup(ctx, d, byGroup[keys[0]], o)
			if err != nil {
				return err
			}
			groups[keys[0]] = g
			bytes += g.bytes()
		}
		if err := metered(ctx, bytes, func() error { return fitGroups(ctx, d, rows, groups, o) }); err != nil {
			return err
		}
		var found int
		for key, g := range groups {
			record, err := g.found.Record(g.System, g.parts)
			if err != nil {
				return err
			}
			records[key] = record
			found += len(record)
		}
		if err := sum.Meter(ctx, int64(found)); err != nil {
			return err
		}
	}
	return nil
}

func fitGroups(ctx context.Context, d *design.Design, rows Rows, groups map[string]*group, o infer.Options) error {
	loss := d.Spec().Loss
	if loss != nil {
		m, err := methodOf(loss)
		if err != nil {
			return err
		}
		if err := fitTogether(ctx, d, rows, m, maps.Clone(groups)); err != nil {
			return err
		}
	}
	if loss == nil || len(d.Spec().Clusters()) > 0 && o.Ridge == 0 {
		if err := fitPanels(ctx, d, rows, groups, o); err != nil {
			return err
		}
	}
	return nil
}

// bytes estimates what a fit holds: its stack, and the most that any of its stages does.
func (g *group) bytes() int64 {
	loss := g.Design.Spec().Loss
	if loss == nil {
		return 4<<10 + g.panelBytes()
	}
	m, _ := methodOf(loss) // Check has found it
	return 16<<10 + max(m.bytes(g), g.panelBytes())
}

// fail keeps the refusal of a group's fit in its record, so that it fails no other
// group. It returns any other error.
func (g *group) fail(err error) error {
	refusal, ok := errors.AsType[*design.Error](err)
	if !ok || !g.grouped() || refusal.Kind != design.NotConverged && refusal.Kind != design.BadSpec {
		return err
	}
	g.found = infer.Findings{Failure: refusal.Message}
	return nil
}

func (g *group) failed() bool { return g.found.Failure != "" }
