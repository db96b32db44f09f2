package guard

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/status"
)

// A backlog is the replies that clients have not read. They exist by the time
// that they are counted, so unlike a budget it has nobody wait for room:
//
//   - Past its share, the connections that are behind start no large request.
//   - Past twice that, connections that have stopped reading are closed, which
//     alone takes a reply back from the transport. If that makes no room, reads are refused.
//   - Past three times, which only replies that cannot be refused reach, the
//     slowest connections are closed without having stopped.
type backlog struct {
	share       int64
	wait, stall time.Duration

	mu          sync.Mutex
	total       int64
	connections map[*connection]bool // those with unread replies
	shrunk      chan struct{}        // closed, and replaced, whenever the total falls
}

// A reply is one message in a backlog.
type reply struct {
	backlog    *backlog
	connection *connection

	// Under the backlog's lock.
	bytes    int64
	lastRead time.Time // zero while it is being encoded
}

func newBacklog(share int64, wait, stall time.Duration) *backlog {
	return &backlog{share: share, wait: wait, stall: stall, connections: map[*connection]bool{}, shrunk: make(chan struct{})}
}

var (
	errBehind = busy("replies that this connection has not yet read fill")
	errUnread = busy("replies that are not yet read fill")
)

func (b *backlog) bytes() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}

// awaitReader waits while the backlog is over its share, and a connection has a good part in that.
func (b *backlog) awaitReader(ctx context.Context, c *connection) error {
	for deadline := time.Now().Add(b.wait); ; {
		b.mu.Lock()
		behind, shrunk := b.total > b.share && c.unreadBytes > b.share/8, b.shrunk
		b.mu.Unlock()
		if !behind {
			return nil
		}
		select {
		case <-shrunk:
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		case <-time.After(time.Until(deadline)):
			return errBehind
		}
	}
}

// add counts a reply that is about to be encoded, until it is removed.
func (b *backlog) add(c *connection, bytes int64, refusable bool) (*reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := max(b.share, 2*b.share-bytes) // the total at which it fits
	switch {
	case refusable && bytes > smallBytes:
		b.closeSlowest(b.stall, room)
		if b.total > room {
			return nil, errUnread
		}
	case b.total > 3*b.share:
		b.closeSlowest(0, room)
	}
	r := &reply{backlog: b, connection: c}
	if !b.connections[c] {
		b.connections[c], c.unread = true, map[*reply]bool{}
	}
	c.unread[r] = true
	r.setBytes(bytes)
	return r, nil
}

// closeSlowest brings the total down to most, as far as it can by closing
// connections with a reply of which nothing has been read for a time.
func (b *backlog) closeSlowest(unreadFor time.Duration, most int64) {
	for b.total > most {
		slowest := b.slowest(unreadFor)
		if slowest == nil {
			return
		}
		_ = slowest.socket.Close() // its client may have done so
		for r := range slowest.unread {
			r.drop()
		}
	}
}

// slowest returns the connection that has kept the most bytes waiting for the longest, or nil.
func (b *backlog) slowest(unreadFor time.Duration) (slowest *connection) {
	var worst float64
	now := time.Now()
	for c := range b.connections {
		var byteSeconds float64
		for r := range c.unread {
			if waited := now.Sub(r.lastRead); !r.lastRead.IsZero() && waited >= unreadFor {
				byteSeconds += float64(r.bytes) * waited.Seconds()
			}
		}
		if byteSeconds > worst {
			slowest, worst = c, byteSeconds
		}
	}
	return slowest
}

// encoded gives the reply its true size. From here on it waits for its client.
func (r *reply) encoded(bytes int) {
	r.backlog.mu.Lock()
	defer r.backlog.mu.Unlock()
	if r.connection.unread[r] {
		r.setBytes(int64(bytes))
		r.lastRead = time.Now()
	}
}

// pieceRead notes that the client is still reading.
func (r *reply) pieceRead() {
	r.backlog.mu.Lock()
	defer r.backlog.mu.Unlock()
	r.lastRead = time.Now()
}

// remove takes the reply out of the backlog, if it is still there.
func (r *reply) remove() {
	r.backlog.mu.Lock()
	defer r.backlog.mu.Unlock()
	if r.connection.unread[r] {
		r.drop()
	}
}

func (r *reply) drop() {
	b, c := r.backlog, r.connection
	r.setBytes(0)
	delete(c.unread, r)
	if len(c.unread) == 0 {
		delete(b.connections, c)
	}
	close(b.shrunk)
	b.shrunk = make(chan struct{})
}

func (r *reply) setBytes(bytes int64) {
	// One huge reply keeps other reads out, but must not have its connection closed for its size.
	bytes = min(bytes, 2*r.backlog.share)
	r.backlog.total += bytes - r.bytes
	r.connection.unreadBytes += bytes - r.bytes
	r.bytes = bytes
}
