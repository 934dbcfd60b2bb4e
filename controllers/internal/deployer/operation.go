package deployer

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/readiness"
)

// operator is an actor's memory of its operations.
type operator struct {
	// operation is running, or has ended and is yet to be collected.
	operation *operation
	// outcome is that of the last operation, until it has been reported.
	outcome *outcome

	// attempted is the task that attempts counts the failures of.
	attempted task
	attempts  backoff
	// retryAfter is admission.retryAfter as the last attempt found it.
	retryAfter *metav1.MicroTime
	recovery   *recovery
	// declined is the revision that was desired when the release last turned out to be another chart's.
	declined appv1.Revision
	// removed is the outcome of the removal, once nothing but the App's own objects is left.
	removed *outcome
}

// operation is one attempt at a task.
type operation struct {
	task   task
	cancel context.CancelFunc
	// outcome is set when the attempt has stopped writing.
	outcome atomic.Pointer[outcome]
	waits   *waits
}

// stop cancels the operation, and reports whether it has ended.
func (o *operation) stop() bool {
	o.cancel()
	return o.outcome.Load() != nil
}

// result is how an operation ended.
type result int

const (
	succeeded result = iota
	failed
	// obstructed did not reach the release, or lost its way to it.
	obstructed
	// calledOff was cancelled, or found that it was no longer asked for.
	calledOff
	// declined left alone a release that is not the App's to act on.
	declined
)

// outcome is what came of an operation.
type outcome struct {
	task   task
	result result
	// app is the version that the operation read from the API server, if it came so far.
	app *appv1.App
	// seen is the release afterwards. Its Installation is empty if that is not known.
	seen backend.Observation
	// unready describes an object that is not ready, of a release that forestalled the install.
	unready string

	// failure is redacted, and state is the app platform's word for it, if it has one.
	failure  string
	state    appv1.ReleaseState
	obstacle *obstacle
	// resolveAgain is set if a new resolution may mend the failure.
	resolveAgain bool
	// inRepository is set if the chart could not be fetched.
	inRepository bool
	// awaitReady, after a timeout, returns nil once what was waited for is ready.
	awaitReady func(context.Context) error
}

// task returns what is to be done for an App that is not being deleted.
func (p *pass) task() task {
	t := taskOf(p.app)
	if p.AdoptOnly || t.action == actionAdopt && p.declined == p.app.Status.DesiredRevision {
		return task{}
	}
	return t
}

// steer brings the operation into line with the task: it cancels one that is at another, or starts one if it is time.
func (p *pass) steer(ctx context.Context, t task) {
	if p.operation != nil {
		if p.operation.task != t {
			p.operation.cancel()
		}
		return
	}
	if t != p.attempted {
		p.attempted = t
		p.attempts.reset()
		p.stopRecovery()
	}
	now := time.Now()
	if held := pause.Of(p.app.Annotations); held.Holds(now) {
		p.wakeAt(held.Until)
	}
	if t.action == actionNone || p.gone || !mayStart(p.app, t, now) {
		return
	}
	if due := p.nextAttempt(); now.Before(due) {
		p.wakeAt(due)
		return
	}
	p.start(ctx, t)
}

// nextAttempt returns when the backoff ends.
func (p *pass) nextAttempt() time.Time {
	switch asked := p.app.Status.Admission.RetryAfter; {
	case asked != nil && !asked.Equal(p.retryAfter):
		return time.Time{}
	case p.recovery != nil && p.recovery.ready.Load() && p.recovery.earliest.Before(p.attempts.until):
		return p.recovery.earliest
	}
	return p.attempts.until
}

func (p *pass) start(ctx context.Context, t task) {
	p.stopRecovery()
	if t.action != actionAdopt {
		p.stopMonitor()
	}
	if p.sighting != nil {
		// It has not been reported, and would overwrite what the operation finds.
		p.sighting, p.observeAt = nil, time.Time{}
	}
	ctx, cancel := context.WithCancel(ctx)
	op := &operation{task: t, cancel: cancel, waits: &waits{changed: p.actor.poke}}
	p.operation, p.retryAfter = op, p.app.Status.Admission.RetryAfter
	attempt := &attempt{
		actor: p.actor, operation: op, app: p.app, site: boundSiteOf(p.app, p.Trust, p.DefaultBackend), retry: p.attempts.failures > 0,
	}
	p.running.Go(func() {
		defer cancel()
		defer op.waits.end()
		op.outcome.Store(attempt.run(ctx))
		// Later layers wait for the outcome, so it must not wait for a slow repository.
		attempt.actor.send(interrupt)
	})
}

// collect takes the outcome of an operation that has ended, and sets the time of the next attempt.
func (p *pass) collect() {
	if p.operation == nil {
		return
	}
	o := p.operation.outcome.Load()
	if o == nil {
		return
	}
	p.operation, p.outcome = nil, o
	if o.app != nil {
		p.remember(o.app)
	}
	if o.seen.Installation != "" {
		p.backendSnapshot = new(o.seen.Snapshot)
	}
	now := time.Now()
	switch o.result {
	case succeeded, declined:
		p.attempts.reset()
		if o.task.action.removes() {
			p.removed = o
		} else if o.result == declined {
			p.observeAt = time.Time{}
			if o.task.action == actionAdopt {
				p.declined = p.app.Status.DesiredRevision
			}
		}
	case calledOff:
		p.observeAt = time.Time{}
		// Should the same task still be asked for, this keeps the attempts from spinning.
		p.attempts.until = now.Add(calledOffDelay)
	case obstructed:
		p.attempts.fail(now, clusterBackoff)
		if !o.task.action.removes() {
			// The next attempt also waits for an observation that finds the way clear.
			p.metObstacle(o.obstacle)
		}
	case failed:
		p.noteFailure(o, now)
	}
}

func (p *pass) noteFailure(o *outcome, now time.Time) {
	limit := failureBackoff
	if o.inRepository {
		limit = repositoryBackoff
	}
	p.attempts.fail(now, limit)
	if o.resolveAgain {
		p.resolveAt = now
	}
	if o.awaitReady != nil {
		p.startRecovery(o.awaitReady)
	}
	// The Ready condition does not tell of these as trouble.
	if !o.task.action.delivers() && p.attempts.failures == 1 {
		p.Recorder.Eventf(p.app, corev1.EventTypeWarning, string(appv1.ReasonFailed), "cannot %s the release: %s", o.task.action, readiness.Shorten(o.failure))
	}
}

// progress returns what a long operation is waiting for.
func (p *pass) progress() *progress {
	if op := p.operation; op != nil {
		if what := op.waits.reported(); what != "" {
			return &progress{task: op.task, what: what}
		}
	}
	return nil
}
