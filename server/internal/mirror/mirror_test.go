package mirror

import (
	"bytes"
	"testing"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

func filled(t *testing.T, m *Mirror, stamp int64, size int) *Block {
	t.Helper()
	b := m.Block(stamp)
	if err := b.Fill(bytes.Repeat([]byte{byte(stamp)}, size)); err != nil {
		t.Fatal(err)
	}
	return b
}

func has(s *Set, of *store.Model, stamp int64) bool {
	m := s.Open(of)
	defer m.Close()
	return m.Block(stamp).Filled()
}

func TestABlockOutlastsItsMirrorWhileACallHasIt(t *testing.T) {
	s, a := NewSet(100, 1<<20), &store.Model{ID: "a", UID: "1"}
	m := s.Open(a)
	filled(t, m, 1, 10)
	b := filled(t, m, 2, 10)
	if !has(s, a, 2) || has(s, &store.Model{ID: "a", UID: "2"}, 2) || has(s, a, 2) {
		t.Fatal("a block must be shared, until its model is replaced")
	}
	data := make([]byte, 2)
	if _, err := b.ReadAt(data, 8); err != nil || !bytes.Equal(data, []byte{2, 2}) {
		t.Fatal(data, err)
	}
	m.Close()
	s.Close()
	if _, err := b.ReadAt(data, 0); err == nil || s.bytes.Load() != 0 || s.entries.Load() != 0 {
		t.Fatal("the file has outlasted its last user")
	}
}

func TestIdleMirrorsGiveWayAndOneThatIsTooLargeIsRefused(t *testing.T) {
	s, a, b := NewSet(100, 1<<20), &store.Model{ID: "a"}, &store.Model{ID: "b"}
	defer s.Close()
	idle, busy := s.Open(a), s.Open(b)
	defer busy.Close()
	filled(t, idle, 1, 60)
	idle.Close()
	filled(t, busy, 1, 60)
	if has(s, a, 1) || !has(s, b, 1) {
		t.Fatal("the idle one should have gone")
	}
	if refusal := model.Refusal(busy.Block(2).Fill(make([]byte, 41))); refusal == nil || refusal.Metadata["limit"] != "spool_bytes" {
		t.Fatal(refusal)
	}
}
