package multipass

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

// job is the fits of all of a design's groups.
type job struct {
	plan   *plan.Plan
	rows   Rows
	groups map[string]sum.Parts
	room   Room

	mu      sync.Mutex
	records Records
}

func fitGroups(ctx context.Context, p *plan.Plan, rows Rows, groups map[string]sum.Parts) (Records, error) {
	maps.DeleteFunc(groups, func(_ string, parts sum.Parts) bool { return parts.Rows() == 0 })
	j := &job{plan: p, rows: rows, groups: groups, room: roomOf(ctx), records: Records{}}
	cohorts := intoCohorts(p.Design, groups, j.room.cohortBytes())
	if len(p.Design.Spec().GroupBy) > 0 {
		release, err := gather(ctx, p.Design, rows, cohorts, j.room)
		defer release()
		if err != nil {
			return nil, err
		}
	}
	// Those that are small have a core each, and the others then take all the cores in turn.
	isLarge := func(c *cohort) bool { return c.bytes() > j.room.heldBytes() }
	small := slices.DeleteFunc(slices.Clone(cohorts), isLarge)
	large := slices.DeleteFunc(cohorts, func(c *cohort) bool { return !isLarge(c) })
	for _, some := range [][]*cohort{small, large} {
		if err := j.fitCohorts(ctx, some); err != nil {
			return nil, j.locate(err)
		}
	}
	return j.records, nil
}

func (j *job) fitCohorts(ctx context.Context, cohorts []*cohort) error {
	most := int64(1)
	for _, c := range cohorts {
		most = max(most, c.bytes())
	}
	atOnce := max(1, min(len(cohorts), cores.Count(), int(j.room.Bytes/2/most)))
	return pass.InParallel(ctx, atOnce, len(cohorts), func(ctx context.Context, i int) error {
		return j.fitCohort(ctx, cohorts[i], cores.Count()/atOnce)
	})
}

func (j *job) fitCohort(ctx context.Context, c *cohort, workers int) error {
	d, rows := j.plan.Design, j.rows
	if len(d.Spec().GroupBy) > 0 {
		rows = c.take(d)
	}
	selections, tallies := map[string]estimate.Selection{}, map[string]*estimate.Tally{}
	for _, key := range c.keys {
		selected, err := j.plan.Steps(d).Select(d, j.groups[key])
		if err != nil {
			return err
		}
		selections[key], tallies[key] = selected, selected.Tally
	}
	if c.frameBytes > j.room.heldBytes() {
		key := c.keys[0]
		return j.fitGroup(ctx, pass.Stream(rows, tallies[key], workers), selections[key], workers)
	}

	memory := reservation{ctx: ctx}
	defer memory.release()
	if err := memory.add(c.frameBytes); err != nil {
		return err
	}
	held, err := pass.Hold(ctx, d, rows, tallies, workers)
	if err != nil {
		return err
	}
	for _, key := range c.keys {
		if err := j.fitGroup(ctx, held.Source(key, tallies[key], workers, j.room.cohortBytes()), selections[key], workers); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) fitGroup(ctx context.Context, source *pass.Rows, selected estimate.Selection, workers int) error {
	defer source.Close(ctx)
	record, err := newRecord(j.plan, selected)
	if err != nil {
		return err
	}
	if selected.Rows() > 0 {
		blank := *record
		err = fit(ctx, j.plan, source, selected, workers, record)
		if failure := j.failure(err); failure != "" {
			*record, err = blank, nil
			record.Failure = failure
		}
	}
	if err != nil {
		return err
	}
	data, err := record.MarshalBinary()
	if err != nil {
		return err
	}
	j.mu.Lock()
	j.records[selected.Group] = data
	j.mu.Unlock()
	return sum.Meter(ctx, int64(len(data)))
}

// failure returns the message of an error that is one group's own, and must fail no other.
func (j *job) failure(err error) string {
	refusal, ok := errors.AsType[*design.Error](err)
	grouped, ownFaults := len(j.plan.Design.Spec().GroupBy) > 0, []design.ErrorKind{design.NotConverged, design.BadSpec, design.BadOptions}
	if !ok || !grouped || !slices.Contains(ownFaults, refusal.Kind) {
		return ""
	}
	return refusal.Message
}

// locate finds the row of a level that is spelt in two ways.
func (j *job) locate(err error) error {
	clash, ok := errors.AsType[*pass.Clash](err)
	if !ok {
		return err
	}
	d := j.plan.Design
	return d.RefuseClash([]string{clash.Column}, clash.Key, clash.Other).In(d.FindKey(j.rows(d.InputNames()), clash.Column, clash.Key))
}
