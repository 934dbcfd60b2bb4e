package deployer

import (
	"context"
	"sync"
	"time"
)

// leaseTime is how long a place in the limiter can be held.
const leaseTime = time.Second

// limiter bounds how many Apps compute at once, and with that the memory that a burst of Apps takes.
// A lease lapses by itself, so whoever blocks on a dead cluster while holding one delays others only briefly.
type limiter chan struct{}

func newLimiter(places int) limiter { return make(limiter, places) }

// acquire waits for a place, and returns the function that gives it up, which may be called many times.
// It also returns when ctx ends, which the caller's next request will notice.
func (l limiter) acquire(ctx context.Context) (release func()) {
	select {
	case l <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	free := sync.OnceFunc(func() { <-l })
	lapse := time.AfterFunc(leaseTime, free)
	return func() {
		lapse.Stop()
		free()
	}
}

// locks are mutexes by name, which take no memory while they are free.
type locks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

func (l *locks) lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		l.mu.Lock()
		freed, held := l.held[name]
		if !held {
			if l.held == nil {
				l.held = map[string]chan struct{}{}
			}
			freed = make(chan struct{})
			l.held[name] = freed
		}
		l.mu.Unlock()
		if !held {
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				delete(l.held, name)
				close(freed)
			}, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
