package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"example.com/gramian/server/store"
)

// The numbers of parts leave every remainder of a statement, and some sums are too large to share one.
func testAddParts(t *testing.T, location string) {
	s, m := open(t, location), newModel("m")
	stored := func(group string) (parts []store.Part) {
		view(t, s, func(tx *store.Tx) { check(t, tx.PartsIn(m, []store.Range{store.Whole(group)}, collect(&parts))) })
		return parts
	}
	var last []store.Part
	for _, count := range []int64{1, 2, 15, 16, 47} {
		last = nil
		for step := range count {
			p := part(fmt.Sprint(count), step, "")
			if step%20 == 9 {
				p.Sum, p.Bytes = bytes.Repeat([]byte{byte(step)}, 2<<20), 2<<20
			}
			last = append(last, p)
		}
		update(t, s, func(tx *store.Tx) { check(t, tx.AddParts(m, last)) })
		equal(t, stored(fmt.Sprint(count)), last)
	}
	again := []store.Part{part("new", 0, ""), part("new", 1, ""), last[3], part("new", 2, "")}
	if s.Update(t.Context(), nil, func(tx *store.Tx) error { return tx.AddParts(m, again) }) == nil {
		t.Fatal("a part was added twice")
	}
	equal(t, stored("new"), []store.Part(nil))
}

func TestAValueOfAnotherTypeIsDamage(t *testing.T) {
	for _, change := range []string{`row_count = 'many'`, `row_count = 1.5`, `sum = 7`, `label = 7`} {
		s, m := open(t, tempFile(t)), newModel("m")
		update(t, s, func(tx *store.Tx) {
			check(t, tx.AddParts(m, []store.Part{part("g", 0, "")}))
			check(t, tx.Exec(`UPDATE gramian_parts SET `+change))
			if err := tx.PartsIn(m, []store.Range{store.Whole("g")}, collect(new([]store.Part))); !errors.Is(err, store.ErrDamaged) {
				t.Errorf("after %s: got %v", change, err)
			}
		})
	}
}
