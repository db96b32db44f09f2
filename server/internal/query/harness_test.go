package query

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/sum"
)

// rig is a reader of the model "m", which a ledger writes. It counts the solves and the snapshots of reads.
type rig struct {
	*Reader
	t      *testing.T
	ledger *ledger.Ledger

	solves, views atomic.Int64
	// These run as each solve ends, and before each snapshot, if they are set.
	onSolve func()
	onView  func(count int64)
}

func (r *rig) Committed(int, int64, int64, time.Duration)  {}
func (r *rig) Wrote(string, int64, int64, int64)           {}
func (r *rig) Predicted(string, int, []infer.Problem)      {}
func (r *rig) Duplicated(int)                              {}
func (r *rig) Refitted(bool, time.Duration, time.Duration) {}
func (r *rig) AnsweredStale(time.Duration)                 {}
func (r *rig) Passed()                                     {}

func (r *rig) Solved(time.Duration) {
	r.solves.Add(1)
	if r.onSolve != nil {
		r.onSolve()
	}
}

type watchedStore struct {
	store.Store
	rig *rig
}

func (s watchedStore) View(ctx context.Context, read func(*store.Tx) error) error {
	count := s.rig.views.Add(1)
	if s.rig.onView != nil {
		s.rig.onView(count)
	}
	return s.Store.View(ctx, read)
}

func start(t *testing.T) *rig { return startWith(t, limits.Limits{}) }

func startWith(t *testing.T, l limits.Limits) *rig {
	s := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "models.db")))
	writes := model.NewCatalog(model.Config{Store: s})
	r := &rig{t: t, ledger: ledger.New(writes)}
	r.Reader = NewReader(model.NewCatalog(model.Config{Store: watchedStore{s, r}, Limits: l, Observer: r, MemoryWait: time.Hour}), func(model.Refit) {})
	t.Cleanup(func() {
		r.ledger.Close()
		r.Close()
		r.catalog.Close()
		writes.Close()
		s.Close()
		equal(t, r.catalog.Memory.Used(), 0)
	})
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func near(t *testing.T, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-11*math.Abs(want)+1e-13) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("still waiting for %s", what)
		}
	}
}

func (r *rig) write(spec *pb.ModelSpec, rows design.Table) { r.writeAs(ledger.Add, spec, rows) }

func (r *rig) writeAs(mode pb.IfExists, spec *pb.ModelSpec, rows design.Table) {
	ctx := r.t.Context()
	target := must(r.ledger.Resolve(ctx, ledger.Target{ID: "m", Mode: mode}, "", spec, model.Sample{Table: rows}))
	w := must(r.ledger.NewWrite(target, nil, ledger.Origins{}, ledger.Summed{Parts: must(sum.Table(ctx, target.Definition.Design, rows))}))
	must(r.ledger.Commit(ctx, w, r.catalog.Memory.Lease()))
}

func (r *rig) trySummarize(o *pb.Options) (all []Summary, err error) {
	mem := r.catalog.Memory.Lease()
	defer mem.Release()
	page := Page{ModelID: "m", Options: o, Limit: math.MaxInt32, Bytes: 3 << 20}
	_, err = Summarize(r.t.Context(), r.Reader, page, mem, func(_ *model.Definition, s Summary) Summary { return s }, func(s Summary) (bool, error) {
		all = append(all, s)
		return true, nil
	})
	return all, err
}

func (r *rig) summarize(o *pb.Options) []Summary { return must(r.trySummarize(o)) }

func (r *rig) tryPredict(ctx context.Context, rows design.Table) (Answer, error) {
	mem := r.catalog.Memory.Lease()
	defer mem.Release()
	table := func(*model.Definition) (design.Table, error) { return rows, nil }
	return r.Predict(ctx, Question{ModelID: "m", Table: table, Rows: rows.Len()}, mem)
}

func (r *rig) predict(rows design.Table) []float64 {
	return must(r.tryPredict(r.t.Context(), rows)).Values
}

var meanByGroup = &pb.ModelSpec{Formula: "y ~ 1", GroupBy: []string{"g"}}

// groupRows has one row for each of some groups, whose y is its number plus an offset.
func groupRows(groups int, offset float64) design.Table {
	y, g := design.Column{Name: "y"}, design.Column{Name: "g"}
	for i := range groups {
		y.Numbers = append(y.Numbers, float64(i)+offset)
		g.Strings = append(g.Strings, fmt.Sprintf("g%06d", i))
	}
	return design.Table{y, g}
}

var wideSpec = &pb.ModelSpec{Formula: "x0 ~ ."}

// wideRows has a response and so many other columns, of full rank. The response is 1 in the first row, and 0 in the rest.
func wideRows(columns, rows int) (t design.Table) {
	for j := range columns + 1 {
		values := make([]float64, rows)
		values[j%rows] = 1
		t = append(t, design.Column{Name: fmt.Sprint("x", j), Numbers: values})
	}
	return t
}
