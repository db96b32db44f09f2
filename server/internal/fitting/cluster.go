package fitting

import (
	"context"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/wire"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

// A Cluster has a call's rows, in partitions on other machines.
type Cluster struct {
	Spec       *gramianv1.ModelSpec
	Partitions int
	// Joins says that the model will be added to another, or replace some of its parts. So it need have no fit of its own.
	Joins bool
	// WaveBytes is about the most that the tasks and answers of one Run take. So the driver's memory does not grow with the partitions.
	WaveBytes int64
	// Run gives some partitions a [Task] each, and takes their answers in order. Keep says that later tasks will follow.
	Run func(partitions []int, tasks [][]byte, keep bool, take func(partition int, answer []byte) error) error
}

// OnCluster returns the rows of a cluster, given their columns.
func OnCluster(columns design.Table, c *Cluster) *Rows {
	return &Rows{first: columns, sent: !c.Joins, cluster: c}
}

// runRound runs a task for each partition, with the round's as its Work.
func (j *job) runRound(t Task, stored *gramianv1.Model, keep bool, r multipass.Round, take func(partition int, a answer) error) (err error) {
	c, left := j.rows.cluster, r.Partitions
	t.Release, t.Columns, t.Limits = release(), j.rows.first, j.catalog.Limits
	if t.Model, err = proto.Marshal(stored); err != nil {
		return err
	}
	if left == nil {
		for partition := range c.Partitions {
			left = append(left, partition)
		}
	}
	j.catalog.Observer.Passed()
	sizes := waveSizes{round: r}
	for len(left) > 0 {
		wave := sizes.next(left, c.WaveBytes)
		tasks := make([][]byte, len(wave))
		for i, partition := range wave {
			if t.Work, err = r.Task(partition); err != nil {
				return err
			}
			if tasks[i], err = wire.Encode(t); err != nil {
				return err
			}
		}
		err := c.Run(wave, tasks, keep, func(partition int, data []byte) error {
			sizes.saw(len(tasks[0]) + len(data))
			var a answer
			if err := wire.Decode(data, &a); err != nil {
				return err
			}
			switch {
			case a.Refusal == nil:
				return take(partition, a)
			case a.Refusal.Reason == model.BadOptions: // which no partition is to blame for
				return a.Refusal
			}
			return model.InBatch(partition, a.Refusal)
		})
		if err != nil {
			return err
		}
		left = left[len(wave):]
	}
	return nil
}

// waveSizes cuts a round into waves. If it cannot tell the size of its answers, they start small and go by the largest so far.
type waveSizes struct {
	round     multipass.Round
	answers   int
	mostBytes int64
}

func (w *waveSizes) saw(bytes int) {
	w.answers, w.mostBytes = w.answers+1, max(w.mostBytes, int64(bytes))
}

// next returns the first of some partitions, and as many more as there is room for.
func (w *waveSizes) next(partitions []int, room int64) []int {
	const growth = 8
	bytesOf := w.round.Bytes
	if bytesOf == nil {
		partitions = partitions[:min(len(partitions), growth*max(w.answers, 1))]
		bytesOf = func(int) int64 { return max(w.mostBytes, 1) }
	}
	for i, partition := range partitions {
		if room -= bytesOf(partition); room < 0 {
			return partitions[:max(i, 1)]
		}
	}
	return partitions
}

// solverCluster runs the solver's rounds of one stage.
func (j *job) solverCluster(s stage, stored *gramianv1.Model) multipass.Cluster {
	return func(_ context.Context, r multipass.Round) error {
		return j.runRound(Task{Stage: s}, stored, true, r, func(partition int, a answer) error { return r.Take(partition, a.Work) })
	}
}

// sampleOfCluster is job.sample for a cluster's rows.
func (j *job) sampleOfCluster(ctx context.Context) model.Sample {
	return model.Sample{Table: j.rows.first, Resolve: func(spec design.Spec) (design.Spec, error) {
		return multipass.ResolveOn(ctx, spec, j.rows.first.Names(), j.solverCluster(resolving, &gramianv1.Model{Spec: j.rows.cluster.Spec}))
	}}
}

// sumOnCluster adds up the partitions' sums, and then has them make any passes that the model's defaults need.
func (j *job) sumOnCluster(ctx context.Context, d *model.Definition) (*model.Definition, sum.Parts, error) {
	if _, err := j.planOnCluster(d); err != nil {
		return nil, nil, err
	}
	all := &gathered{definition: d, parts: sum.Parts{}, partitions: map[string][]int{}}
	noWork := multipass.Round{Task: func(int) ([]byte, error) { return nil, nil }}
	if !d.Grouped() && !d.Divided() && len(d.Design.Families) == 1 { // so a sum has no keys
		noWork.Bytes = func(int) int64 { return pass.TriangleBytes(d.Design.FixedWidth + 1) }
	}
	err := j.runRound(Task{Stage: summing}, d.Message(), d.Need.NeedsPass, noWork, func(partition int, a answer) error {
		return model.InBatch(partition, all.add(ctx, partition, a, j.catalog))
	})
	if err != nil {
		return nil, nil, err
	}
	d = all.definition
	if err := all.parts.CheckSpellings(d.Design); err != nil || !d.Need.NeedsPass {
		return d, all.parts, err
	}
	p, err := j.planOnCluster(d)
	if err != nil {
		return nil, nil, err
	}
	j.records, err = multipass.FitOn(ctx, p, all.parts, all.partitions, j.solverCluster(passing, d.Message()))
	return d, all.parts, err
}

func (j *job) planOnCluster(d *model.Definition) (*plan.Plan, error) {
	c := j.rows.cluster
	if c.Joins && (d.KeepsRows() || d.Need.NeedsPass) && !c.Spec.GetKeepRows() {
		return nil, model.Errorf(model.BadSpec, "Spark adds only sums to a model, and this one needs its rows: %s; fit all the rows at once, or send them with partial_fit", whyRows(d))
	}
	o := d.Defaults.Options
	o.Now = j.catalog.Now()
	p, err := plan.Check(d.Design, o)
	if err != nil {
		return nil, err
	}
	return p, p.CheckOnSpark()
}

func whyRows(d *model.Definition) string {
	switch {
	case d.Need.NeedsRows:
		return d.Need.Reason.Text
	case d.Need.NeedsPass:
		return "HC errors, marginal effects and drawn folds take another pass over them all"
	}
	return "df=, s() without knots= and scale() inside another function take their constants from them all"
}
