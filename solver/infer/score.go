package infer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/refusal"
)

// Fits holds the outcome of solving groups, by their keys. The key of a model
// without groups is "".
type Fits map[string]Outcome

// Outcome is a group's fit, or why it has none. With neither, there is no such group.
type Outcome struct {
	Fit     *Fit
	Failure *refusal.Error
}

// NotSolved returns the message about a group, of a design with or without others, that has a Failure.
func NotSolved(d *design.Design, failure *refusal.Error) string {
	if len(d.Spec().GroupBy) == 0 {
		return "the model was not solved: " + failure.Message
	}
	return "this group was not solved: " + failure.Message
}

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

// scorer walks a share of a table, and evaluates its rows under their groups' fits, a block at a time.
type scorer struct {
	share
	fits Fits
	*buffers
	problems []Problem
	// unmatchedRows counts the rows that their group's fit cannot have had.
	unmatchedRows int64

	// The current block.
	estimate.Rows
	start    int        // the frame's first row, in the share's order
	run      design.Run // within the frame
	fit      *Fit
	answered []bool // by row: it has no problem so far
	limits   []float64
}

type buffers struct {
	frame     design.Frame
	scratch   arena.Arena
	workspace estimate.Workspace
}

var pooledBuffers = sync.Pool{New: func() any { return new(buffers) }}

// release keeps the buffers for another table, and lets go of this one.
func (b *buffers) release() {
	b.frame = design.Frame{Scratch: b.frame.Scratch}
	b.workspace.Forget()
	pooledBuffers.Put(b)
}

// row returns where the block's ith row is in the table.
func (s *scorer) row(i int) int { return s.place(s.start + s.run.From + i) }

// forAnswered visits the rows that have no problem, by their places in the block and in the table.
func (s *scorer) forAnswered(visit func(i, row int)) {
	for i, answered := range s.answered {
		if answered {
			visit(i, s.row(i))
		}
	}
}

// refuse gives the block's ith row a problem.
func (s *scorer) refuse(i int, reason Reason, format string, args ...any) {
	s.answered[i] = false
	s.problems = append(s.problems, Problem{s.row(i), reason, fmt.Sprintf(format, args...)})
}

// refuseUnmatched is refuse for a row that cannot have been fitted.
func (s *scorer) refuseUnmatched(i int, reason Reason, format string, args ...any) {
	s.unmatchedRows++
	s.refuse(i, reason, format, args...)
}

// each calls visit for every block that has a fit, once the rows that it cannot evaluate have their problems.
func (s *scorer) each(ctx context.Context, visit func()) error {
	s.buffers = pooledBuffers.Get().(*buffers)
	defer s.release()
	var chosen design.Buffer
	size := s.design.ListingChunkRows(s.table, min(s.design.ChunkRows(), mostFrameRows))
	for s.start = s.from; s.start < s.to; s.start += size {
		end := min(s.start+size, s.to)
		if s.order == nil {
			s.frame.Load(s.design, s.needs, s.table, s.start, end)
		} else {
			chosen.Reset()
			chosen.Gather(s.table, s.needs.Inputs, s.order[s.start:end], end-s.start)
			s.frame.Load(s.design, s.needs, chosen.Table(), 0, end-s.start)
		}
		for s.run.To = 0; s.run.To < s.frame.Rows; {
			if err := ctx.Err(); err != nil {
				return err
			}
			s.nextBlock(visit)
		}
	}
	return nil
}

// A frame of so many rows is still in the cache when its blocks read it.
const mostFrameRows = 4096

// blockRows keeps a block in the cache, and a cancellation prompt.
func blockRows(f *Fit) int {
	const cachedValues, least, most = 1 << 18, 64, 1024
	if f == nil {
		return most
	}
	return min(max(cachedValues/(len(f.estimate.Columns)+1)&^(least-1), least), most)
}

// nextBlock takes the rows after the current ones, as far as they have one group.
func (s *scorer) nextBlock(visit func()) {
	s.run = design.Run{From: s.run.To}
	group := s.groupOf(s.row(0))
	var outcome Outcome
	if group >= 0 {
		s.run.Key.Group = s.groups[group]
		outcome = s.fits[s.run.Key.Group]
	}
	n := min(blockRows(outcome.Fit), s.frame.Rows-s.run.From)
	if s.groupOf(s.row(n-1)) != group {
		n = sort.Search(n, func(i int) bool { return s.groupOf(s.row(i)) != group })
	}
	s.run.To, s.fit = s.run.From+n, outcome.Fit
	if !s.admit(outcome.Failure) {
		return
	}
	s.load(s.fit.estimate.Evaluate(&s.frame, s.run, &s.scratch))
	cold := s.checkLevels()
	visit()
	block := s.run
	for _, row := range cold {
		s.scratch.Reset()
		s.run.From, s.run.To, s.answered = row, row+1, append(s.answered[:0], true)
		s.load(s.fit.estimate.EvaluateWithPrior(&s.frame, row, &s.scratch))
		visit()
	}
	s.run = block
}

func (s *scorer) load(rows estimate.Rows) { s.Rows, s.limits = rows, nil }

// admit starts the block, and reports whether its group has a fit that can evaluate rows.
func (s *scorer) admit(failure *refusal.Error) bool {
	s.scratch.Reset()
	s.answered = append(s.answered[:0], make([]bool, s.run.To-s.run.From)...)
	f := s.fit
	usable := failure == nil && f != nil && f.answers()
	for i := range s.answered {
		row := s.run.From + i
		switch fault := s.frame.Fault(row).Kind; {
		case fault != design.Sound:
			s.refuse(i, reasonOf(fault), "%s", s.frame.Explain(row).Message)
		case failure != nil:
			s.refuse(i, NotEstimable, "%s", NotSolved(s.design, failure))
		case f == nil:
			s.refuseUnmatched(i, UnknownGroup, "the model has no group %.80q", design.GroupValues(s.run.Key.Group))
		case s.frame.Steps != nil && (s.frame.Steps[row] < f.sample.firstStep || s.frame.Steps[row] > f.sample.lastStep):
			s.refuse(i, NotFitted, "the row's time is outside the steps that were fitted")
		case !usable:
			s.refuseUnmatched(i, NotEstimable, "the fit has no rows")
		default:
			s.answered[i] = true
		}
	}
	return usable
}

func reasonOf(fault design.FaultKind) Reason {
	switch fault {
	case design.Missing:
		return MissingValue
	case design.ZeroWeight:
		return NotFitted
	}
	return InvalidValue
}

// checkLevels takes out the rows with unseen levels, and returns those of them that the prior answers, within the frame.
func (s *scorer) checkLevels() (cold []int) {
	for i, unseen := range s.Unseen {
		switch {
		case unseen == nil || !s.answered[i]:
		case unseen.Like != "":
			s.refuseUnmatched(i, UnseenLevel, "no fitted row has %.80q in column %q, which may be another spelling of %.80q", unseen.Level, unseen.Column, unseen.Like)
		case s.fit.plan.ColdStart:
			s.answered[i], cold = false, append(cold, s.run.From+i)
		default:
			s.refuseUnmatched(i, UnseenLevel, "no fitted row has %.80q in column %q", unseen.Level, unseen.Column)
		}
	}
	return cold
}

// checkEstimable takes out the rows whose values the fit leaves open, under the given relations. One
// that goes with the separated rows is offered its limit first, and has no problem if that is accepted.
func (s *scorer) checkEstimable(relations [][]dd.Float, accept func(i int, limit float64) bool) {
	breaches := s.Breaches(relations)
	if breaches == nil && s.Disconnected == nil {
		return
	}
	for i, answered := range s.answered {
		disconnected := s.Disconnected != nil && s.Disconnected[i]
		if !answered || !disconnected && breaches.Of(i) == nil {
			continue
		}
		switch limit := s.limit(i); {
		case vec.Finite(limit) && accept(i, limit):
			s.answered[i] = false
		case disconnected:
			s.refuseUnmatched(i, NotEstimable, "the fitted rows do not connect this row's levels of %s, so the sum of their effects is not known", s.fit.estimate.Model.EffectNames())
		default:
			s.refuseUnmatched(i, NotEstimable, "the value depends on the coefficient of %s, which is aliased", breaches[i].Name)
		}
	}
}

func sortByRow(problems []Problem) {
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Row, b.Row) })
}

// nans returns n values that are undefined until they are set.
func nans(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }
