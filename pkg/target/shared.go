package target

import (
	"context"
	"sync"
	"time"
)

// shared is a value that many callers want of a cluster, and that is fetched for all of them at once.
type shared[T any] struct {
	mu      sync.Mutex
	last    *flight[T]
	running *flight[T]
}

type flight[T any] struct {
	started, ended time.Time
	done           chan struct{}
	value          T
	err            error
}

// get returns the outcome of a fetch that is good enough for the caller, and starts one if there is none.
// The fetch is given the last value. It does not end with the caller's context, since others wait for it too.
func (s *shared[T]) get(ctx context.Context, good func(*flight[T]) bool, fetch func(last T) (T, error)) (T, error) {
	var own *flight[T]
	for {
		s.mu.Lock()
		if s.last != nil && good(s.last) {
			f := s.last
			s.mu.Unlock()
			return f.value, f.err
		}
		if s.running == nil {
			own = s.start(fetch)
		}
		f := s.running
		s.mu.Unlock()

		select {
		case <-ctx.Done():
			var zero T
			return zero, context.Cause(ctx)
		case <-f.done:
		}
		if f == own || f.err != nil {
			return f.value, f.err
		}
	}
}

func (s *shared[T]) start(fetch func(last T) (T, error)) *flight[T] {
	f := &flight[T]{started: time.Now(), done: make(chan struct{})}
	s.running = f
	var last T
	if s.last != nil {
		last = s.last.value
	}
	go func() {
		f.value, f.err = fetch(last)
		f.ended = time.Now()
		s.mu.Lock()
		s.last, s.running = f, nil
		s.mu.Unlock()
		close(f.done)
	}()
	return f
}

func (s *shared[T]) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = nil
}

func (s *shared[T]) expireSuccess() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != nil && s.last.err == nil {
		s.last = nil
	}
}

// recent accepts a success or a failure that is younger than its limit.
func recent[T any](success, failure time.Duration) func(*flight[T]) bool {
	return func(f *flight[T]) bool {
		if f.err != nil {
			return time.Since(f.ended) < failure
		}
		return time.Since(f.ended) < success
	}
}
