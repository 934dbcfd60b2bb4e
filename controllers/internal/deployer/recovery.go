package deployer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
)

// recovery watches, during a backoff, what the last attempt gave up waiting for.
type recovery struct {
	cancel context.CancelFunc
	ready  atomic.Bool
	// earliest keeps objects that are ready at once from turning the backoff into a busy loop.
	earliest time.Time
}

func (a *actor) startRecovery(awaitReady func(context.Context) error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx == nil {
		return
	}
	ctx, cancel := context.WithCancel(a.ctx)
	r := &recovery{cancel: cancel, earliest: time.Now().Add(minBackoff)}
	a.recovery = r
	a.running.Go(func() {
		if awaitReady(ctx) == nil {
			r.ready.Store(true)
			a.poke()
		}
	})
}

func (a *actor) stopRecovery() {
	if a.recovery != nil {
		a.recovery.cancel()
		a.recovery = nil
	}
}

// awaitReadyAfter returns a wait for the objects that a failed delivery timed out on, or nil.
func awaitReadyAfter(err error, release backend.Release) func(context.Context) error {
	late, ok := errors.AsType[*health.NotReadyError](err)
	if !ok || len(late.Objects) == 0 {
		return nil
	}
	return func(ctx context.Context) error { return health.Wait(ctx, release.Target, late.Objects, nil) }
}
