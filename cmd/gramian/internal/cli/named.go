package cli

import (
	"iter"
	"maps"
	"slices"

	"example.com/gramian/cmd/gramian/internal/command"
	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// keepNamed keeps the named coefficients, or all without names. Levels come and go
// with time, so a name is known to be wrong only at the end.
// Narrow deletes the others from some fits, and reports whether any are left.
func keepNamed[T any](names []string, fits iter.Seq2[*T, error], narrow func(*namer, *T) bool) iter.Seq2[*T, error] {
	if len(names) == 0 {
		return fits
	}
	return func(yield func(*T, error) bool) {
		n := namer{names: names, wanted: map[string]bool{}, found: map[string]bool{}}
		for s, err := range fits {
			if err != nil {
				yield(s, err)
				return
			}
			if narrow(&n, s) && !yield(s, nil) {
				return
			}
		}
		for _, name := range names {
			if len(n.wanted) > 0 && !n.found[name] {
				yield(nil, command.BadInput("the model has no coefficient %q%s", name, command.DidYouMean(name, slices.Sorted(maps.Keys(n.wanted)))))
				return
			}
		}
	}
}

// namer matches the names that a user typed with those in summaries.
type namer struct {
	names  []string
	solved *formula.Formula
	wanted map[string]bool // by each name that a summary has had
	found  map[string]bool // by typed name
}

func (n *namer) narrowSummary(s *pb.Summary) bool {
	var terms []string
	for _, c := range slices.Concat(s.Coefficients, s.Contrasts) {
		terms = append(terms, c.Name)
	}
	for _, component := range report.Components(s) {
		terms = append(terms, component.Name)
	}
	someWanted := n.meet(s.Formula, terms)
	unwanted := func(c *pb.Coefficient) bool { return !n.wanted[c.Name] }
	s.Coefficients, s.Contrasts = slices.DeleteFunc(s.Coefficients, unwanted), slices.DeleteFunc(s.Contrasts, unwanted)
	noneWanted := func(part *pb.Summary) bool {
		return !slices.ContainsFunc(report.Components(part), func(e report.Entry) bool { return n.wanted[e.Name] })
	}
	s.RandomEffects = slices.DeleteFunc(s.RandomEffects, func(r *pb.RandomEffect) bool { return noneWanted(&pb.Summary{RandomEffects: []*pb.RandomEffect{r}}) })
	s.Smooths = slices.DeleteFunc(s.Smooths, func(m *pb.Smooth) bool { return noneWanted(&pb.Summary{Smooths: []*pb.Smooth{m}}) })
	s.CovarianceMatrix = nil // it no longer matches the coefficients
	return someWanted
}

// narrowTable needs the field "formula".
func (n *namer) narrowTable(t *pb.Table) bool {
	var solved string
	var terms []string
	for _, c := range t.Columns {
		if c.Name == "formula" {
			solved = c.Strings[0]
		} else if term := report.TermOf(c); term != "" {
			terms = append(terms, term)
		}
	}
	someWanted := n.meet(solved, terms)
	t.Columns = slices.DeleteFunc(t.Columns, func(c *pb.Column) bool {
		term := report.TermOf(c)
		return term != "" && !n.wanted[term]
	})
	return someWanted
}

// meet decides on each of a fit's coefficients when it is first seen, and reports whether any is wanted.
func (n *namer) meet(solved string, coefficients []string) bool {
	for _, coefficient := range coefficients {
		if _, known := n.wanted[coefficient]; known {
			continue
		}
		n.wanted[coefficient] = false
		for _, name := range n.names {
			if name == coefficient || n.standsFor(solved, coefficients, name, coefficient) {
				n.wanted[coefficient], n.found[name] = true, true
			}
		}
	}
	return slices.ContainsFunc(coefficients, func(c string) bool { return n.wanted[c] })
}

// standsFor reports whether a name is another spelling of a coefficient, or of its term.
func (n *namer) standsFor(solved string, coefficients []string, name, coefficient string) bool {
	if n.solved == nil {
		var err error
		if n.solved, err = formula.Parse(solved, formula.Config{}); err != nil {
			return false // it has a basis that only its server knows
		}
	}
	typed, ok := n.solved.Find(name, formula.Config{})
	if !ok {
		return false
	}
	if slices.Contains(coefficients, typed.Coefficient) {
		return typed.Coefficient == coefficient
	}
	own, ok := n.solved.Find(coefficient, formula.Config{})
	return ok && typed.Whole && own.Term == typed.Term
}
