package guard

import (
	"context"
	"sync"
	"time"

	"example.com/gramian/server/internal/budget"
)

// A stallClock adds up the time for which a stream's handler waits for its
// client, less what the bytes that pass between them earn: all that is allowed, for
// a whole piece. Once that runs out, and for as long as the handler waits, the
// budget may end the stream for its memory.
type stallClock struct {
	allowed time.Duration
	end     func()

	mu     sync.Mutex
	leases []*budget.Lease
	waited time.Duration
	stop   func() // nil unless it runs
}

func (k *stallClock) watch(mem *budget.Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.leases = append(k.leases, mem)
}

// run starts the clock, until pause is called.
func (k *stallClock) run() (pause func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.leases) == 0 {
		return func() {}
	}
	k.start()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.stop()
		k.stop = nil
	}
}

func (k *stallClock) start() {
	running, cancel := context.WithCancel(context.Background())
	since, leases := time.Now(), k.leases
	timer := time.AfterFunc(k.allowed-k.waited, func() {
		for _, mem := range leases {
			go mem.Stalled(running, k.end)
		}
	})
	k.stop = func() {
		timer.Stop()
		cancel()
		k.waited += time.Since(since)
	}
}

// passed counts bytes that the client has sent or read.
func (k *stallClock) passed(bytes int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stop != nil {
		k.stop()
		defer k.start()
	}
	earned := time.Duration(float64(k.allowed) * float64(bytes) / pieceBytes)
	k.waited = max(0, min(k.waited, k.allowed)-earned)
}

// Hold says that a stream keeps mem while it waits for its client. If the client
// stalls while other calls wait for that memory, the stream is ended. Such a
// handler must not wait to receive and to send at the same time.
func Hold(ctx context.Context, mem *budget.Lease) {
	if c, guarded := ctx.Value(callKey{}).(*call); guarded {
		c.clock.watch(mem)
	}
}

// AwaitClient marks the time for which a handler waits for a message that another
// of its goroutines receives, until resume is called. If open ends meanwhile,
// the handler must return its cause.
func AwaitClient(ctx context.Context) (open context.Context, resume func()) {
	c := streamOf(ctx)
	return c.open, c.clock.run()
}
