package absorb

import (
	"context"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/pass"
)

// EscapingLevels makes a pass for the levels whose responses are all at one end of the loss's
// range. Their effects have no finite estimate. It returns the escape that moves them, if there are any.
func EscapingLevels(ctx context.Context, source pass.Source, p pass.Pass) (escape pass.Coefficients, found bool, err error) {
	seen, err := pass.Run[*endsSeen](ctx, source, p, ends{})
	if err != nil {
		return escape, false, err
	}
	for _, byLevel := range seen.byLevel {
		moves := make(estimate.Floats, len(byLevel))
		for level, kinds := range byLevel {
			switch kinds {
			case atLow:
				moves[level], found = -1, true
			case atHigh:
				moves[level], found = 1, true
			}
		}
		escape.Effects = append(escape.Effects, moves)
	}
	return escape, found, nil
}

// The kinds of response.
const (
	atLow = 1 << iota
	atHigh
	inside
)

// ends wants the kinds of response that each level has.
type ends struct{}

func (ends) Bytes(p *pass.Pass) (bytes int64) {
	for _, f := range p.Effects {
		bytes += int64(f.Levels)
	}
	return bytes
}

func (ends) Start(p *pass.Pass) pass.Totals {
	seen := &endsSeen{factors: p.Effects}
	seen.low, seen.high = p.Coding.Design.Spec().Loss.Range()
	for _, f := range p.Effects {
		seen.byLevel = append(seen.byLevel, make([]uint8, f.Levels))
	}
	return seen
}

type endsSeen struct {
	factors   []effects.Factor
	low, high float64
	byLevel   [][]uint8
	kinds     []uint8
}

func (s *endsSeen) AddRows(b *pass.Block) {
	s.kinds = s.kinds[:0]
	for i, y := range b.Response {
		s.kinds = append(s.kinds, s.kindOf(y, b.Weight(i)))
	}
	for k, f := range s.factors {
		for i, code := range b.Codes(f) {
			s.byLevel[k][code] |= s.kinds[i]
		}
	}
}

func (s *endsSeen) kindOf(y, weight float64) uint8 {
	switch {
	case weight == 0:
		return 0
	case y == s.low:
		return atLow
	case y == s.high:
		return atHigh
	}
	return inside
}

func (s *endsSeen) Add(other pass.Totals) {
	for k, byLevel := range other.(*endsSeen).byLevel {
		for level, kinds := range byLevel {
			s.byLevel[k][level] |= kinds
		}
	}
}
