package infer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
)

// Fits holds the outcome of solving groups, by their keys. The key of a model
// without groups is "".
type Fits map[string]Outcome

// Outcome is a group's fit, or why it has none. With neither, there is no such group.
type Outcome struct {
	Fit     *Fit
	Failure *design.Error
}

// NotSolved starts the message about a group that has a Failure.
const NotSolved = "this group was not solved: "

// Only is the Fits of a model that has no group but this fit's.
func (f *Fit) Only() Fits { return Fits{f.sample.group: {Fit: f}} }

// Problem says why a row has no answer.
type Problem struct {
	Row     int
	Reason  Reason
	Message string
}

// Reason is the cause of a Problem.
type Reason int

// The causes of a Problem.
const (
	MissingValue Reason = iota + 1
	UnseenLevel         // the fit has no rows with this level
	NotEstimable        // the row breaks a relation that held among the fitted columns
	UnknownGroup
	InvalidValue // infinite, outside a transform's domain, or text for a number
	NotFitted    // Diagnose only: of weight 0, or outside the window
)

// scorer walks a table and evaluates each row under its group's fit.
type scorer struct {
	design *design.Design
	fits   Fits
	frame  design.Frame
	// unmatchedRows counts the rows that their group's fit cannot have had.
	unmatchedRows int64

	// The current row.
	estimate.Row
	row int // within the frame
	fit *Fit
}

func (s *scorer) problem(reason Reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// each calls visit for every row that its fit can evaluate, and returns the
// problems of the others and those that visit finds.
func (s *scorer) each(ctx context.Context, n design.Needs, table *design.BoundTable, visit func(row int) *Problem) (problems []Problem, err error) {
	for from, size := 0, s.design.ChunkRows(); from < table.Rows; from += size {
		s.frame.Load(s.design, n, table, from, min(from+size, table.Rows))
		for s.row = 0; s.row < s.frame.Rows; s.row++ {
			if s.row%256 == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			p := s.evaluate()
			if p == nil {
				p = visit(from + s.row)
			}
			if p != nil {
				p.Row = from + s.row
				problems = append(problems, *p)
			}
		}
	}
	return problems, nil
}

// evaluate finds the current row's fit, and loads the row into its columns.
func (s *scorer) evaluate() *Problem {
	if p := s.faultProblem(); p != nil {
		return p
	}
	key := s.frame.PartKey(s.row)
	outcome := s.fits[key.Group]
	s.fit = outcome.Fit
	switch f := s.fit; {
	case outcome.Failure != nil:
		return s.problem(NotEstimable, "%s%s", NotSolved, outcome.Failure.Message)
	case f == nil:
		s.unmatchedRows++
		return s.problem(UnknownGroup, "the model has no group %.80q", design.GroupValues(key.Group))
	case s.frame.Steps != nil && (key.Step < f.sample.firstStep || key.Step > f.sample.lastStep):
		return s.problem(NotFitted, "the row's time is outside the steps that were fitted")
	case f.estimate.Rows == 0 && (!f.estimate.HasPrior || f.estimate.Model.Absorbs()):
		s.unmatchedRows++
		return s.problem(NotEstimable, "the fit has no rows")
	}
	unseen := s.Load(s.fit.estimate, &s.frame, s.row)
	switch {
	case unseen == nil:
	case unseen.Like != "":
		s.unmatchedRows++
		return s.problem(UnseenLevel, "no fitted row has %.80q in column %q, which may be another spelling of %.80q", unseen.Level, unseen.Column, unseen.Like)
	case s.fit.plan.ColdStart:
		s.LoadWithPrior(s.fit.estimate, &s.frame, s.row)
	default:
		s.unmatchedRows++
		return s.problem(UnseenLevel, "no fitted row has %.80q in column %q", unseen.Level, unseen.Column)
	}
	return nil
}

func (s *scorer) faultProblem() *Problem {
	reason := InvalidValue
	switch s.frame.Fault(s.row).Kind {
	case design.Sound:
		return nil
	case design.Missing:
		reason = MissingValue
	case design.ZeroWeight:
		reason = NotFitted
	}
	return s.problem(reason, "%s", s.frame.Explain(s.row).Message)
}

// checkEstimable holds the current row to the given relations.
func (s *scorer) checkEstimable(relations [][]dd.Float) *Problem {
	if s.Disconnected {
		s.unmatchedRows++
		return s.problem(NotEstimable, "the fitted rows do not connect this row's levels of %s, so the sum of their effects is not known", s.fit.estimate.Model.EffectNames())
	}
	if column, broken := s.Breaks(relations); broken {
		s.unmatchedRows++
		return s.problem(NotEstimable, "the value depends on the coefficient of %s, which is aliased", column)
	}
	return nil
}

// nans returns n values that are undefined until they are set.
func nans(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }
