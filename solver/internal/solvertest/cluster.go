package solvertest

import (
	"context"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

// Cluster is partitions in this process, which share nothing with their driver but bytes. Each
// task finds its rows in a new order, as when they have been computed again after a failure.
type Cluster struct {
	Partitions []solver.Table
	// These count what has happened so far.
	Rounds, Bytes int
}

func (c *Cluster) rows(partition int) multipass.Rows {
	table := c.Partitions[partition]
	if RowCount(table) == 0 {
		return multipass.Tables()
	}
	return multipass.Tables(Cut(Take(table, Seeded(c.Rounds).Perm(RowCount(table))), RowCount(table)/3)...)
}

func (c *Cluster) running(answer func(rows multipass.Rows, task []byte) ([]byte, error)) multipass.Cluster {
	return func(_ context.Context, r multipass.Round) error {
		c.Rounds++
		partitions := r.Partitions
		if partitions == nil {
			partitions = Generate(len(c.Partitions), func(i int) int { return i })
		}
		for _, partition := range partitions {
			task, err := r.Task(partition)
			if err != nil {
				return err
			}
			reply, err := answer(c.rows(partition), task)
			if err != nil {
				return err
			}
			c.Bytes += len(task) + len(reply)
			if err := r.Take(partition, reply); err != nil {
				return err
			}
		}
		return nil
	}
}

// Resolve is multipass.Resolve.
func (c *Cluster) Resolve(ctx context.Context, spec solver.Spec) (solver.Spec, error) {
	columns := c.Partitions[0].Names()
	return multipass.ResolveOn(ctx, spec, columns, c.running(func(rows multipass.Rows, task []byte) ([]byte, error) {
		return multipass.AnswerProbe(ctx, spec, columns, rows, task)
	}))
}

// Sum is multipass.Sum.
func (c *Cluster) Sum(ctx context.Context, d *design.Design, o solver.Options) (sum.Parts, multipass.Records, error) {
	p, err := plan.Check(d, o)
	if err != nil {
		return nil, nil, err
	}
	if err := p.CheckOnSpark(); err != nil {
		return nil, nil, err
	}
	parts, partitions := sum.Parts{}, map[string][]int{}
	for i := range c.Partitions {
		own, err := sum.Stream(ctx, d, c.rows(i)(nil))
		if err != nil {
			return nil, nil, err
		}
		for group := range own.Groups() {
			partitions[group] = append(partitions[group], i)
		}
		if err := parts.Add(own); err != nil {
			return nil, nil, err
		}
	}
	if !p.NeedsPass {
		return parts, nil, nil
	}
	theirs := Must(plan.New(Must(design.Restore(d.Spec(), d.Inputs())), o))
	records, err := multipass.FitOn(ctx, p, parts, partitions, c.running(func(rows multipass.Rows, task []byte) ([]byte, error) {
		return multipass.AnswerPasses(ctx, theirs, rows, task, 2)
	}))
	return parts, records, err
}
