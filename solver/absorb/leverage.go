package absorb

import (
	"context"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/refusal"
)

// LeverageBytes bounds the memory of Leverages. It refuses effects whose matrix would pass the limit on columns.
func LeverageBytes(factors []effects.Factor, limits design.Limits, neededBy refusal.Phrase) (int64, error) {
	var levels, most int
	for _, f := range factors {
		levels, most = levels+f.Levels, max(most, f.Levels)
	}
	unknowns := levels - most
	if unknowns > limits.Columns {
		return 0, refusal.Exceeds("columns", int64(unknowns), int64(limits.Columns),
			"%s needs a column for each level of every effect but the largest, %d in all, over the limit of %d; HC1 and clusters need none",
			neededBy, unknowns, limits.Columns)
	}
	return effects.LeverageBytes(unknowns, int64(len(factors[0].Codes))), nil
}

// Leverages returns what the effects alone give each row, per unit of its weight.
func (p *Projection) Leverages(ctx context.Context) ([]float64, error) {
	if len(p.effects) > 1 {
		return p.solver.Leverages(ctx)
	}
	e := p.effects[0]
	leverages := make([]float64, len(e.Codes))
	for row, code := range e.Codes {
		leverages[row] = 1 / e.Weights[code]
	}
	return leverages, nil
}
