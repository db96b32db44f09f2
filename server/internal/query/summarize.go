package query

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// Summary is a group's summary, or why it has none. With neither, there is no such group.
type Summary struct {
	Key     string
	Solved  *infer.Summary
	Failure *refusal.Error
}

// Page says which summaries are wanted.
type Page struct {
	ModelID, UID string             // an empty uid matches any
	Options      *gramianv1.Options // over the model's defaults
	Groups       []*gramianv1.Group // empty for all
	From         string             // the least key
	Limit        int
	Details      infer.Details // that the summaries must have
	Current      bool          // whatever the options' max_staleness
	Bytes        int           // about how many the summaries may take, encoded
}

// PageEnd says which model answered, and from which key to go on: "" after the last group.
type PageEnd struct {
	UID     string
	Version int64
	Next    string
}

var errMovedOn = errors.New("the model has changed")

// Summarize encodes the summaries of a page on all cores, and offers them to accept in order,
// until it declines one. All are of one version: a page that is too large to load
// at once ends early if the model changes meanwhile.
func Summarize[T any](
	ctx context.Context, r *Reader, page Page, mem *budget.Lease, encode func(*model.Definition, Summary) T, accept func(T) (bool, error),
) (PageEnd, error) {
	end := PageEnd{Next: page.From}
	var version int64 // of the last batch's snapshot
	var after string  // the first group that the batch does not have
	load := func(s *Snapshot) (*batch, error) {
		if end.UID != "" && (end.UID != s.Definition.UID || version != s.Version) {
			return nil, errMovedOn
		}
		p, states, err := s.pageStates(page)
		if err != nil {
			return nil, err
		}
		b, err := p.load(s, states[:min(len(states), page.groupsAtMost(p.def))], r.sliceBytes())
		if err != nil {
			return b, err
		}
		after = ""
		if len(b.groups) < len(states) {
			after = states[len(b.groups)].Key
		}
		b.uncached = len(states) > groupsAtOnce
		return b, nil
	}
	for full := false; ; {
		err := r.read(ctx, page.ModelID, page.UID, mem, load, func(b *batch) error {
			return b.each(ctx, groupsAtOnce, func(fits []groupFit) (bool, error) {
				version = b.seen.version
				end = PageEnd{UID: b.def.UID, Version: min(b.answeredVersion(), cmp.Or(end.Version, version)), Next: after}
				summaries, err := summarize(ctx, fits, page.Details, func(s Summary) T { return encode(b.def, s) })
				if err != nil {
					return false, err
				}
				for i, summary := range summaries {
					if accepted, err := accept(summary); !accepted || err != nil {
						end.Next, full = fits[i].key, true
						return false, err
					}
					page.Limit--
				}
				return true, nil
			})
		})
		if errors.Is(err, errMovedOn) {
			return end, nil
		}
		if err != nil {
			return end, err
		}
		if full || page.Limit == 0 || end.Next == "" {
			return end, nil
		}
		page.From = end.Next
	}
}

// groupsAtMost is about how many summaries could fit in the page.
func (p Page) groupsAtMost(d *model.Definition) int {
	return min(p.Limit, 1+p.Bytes/(128+64*d.Design.FixedWidth))
}

// pageStates lists the groups that could be in a page, and one more.
func (s *Snapshot) pageStates(page Page) (*plan, []store.GroupState, error) {
	p, err := s.reader.planWith(s.Definition, s.Definition.Defaults, page.Options)
	if err != nil {
		return nil, nil, err
	}
	if page.Current {
		p.options.MaxStaleness = 0
	}
	wanted, err := s.Definition.GroupKeys(page.Groups)
	if err != nil {
		return nil, nil, err
	}
	states, err := p.states(s, wanted, page.From, page.groupsAtMost(p.def)+1)
	return p, states, err
}

func summarize[T any](ctx context.Context, fits []groupFit, details infer.Details, encode func(Summary) T) ([]T, error) {
	summaries := make([]T, len(fits))
	_, err := inParallel(ctx, len(fits), func() bool { return false }, func(i int) error {
		summaries[i] = encode(fits[i].summary(details))
		return nil
	})
	return summaries, err
}

func unencoded(s Summary) Summary { return s }

func (g groupFit) summary(details infer.Details) Summary {
	s := Summary{Key: g.key, Failure: g.Failure}
	if g.Fit != nil {
		s.Solved = g.Fit.SummaryWith(details)
	}
	return s
}

// SummarizeParts solves parts that are in no store, under the definition's
// defaults, and hands each the summaries in order.
func (r *Reader) SummarizeParts(ctx context.Context, d *model.Definition, parts sum.Parts, records multipass.Records, mem *budget.Lease, each func(Summary) error) error {
	groups := map[string]sum.Parts{"": parts}
	if d.Grouped() {
		groups = parts.Groups()
		delete(groups, "")
	}
	p := r.newPlan(d, d.Defaults)
	for keys := slices.Sorted(maps.Keys(groups)); len(keys) > 0; {
		pool := &solvePool{plan: p, mem: mem}
		fits, err := pool.solveSome(ctx, min(len(keys), groupsAtOnce), func(i int, w *workspace) (groupFit, error) {
			outcome, err := p.outcome(p.solveParts(ctx, w, groups[keys[i]], records[keys[i]]))
			return groupFit{keys[i], outcome}, err
		})
		if err != nil {
			return err
		}
		summaries, err := summarize(ctx, fits, infer.AllDetails, unencoded)
		if err != nil {
			return err
		}
		mem.GiveBack(pool.kept.Load())
		for _, summary := range summaries {
			if err := each(summary); err != nil {
				return err
			}
		}
		keys = keys[len(fits):]
	}
	return nil
}

// solveParts solves one group's parts, and keeps its fit counted.
func (p *plan) solveParts(ctx context.Context, w *workspace, parts sum.Parts, record []byte) (*infer.Fit, error) {
	selection, err := p.window.Select(p.def.Design, parts)
	if err != nil {
		return nil, err
	}
	if err := w.reserve(ctx, selection.WorkspaceBytes()+int64(len(record))); err != nil { // with the Record, decoded
		return nil, err
	}
	fit, err := w.solve(ctx, selection, record)
	if err != nil {
		return nil, err
	}
	return fit, w.keep(ctx, fit)
}
