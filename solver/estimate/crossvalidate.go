package estimate

import (
	"context"
	"math"

	"example.com/gramian/solver/note"
	"example.com/gramian/solver/sum"
)

// CrossValidate predicts each partition label from a fit to all the others, and
// returns the mean squared error. Where that is undefined, it is NaN with a note.
func (e *Estimate) CrossValidate(ctx context.Context, parts Selection, notes *note.Notes) (float64, error) {
	if parts.Labels < 2 {
		notes.Add(note.NoCrossValidation, "cross-validation needs at least 2 partition labels")
		return math.NaN(), nil
	}
	total := 0.0
	err := e.eachFold(ctx, parts, func(training *System, held *sum.Sum, label string) error {
		if math.IsNaN(total) {
			return nil
		}
		fold, err := training.Solve(ctx, e.refit)
		if err != nil {
			return err
		}
		total += fold.errorsOf(held, AbsorbedLevel{}).Squares
		for i, levels := range e.levels {
			if len(fold.levels[i].keys) < len(levels.keys) {
				total = math.NaN()
			}
		}
		if math.IsNaN(total) {
			notes.Add(note.NoCrossValidation, "partition %q cannot be predicted from the others: only it has some level or combination of values", label)
		}
		return nil
	})
	return total / e.Weight, err
}

// eachFold visits each label's sum, with the system of all the other labels.
func (s *System) eachFold(ctx context.Context, parts Selection, visit func(training *System, held *sum.Sum, label string) error) error {
	starts, err := parts.labelStarts(ctx)
	if err != nil {
		return err
	}
	v := validation{system: s, parts: parts, visit: visit}
	return v.folds(ctx, starts, sum.New(s.Design))
}

// labelStarts returns where each label starts in ByLabel, and where the last ends.
func (s Selection) labelStarts(ctx context.Context) (starts []int, err error) {
	label := ""
	err = walk(ctx, s.ByLabel, 0, s.ByLabel.Len(), func(i int, part Part) error {
		if part.labelled() && part.Label != label {
			label = part.Label
			starts = append(starts, i)
		}
		return nil
	})
	return append(starts, s.ByLabel.Len()), err
}

// validation is one walk over the folds.
type validation struct {
	system *System
	parts  Selection
	visit  func(training *System, held *sum.Sum, label string) error
}

// folds holds out each of the labels between some starts, given the sum of the
// labels outside them, which it uses up. Halving the labels reaches each
// complement by additions alone, in G·log G of them.
func (v *validation) folds(ctx context.Context, starts []int, others *sum.Sum) error {
	if len(starts) == 2 {
		return v.fold(ctx, starts, others)
	}
	middle := (len(starts) - 1) / 2
	halves := [2][]int{starts[:middle+1], starts[middle:]}
	for i, training := range [2]*sum.Sum{others.Clone(), others} {
		if _, err := v.add(ctx, training, halves[1-i]); err != nil {
			return err
		}
		if err := v.folds(ctx, halves[i], training); err != nil {
			return err
		}
	}
	return nil
}

// add adds the labels between some starts to a sum, and returns the last of them.
func (v *validation) add(ctx context.Context, total *sum.Sum, starts []int) (label string, err error) {
	err = walk(ctx, v.parts.ByLabel, starts[0], starts[len(starts)-1], func(_ int, part Part) error {
		if !part.labelled() {
			return nil
		}
		label = part.Label
		return total.AddScaled(part.Sum, v.parts.Decay(part.Step))
	})
	return label, err
}

func (v *validation) fold(ctx context.Context, starts []int, training *sum.Sum) error {
	e := v.system
	held := sum.New(e.Design)
	label, err := v.add(ctx, held, starts)
	if err != nil {
		return err
	}
	// The training rows are weighted already, so they count as one step. They keep
	// the fit's constants, so that a penalty and an error mean the same in every fold.
	others := Selection{Tally: NewTally(e.Design, v.parts.halfLife), scalings: e.scalings}
	if err := others.Add(0, training); err != nil {
		return err
	}
	system, err := NewSystem(ctx, e.Design, e.Model, others)
	if err != nil {
		return err
	}
	if e.units != nil {
		system.Standardise()
	}
	return v.visit(system, held, label)
}
