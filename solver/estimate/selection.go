package estimate

import (
	"cmp"
	"context"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Part is the sum of one step and label of a group.
type Part struct {
	Step  int64
	Label string
	Sum   *sum.Sum
}

// A List is parts that need not all be in memory. It serves one goroutine.
type List interface {
	Len() int
	At(i int) (Part, error)
}

// Parts is a List in memory.
type Parts []Part

// Len implements List.
func (p Parts) Len() int { return len(p) }

// At implements List.
func (p Parts) At(i int) (Part, error) { return p[i], nil }

// Walks says in which orders a fit goes over its parts again, once it has their total.
type Walks struct{ Labels, Steps bool }

// Selection is what a read uses of one group.
type Selection struct {
	*Tally
	Group  string
	Labels int   // the partition labels that have rows
	Ahead  int64 // the rows left out for being ahead of the clock

	// ByLabel and ByStep list the tally's parts in those orders. One that the
	// read's Walks do not ask for may be nil.
	ByLabel, ByStep List
	// Effects are what a pass found. Without them, a system absorbs nothing but labels.
	Effects *Effects
	// Like may be the coding of another fit. One with the same levels spares this one listing its columns.
	Like *Coding

	// Start may be the variances of an earlier fit of the group.
	Start    Variances
	scalings scalings // if they are not to be those of its own rows
	// Format2 says that the sum has a record which that format stored.
	Format2 bool
}

// Select applies the window to one group's parts.
func (w Window) Select(d *design.Design, parts sum.Parts) (Selection, error) {
	keys := parts.SortedKeys()
	horizon, newest := w.Horizon(), int64(design.NoStep)
	for _, key := range keys {
		if key.Group != keys[0].Group {
			return Selection{}, refusal.New(refusal.BadOptions, "Solve takes the parts of one group; split them with Parts.Groups")
		}
		if err := d.CheckCompatible(parts[key].Design()); err != nil {
			return Selection{}, err
		}
		if key.Step <= horizon && parts[key].Rows() > 0 { // a skipped row moves no window
			newest = max(newest, key.Step)
		}
	}
	s := Selection{Tally: w.NewTally(d, newest)}
	oldest := w.Oldest(newest)
	var used Parts
	for _, key := range keys {
		s.Group = key.Group
		if key.Step > horizon && w.AsOf == nil {
			s.Ahead += parts[key].Rows()
		}
		if key.Step != design.NoStep && (key.Step < oldest || key.Step > horizon) {
			continue
		}
		if err := parts[key].CheckRange(); err != nil {
			return Selection{}, err
		}
		used = append(used, Part{key.Step, key.Label, parts[key]})
	}
	byStep := slices.Clone(used)
	slices.SortStableFunc(byStep, func(a, b Part) int { return cmp.Compare(a.Step, b.Step) })
	s.ByLabel, s.ByStep = used, byStep
	err := s.AddUp(context.Background())
	return s, err
}

// AddUp adds the parts in ByLabel to the tally, and counts their labels.
func (s *Selection) AddUp(ctx context.Context) error {
	label := ""
	return walk(ctx, s.ByLabel, 0, s.ByLabel.Len(), func(_ int, part Part) error {
		if part.labelled() && part.Label != label {
			label = part.Label
			s.Labels++
		}
		return s.Add(part.Step, part.Sum)
	})
}

// WorkspaceBytes estimates the memory that solving the selection takes.
func (s Selection) WorkspaceBytes() int64 {
	total := s.Total(1)
	if len(s.design.Model.Random) > 0 {
		return WorkspaceBytes(total) + int64(s.Labels)*randomBytes(s.design.Model, total)
	}
	if !s.design.Model.Absorbs() || !s.design.SumsLabels() {
		return WorkspaceBytes(total)
	}
	return WorkspaceBytes(total) + int64(s.Labels)*int64(32+16*total.Width())
}

func (p Part) labelled() bool { return p.Label != "" && p.Sum.Rows() > 0 }

func walk(ctx context.Context, parts List, from, to int, visit func(i int, part Part) error) error {
	for i := from; i < to; i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		part, err := parts.At(i)
		if err != nil {
			return err
		}
		if err := visit(i, part); err != nil {
			return err
		}
	}
	return nil
}

// EachPart visits the parts that have rows, in order of their steps. It needs
// Walks.Steps. A part's weight in the fit is the Decay of its step.
func (s Selection) EachPart(ctx context.Context, visit func(Part) error) error {
	return walk(ctx, s.ByStep, 0, s.ByStep.Len(), func(_ int, part Part) error {
		if part.Sum.Rows() == 0 {
			return nil
		}
		return visit(part)
	})
}

// EachLabelledPart visits those that have rows. It needs Walks.Labels.
func (s Selection) EachLabelledPart(ctx context.Context, visit func(Part) error) error {
	return walk(ctx, s.ByLabel, 0, s.ByLabel.Len(), func(_ int, part Part) error {
		if !part.labelled() {
			return nil
		}
		return visit(part)
	})
}

// EachLabel visits, in order, each label's decayed total, which must not be
// changed. It needs Walks.Labels.
func (s Selection) EachLabel(ctx context.Context, visit func(label string, total *sum.Sum) error) error {
	var label string
	var total *sum.Sum
	var owned bool
	finish := func() error {
		if total == nil {
			return nil
		}
		return visit(label, total)
	}
	err := walk(ctx, s.ByLabel, 0, s.ByLabel.Len(), func(_ int, part Part) error {
		if !part.labelled() {
			return nil
		}
		decay := s.Decay(part.Step)
		if part.Label != label {
			if err := finish(); err != nil {
				return err
			}
			label, total, owned = part.Label, part.Sum, false
			if decay == 1 {
				return nil
			}
			total, owned = sum.New(s.design), true
		}
		if !owned {
			total, owned = total.Clone(), true
		}
		return total.AddScaled(part.Sum, decay)
	})
	if err != nil {
		return err
	}
	return finish()
}
