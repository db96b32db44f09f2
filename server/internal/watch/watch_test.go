package watch

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"example.com/gramian/server/store"
)

func TestCountersAreBoundedWhenNobodyLooks(t *testing.T) {
	w := New(nil, nil, 10)
	for i := range 1000 {
		w.Wrote(strconv.Itoa(i), 1, 0, 0)
	}
	if len(w.counts) != 20 {
		t.Errorf("it counts %d models", len(w.counts))
	}
}

func TestALookForgetsOnlyWhatWasCountedBeforeIt(t *testing.T) {
	s, err := store.OpenScratch(t.Context(), t.TempDir()+"/models.db")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.Update(t.Context(), nil, func(tx *store.Tx) error { return tx.PutModel(store.NewModel("m", "uid", time.Now())) }); err != nil {
		t.Fatal(err)
	}
	w := New(s, nil, 10)
	w.Wrote("deleted", 1, 0, 0)
	if err := w.Look(t.Context(), func(store.Model) { w.Wrote("new", 1, 0, 0) }); err != nil {
		t.Fatal(err)
	}
	if w.counts["deleted"] != nil || w.counts["new"] == nil || w.counts["m"] == nil {
		t.Errorf("it counts %v", w.counts)
	}

	series := len(w.Series(""))
	w.Close()
	if err := w.Look(t.Context(), nil); !errors.Is(err, store.ErrUnavailable) || len(w.Series("")) != series || series < 2 {
		t.Errorf("a look that failed with %v left %d of %d series", err, len(w.Series("")), series)
	}
}

func TestAModelThatIsReplacedKeepsItsPlace(t *testing.T) {
	s, err := store.OpenScratch(t.Context(), t.TempDir()+"/models.db")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	w := New(s, nil, 1)
	for age, id := range []string{"live", "older"} { // as if the first had been made again after the second
		m := store.NewModel(id, id, time.Now().Add(-time.Duration(age)*time.Hour))
		if err := errors.Join(s.Update(t.Context(), nil, func(tx *store.Tx) error { return tx.PutModel(m) }), w.Look(t.Context(), func(store.Model) {})); err != nil {
			t.Fatal(err)
		}
	}
	if c := w.census.Load(); len(c.models) != 1 || c.models[0].ID != "live" || c.unwatched != 1 {
		t.Errorf("it watches %v, and not %d others", c.models, c.unwatched)
	}
}

func BenchmarkPredicted(b *testing.B) {
	w := New(nil, nil, 1000)
	for b.Loop() {
		w.Predicted("pricing-eta", 1, 0)
	}
}
