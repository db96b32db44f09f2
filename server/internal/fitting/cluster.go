package fitting

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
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
	MayBeEmpty bool
	// WaveBytes is about the most that the tasks and answers of one Run take. So the driver's memory does not grow with the partitions.
	WaveBytes int64
	// Run gives some partitions a [Task] each, and takes their answers in order. Keep says that later tasks will follow.
	Run func(partitions []int, tasks [][]byte, keep bool, take func(partition int, answer []byte) error) error
}

// OnCluster returns the rows of a cluster, given their columns.
func OnCluster(columns design.Table, c *Cluster) *Rows {
	return &Rows{first: columns, sent: !c.MayBeEmpty, cluster: c}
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
	for len(left) > 0 {
		var tasks [][]byte
		for bytes := int64(0); len(tasks) < len(left) && bytes <= c.WaveBytes; {
			partition := left[len(tasks)]
			if t.Work, err = r.Task(partition); err != nil {
				return err
			}
			task, err := encode(t)
			if err != nil {
				return err
			}
			tasks, bytes = append(tasks, task), bytes+r.Bytes(partition)
		}
		err := c.Run(left[:len(tasks)], tasks, keep, func(partition int, data []byte) error {
			var a answer
			if err := decode(data, &a); err != nil {
				return err
			}
			if a.Refusal != nil {
				return model.InBatch(partition, a.Refusal)
			}
			return take(partition, a)
		})
		if err != nil {
			return err
		}
		left = left[len(tasks):]
	}
	return nil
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
	noWork := multipass.Round{
		Bytes: func(int) int64 { return all.answerBytes() },
		Task:  func(int) ([]byte, error) { return nil, nil },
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
	if d.KeepsRows() && !j.rows.cluster.Spec.GetKeepRows() {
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

// gathered is the sums of the partitions so far.
type gathered struct {
	definition *model.Definition
	parts      sum.Parts
	partitions map[string][]int // that have rows of each group
	mostBytes  int64            // of one partition's answer
	last       []byte           // the last partition's definition
}

// answerBytes guesses the size of the next partition's.
func (g *gathered) answerBytes() int64 {
	const withKeys = 4 << 20 // until some partition has told how many it has
	d := g.definition
	bytes := max(pass.TriangleBytes(d.Design.FixedWidth+1), g.mostBytes)
	if g.mostBytes == 0 && (d.Grouped() || d.Divided() || len(d.Design.Families) > 1) {
		return max(bytes, withKeys)
	}
	return bytes
}

func (g *gathered) add(ctx context.Context, partition int, a answer, c *model.Catalog) error {
	if err := g.settle(a.Model, c); err != nil {
		return err
	}
	groups, bytes, grown := map[string]bool{}, int64(0), 0
	for key, data := range a.Parts {
		own, err := sum.Unmarshal(g.definition.Design, data)
		if err != nil {
			return err
		}
		if bytes += int64(len(data)); own.Rows() > 0 {
			groups[key.Group] = true
		}
		if held := g.parts[key]; held != nil {
			grown -= held.Bytes()
		}
		if err := g.parts.Add(sum.Parts{key: own}); err != nil {
			return err
		}
		grown += g.parts[key].Bytes()
	}
	for group := range groups {
		g.partitions[group] = append(g.partitions[group], partition)
	}
	g.mostBytes = max(g.mostBytes, bytes)
	return sum.Meter(ctx, int64(grown))
}

// settle takes the types that a partition has decided, and moves the sums to the design that has them.
func (g *gathered) settle(definition []byte, c *model.Catalog) error {
	if slices.Equal(definition, g.last) {
		return nil
	}
	var stored gramianv1.Model
	if err := proto.Unmarshal(definition, &stored); err != nil {
		return err
	}
	theirs, err := model.Restore(&stored, &c.Limits)
	if err != nil {
		return err
	}
	joined, err := g.definition.Join(theirs)
	if err != nil {
		return err
	}
	for key, s := range g.parts {
		if s.Design() == joined.Design {
			break
		}
		data, err := s.MarshalBinary()
		if err != nil {
			return err
		}
		if g.parts[key], err = sum.Unmarshal(joined.Design, data); err != nil {
			return err
		}
	}
	g.definition, g.last = joined, definition
	return nil
}
