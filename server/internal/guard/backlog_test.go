package guard

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

const (
	testShare = 1 << 20
	testStall = 5 * time.Second
)

// unread adds a reply on a connection of its own.
func unread(t *testing.T, b *backlog, bytes int, refusable bool) *reply {
	t.Helper()
	socket, _ := net.Pipe()
	r, err := b.add(&connection{socket: socket}, int64(bytes), refusable)
	if err != nil {
		t.Fatal(err)
	}
	r.encoded(bytes)
	return r
}

func isClosed(r *reply) bool {
	return errors.Is(r.connection.socket.SetDeadline(time.Time{}), io.ErrClosedPipe)
}

func isRefused(b *backlog, bytes int64) bool {
	r, err := b.add(&connection{}, bytes, true)
	if err == nil {
		r.remove()
	}
	return errors.Is(err, errUnread)
}

func TestReadsHaveTwiceTheShareAndNoMore(t *testing.T) {
	b := newBacklog(testShare, time.Minute, time.Hour)
	unread(t, b, testShare, true)
	if isRefused(b, 10*testShare) {
		t.Error("within the share, a huge reply was refused")
	}
	unread(t, b, testShare/2, true)
	if isRefused(b, testShare/2) || !isRefused(b, testShare/2+1) {
		t.Error("the bound is not twice the share")
	}
	unread(t, b, testShare/2, true)
	if isRefused(b, smallBytes) || !isRefused(b, smallBytes+1) {
		t.Error("small replies alone must pass a full backlog")
	}
}

func TestOnlyStalledConnectionsAreClosedAndOnlyForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBacklog(testShare, time.Minute, testStall)
		small, large, reading := unread(t, b, testShare/4, true), unread(t, b, testShare*3/4, true), unread(t, b, testShare, true)
		time.Sleep(testStall - 1)
		if !isRefused(b, testShare/2) || isClosed(large) {
			t.Error("a connection was closed before its time")
		}
		reading.pieceRead()
		time.Sleep(time.Nanosecond)
		if isRefused(b, testShare/2) || !isClosed(large) || isClosed(small) || isClosed(reading) {
			t.Errorf("closed: the large %v, the small %v, the one that reads %v", isClosed(large), isClosed(small), isClosed(reading))
		}
	})
}

func TestRepliesThatCannotBeRefusedAreBoundedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBacklog(testShare, time.Minute, time.Hour)
		first := unread(t, b, testShare, false)
		for i := range 20 {
			time.Sleep(time.Millisecond)
			unread(t, b, testShare, false)
			if isClosed(first) != (i >= 3) || b.bytes() > 4*testShare {
				t.Fatalf("after %d more: %d bytes, and the first is closed: %v", i+1, b.bytes(), isClosed(first))
			}
		}
	})
}
