package multipass

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"maps"
	"reflect"
	"slices"

	"example.com/gramian/internal/wire"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

func init() {
	pass.Register(nullSums{}, thetaSums{}, escapeMoves{}, largestMove{}, shortfalls{}, heldOutErrors{}, clipping{}, sizeHistogram{})
	pass.Register(floored{}, margins{})
	pass.Register(&survey{}, &histogram{}, &leftovers{}, &spread{}, &inFit{}, &firstLevels{})
}

// A Cluster has the rows, in partitions on other machines. It runs a round there, and takes the answers in the order of the partitions.
// Tasks and answers are good only between copies of one program, and are trusted.
type Cluster func(context.Context, Round) error

// A Round is a task for each of some partitions.
type Round struct {
	Partitions []int // nil for all
	// Bytes is about the size of a partition's task and answer together. It is nil if only the rows can tell.
	Bytes func(partition int) int64
	Task  func(partition int) ([]byte, error)
	Take  func(partition int, answer []byte) error
}

// probeTask is a probe of the statistic that follows those that are known.
type probeTask struct {
	Known [][]float64
	Probe probe
}

// ResolveOn is [Resolve] for rows on a cluster, whose partitions call [AnswerProbe].
func ResolveOn(ctx context.Context, spec design.Spec, columns []string, cluster Cluster) (design.Spec, error) {
	r := &resolver{ctx: ctx, limits: remoteLimits}
	r.run = func(_ *formula.Expr, p probe) error {
		task, err := wire.Encode(probeTask{r.known, p})
		if err != nil {
			return err
		}
		round := Round{
			Task: func(int) ([]byte, error) { return task, nil },
			Take: func(_ int, answer []byte) error {
				own := reflect.New(reflect.TypeOf(p).Elem()).Interface().(probe)
				if err := wire.Decode(answer, own); err != nil {
					return err
				}
				return p.add(own)
			},
		}
		if _, listsValues := p.(*inFit); !listsValues {
			const binBytes = 32
			round.Bytes = func(int) int64 { return binBytes * int64(remoteLimits.bins) }
		}
		return cluster(ctx, round)
	}
	return r.resolve(spec, columns)
}

// AnswerProbe runs a task of [ResolveOn] over one partition's rows.
func AnswerProbe(ctx context.Context, spec design.Spec, columns []string, rows Rows, data []byte) ([]byte, error) {
	var task probeTask
	if err := wire.Decode(data, &task); err != nil {
		return nil, err
	}
	answered := errors.New("the probe is answered")
	r := &resolver{ctx: ctx, known: task.Known}
	r.run = func(x *formula.Expr, _ probe) error {
		if err := task.Probe.read(ctx, unresolved{spec, columns, rows}, x); err != nil {
			return err
		}
		return answered
	}
	if _, err := r.resolve(spec, columns); !errors.Is(err, answered) {
		return nil, err
	}
	return wire.Encode(task.Probe)
}

// FitOn returns the records that [Sum] would, of rows on a cluster whose partitions call [AnswerPasses].
// It takes the sums of all those rows, and the partitions that have each group's.
func FitOn(ctx context.Context, p *plan.Plan, parts sum.Parts, partitions map[string][]int, cluster Cluster) (Records, error) {
	j, groups := &job{plan: p, records: Records{}}, parts.Groups()
	maps.DeleteFunc(groups, func(_ string, parts sum.Parts) bool { return parts.Rows() == 0 })
	keys := slices.Sorted(maps.Keys(groups))
	err := inRounds(ctx, cluster, groupsAtOnce(groups), len(keys), func(ctx context.Context, i int, ask func(pass.Question) error) error {
		key := keys[i]
		selected, err := p.Steps(p.Design).Select(p.Design, groups[key])
		if err != nil {
			return err
		}
		source, err := pass.NewRemote(key, selected.Tally, partitions[key], ask)
		if err != nil {
			return err
		}
		return j.fitGroup(ctx, source, selected, 1)
	})
	if clash, ok := errors.AsType[*pass.Clash](err); ok {
		return nil, p.Design.RefuseClash([]string{clash.Column}, clash.Key, clash.Other)
	}
	return j.records, err
}

// groupsAtOnce is how many groups share each round.
func groupsAtOnce(groups map[string]sum.Parts) int {
	const roundBytes, besideTriangle = 16 << 20, 2 << 10
	most := int64(0)
	for _, parts := range groups {
		for _, s := range parts {
			most = max(most, pass.TriangleBytes(s.Width()+1))
		}
	}
	return int(max(1, roundBytes/(most+besideTriangle)))
}

// AnswerPasses runs a task of [FitOn] over one partition's rows, on so many cores.
func AnswerPasses(ctx context.Context, p *plan.Plan, rows Rows, data []byte, workers int) ([]byte, error) {
	var tasks []pass.Task
	if err := wire.Decode(data, &tasks); err != nil {
		return nil, err
	}
	var answer bytes.Buffer
	err := pass.Answer(ctx, p.Design, p.Model, rows, tasks, workers, gob.NewEncoder(&answer))
	return answer.Bytes(), err
}
