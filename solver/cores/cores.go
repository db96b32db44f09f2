// Package cores says how many goroutines share one computation.
package cores

import (
	"runtime"
	"sync/atomic"
)

var spare atomic.Int64

// Count returns GOMAXPROCS, less any spare threads.
func Count() int { return max(1, runtime.GOMAXPROCS(0)-int(spare.Load())) }

// SetSpare lets Go run n threads beyond Count, which stays as it is. A server
// calls it at start: while every thread computes, Go reads the network only
// every 10 ms, whereas the system wakes an idle thread when a request arrives.
func SetSpare(n int) {
	runtime.GOMAXPROCS(Count() + n)
	spare.Store(int64(n))
}
