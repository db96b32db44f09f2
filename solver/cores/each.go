package cores

import (
	"sync"
	"sync/atomic"
)

// Each calls do for each i below n, in order of starting, on at most so many goroutines, of which the caller's is one.
func Each(n, most int, do func(i int)) {
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1); i <= int64(n); i = taken.Add(1) {
			do(int(i - 1))
		}
	}
	var others sync.WaitGroup
	defer others.Wait()
	for range min(n, most, Count()) - 1 {
		others.Go(work)
	}
	work()
}

// Together runs n workers at once, of which the first is on the caller's goroutine.
func Together(n int, work func(worker int)) {
	var others sync.WaitGroup
	for worker := 1; worker < n; worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}
