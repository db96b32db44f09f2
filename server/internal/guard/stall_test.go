package guard

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"example.com/gramian/server/internal/budget"
)

// contested returns the clock of a stream that holds all of a budget for which another call waits.
func contested(t *testing.T) (k *stallClock, ended func() bool) {
	b := budget.New(10, time.Hour)
	lease := b.Lease()
	if err := lease.Take(10); err != nil {
		t.Fatal(err)
	}
	go func() { _ = b.Lease().Grow(t.Context(), 10) }()
	k = &stallClock{allowed: DefaultStall, end: lease.Release}
	k.watch(lease)
	return k, func() bool {
		synctest.Wait()
		return lease.Used() == 0
	}
}

func waitFor(k *stallClock, d time.Duration) {
	pause := k.run()
	time.Sleep(d)
	synctest.Wait()
	pause()
}

func TestAStreamsStallFromBothSides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, ended := contested(t)
		for range 3 {
			waitFor(k, DefaultStall-1)
			time.Sleep(time.Minute) // the server's own work
			k.passed(pieceBytes)
		}
		pause := k.run()
		for range 3 { // within one long message
			time.Sleep(DefaultStall - 1)
			k.passed(pieceBytes)
		}
		pause()
		for range 9 { // in messages that do not add up to pieces
			waitFor(k, DefaultStall*3/4)
			k.passed(pieceBytes * 3 / 4)
		}
		if ended() {
			t.Fatal("a client that kept up was ended")
		}
		for range 3 {
			waitFor(k, DefaultStall/2)
			k.passed(pieceBytes / 4)
		}
		if !ended() {
			t.Error("a client that trickled kept its memory")
		}
	})
}

func TestARequestsStallFromBothSides(t *testing.T) {
	for took, want := range map[time.Duration]error{DefaultStall - 1: nil, DefaultStall + 1: errStalled} {
		bubble(t, func(t *testing.T, _ *Guard, begin func() *call) {
			slow := begin()
			if err := errors.Join(slow.resize(1<<20), begin().resize(1<<20)); err != nil {
				t.Fatal(err)
			}
			go func() { _ = begin().resize(1 << 20) }()
			err := slow.awaitSender(func() error {
				time.Sleep(took)
				return nil
			})
			if !errors.Is(err, want) {
				t.Errorf("a piece that took %v: %v", took, err)
			}
			time.Sleep(time.Second) // for the read that was given up
		})
	}
}

// A steadyReader is a client that takes the same time over each piece of a reply.
type steadyReader struct {
	grpc.ServerStream
	each time.Duration
}

func (r steadyReader) SendMsg(m any) error {
	go func() {
		for _, piece := range m.(mem.BufferSlice) {
			time.Sleep(r.each)
			piece.Free()
		}
	}()
	return nil
}

func TestALargeReplysStallFromBothSides(t *testing.T) {
	for each, want := range map[time.Duration]error{DefaultStall * 3 / 4: nil, DefaultStall + 1: errStalled} {
		bubble(t, func(t *testing.T, _ *Guard, begin func() *call) {
			reading := begin()
			if err := errors.Join(reading.resize(1<<20), begin().resize(1<<20)); err != nil {
				t.Fatal(err)
			}
			go func() { _ = begin().resize(1 << 20) }()
			s := &stream{ServerStream: steadyReader{each: each}, call: reading}
			if err := s.SendMsg(wrapperspb.Bytes(make([]byte, 4*pieceBytes))); !errors.Is(err, want) {
				t.Errorf("pieces that took %v: %v", each, err)
			}
			time.Sleep(time.Minute) // for the pieces that were given up
		})
	}
}
