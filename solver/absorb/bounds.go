package absorb

import (
	"context"
	"slices"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/pass"
)

// EscapingLevels makes a pass for the rows that one effect, or else a pair of them, can move
// towards their end of the loss's range without moving another row away from its own. Such
// effects have no finite estimate. It returns the escape that moves those rows, if there are any.
func EscapingLevels(ctx context.Context, source pass.Source, p pass.Pass) (escape pass.Coefficients, found bool, err error) {
	rows := ends{Ways: slices.Repeat([]effects.Ways{effects.Falls | effects.Rises}, len(p.Effects[0].Codes))}
	rows.Low, rows.High = p.Coding.Design.Spec().Loss.Range()
	if _, err := pass.Run[*ends](ctx, source, p, rows); err != nil {
		return escape, false, err
	}
	for _, f := range p.Effects {
		moves, some := escapeAlone(f, rows.Ways)
		escape.Effects, found = append(escape.Effects, moves), found || some
	}
	if found {
		return escape, true, nil
	}
	for k, a := range p.Effects {
		for j, b := range p.Effects[:k] {
			if first, second := effects.Escape(a, b, rows.Ways); first != nil {
				escape.Effects[k], escape.Effects[j] = first, second
				return escape, true, nil
			}
		}
	}
	return escape, false, nil
}

// escapeAlone moves the levels whose responses are all at one end.
func escapeAlone(f effects.Factor, ways []effects.Ways) (moves estimate.Floats, found bool) {
	barred := make([]effects.Ways, f.Levels)
	for row, level := range f.Codes {
		barred[level] |= ^ways[row]
	}
	moves = make(estimate.Floats, f.Levels)
	for level := range moves {
		switch ^barred[level] {
		case effects.Falls:
			moves[level], found = -1, true
		case effects.Rises:
			moves[level], found = 1, true
		}
	}
	return moves, found
}

// Islands returns values for the levels of the first two effects that add up to 0 in a row
// if a chain of rows connects its levels. It returns nil if that holds of any row.
func Islands(factors []effects.Factor) []estimate.Floats {
	if len(factors) < 2 {
		return nil
	}
	components, count := effects.ComponentsOf(factors[0], factors[1])
	if count == 1 {
		return nil
	}
	islands := make([]estimate.Floats, 2)
	for level, component := range components {
		if level < factors[0].Levels {
			islands[0] = append(islands[0], float64(component))
		} else {
			islands[1] = append(islands[1], -float64(component))
		}
	}
	return islands
}

// ends is both the want and the totals of a pass that writes down how all the rows of each cell may move.
type ends struct {
	Low, High float64
	Ways      []effects.Ways
}

func (ends) Bytes(*pass.Pass) int64 { return 0 }

func (e ends) Start(*pass.Pass) pass.Totals { return &e }

func (e ends) Narrow(s *pass.Share) pass.Want { return ends{e.Low, e.High, pass.OfCells(s, e.Ways)} }

func (e *ends) AddRows(b *pass.Block) {
	for i, y := range b.Response {
		switch ways := &e.Ways[b.Cell(i)]; {
		case b.Weight(i) == 0:
		case y == e.Low:
			*ways &= effects.Falls
		case y == e.High:
			*ways &= effects.Rises
		default:
			*ways = 0
		}
	}
}

func (*ends) Add(pass.Totals) {}

func (e *ends) AddShare(own pass.Totals, s *pass.Share) {
	for i, ways := range own.(*ends).Ways {
		e.Ways[s.Cells[i]] &= ways
	}
}
