package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
)

// Bounds are the least and the greatest value of a coefficient. Each is none if nil or infinite.
type Bounds struct{ Lower, Upper *float64 }

func (b Bounds) interval() linalg.Interval {
	lower, upper := *cmp.Or(b.Lower, new(math.Inf(-1))), *cmp.Or(b.Upper, new(math.Inf(1)))
	return linalg.Interval{Lower: lower + 0, Upper: upper + 0} // which makes −0 into 0
}

// bounded reports whether any bound is finite.
func (o Options) bounded() bool {
	for _, b := range o.Bounds {
		if b.interval() != linalg.Everything {
			return true
		}
	}
	return false
}

// BoundsLevels reports whether some bound may name a level, which only the rows can confirm.
func (o Options) BoundsLevels() bool {
	return slices.ContainsFunc(o.boundNames(), func(name string) bool { return strings.Contains(name, "[") })
}

func (o Options) boundNames() []string { return slices.Sorted(maps.Keys(o.Bounds)) }

// boundsKey is equal for equal bounds. It is short, since every record holds it.
func (o Options) boundsKey() string {
	if !o.bounded() {
		return ""
	}
	var text []byte
	for _, name := range o.boundNames() {
		text = fmt.Appendf(text, "%q%v", name, o.Bounds[name].interval())
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func (o Options) checkBounds() error {
	for _, name := range o.boundNames() {
		switch b := o.Bounds[name].interval(); {
		case !(math.IsInf(b.Lower, -1) || math.Abs(b.Lower) <= design.MaxValue):
			return refusal.New(refusal.BadOptions, "the lower bound of %q must be from %g to %g, or absent, not %v", name, -design.MaxValue, design.MaxValue, b.Lower)
		case !(math.IsInf(b.Upper, 1) || math.Abs(b.Upper) <= design.MaxValue):
			return refusal.New(refusal.BadOptions, "the upper bound of %q must be from %g to %g, or absent, not %v", name, -design.MaxValue, design.MaxValue, b.Upper)
		case b.Lower > b.Upper:
			return refusal.New(refusal.BadOptions, "the lower bound of %q, %v, is above its upper bound, %v", name, b.Lower, b.Upper)
		}
	}
	return nil
}

// bound puts the estimator within the bounds, once the plan has its model.
func (p *Plan) bound() error {
	if len(p.Bounds) == 0 {
		return nil
	}
	box, err := p.box()
	if err != nil || !p.bounded() {
		return err
	}
	switch e := p.Estimator.(type) {
	case estimate.LeastSquares:
		p.Estimator = estimate.Lasso{Box: box}
	case estimate.Ridge:
		p.Estimator = estimate.Lasso{Box: box, Ridge: e.Penalty}
	case estimate.Lasso:
		e.Box = box
		p.Estimator = e
	case estimate.LassoCV:
		e.Box = box
		p.Estimator = e
	}
	return nil
}

// box refuses a name that no rows could give a meaning. It passes over those that only a sub-model lacks.
func (p *Plan) box() (*estimate.Box, error) {
	box := &estimate.Box{Terms: map[int]linalg.Interval{}, Coefficients: map[string]linalg.Interval{}}
	own, whole, named := newNames(p.Model), newNames(p.Design.Model), map[meaning]string{}
	for _, name := range p.boundNames() {
		m, ok := own.find(name)
		if !ok {
			if _, ok := whole.find(name); !ok && p.Design.Settled() { // until then, any column may turn out to have levels
				return nil, refusal.New(refusal.BadOptions, "a bound names %q, which is neither a coefficient nor a term of %s", name, p.Model.Brief)
			}
			continue
		}
		if other, twice := named[m]; twice {
			return nil, refusal.New(refusal.BadOptions, "the bounds of %q and %q are of the same coefficients; give one", other, name)
		}
		named[m] = name
		if m.coefficient == "" {
			box.Terms[m.term] = p.Bounds[name].interval()
		} else {
			box.Coefficients[m.coefficient] = p.Bounds[name].interval()
		}
	}
	return box, nil
}

// A meaning is a coefficient, or else a term.
type meaning struct {
	coefficient string
	term        int
}

// names reads those of a model. Its map spares a search of thousands of terms for each of them.
type names struct {
	*design.Model
	terms estimate.NameIndex
}

func newNames(m *design.Model) names {
	n := names{m, estimate.NameIndex{}}
	for i, t := range m.Terms {
		n.terms[formula.Unspaced(t.Name)] = i
	}
	for i, t := range m.Terms {
		n.terms[t.Name] = i
	}
	return n
}

func (n names) find(name string) (meaning, bool) {
	if term, ok := n.terms.Find(name); ok {
		return meaning{term: term}, true
	}
	if respelt, ok := n.Respell(name); ok {
		name = respelt
	}
	if n.CouldHave(name) {
		return meaning{coefficient: name}, true
	}
	term := n.FindTerm(name)
	return meaning{term: term}, term >= 0
}
