package query

import (
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/ledger"
)

func TestAFitIsCachedUntilItsGroupOrItsModelChanges(t *testing.T) {
	r := start(t)
	expect := func(solves int, means ...float64) {
		t.Helper()
		for range 2 {
			for i, value := range r.predict(groupRows(3, 0)) {
				near(t, value, means[i])
			}
		}
		equal(t, r.solves.Swap(0), solves)
	}
	r.write(meanByGroup, groupRows(3, 0))
	expect(3, 0, 1, 2)
	r.write(meanByGroup, groupRows(1, 10))
	expect(1, 5, 1, 2)
	r.summarize(nil)
	expect(0, 5, 1, 2)
	r.summarize(&pb.Options{ConfidenceLevel: new(0.9)})
	expect(3, 5, 1, 2)
	must(r.ledger.Update(t.Context(), "m", "", ledger.Settings{Options: &pb.Options{ConfidenceLevel: new(0.8)}}))
	expect(3, 5, 1, 2)
	r.writeAs(ledger.Replace, meanByGroup, groupRows(3, 7))
	expect(3, 7, 8, 9)
}

func TestACachedGroupIsPredictedWithoutASnapshot(t *testing.T) {
	r := start(t)
	r.write(meanByGroup, groupRows(2, 3))
	r.predict(groupRows(1, 0))
	r.views.Store(0)
	near(t, r.predict(groupRows(1, 0))[0], 3)
	equal(t, r.views.Load(), 0)
}

func TestAPageOfOver512SummariesIsNotCached(t *testing.T) {
	for groups, solves := range map[int]int{512: 512, 513: 2 * 513} {
		r := start(t)
		r.write(meanByGroup, groupRows(groups, 0))
		r.summarize(nil)
		r.summarize(nil)
		equal(t, r.solves.Load(), solves)
	}
}

// A summary needs the whole fit, so it solves again if Predict has kept less.
func TestPredictCachesAFitWholeUpTo4MiB(t *testing.T) {
	for columns, solves := range map[int]int{330: 1, 400: 2} {
		r := start(t)
		r.write(wideSpec, wideRows(columns, columns+2))
		r.predict(wideRows(columns, 1))
		r.predict(wideRows(columns, 1))
		equal(t, r.solves.Load(), 1)
		r.summarize(nil)
		equal(t, r.solves.Load(), solves)
	}
}
