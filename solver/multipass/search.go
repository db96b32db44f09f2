package multipass

import (
	"math"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/pass"
)

// Among many effects, Newton's steps are poor guesses at an escape: rows leave at
// different speeds, and the weights of the first vanish before the last have begun.
// The search here asks only which rows are at an end, so its weights stay even.
//
// It fits 0 to the rows that are held, and a margin of 1 or more towards their end to
// the others, by least squares. The residuals are orthogonal to every direction, so no
// escape moves a row that falls short of its margin. Such rows are held in the next
// round. When none falls short, the fit is an escape that moves all the rows that any can.

// searchEscape returns a guess that misses no separated row.
func (d *descent) searchEscape() (guess pass.Coefficients, err error) {
	var m margins
	m.Low, m.High = d.Range()
	holding := *d.fitter
	for range maxIterations {
		if guess, err = d.fitMargins(&holding, m); err != nil {
			return guess, err
		}
		found, err := pass.Run[*shortfalls](d.ctx, d.source, holding.at(guess, nil), shortfalls{Margins: m})
		if err != nil || !found.Beyond {
			return pass.Coefficients{}, err
		}
		if !found.Short {
			break
		}
		holding.pass.Select.Guesses = append(holding.pass.Select.Guesses, guess)
	}
	return guess, nil
}

// fitMargins is Newton's method, which ends once it knows the rows that fall short.
func (d *descent) fitMargins(holding *fitter, m margins) (accepted pass.Coefficients, err error) {
	estimator := estimate.OfDirections(d.estimator)
	if d.penalised() { // only the effects can escape
		estimator = estimate.Leading{Columns: d.plain.FirstSlope()}
	}
	at, least := accepted, math.Inf(1)
	for range maxIterations {
		p, err := holding.pose(holding.at(at, m), iterating)
		if err != nil {
			return accepted, err
		}
		if math.Abs(p.deviance-least) < 1e-12*(1+p.deviance) {
			break
		}
		if p.deviance > least {
			at = accepted.Plus(0.5, at.Minus(accepted))
			continue
		}
		next, err := p.solve(d.ctx, estimator, nil)
		if err != nil {
			return accepted, err
		}
		accepted, least, at = at, p.deviance, next.Coefficients
	}
	return accepted, nil
}

// margins is the loss of that search. A row that is held is at neither end.
type margins struct{ Low, High float64 }

// target is 0 for a row that is held, and otherwise its margin.
func (m margins) target(r *family.Rows, i int) float64 {
	return pass.Margin(m.Low, m.High, r.Response[i])
}

func (m margins) Linearise(r *family.Rows, scratch *arena.Arena) family.Working {
	const slack = 1e-4 // the weight of a row beyond its margin, which keeps its levels connected
	w := family.Working{Weights: scratch.Floats(len(r.Linear)), Residuals: scratch.Floats(len(r.Linear))}
	for i, move := range r.Linear {
		switch target := m.target(r, i); {
		case r.Weight(i) == 0:
			w.Weights[i], w.Residuals[i] = 0, 0
		case target*move > 1:
			w.Weights[i], w.Residuals[i] = slack, 0
		default:
			w.Weights[i], w.Residuals[i] = 1, target-move
			w.Deviance += w.Residuals[i] * w.Residuals[i]
		}
	}
	return w
}

// shortfalls is both the want and the totals of a pass that asks which rows fall short of their margins.
type shortfalls struct {
	Margins       margins
	Short, Beyond bool // some row does, and some does not
}

func (shortfalls) Bytes(*pass.Pass) int64 { return 0 }

func (s shortfalls) Start(*pass.Pass) pass.Totals { return &s }

func (s *shortfalls) AddRows(b *pass.Block) {
	rows := b.Evaluated()
	for i, move := range rows.Linear {
		switch target := s.Margins.target(rows, i); {
		case target == 0 || rows.Weight(i) == 0:
		case pass.Short(target, move):
			s.Short = true
		default:
			s.Beyond = true
		}
	}
}

func (s *shortfalls) Add(other pass.Totals) {
	o := other.(*shortfalls)
	s.Short, s.Beyond = s.Short || o.Short, s.Beyond || o.Beyond
}
