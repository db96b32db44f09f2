package guard

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// bubble runs a test on a fake clock, with a guard whose requests may hold 1 MiB.
func bubble(t *testing.T, test func(t *testing.T, g *Guard, begin func() *call)) {
	if err := checkTransport(); err != nil { // outside the bubble, since it leaves goroutines behind for a moment
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		g, _ := New(Config{Limits: limits.Limits{MemoryBytes: 8 << 20}, Wait: time.Minute})
		test(t, g, func() *call {
			socket, _ := net.Pipe()
			c := g.main.newCall(ConnContext(t.Context(), socket), false)
			_ = c.begin(g.main.calls)
			return c
		})
	})
}

func TestAFullBudgetRefusesLargeMessagesAndPassesSmallOnes(t *testing.T) {
	bubble(t, func(t *testing.T, _ *Guard, begin func() *call) {
		for range 2 { // one fills it and one overdraws
			if err := begin().resize(1 << 20); err != nil {
				t.Fatal(err)
			}
		}
		start := time.Now()
		if err := begin().resize(smallBytes); err != nil || time.Since(start) > 0 {
			t.Errorf("a small message waited %v: %v", time.Since(start), err)
		}
		err := begin().resize(smallBytes + 1)
		if rpcerr.Info(err).GetReason() != "BUSY" || time.Since(start) != time.Minute {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestAMessageGetsRoomThatComesWithinItsWait(t *testing.T) {
	bubble(t, func(t *testing.T, _ *Guard, begin func() *call) {
		for range 2 {
			c := begin()
			if err := c.resize(1 << 20); err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(time.Minute-1, c.end)
		}
		if err := begin().resize(1 << 20); err != nil {
			t.Error(err)
		}
	})
}

func TestAnEndedCallTakesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, g *Guard, begin func() *call) {
		c := begin()
		c.end()
		if err := c.resize(1 << 20); err == nil || g.MessageBytes() != 0 {
			t.Errorf("it holds %d bytes: %v", g.MessageBytes(), err)
		}
	})
}

func TestAConnectionGoesOnOnceItHasReadItsReplies(t *testing.T) {
	bubble(t, func(t *testing.T, g *Guard, begin func() *call) {
		c, start := begin(), time.Now()
		r, _ := g.replies.add(c.connection, 2<<20, false)
		time.AfterFunc(time.Second, r.remove)
		if err := c.resize(1 << 20); err != nil || time.Since(start) != time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}
