package query

import (
	"context"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// Factor says whose effects are wanted.
type Factor struct {
	ModelID, UID string // an empty uid matches any
	Group        *gramianv1.Group
	Name         string
	Options      *gramianv1.Options // over the model's defaults
}

// Effects is a factor's list, and the model that made it.
type Effects struct {
	*infer.EffectList
	UID     string
	Version int64
}

// Effects hands use a factor's list, whose fit is counted in mem until it returns.
func (r *Reader) Effects(ctx context.Context, factor Factor, mem *budget.Lease, use func(Effects) error) error {
	load := func(s *Snapshot) (*batch, error) {
		p, err := r.planWith(s.Definition, s.Definition.Defaults, factor.Options)
		if err != nil {
			return nil, err
		}
		keys, err := s.Definition.GroupKeys([]*gramianv1.Group{factor.Group})
		if err != nil {
			return nil, err
		}
		states, err := p.states(s, keys, "", 1)
		if err != nil {
			return nil, err
		}
		return p.load(s, states, everything)
	}
	return r.read(ctx, factor.ModelID, factor.UID, mem, load, func(b *batch) error {
		return b.each(ctx, 1, func(fits []groupFit) (bool, error) {
			list, err := fits[0].effects(factor.Name)
			if err != nil {
				return false, err
			}
			return false, use(Effects{list, b.def.UID, b.answeredVersion()})
		})
	})
}

func (g groupFit) effects(name string) (*infer.EffectList, error) {
	switch {
	case g.Failure != nil:
		return nil, g.Failure
	case g.Fit == nil:
		return nil, model.Invalid("the model has no group %.80q", design.GroupValues(g.key)).Naming("group")
	}
	return g.Fit.ListEffects(name)
}
