package ledger

import (
	"math/rand/v2"
	"slices"
	"testing"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
)

// The oracle is a flag for each offset.
func TestAPositionNeverMisjudgesABatch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	const offsets = 6000
	var p store.Position
	seen := make([]bool, offsets)
	duplicates, unsure := 0, 0
	for i := range 20_000 {
		if i%5000 == 4999 {
			p = rewind(p, p.Next/2)
			clear(seen[p.Next:])
		}
		first := random.Int64N(offsets - 4)
		batch := &gramianv1.Position{Source: "log", First: first, End: first + 1 + random.Int64N(3)}
		flags := seen[batch.First:batch.End]
		some, all := slices.Contains(flags, true), !slices.Contains(flags, false)
		switch duplicate, err := counted(p, store.Span{First: batch.First, End: batch.End}); {
		case err != nil && some == all && first >= p.UnsureBelow:
			t.Fatalf("%v was refused: %v", batch, err)
		case err != nil && some == all:
			unsure++
		case err != nil:
		case duplicate != some || duplicate != all:
			t.Fatalf("%v, of which %v are counted: duplicate is %v", batch, flags, duplicate)
		case duplicate:
			duplicates++
		default:
			p = advanced(p, newLogPosition(batch, Content{}))
			copy(flags, []bool{true, true, true})
		}
		if !wellFormed(p) {
			t.Fatalf("%v is malformed", p)
		}
	}
	if duplicates == 0 || unsure == 0 {
		t.Errorf("only %d duplicates and %d forgotten batches were tried", duplicates, unsure)
	}
}
