package multipass

import (
	"errors"
	"math"
	"slices"

	"example.com/gramian/solver/absorb"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// An escape is a direction of the coefficients that moves only rows whose
// response is at an end of its range, and each towards its end. The deviance falls
// along it for ever. In the limit those rows, which are separated, are fitted
// exactly, and the others as if they were alone.
//
// Newton's steps come near an escape. But they also creep after a row that is
// merely far out, so a step is only a guess, which the other rows then test.
//
// A direction with a bound in its way is no escape: Newton's steps follow it to the bound.

// errRowsLeftOut says that a fitter has fewer rows now, so its fit must start again.
var errRowsLeftOut = errors.New("separated rows were left out")

// without returns the fitter of the rows that a direction does not separate.
func (f *fitter) without(direction pass.Coefficients) (*fitter, error) {
	rows := f.pass.Select
	rows.Escapes = append(slices.Clip(rows.Escapes), direction)
	return f.selecting(rows)
}

// leaveOut takes the rows that an escape separates out of the fitter, and refuses a fit that has no others.
func (d *descent) leaveOut(escape pass.Coefficients) error {
	rest, err := d.without(escape)
	if err != nil {
		return err
	}
	if rest.plain.Rows == 0 {
		return d.completeSeparation()
	}
	rest.plain.ForgetBasis()
	rest.plain.ScalePenaltiesAs(d.plain) // so the fit is the limit of that of all the rows
	*d.fitter = *rest
	return nil
}

// checkIntercept refuses a penalised fit whose intercept, which alone is free, escapes the way of a step.
func (d *descent) checkIntercept(step pass.Coefficients) error {
	if d.searched || d.plain.FirstSlope() == 0 || d.plan.ColdStart {
		return nil
	}
	escape := pass.Coefficients{Columns: make([]dd.Float, len(d.plain.Columns))}
	escape.Columns[0] = dd.New(math.Copysign(1, step.Columns[0].Hi))
	if _, d.stopping = d.plain.Unstopped(d.estimator, escape.Columns); d.stopping != nil {
		return nil
	}
	d.searched = true
	rest, err := d.without(escape)
	if err == nil && rest.plain.Rows == 0 {
		return d.completeSeparation()
	}
	return err
}

// leaveOutEscapingLevels needs no step to guess from. Each round may leave other levels with one kind of response.
func (d *descent) leaveOutEscapingLevels() error {
	for {
		escape, found, err := absorb.EscapingLevels(d.ctx, d.source, d.pass)
		if err != nil || !found {
			return err
		}
		d.nameEffects()
		if err := d.leaveOut(escape); err != nil {
			return err
		}
	}
}

// leaveOutSeparated looks for an escape near a step. If there is one, it leaves out the separated rows and returns errRowsLeftOut.
func (d *descent) leaveOutSeparated(step pass.Coefficients, thin int) error {
	if thin > 1 {
		return refusal.New(refusal.NotConverged, "a part of the rows has no fit")
	}
	if d.effects != nil && !d.searched {
		return d.leaveOutAllSeparated()
	}
	return d.leaveOutNear(step)
}

// leaveOutAllSeparated is leaveOutSeparated without a step to go by.
func (d *descent) leaveOutAllSeparated() error {
	d.searched = true
	guess, err := d.searchEscape()
	if err != nil || guess.Columns == nil {
		return err
	}
	return d.leaveOutNear(guess)
}

func (d *descent) leaveOutNear(step pass.Coefficients) error {
	if d.penalised() { // only the effects can escape
		step.Columns = nil
	}
	escape, aliased, err := d.escapeNear(step)
	if err != nil {
		return err
	}
	if rest, stopping := d.plain.Unstopped(d.estimator, escape.Columns); stopping != nil { // the rest may be an escape of its own
		d.stopping, step = stopping, pass.Coefficients{Columns: rest, Effects: escape.Effects}
		escape, aliased, err = d.escapeNear(step)
		if _, stopping := d.plain.Unstopped(d.estimator, escape.Columns); err != nil || stopping != nil {
			return err
		}
	}
	moves, err := pass.Run[*escapeMoves](d.ctx, d.source, d.pass, escapeMoves{Guess: step, Escape: escape})
	if err != nil || !moves.Separates || moves.Reverses {
		return err
	}
	d.nameEscaping(escape)
	if err := d.leaveOut(escape); err != nil {
		return err
	}
	for _, j := range aliased {
		if !slices.Contains(d.aliased, j) {
			d.separation.Columns = append(d.separation.Columns, j)
		}
	}
	slices.Sort(d.separation.Columns)
	d.aliased = aliased
	return errRowsLeftOut
}

// escapeNear returns the part of a step that moves none of the rows which the
// step does not separate, and the columns that are aliased among those rows.
func (d *descent) escapeNear(step pass.Coefficients) (escape pass.Coefficients, aliased []int, err error) {
	rest, err := d.without(step)
	if err != nil {
		return escape, nil, err
	}
	if rest.plain.Rows == 0 {
		return step, nil, nil
	}
	p := &problem{System: rest.plain}
	if rest.effects != nil {
		if p, err = rest.pose(rest.at(step, family.Zero{}), iterating); err != nil {
			return escape, nil, err
		}
	}
	columns := make([]dd.Float, len(p.Columns))
	for i, j := range p.Factor.Aliased {
		if j < len(step.Columns) {
			linalg.AddScaled(columns, step.Columns[j], p.Factor.Null[i])
		}
	}
	return p.withEffects(columns), append([]int{}, p.Factor.Aliased...), nil
}

// escapeMoves is both the want and the totals of a pass that tests an escape on the rows that a guess at it separates.
type escapeMoves struct {
	Guess, Escape pass.Coefficients
	loss          design.Loss

	Separates, Reverses bool
}

func (escapeMoves) Bytes(*pass.Pass) int64 { return 0 }

func (m escapeMoves) Start(p *pass.Pass) pass.Totals {
	m.loss = p.Coding.Design.Spec().Loss
	return &m
}

func (m escapeMoves) Narrow(s *pass.Share) pass.Want {
	return escapeMoves{Guess: s.Coefficients(m.Guess), Escape: s.Coefficients(m.Escape)}
}

func (m *escapeMoves) AddRows(b *pass.Block) {
	const rounding = 1e-9
	guessed, actual := b.Product(m.Guess), b.Product(m.Escape)
	for i, y := range b.Response {
		if b.Weight(i) > 0 && pass.Limit(m.loss, guessed[i]) == y {
			m.Separates = m.Separates || pass.Limit(m.loss, actual[i]) == y
			m.Reverses = m.Reverses || actual[i]/guessed[i] < -rounding
		}
	}
}

func (m *escapeMoves) Add(other pass.Totals) {
	o := other.(*escapeMoves)
	m.Separates, m.Reverses = m.Separates || o.Separates, m.Reverses || o.Reverses
}

// largestMove makes a pass, and returns the most that a step moves a row's eta, for its size at some coefficients.
func (f *fitter) largestMove(at, step pass.Coefficients, thin int) (float64, error) {
	p := f.at(at, nil)
	p.Select.Thin = thin
	found, err := pass.Run[*largestMove](f.ctx, f.source, p, largestMove{Step: step})
	if err != nil {
		return 0, err
	}
	return found.Move, nil
}

// largestMove is both that want and its totals.
type largestMove struct {
	Step pass.Coefficients
	Move float64
}

func (largestMove) Bytes(*pass.Pass) int64 { return 0 }

func (m largestMove) Start(*pass.Pass) pass.Totals { return &m }

func (m largestMove) Narrow(s *pass.Share) pass.Want {
	return largestMove{Step: s.Coefficients(m.Step)}
}

func (m *largestMove) AddRows(b *pass.Block) {
	rows := b.Evaluated()
	for i, move := range b.Product(m.Step) {
		if rows.Weight(i) > 0 {
			m.Move = max(m.Move, math.Abs(move)/(1+math.Abs(rows.Linear[i]+rows.Offset(i))/100))
		}
	}
}

func (m *largestMove) Add(other pass.Totals) { m.Move = max(m.Move, other.(*largestMove).Move) }

// nameEscaping notes the terms that an escape moves.
func (d *descent) nameEscaping(escape pass.Coefficients) {
	s := d.plain
	plain, norms := s.Reporter(s.Factor).Report(escape.Columns), s.Gram.Norms()
	least := 1e-4 * math.Sqrt(math.Abs(s.Gram.Quadratic(escape.Columns).Hi))
	for j := s.FirstSlope(); j < len(plain); j++ {
		if math.Abs(plain[j].Hi)*norms[j] > least {
			d.name(s.TermName(s.Columns[j].ModelTerm))
		}
	}
	if escape.LargestEffects() > pass.LeastEscape {
		d.nameEffects()
	}
}

func (d *descent) nameEffects() { d.name("the absorbed " + d.plan.Model.EffectNames()) }

func (d *descent) name(term string) {
	if !slices.Contains(d.escaping, term) {
		d.escaping = append(d.escaping, term)
	}
}

func (d *descent) completeSeparation() error {
	d.complete = true
	if d.escaping == nil {
		return refusal.New(refusal.NotConverged, "the response is the same in every row, so the %v loss has no finite intercept", d.Smooth)
	}
	advice := "leave out a term, or set ridge"
	if d.effects != nil {
		advice = "leave out a term or an effect"
	} else if d.plan.Model.Mixed() {
		advice = "leave out a term"
	}
	return refusal.New(refusal.NotConverged,
		"separation: %s can predict the response exactly in every row, so the %v loss has no finite coefficients; %s", note.JoinNames(d.escaping), d.Smooth, advice)
}

// boundsTooFar refuses a fit whose separated rows lost all weight before it reached its bounds.
func (d *descent) boundsTooFar() error {
	return refusal.New(refusal.NotConverged, "separation: the %v fit predicts some rows to the last digit before it reaches the bounds of %s; tighten those, leave them out, or set ridge",
		d.Smooth, note.JoinNames(d.stopping))
}
