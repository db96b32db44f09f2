package budget

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// stall holds some bytes for a stalled call, which releases them if it is ended.
func stall(t *testing.T, b *Budget, size int64) *Lease {
	l := hold(t, b, size)
	go l.Stalled(t.Context(), l.Release)
	synctest.Wait()
	return l
}

func TestTheLargestStalledCallsAreEndedUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1600, time.Minute)
		small, middling, large := stall(t, b, 100), stall(t, b, 600), stall(t, b, 700)
		if hold(t, b, 100); b.Used() != 1500 {
			t.Error("a call was ended while nobody waited")
		}
		if err := b.Lease().Grow(t.Context(), 700); err != nil || large.Used() > 0 || middling.Used() == 0 || small.Used() == 0 {
			t.Errorf("they hold %d, %d and %d: %v", small.Used(), middling.Used(), large.Used(), err)
		}
	})
}

func TestAStalledCallIsEndedOnlyIfItIsInTheWay(t *testing.T) {
	for _, test := range []struct {
		stalled, wanted int64
		ended           bool
	}{{400, 1100, false}, {400, 1101, true}, {401, 200, true}} {
		synctest.Test(t, func(t *testing.T) {
			b := New(1600, time.Minute)
			stalled, working := stall(t, b, test.stalled), hold(t, b, 1000)
			time.AfterFunc(time.Second, working.Release)
			if err := b.Lease().Grow(t.Context(), test.wanted); err != nil || (stalled.Used() == 0) != test.ended {
				t.Errorf("%+v: it holds %d: %v", test, stalled.Used(), err)
			}
		})
	}
}

func TestAStalledCallEndsNobodyByWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1600, time.Minute)
		first, second := stall(t, b, 700), stall(t, b, 700)
		if err := first.Grow(t.Context(), 700); !errors.Is(err, ErrBusy) || second.Used() == 0 {
			t.Errorf("the other holds %d: %v", second.Used(), err)
		}
	})
}

func TestSpareMemoryGoesBeforeAnyCallIsEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1600, time.Minute)
		l := stall(t, b, 1400)
		go l.Spare(t.Context(), func() {
			time.Sleep(time.Second)
			l.ShrinkTo(10)
		})
		synctest.Wait()
		err := b.Lease().Grow(t.Context(), 1000)
		if synctest.Wait(); err != nil || l.Used() != 10 {
			t.Errorf("it holds %d: %v", l.Used(), err)
		}
	})
}

func TestSmallLeasesLeaveRoomForTheSmallest(t *testing.T) {
	b := New(1<<20, time.Hour)
	for range 5000 { // more than fit
		_ = b.Lease().Take(257)
	}
	hold(t, b, 256)
}
