package work

import (
	"context"
	"sync"
	"time"
)

// maxHold is how long a place in a Limiter can be held.
const maxHold = time.Second

// Limiter bounds how many Apps read their objects at once. Its capacity is the number of places.
// A place frees itself, so whoever blocks on a dead cluster delays others only briefly.
type Limiter chan struct{}

// Acquire waits for a place, and returns the function that gives it up, which may be called many times.
// It also returns when ctx ends, which the caller's next request will notice.
func (l Limiter) Acquire(ctx context.Context) (release func()) {
	select {
	case l <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	free := sync.OnceFunc(func() { <-l })
	lapse := time.AfterFunc(maxHold, free)
	return func() {
		lapse.Stop()
		free()
	}
}

// Locks are mutexes by name. keymutex will not do: it makes unrelated names share a mutex, and the Apps of one layer
// may need each other in order to become ready.
type Locks struct{ held sync.Map }

// Lock waits until the name is free, or ctx ends.
func (l *Locks) Lock(ctx context.Context, name string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, held := l.held.LoadOrStore(name, mine)
		if !held {
			return func() {
				l.held.Delete(name)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
