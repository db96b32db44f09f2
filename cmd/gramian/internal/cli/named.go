package cli

import (
	"iter"
	"maps"
	"slices"

	"example.com/gramian/cmd/gramian/internal/command"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// keepNamed keeps the named coefficients, or all without names. Levels come and go
// with time, so a name is known to be wrong only at the end.
func keepNamed(names []string, fits iter.Seq2[*pb.Summary, error]) iter.Seq2[*pb.Summary, error] {
	if len(names) == 0 {
		return fits
	}
	return func(yield func(*pb.Summary, error) bool) {
		n := namer{names: names, wanted: map[string]bool{}, found: map[string]bool{}}
		for s, err := range fits {
			if err != nil {
				yield(s, err)
				return
			}
			for _, c := range slices.Concat(s.Coefficients, s.Contrasts) {
				n.meet(s, c.Name)
			}
			unwanted := func(c *pb.Coefficient) bool { return !n.wanted[c.Name] }
			s.Coefficients, s.Contrasts = slices.DeleteFunc(s.Coefficients, unwanted), slices.DeleteFunc(s.Contrasts, unwanted)
			s.CovarianceMatrix = nil // it no longer matches the coefficients
			if len(s.Coefficients)+len(s.Contrasts) > 0 && !yield(s, nil) {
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

// meet decides on one of a summary's coefficients, when it is first seen.
func (n *namer) meet(s *pb.Summary, coefficient string) {
	if _, known := n.wanted[coefficient]; known {
		return
	}
	n.wanted[coefficient] = false
	for _, name := range n.names {
		if name == coefficient || n.standsFor(s, name, coefficient) {
			n.wanted[coefficient], n.found[name] = true, true
		}
	}
}

// standsFor reports whether a name is another spelling of a coefficient, or of its term.
func (n *namer) standsFor(s *pb.Summary, name, coefficient string) bool {
	if n.solved == nil {
		var err error
		if n.solved, err = formula.Parse(s.Formula, formula.Config{}); err != nil {
			return false // it has a basis that only its server knows
		}
	}
	typed, ok := n.solved.Find(name, formula.Config{})
	if !ok {
		return false
	}
	if slices.ContainsFunc(s.Coefficients, func(c *pb.Coefficient) bool { return c.Name == typed.Coefficient }) {
		return typed.Coefficient == coefficient
	}
	own, ok := n.solved.Find(coefficient, formula.Config{})
	return ok && typed.Whole && own.Term == typed.Term
}
