package deployer

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

// signal is what a poke asks for, besides a pass.
type signal uint8

const (
	// interrupt ends the current pass's wait for a repository or a cluster: what it waits for is out of date.
	interrupt signal = 1 << iota
	// recheck asks for the release to be observed again, and for a resolution that failed to be retried.
	recheck
	// unblock is recheck for an App that has met an obstacle, and nothing for any other.
	unblock
)

// actor serves one App. It has a goroutine only while it makes a pass.
type actor struct {
	*Deployer
	key types.NamespacedName

	// The mailbox is guarded by Deployer.mu.
	busy, dirty bool
	signals     signal
	stopWaiting context.CancelFunc

	timer *time.Timer
	// passes counts the passes in a row that failed.
	passes backoff
	memory
}

// memory is what an actor knows beyond the App's status. Only the pass touches it. A restart loses it, at the
// cost of some reads.
type memory struct {
	uid types.UID
	// latest is a version of the App that the cache has yet to show.
	latest *appv1.App
	// gone is set once the App is known not to exist, which the cache may not show yet.
	gone bool

	resolver
	observer
	operator
	monitor *monitor
	// stored are the snapshots made by this actor, which the cache may not show yet.
	stored []appv1.Revision
	// kept is what the snapshots were last pruned to.
	kept *keptSnapshots
}

func (a *actor) logger() logr.Logger { return a.log.WithValues("app", a.key.String()) }

// poke asks for a pass.
func (a *actor) poke() { a.send(0) }

func (a *actor) send(s signal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pokeLocked(s)
}

func (a *actor) pokeLocked(s signal) {
	// A timer may fire for an actor that has retired, and by then the App can have another.
	if a.ctx == nil || a.actors[a.key] != a {
		return
	}
	a.dirty = true
	a.signals |= s
	if s&interrupt != 0 && a.stopWaiting != nil {
		a.stopWaiting()
	}
	if !a.busy {
		a.busy = true
		ctx := a.ctx
		a.running.Go(func() { a.run(ctx) })
	}
}

// run makes passes for as long as it is poked.
func (a *actor) run(ctx context.Context) {
	for retire := false; ; {
		a.mu.Lock()
		if !a.dirty || ctx.Err() != nil {
			a.busy, a.stopWaiting = false, nil
			if retire {
				delete(a.actors, a.key)
			}
			a.mu.Unlock()
			return
		}
		waiting, stopWaiting := context.WithCancel(ctx)
		p := &pass{actor: a, waiting: waiting, signal: a.signals}
		a.dirty, a.signals, a.stopWaiting = false, 0, stopWaiting
		a.mu.Unlock()

		retire = p.run(ctx)
		stopWaiting()
		a.setTimer(p.wake)
	}
}

func (a *actor) setTimer(at time.Time) {
	switch {
	case at.IsZero() && a.timer != nil:
		a.timer.Stop()
	case at.IsZero():
	case a.timer == nil:
		a.timer = time.AfterFunc(time.Until(at), a.poke)
	default:
		a.timer.Reset(time.Until(at))
	}
}

// awaitHolder has the actor poked when the App that holds its release is deleted. The zero Owner ends that.
func (a *actor) awaitHolder(holder backend.Owner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if holder == (backend.Owner{}) {
		delete(a.heirs, a)
	} else {
		a.heirs[a] = holder
	}
}

// forget stops all work on an App that is gone or has been replaced. It returns false if an operation has yet
// to end, which will poke the actor.
func (a *actor) forget() bool {
	a.stopMonitor()
	a.stopRecovery()
	if a.operation != nil && !a.operation.stop() {
		return false
	}
	a.awaitHolder(backend.Owner{})
	a.memory = memory{}
	return true
}
