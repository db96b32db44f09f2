package multipass

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// job is the sums and the fits of all of a design's groups.
type job struct {
	plan    *plan.Plan
	rows    Rows
	room    Room
	cohorts []*cohort

	mu      sync.Mutex
	parts   sum.Parts
	records Records
}

// sumTogether sums the rows as they come, for a fit without groups or without passes.
func (j *job) sumTogether(ctx context.Context) (err error) {
	d := j.plan.Design
	if j.parts, err = sum.Stream(ctx, d, j.rows(d.InputNames())); err != nil {
		return err
	}
	return j.parts.CheckSpellings(d)
}

func (j *job) fitUngrouped(ctx context.Context) error {
	if err := j.sumTogether(ctx); err != nil {
		return err
	}
	j.cohorts = intoCohorts(j.plan.Design, []int64{j.parts.Rows() + j.parts.Skipped()}, 0)
	for _, c := range j.cohorts {
		c.source = j.rows
		c.setSums(j.parts)
	}
	return j.eachCohort(ctx, j.fitCohort)
}

func (j *job) fitGrouped(ctx context.Context) error {
	gathered := reservation{ctx: ctx}
	defer gathered.release()
	err := j.sumByCohort(ctx, &gathered)
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		// Only the rows in their own order can say which was the first at fault.
		gathered.release()
		_ = sum.Meter(ctx, -j.parts.Bytes()) // giving back is never refused
		j.cohorts = nil
		return cmp.Or(j.sumTogether(ctx), err)
	}
	if err != nil {
		return err
	}
	return j.eachCohort(ctx, j.fitCohort)
}

// overLimit stands in for the refusal that summing the rows together gives.
func overLimit() error {
	return refusal.New(refusal.OverLimit, "the sums of the rows are over a limit")
}

func (j *job) sumByCohort(ctx context.Context, gathered *reservation) error {
	d := j.plan.Design
	grouper := pass.NewGrouper(d)
	counts, err := countGroups(ctx, d, j.rows, grouper, gathered)
	if err != nil {
		return err
	}
	j.cohorts, j.parts = intoCohorts(d, counts, j.room.cohortBytes()), make(sum.Parts, len(counts))
	if err := gather(ctx, d, j.rows, grouper, j.cohorts, j.room, gathered); err != nil {
		return err
	}
	var bytes int64
	err = j.eachCohort(ctx, func(ctx context.Context, c *cohort, _ int) error {
		c.source = c.gathered(d)
		parts, err := sum.Stream(ctx, d, c.source(d.InputNames()))
		if err != nil {
			return err
		}
		c.setSums(parts)
		j.mu.Lock()
		defer j.mu.Unlock()
		for key, part := range parts {
			if err := part.Add(j.parts[key]); err != nil { // any cohort may have rows that lack a key
				return err
			}
			j.parts[key] = part
		}
		if bytes += parts.Bytes(); len(j.parts) > d.Limits.Parts || bytes > d.Limits.Bytes {
			return overLimit()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.parts.CheckSpellings(d)
}

// eachCohort gives the small ones a core each, and then the others all the cores in turn.
func (j *job) eachCohort(ctx context.Context, work func(ctx context.Context, c *cohort, workers int) error) error {
	var small, large []*cohort
	for _, c := range j.cohorts {
		if c.bytes() > j.room.heldBytes() {
			large = append(large, c)
		} else {
			small = append(small, c)
		}
	}
	for _, cohorts := range [][]*cohort{small, large} {
		most := int64(1)
		for _, c := range cohorts {
			most = max(most, c.bytes())
		}
		atOnce := max(1, min(len(cohorts), cores.Count(), int(j.room.Bytes/2/most)))
		err := pass.InParallel(ctx, atOnce, len(cohorts), func(ctx context.Context, i int) error {
			return work(ctx, cohorts[i], cores.Count()/atOnce)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *job) fitCohort(ctx context.Context, c *cohort, workers int) error {
	d, rows, keys := j.plan.Design, c.source, slices.Sorted(maps.Keys(c.groups))
	if len(keys) == 0 {
		return nil
	}
	selections, tallies := map[string]estimate.Selection{}, map[string]*estimate.Tally{}
	for _, key := range keys {
		selected, err := j.plan.Steps(d).Select(d, c.groups[key])
		if err != nil {
			return err
		}
		selections[key], tallies[key] = selected, selected.Tally
	}
	if c.frameBytes > j.room.heldBytes() {
		key := keys[0]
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
	for _, key := range keys {
		if err := j.fitGroup(ctx, held.Source(key, tallies[key], workers, j.room.cohortBytes()), selections[key], workers); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) fitGroup(ctx context.Context, source source, selected estimate.Selection, workers int) error {
	record, err := fitRecord(ctx, j.plan, source, selected, workers, precedent{})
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

// locate finds the row of a level that is spelt in two ways.
func (j *job) locate(err error) error {
	clash, ok := errors.AsType[*pass.Clash](err)
	if !ok {
		return err
	}
	d := j.plan.Design
	return d.RefuseClash([]string{clash.Column}, clash.Key, clash.Other).In(d.FindKey(j.rows(d.InputNames()), clash.Column, clash.Key))
}
