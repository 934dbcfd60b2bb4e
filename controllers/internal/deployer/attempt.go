package deployer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
	"strata.dev/strata/pkg/values"
)

var (
	// errCalledOff ends an attempt at a task that the API server's copy of the App does not ask for.
	errCalledOff = errors.New("the task is no longer asked for")
	// errDeclined ends an attempt on a release that is not the App's to act on.
	errDeclined = errors.New("the release is not the App's")
)

// attempt is the goroutine of an operation. Of its actor it may use only what never changes, not the memory.
type attempt struct {
	actor     *actor
	operation *operation
	app       *appv1.App
	site      site
	retry     bool

	backend  backend.Backend
	release  backend.Release
	redactor *values.Redactor
	// stopComputing gives up the attempt's lease of the limiter.
	stopComputing func()
	outcome       outcome
}

func (t *attempt) run(ctx context.Context) *outcome {
	o := &t.outcome
	o.task, t.stopComputing = t.operation.task, func() {}
	finish := measure(t.site.backend, o.task.action)
	err := guarded(func() error { return t.perform(ctx) })
	t.stopComputing()

	o.obstacle = obstacleIn(err, t.site)
	switch {
	case err == nil:
		o.result = succeeded
	case errors.Is(err, errDeclined):
		o.result = declined
	case errors.Is(err, errCalledOff), ctx.Err() != nil:
		o.result = calledOff
	case o.obstacle != nil:
		o.result = obstructed
		o.obstacle.Message = t.redactor.Redact(o.obstacle.Message)
	default:
		o.result = failed
		t.describe(ctx, err)
	}
	finish(o.result)
	return o
}

func (t *attempt) describe(ctx context.Context, err error) {
	o := &t.outcome
	// The error of an upgrade or an uninstall can quote what an earlier revision had written.
	o.failure = t.actor.redact(ctx, &t.app.Status, t.redactor.Redact(target.Explain(err).Error()))
	o.state = helm.StateOf(err)
	if found := problemIn(err); found != nil {
		o.state = found.state
	}
	_, o.inRepository = errors.AsType[*catalog.Error](err)
	o.resolveAgain = errors.Is(err, errResolveAgain)
	if o.task.action.delivers() {
		o.awaitReady = awaitReadyAfter(err, t.release)
	}
	t.actor.logger().Info("An operation failed and will be retried", "operation", o.task.action, "error", o.failure)
}

func (t *attempt) perform(ctx context.Context) error {
	var err error
	// An App can be deleted before its release has been looked at.
	if t.site.presumed && t.app.Status.Delivery.Installation == "" {
		if t.site.backend, err = t.actor.keeperOf(ctx, t.actor.releaseOf(t.app, t.site)); err != nil {
			return err
		}
	}
	if t.backend, err = t.actor.backendOf(t.site); err != nil {
		return err
	}
	// Two Apps can claim one release, and one's operation may still be ending when the other's begins.
	unlock, err := t.actor.releases.lock(ctx, t.site.Claim())
	if err != nil {
		return err
	}
	defer unlock()
	switch action := t.operation.task.action; action {
	case actionInstall, actionUpgrade:
		return t.deliver(ctx)
	case actionAdopt:
		return t.adopt(ctx)
	case actionUninstall:
		return t.uninstall(ctx)
	case actionAbandon:
		return t.abandon(ctx)
	case actionNone:
	}
	return errCalledOff
}

func (t *attempt) connect(ctx context.Context) error {
	var err error
	t.release, err = t.actor.connect(ctx, t.app, t.site)
	t.release.Waiting = func(what string) {
		t.stopComputing()
		t.operation.waits.begin(t.redactor.Redact(what))
	}
	return err
}

// begin waits for a turn to compute, and then confirms the task. Later layers wait for an operation, so any further
// reads go alongside. They must leave the attempt's App and release alone, which confirming replaces.
func (t *attempt) begin(ctx context.Context, alongside ...func() error) error {
	t.stopComputing = t.actor.computing.acquire(ctx)
	errs := make([]error, len(alongside))
	var reads sync.WaitGroup
	for i, read := range alongside {
		reads.Go(func() { errs[i] = guarded(read) })
	}
	err := t.confirm(ctx)
	reads.Wait()
	return cmp.Or(err, cmp.Or(errs...))
}

// confirm makes sure with the API server that the task is still asked for. A cache can be any time behind, and
// what it shows as admitted may long since have been superseded.
func (t *attempt) confirm(ctx context.Context) error {
	app, err := t.actor.readApp(ctx, t.app.UID)
	if err != nil {
		return err
	}
	if app == nil {
		return errCalledOff
	}
	t.outcome.app = app.DeepCopy()
	task := t.operation.task
	if task.cause == "" && taskOf(app) != task || !mayStart(app, task, time.Now()) || !t.actor.serves(app) ||
		app.Spec.ServiceAccountName != t.app.Spec.ServiceAccountName {
		return errCalledOff
	}
	t.app, t.release.App = app, app
	return nil
}

func (t *attempt) deliver(ctx context.Context) error {
	if err := t.connect(ctx); err != nil {
		return err
	}
	t.operation.waits.begin("fetching the chart")
	change, err := t.actor.fetchAdmitted(ctx, t.app, t.retry)
	if err != nil {
		return err
	}
	t.operation.waits.end()
	var seen backend.Observation
	admitted, release := &t.app.Status, t.release
	readValues := func() error {
		merged, snapshot, err := t.actor.admittedValues(ctx, admitted, t.site)
		if err == nil {
			t.redactor, change.Values, change.Snapshot = merged.Redactor, merged.Values, snapshot
		}
		return err
	}
	// The scheduler settles claims within a cluster. Apps of two clusters can lead to one release all the same.
	observe := func() (err error) {
		seen, err = t.actor.observeFree(ctx, t.backend, release)
		return err
	}
	if err := t.begin(ctx, readValues, observe); err != nil {
		return err
	}
	change.Wait = awaitsReadiness(t.app)
	if isForestalled(t.operation.task, change.Revision, t.release.Owner(), seen) {
		return t.yieldTo(ctx, seen)
	}
	t.actor.logger().V(1).Info("Delivering", "operation", t.operation.task.action, "revision", change.Revision, "version", change.Chart.Version)
	change.Unrecorded = seen.Installation == appv1.InstallationAbsent && seen.Status == ""
	t.outcome.seen, err = t.backend.Deploy(ctx, t.release, change)
	return err
}

// yieldTo declines an install that someone else has forestalled. Their release may stand in for the App's while an
// upgrade is not approved, so later layers need to know whether it is ready.
func (t *attempt) yieldTo(ctx context.Context, seen backend.Observation) error {
	if awaitsReadiness(t.app) {
		unready, err := health.Check(ctx, t.release.Target, seen.Running.Objects)
		if err != nil {
			return err
		}
		t.outcome.unready = t.redactor.Redact(unready)
	}
	t.outcome.seen = seen
	return errDeclined
}

func (t *attempt) adopt(ctx context.Context) error {
	if err := t.connect(ctx); err != nil {
		return err
	}
	if err := t.begin(ctx); err != nil {
		return err
	}
	seen, err := t.actor.observeFree(ctx, t.backend, t.release)
	if err != nil {
		return err
	}
	// An App that was merely given the name of another chart's release must not uninstall it when it is deleted.
	if chart := t.app.Status.Resolution.Chart; seen.Running == nil || chart == nil || seen.Running.Chart != chart.Name {
		return errDeclined
	}
	if err := t.backend.Adopt(ctx, t.release); err != nil {
		return fmt.Errorf("marking the release as the App's: %w", err)
	}
	return nil
}
