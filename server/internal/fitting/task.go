package fitting

import (
	"context"
	"io"
	"iter"
	"runtime/debug"
	"sync"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/wire"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/plan"
)

// A Task is what a driver asks of one partition's rows.
type Task struct {
	Release string
	Stage   stage
	Columns design.Table // without rows
	Limits  limits.Limits
	Model   []byte // its definition or, while that is being resolved, its spec
	Work    []byte // the solver's own
}

// stage says what a task is for. A fit goes through them in order.
type stage int

const (
	resolving stage = iota
	summing
	passing
)

// answer is what a partition sends back.
type answer struct {
	Refusal *model.Error
	// Model is the definition, with the types that the partition's rows have decided.
	Model []byte
	Parts map[design.PartKey][]byte
	Work  []byte
}

// release names the source that this program was built from, on any platform.
var release = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	return info.Main.Version
})

// ReadTask takes what it cannot read for the task of another release.
func ReadTask(data []byte) (t Task) {
	if wire.Decode(data, &t) != nil {
		return Task{Release: "of some other release"}
	}
	return t
}

// Rereads reports whether the task may go over its rows more than once.
func (t Task) Rereads() bool { return t.Stage == passing }

// Refused returns the answer that ends a fit.
func Refused(e *model.Error) ([]byte, error) { return wire.Encode(answer{Refusal: e}) }

// Answer runs the task.
func (t Task) Answer(ctx context.Context, rows multipass.Rows) (_ []byte, err error) {
	if t.Release != release() { // whose totals might not mean the same
		return nil, model.Invalid("an executor has Gramian %s, and the driver %s; install the same wheel on all of them", release(), t.Release)
	}
	var stored gramianv1.Model
	if err := proto.Unmarshal(t.Model, &stored); err != nil {
		return nil, err
	}
	var a answer
	switch t.Stage {
	case resolving:
		a.Work, err = t.probe(ctx, stored.GetSpec(), rows)
	case summing:
		a, err = t.sum(ctx, &stored, rows)
	case passing:
		a.Work, err = t.pass(ctx, &stored, rows)
	}
	if err != nil {
		return nil, err
	}
	return wire.Encode(a)
}

func (t Task) probe(ctx context.Context, spec *gramianv1.ModelSpec, rows multipass.Rows) ([]byte, error) {
	plain, err := model.SolverSpec(model.WithAnyStep(spec), &t.Limits)
	if err != nil {
		return nil, err
	}
	return multipass.AnswerProbe(ctx, plain, t.Columns.Names(), rows, t.Work)
}

func (t Task) sum(ctx context.Context, stored *gramianv1.Model, tables multipass.Rows) (a answer, _ error) {
	d, err := model.Restore(stored, &t.Limits)
	if err != nil {
		return a, err
	}
	rows, stop, err := pull(tables(nil))
	defer stop()
	if err != nil {
		return a, err
	}
	d, parts, err := (&job{rows: rows}).sumStream(ctx, d)
	if err != nil {
		return a, err
	}
	if err := parts.CheckSpellings(d.Design); err != nil { // only here is the row at fault known
		return a, err
	}
	a.Parts = make(map[design.PartKey][]byte, len(parts))
	for key, s := range parts {
		if a.Parts[key], err = s.MarshalBinary(); err != nil {
			return a, err
		}
	}
	a.Model, err = proto.Marshal(d.Message())
	return a, err
}

func (t Task) pass(ctx context.Context, stored *gramianv1.Model, rows multipass.Rows) ([]byte, error) {
	d, err := model.Restore(stored, &t.Limits)
	if err != nil {
		return nil, err
	}
	p, err := plan.New(d.Design, d.Defaults.Options)
	if err != nil {
		return nil, err
	}
	return multipass.AnswerPasses(ctx, p, rows, t.Work, cores.Count())
}

// pull returns the rows of some tables. Call stop even if it fails.
func pull(tables iter.Seq2[design.Table, error]) (_ *Rows, stop func(), _ error) {
	next, stop := iter.Pull2(tables)
	rows, err := Stream(nil, func() (design.Table, error) {
		t, err, more := next()
		if !more {
			return nil, io.EOF
		}
		return t, err
	})
	return rows, stop, err
}
