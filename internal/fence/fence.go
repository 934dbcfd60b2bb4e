// Package fence cuts a process off from every cluster once one of its leases may have passed to another.
//
// It works on sockets, not on requests. A request can wait any time for a connection or a stream, and net/http
// sends some again by itself, so a check before the request would say nothing of when its bytes leave.
package fence

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Fence lets bytes pass until it closes. It never opens again.
type Fence struct {
	ctx   context.Context
	close context.CancelCauseFunc
	now   func() instant

	mu    sync.Mutex
	terms map[string]term
}

// instant is a moment on two clocks, because each can lose time: the monotonic clock stops while the machine is
// suspended, and the wall clock can be set back.
type instant struct{ monotonic, wall time.Time }

// term is how long a lease is known to be the process's own.
type term struct {
	from   instant
	length time.Duration
}

func (t term) left(now instant) time.Duration {
	return t.length - max(now.monotonic.Sub(t.from.monotonic), now.wall.Sub(t.from.wall))
}

// New returns an open Fence that holds no lease yet.
func New() *Fence {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Fence{ctx: ctx, close: cancel, terms: map[string]term{}, now: func() instant {
		now := time.Now()
		return instant{monotonic: now, wall: now.Round(0)}
	}}
}

// Renew calls write, which takes or renews the lease. If that succeeds, the lease counts as held for the length of
// time from before the call: a rival may start counting as soon as the write is stored, however late its answer is.
func (f *Fence) Renew(lease string, length time.Duration, write func() error) error {
	t := term{from: f.now(), length: length}
	// A process that is about to exit must not keep the lease from its successor.
	if err := f.Err(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	// The last term is judged before it is replaced: between the two, another process may have had its turn.
	f.closeIfExpired()
	f.terms[lease] = t
	time.AfterFunc(t.left(f.now()), func() { _ = f.Err() })
	return nil
}

// Lose notes that the lease is another's. That closes the fence if the process has ever held it.
func (f *Fence) Lose(lease string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, held := f.terms[lease]; held {
		f.close(fmt.Errorf("lost the lease %s: it has been taken away", lease))
	}
}

// Close closes the fence, whatever the leases say.
func (f *Fence) Close() { f.close(nil) }

// Done is closed when the fence is.
func (f *Fence) Done() <-chan struct{} { return f.ctx.Done() }

// Err says why the fence is closed, or returns nil. It reads the clocks, since after a freeze no timer need have
// fired yet.
func (f *Fence) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closeIfExpired()
	return context.Cause(f.ctx)
}

func (f *Fence) closeIfExpired() {
	now := f.now()
	for lease, t := range f.terms {
		if t.left(now) <= 0 {
			f.close(fmt.Errorf("lost the lease %s: it was not renewed within %s", lease, t.length))
		}
	}
}
