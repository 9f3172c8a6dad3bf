// Package par spreads loops over goroutines.
package par

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Workers returns n, or the number of usable CPUs when n is not positive.
func Workers(n int) int {
	if n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}

// For calls body on the ranges [0, grain), [grain, 2×grain), ... that cover
// [0, n), on up to workers goroutines. The ranges do not depend on workers, and
// worker, which is below workers, identifies the goroutine so that body can own
// scratch space. With one worker or one range For runs on the caller's
// goroutine and allocates nothing.
func For(workers, n, grain int, body func(worker, from, to int)) {
	if workers <= 1 || n <= grain {
		for from := 0; from < n; from += grain {
			body(0, from, min(from+grain, n))
		}
		return
	}
	spread(min(workers, (n+grain-1)/grain), n, grain, body)
}

// Each is For with a call for every index, where that is little beside the work.
func Each(workers, n, grain int, body func(i int)) {
	For(workers, n, grain, func(_, from, to int) {
		for i := from; i < to; i++ {
			body(i)
		}
	})
}

func spread(workers, n, grain int, body func(worker, from, to int)) {
	var group errgroup.Group
	var claimed atomic.Int64
	work := func(worker int) {
		for {
			from := int(claimed.Add(int64(grain))) - grain
			if from >= n {
				return
			}
			body(worker, from, min(from+grain, n))
		}
	}
	for worker := 1; worker < workers; worker++ {
		group.Go(func() error { work(worker); return nil })
	}
	work(0)
	_ = group.Wait() // the bodies cannot fail
}
