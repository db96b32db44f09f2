package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newLedger(t testing.TB) *Ledger {
	s := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "models.db")))
	l := New(model.NewCatalog(model.Config{Store: s}))
	t.Cleanup(func() {
		l.Close()
		l.catalog.Close()
		s.Close()
	})
	return l
}

// oneRow returns a write that adds a row to a model, or makes it.
func oneRow(t testing.TB, l *Ledger, id string) *Write {
	var row design.Table
	for _, name := range []string{"y", "a", "b", "c", "d", "e"} {
		row = append(row, design.Column{Name: name, Numbers: []float64{rand.NormFloat64()}})
	}
	target := must(l.Resolve(t.Context(), Target{ID: id, Mode: Add}, "", &gramianv1.ModelSpec{Formula: "y ~ ."}, model.Sample{Table: row}))
	return must(l.NewWrite(target, nil, Origins{}, Summed{Parts: must(sum.Table(t.Context(), target.Definition.Design, row))}))
}

func TestAStreamKeepsToTheModelThatItMade(t *testing.T) {
	l, stream := newLedger(t), &Stream{}
	submit := func(w *Write) (Result, error) {
		return must(l.Submit(t.Context(), w, l.catalog.Memory.Lease(), stream, false)).Wait()
	}
	first, second := oneRow(t, l, "m"), oneRow(t, l, "m") // neither knows a uid
	if err := l.Delete(t.Context(), "m", must(submit(first)).UID); err != nil {
		t.Fatal(err)
	}
	_, err := submit(second)
	if e, ok := errors.AsType[*model.Error](err); !ok || e.Reason != model.ModelReplaced {
		t.Fatalf("got %v", err)
	}
}

// BenchmarkSharedCommit is the committer's work alone, for 64 batches of one row.
func BenchmarkSharedCommit(b *testing.B) {
	for _, models := range []int{1, 64} {
		b.Run(fmt.Sprintf("%d-models", models), func(b *testing.B) {
			l := newLedger(b)
			writes := make([]*Pending, 64)
			for i := range writes {
				id := fmt.Sprint(i % models)
				must(l.Commit(b.Context(), oneRow(b, l, id), l.catalog.Memory.Lease()))
				writes[i] = &Pending{write: oneRow(b, l, id), stream: &Stream{}}
			}
			for b.Loop() {
				for _, p := range writes {
					p.write.identities = Identify(must(uuid.NewV7()).String(), nil, Content{Digest: make([]byte, 16)})
				}
				l.commit(b.Context(), writes)
				must(writes[0].result, writes[0].err)
			}
		})
	}
}
