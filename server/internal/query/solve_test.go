package query

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
)

// holdSolves makes each solve last until the result is called.
func (r *rig) holdSolves() (release func()) {
	released := make(chan struct{})
	r.onSolve = func() { <-released }
	return func() { close(released) }
}

var clustered = &pb.ModelSpec{Formula: "x0 ~ .", PartitionBy: "l", Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLUSTER}}

// labelled gives each row a label of its own.
func labelled(rows design.Table, prefix string) design.Table {
	labels := design.Column{Name: "l"}
	for i := range rows.Len() {
		labels.Strings = append(labels.Strings, fmt.Sprint(prefix, "-", i))
	}
	return append(rows, labels)
}

func TestSlowSolvesHoldNoSnapshot(t *testing.T) {
	const crowd = 20 // more than the store has readers
	r := start(t)
	r.write(clustered, labelled(wideRows(1, 5), "l"))
	release := r.holdSolves()
	var calls sync.WaitGroup
	for i := range crowd {
		calls.Go(func() { r.summarize(&pb.Options{ConfidenceLevel: new(0.5 + float64(i)/100)}) })
	}
	r.await("every solve to start", func() bool { return r.solves.Load() == crowd })
	equal(t, must(r.Model(t.Context(), "m")).GetParts(), 5)
	release()
	calls.Wait()
}

// crowd makes many equal calls, and lets no solve end until they have taken so many snapshots.
func (r *rig) crowd(rows design.Table, views int64) [][]float64 {
	answers := make([][]float64, callers)
	release := r.holdSolves()
	var calls sync.WaitGroup
	for i := range answers {
		calls.Go(func() { answers[i] = r.predict(rows) })
	}
	r.await("every call to read the store", func() bool { return r.views.Load() >= views })
	release()
	calls.Wait()
	return answers
}

const callers = 16

func TestCallersShareOneSolve(t *testing.T) {
	for groups := 1; groups <= 2; groups++ {
		r := start(t)
		r.write(meanByGroup, groupRows(groups, 3))
		for _, values := range r.crowd(groupRows(groups, 0), callers) {
			for i, value := range values {
				near(t, value, float64(i)+3)
			}
		}
		equal(t, r.solves.Load(), groups)
	}
}

// largeColumns make a model whose loading is shared.
const largeColumns = 200

// origin is the first row of the large model.
func origin() design.Table {
	rows := wideRows(largeColumns, largeColumns+1)
	for j := range rows {
		rows[j].Numbers = rows[j].Numbers[:1]
	}
	return rows
}

func TestCallersShareTheLoadingOfALargeModel(t *testing.T) {
	r := start(t)
	r.write(wideSpec, wideRows(largeColumns, largeColumns+2))
	for _, values := range r.crowd(origin(), callers+1) {
		near(t, values[0], 0.5) // the first row and the last differ only in their response
	}
	equal(t, []int64{r.solves.Load(), r.views.Load()}, []int64{1, callers + 1})
}

func TestAWriteBetweenTwoSnapshotsIsReadWhole(t *testing.T) {
	for mode, want := range map[pb.IfExists]float64{ledger.Add: 2.0 / 3, ledger.Replace: 1} {
		r := start(t)
		r.write(wideSpec, wideRows(largeColumns, largeColumns+2))
		r.onView = func(count int64) {
			if count == 2 {
				r.writeAs(mode, wideSpec, origin())
			}
		}
		answer := must(r.tryPredict(t.Context(), origin()))
		near(t, answer.Values[0], want)
		equal(t, []int64{answer.Version, r.views.Load()}, []int64{2, 3})
	}
}

func TestASolveOutlivesTheCallerThatStartedIt(t *testing.T) {
	r := startWith(t, limits.Limits{MemoryBytes: 64 << 20})
	r.write(wideSpec, wideRows(largeColumns, largeColumns+2))
	// There is room to load the model, and none to solve it.
	memory := r.catalog.Memory
	taken := memory.Lease()
	must(0, taken.Grow(t.Context(), memory.Most()-1<<20))
	call := func(ctx context.Context, views int64) chan error {
		done := make(chan error, 1)
		go func() {
			_, err := r.tryPredict(ctx, origin())
			done <- err
		}()
		r.await("the call to wait", func() bool { return r.views.Load() >= views && memory.Waiting() > 0 })
		return done
	}
	leaving, leave := context.WithCancel(t.Context())
	first := call(leaving, 2)
	second := call(t.Context(), 3)
	leave()
	equal(t, <-first, context.Canceled)
	r.await("the second call to load for itself", func() bool { return r.views.Load() > 3 })
	taken.Release()
	equal(t, <-second, nil)
}

func TestOnlyAReadOfOver8MiBNeedsAFile(t *testing.T) {
	r := start(t)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	growTo := func(bytes int64) error {
		for size := int64(0); size < bytes; {
			r.write(clustered, labelled(wideRows(100, 4), fmt.Sprint(bytes, "-", size)))
			size = must(r.Model(t.Context(), "m")).GetBytes()
		}
		_, err := r.trySummarize(nil)
		return err
	}
	equal(t, growTo(7<<20), nil)
	equal(t, errors.Is(growTo(8<<20), store.ErrUnavailable), true)
}
