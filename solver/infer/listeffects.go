package infer

import (
	"slices"
	"sort"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// EffectList has the levels of a random term's factor or of an absorbed effect. They are sorted
// as groups are: by the bytes of their first value, then by the second's.
type EffectList struct {
	Name    string
	Columns []string // of the data
	Terms   []string // that vary by level
	Levels  int

	key     func(i int) string // a GroupKey
	effects func(i int) (estimates, stdErrors []float64)
}

// LevelEffects is what one level adds to the coefficients.
type LevelEffects struct {
	Level     []string  // by column
	Estimates []float64 // by term
	StdErrors []float64 // given the coefficients; nil for an absorbed effect
}

// At returns the ith level.
func (l *EffectList) At(i int) LevelEffects {
	estimates, stdErrors := l.effects(i)
	return LevelEffects{design.GroupValues(l.key(i)), estimates, stdErrors}
}

// Search returns the place of the first level that has these values or comes after them.
func (l *EffectList) Search(level ...string) int {
	key := design.GroupKey(level...)
	return sort.Search(l.Levels, func(i int) bool { return l.key(i) >= key })
}

// HasEffects reports whether the fit has any to list.
func (f *Fit) HasEffects() bool {
	return f.estimate.Model.Absorbs() || len(f.estimate.Model.Random) > 0
}

// ListEffects lists the factor that a summary so names or, for "", the only one.
func (f *Fit) ListEffects(name string) (*EffectList, error) {
	var names []string
	for _, effect := range f.estimate.Model.Formula.Effects {
		names = append(names, effect.String())
	}
	for _, t := range f.estimate.Model.Random { // a model has only one of the two kinds
		names = append(names, t.Grouping.String())
	}
	name, err := chooseFactor(design.JoinLevels(nil, names), name)
	if err != nil {
		return nil, err
	}
	k := slices.Index(names, name)
	if len(f.estimate.Model.Random) > 0 {
		return f.randomList(k), nil
	}
	return f.absorbedList(k), nil
}

func chooseFactor(names []string, name string) (string, error) {
	switch {
	case slices.Contains(names, name):
		return name, nil
	case len(names) == 0:
		return "", refusal.New(refusal.BadOptions, "the formula has no random term, such as (1 | g), and no absorbed effect, such as | g; "+
			"the levels of other factors are among the coefficients")
	case name != "":
		return "", refusal.New(refusal.BadOptions, "the model has no effects of %.80q; it has those of %s", name, note.JoinNames(names))
	case len(names) > 1:
		return "", refusal.New(refusal.BadOptions, "the model has effects of %s; name one of them", note.JoinNames(names))
	}
	return names[0], nil
}
