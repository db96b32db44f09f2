package multipass

import (
	"errors"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// An escape is a direction of the coefficients that moves only rows whose
// response is at an end of its range, and each towards its end. The deviance falls
// along it for ever. In the limit those rows, which are separated, are fitted
// exactly, and the others as if they were alone.
//
// Newton's steps come near an escape. But they also creep after a row that is
// merely far out, so a step is only a guess, which the other rows' rank then tests.

// errRowsLeftOut says that a group has fewer rows now, so its fit must start again.
var errRowsLeftOut = errors.New("separated rows were left out")

// separates reports whether a move of a row's eta is far enough to count, and towards its response.
func separates(loss design.Loss, y, move float64) bool {
	low, high := loss.Range()
	return move < -infer.LeastEscape && y == low || move > infer.LeastEscape && y == high
}

// dropSeparated takes out of a frame the rows that their groups have left out.
func dropSeparated(groups map[string]*group, f *design.Frame, runs []design.Run) []design.Run {
	var dropped []bool
	for _, r := range runs {
		g := groups[r.Key.Group]
		if g == nil || len(g.escapes) == 0 {
			continue
		}
		if dropped == nil {
			dropped = make([]bool, f.Rows)
		}
		b := g.block(f, r, nil, nil)
		for _, escape := range g.escapes {
			for i, move := range b.times(rounded(escape)) {
				if separates(f.Design.Spec().Loss, b.y[i], move) {
					dropped[r.From+i] = true
				}
			}
		}
	}
	if dropped == nil {
		return runs
	}
	return f.Drop(runs, dropped)
}

// leaveOutSeparated looks for an escape near a step. If there is one, it leaves
// out the separated rows and returns errRowsLeftOut, or refuses a fit that has no others.
func (d *descent) leaveOutSeparated(step []dd.Float, thin int) error {
	if thin > 1 {
		return design.Refuse(design.NotConverged, "a part of the rows has no fit")
	}
	escape, err := d.escapeNear(step)
	if escape == nil {
		return err
	}
	d.nameEscaping(escape)
	d.escapes = append(d.escapes, escape)
	if d.System, err = d.systemWithout(d.escapes); err != nil {
		return err
	}
	if d.Rows == 0 {
		return d.completeSeparation()
	}
	return errRowsLeftOut
}

// escapeNear returns the part of a step that moves none of the rows which the
// step does not separate, or nil if that is no escape.
func (d *descent) escapeNear(step []dd.Float) ([]dd.Float, error) {
	rest, err := d.systemWithout(append(slices.Clip(d.escapes), step))
	if err != nil || rest.Factor.Rank() >= d.Factor.Rank() {
		return nil, err
	}
	escape := make([]dd.Float, len(step))
	for i, j := range rest.Factor.Aliased {
		linalg.AddScaled(escape, step[j], rest.Factor.Null[i])
	}

	const rounding = 1e-9
	var moves, reverses bool
	guess, direction := rounded(step), rounded(escape)
	err = d.visit(1, func(b *block) {
		guessed, actual := b.times(guess), b.times(direction)
		d.mu.Lock()
		defer d.mu.Unlock()
		for i, y := range b.y {
			if separates(d.Smooth, y, guessed[i]) {
				moves = moves || separates(d.Smooth, y, actual[i])
				reverses = reverses || actual[i]/guessed[i] < -rounding
			}
		}
	})
	if err != nil || !moves || reverses {
		return nil, err
	}
	return escape, nil
}

// systemWithout makes a pass, and returns the plain system of the rows that none of some directions separates.
func (g *group) systemWithout(directions [][]dd.Float) (*estimate.System, error) {
	escapes := g.escapes
	g.escapes = directions
	total, err := g.resum(1, func(b *block) {
		for i := range b.Rows {
			b.workingWeights[i], b.workingResponse[i] = b.givenWeight(i), b.target[i]
		}
	})
	g.escapes = escapes
	if err != nil {
		return nil, err
	}
	system, err := g.Reweighed(g.ctx, total)
	if err != nil {
		return nil, err
	}
	system.Factor = system.Factor.Relations()
	system.Rows, system.N = total.Rows(), float64(total.Rows())
	if g.frequency() {
		system.N = total.Weight()
	}
	return system, nil
}

// nameEscaping notes the terms that an escape moves.
func (g *group) nameEscaping(escape []dd.Float) {
	plain, norms := g.Reporter(g.Factor).Report(escape), g.Gram.Norms()
	least := 1e-4 * g.length(g.System, escape) * math.Sqrt(g.Weight/g.N)
	for j := g.FirstSlope(); j < len(plain); j++ {
		term := g.Model.Terms[g.Columns[j].ModelTerm].Name
		if math.Abs(plain[j].Hi)*norms[j] > least && !slices.Contains(g.escaping, term) {
			g.escaping = append(g.escaping, term)
		}
	}
}

func (d *descent) completeSeparation() error {
	if d.escaping == nil {
		return design.Refuse(design.NotConverged, "the response is the same in every row, so the %v loss has no finite intercept", d.Smooth)
	}
	return design.Refuse(design.NotConverged,
		"separation: %s can predict the response exactly in every row, so the %v loss has no finite coefficients; leave out a term, or set ridge",
		design.List(d.escaping), d.Smooth)
}
