package target

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// shared is a value that many callers want of a cluster, and that is fetched for all of them at once.
type shared[T any] struct {
	fetches singleflight.Group
	last    atomic.Pointer[fetched[T]]
}

type fetched[T any] struct {
	started, ended time.Time
	value          T
	err            error
}

// get returns the outcome of a fetch that is good enough for the caller, and starts one if there is none.
// The fetch is given the last value. It does not end with the caller's context, since others wait for it too.
func (s *shared[T]) get(ctx context.Context, good func(*fetched[T]) bool, fetch func(last T) (T, error)) (T, error) {
	f := s.last.Load()
	for f == nil || !good(f) {
		select {
		case <-ctx.Done():
			var zero T
			return zero, context.Cause(ctx)
		case result := <-s.fetches.DoChan("", func() (any, error) { return s.refresh(good, fetch), nil }):
			if f = result.Val.(*fetched[T]); f.err != nil {
				return f.value, f.err
			}
		}
	}
	return f.value, f.err
}

func (s *shared[T]) refresh(good func(*fetched[T]) bool, fetch func(last T) (T, error)) *fetched[T] {
	f := &fetched[T]{started: time.Now()}
	if last := s.last.Load(); last != nil {
		if good(last) {
			return last // Another fetch has ended since the caller looked.
		}
		f.value = last.value
	}
	f.value, f.err = fetch(f.value)
	f.ended = time.Now()
	s.last.Store(f)
	return f
}

func (s *shared[T]) expire() { s.last.Store(nil) }

func (s *shared[T]) expireSuccess() {
	if last := s.last.Load(); last != nil && last.err == nil {
		s.last.CompareAndSwap(last, nil)
	}
}

// recent accepts a success or a failure that is younger than its limit.
func recent[T any](success, failure time.Duration) func(*fetched[T]) bool {
	return func(f *fetched[T]) bool {
		if f.err != nil {
			return time.Since(f.ended) < failure
		}
		return time.Since(f.ended) < success
	}
}
