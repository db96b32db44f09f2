package ledger

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// withRecords returns a write of three parts for each of some groups, so that a slice can end within one, and with
// Records that the ledger need not understand.
func withRecords(t *testing.T, l *Ledger, groups, recordBytes int) (*Write, multipass.Records) {
	rows := design.Table{{Name: "y", Numbers: make([]float64, 3*groups)}, {Name: "g"}, {Name: "label"}}
	records, random := multipass.Records{}, rand.NewChaCha8([32]byte{})
	for i := range groups {
		key := "g" + strconv.Itoa(i)
		rows[1].Strings = append(rows[1].Strings, key, key, key)
		rows[2].Strings = append(rows[2].Strings, "a", "b", "c")
		records[key] = make([]byte, recordBytes)
		must(random.Read(records[key]))
	}
	spec := &gramianv1.ModelSpec{Formula: "y ~ 1", GroupBy: []string{"g"}, PartitionBy: "label"}
	target := must(l.Resolve(t.Context(), Target{ID: "m", Mode: Add}, "", spec, model.Sample{Table: rows}))
	return must(l.NewWrite(target, nil, Origins{}, Summed{Parts: must(sum.Table(t.Context(), target.Definition.Design, rows)), Records: records})), records
}

func storedRecords(t *testing.T, l *Ledger, id string) multipass.Records {
	records := multipass.Records{}
	must(0, l.catalog.Store.View(t.Context(), func(tx *store.Tx) error {
		return tx.AllRecords(must(tx.Model(id)), func(p store.Piece, _ int64) error {
			records[p.Group] = append(records[p.Group], p.Data...)
			return nil
		})
	}))
	return records
}

func TestRecordsGoThroughDrafts(t *testing.T) {
	for name, size := range map[string]struct{ groups, recordBytes int }{
		"many":  {sliceParts + 1, 3},
		"large": {2, model.SliceBytes/2 + 1},
	} {
		l := newLedger(t)
		w, want := withRecords(t, l, size.groups, size.recordBytes)
		must(l.commitDraft(t.Context(), w.inSlices(), 0))
		must(l.Copy(t.Context(), Target{ID: "copy", Mode: Replace}, "m"))
		for _, id := range []string{"m", "copy"} {
			if got := storedRecords(t, l, id); !maps.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("%s: %s has %d records, and not the %d that were written", name, id, len(got), len(want))
			}
		}
	}
}

func TestWritesThatRaceToMakeAModelKeepOnlyTheRecordsOfTheirOwnGroups(t *testing.T) {
	for _, sharedCommit := range []bool{false, true} {
		l := newLedger(t)
		first, _ := withRecords(t, l, 1, 3)
		second, want := withRecords(t, l, 2, 3)
		writes := []*Pending{{write: first, stream: &Stream{}}, {write: second, stream: &Stream{}}}
		if !sharedCommit {
			l.commit(t.Context(), writes[:1])
			writes = writes[1:]
		}
		l.commit(t.Context(), writes)
		delete(want, "g0")
		if got := storedRecords(t, l, "m"); !maps.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("with a shared commit %v: got %v, want %v", sharedCommit, got, want)
		}
	}
}
