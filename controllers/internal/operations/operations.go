// Package operations carries out tasks on releases, each attempt in a goroutine of its own. There is no pool of
// workers, because the Apps of one layer may need each other in order to become ready.
package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/helmreleases"
	"strata.dev/strata/controllers/internal/resolve"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/pods"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
	"strata.dev/strata/pkg/values"
)

var (
	errCancelled = errors.New("the task is no longer asked for")
	errDeclined  = errors.New("the release is not the App's")
	errWithdrawn = errors.New("the change may not begin")
)

// Revisions holds the chart and the values of admitted revisions. resolve.Resolver documents the methods.
type Revisions interface {
	Chart(ctx context.Context, app *appv1.App, admitted appv1.Revision, retry bool) (backend.Change, error)
	Values(ctx context.Context, app *appv1.App, admitted appv1.Revision, release types.NamespacedName) (resolve.Frozen, error)
	Freeze(ctx context.Context, app *appv1.App, release types.NamespacedName, observe func() (*backend.Running, error)) error
	Redact(ctx context.Context, app *appv1.App, message string) string
	Redactor(ctx context.Context, app *appv1.App) (func(string) string, error)
	BlameClusterValues(ctx context.Context, app *appv1.App, violation error) error
}

// Gates reads a target cluster when a change is about to begin. gates.Reader documents the methods.
type Gates interface {
	Prepare(ctx context.Context, app *appv1.App, on *target.Client)
	Read(ctx context.Context, app *appv1.App, on *target.Client) (delivery.Evidence, error)
}

// Runner runs operations.
type Runner struct {
	*connect.Connector
	Revisions Revisions
	Gates     Gates
	// Diagnose reads once what the Pods of a revision say.
	Diagnose func(ctx context.Context, app *appv1.App, revision appv1.Revision) appv1.Diagnosis
	// Serves reports whether an App is this deployer's.
	Serves func(*appv1.App) bool
	// StateOf returns the status.release.status for a backend's error, if it has one.
	StateOf func(error) appv1.ReleaseState
	Clock   clock.PassiveClock
	Memory  *memory.Budget

	releases work.Locks
}

// attempt is one try at a task.
type attempt struct {
	*Runner
	job  *work.Job[delivery.Operation]
	task delivery.Task
	app  *appv1.App
	at   delivery.Destination
	// retry and becameReady are those of the Plan.
	retry, becameReady bool

	backend  backend.Backend
	release  backend.Release
	redactor *values.Redactor
	outcome  delivery.Outcome
}

// Run makes one attempt at the task, and publishes the outcome. After a timeout it goes on watching the objects that
// were not ready, so that the backoff can end once they are. It watches a HelmRelease that has failed likewise.
func (r *Runner) Run(ctx context.Context, job *work.Job[delivery.Operation], app *appv1.App, plan delivery.Plan) {
	task := plan.Operate
	a := r.newAttempt(job, app, task, plan.Retry)
	a.becameReady = plan.BecameReady
	finish := measure(a.at.Backend, task.Action)
	working, done := r.Memory.With(ctx, r.Turn(app))
	err := work.Recover(func() error { return a.perform(working) })
	done()
	outcome := a.conclude(ctx, err)
	finish(outcome.Result)
	job.Publish(func(op *delivery.Operation) { op.Outcome = outcome })

	late, ok := errors.AsType[*health.NotReadyError](err)
	inFlux, reported := errors.AsType[*helmreleases.FailedError](err)
	if reported && inFlux.AwaitNews(ctx) ||
		ok && len(late.Objects) > 0 && task.Action.Delivers() && outcome.Result == delivery.Failed && health.Wait(ctx, a.release.Target, late.Objects, nil) == nil {
		job.Publish(func(op *delivery.Operation) { op.BecameReady = true })
	}
}

func (r *Runner) newAttempt(job *work.Job[delivery.Operation], app *appv1.App, task delivery.Task, retry bool) *attempt {
	return &attempt{Runner: r, job: job, task: task, retry: retry, app: app, at: r.Accepted(app)}
}

func (a *attempt) conclude(ctx context.Context, err error) *delivery.Outcome {
	o := new(a.outcome)
	o.Release = connect.Brief(o.Release, false)
	o.Task, o.Obstacle, o.Warnings = a.task, connect.ObstacleIn(err, a.at), a.job.Value().Warnings
	switch {
	case err == nil:
		o.Result = delivery.Succeeded
	case errors.Is(err, errDeclined):
		o.Result = delivery.Declined
	case errors.Is(err, errWithdrawn), errors.Is(err, helmreleases.ErrWithdrawn):
		o.Result = delivery.Withdrawn
	case errors.Is(err, errCancelled), ctx.Err() != nil:
		o.Result = delivery.Cancelled
	case o.Obstacle != nil:
		o.Result, o.Obstacle.Message = delivery.Obstructed, a.redactor.Redact(o.Obstacle.Message)
	default:
		o.State, o.ResolveAgain = a.StateOf(err), errors.Is(err, resolve.ErrResolveAgain)
		if o.State == appv1.ReleaseValuesSchemaViolation {
			err = a.Revisions.BlameClusterValues(ctx, a.app, err)
		}
		if refused, ok := errors.AsType[*objects.RefusedError](err); ok {
			o.Refusal = refused.Refusal
			o.Refusal.Object.Name = a.redact(ctx, refused.Object.Name)
		}
		o.Result, o.Failure = delivery.Failed, a.redact(ctx, target.Explain(err).Error())
		if p := resolve.ProblemIn(err); p != nil {
			o.State, o.InRepository = p.State, p.InRepository
		}
		log.FromContext(ctx).Info("An operation failed and will be retried", "app", client.ObjectKeyFromObject(a.app).String(), "operation", a.task.Action, "error", o.Failure)
	}
	return o
}

func (a *attempt) perform(ctx context.Context) (err error) {
	// An App can be deleted before its release has been looked at.
	if a.at.BackendDefaulted && a.app.Status.Delivery.Installation == "" {
		if a.at.Backend, err = a.OwningBackend(ctx, a.Release(a.app, a.at)); err != nil {
			return err
		}
	}
	if a.backend, err = a.Backend(a.at); err != nil {
		return err
	}
	unlock, err := a.lock(ctx, a.app, a.at)
	if err != nil {
		return err
	}
	defer unlock()
	switch s := &a.app.Status; {
	case ordered.Is(a.app):
		return a.letThrough(ctx)
	case a.task.Action.Delivers():
		return a.deliver(ctx)
	case a.task.Action == delivery.Adopt:
		return a.adopt(ctx)
	case !delivery.MayHaveRelease(s) && s.Delivery.Installation != "":
		return cmp.Or(a.begin(ctx), errDeclined)
	case a.task.Action == delivery.Uninstall:
		return a.uninstall(ctx)
	}
	return a.abandon(ctx)
}

// lock is for two Apps that claim one release: one's operation may still be ending when the other's begins. Strata
// writes nothing to a HelmRelease's release, whose owner could otherwise name any and keep it locked.
func (r *Runner) lock(ctx context.Context, app *appv1.App, at delivery.Destination) (unlock func(), _ error) {
	if ordered.Is(app) {
		return r.releases.Lock(ctx, string(app.UID))
	}
	return r.releases.Lock(ctx, at.Claim())
}

func (a *attempt) connect(ctx context.Context) (err error) {
	a.release, err = a.Reach(ctx, a.app, a.at)
	a.release.Waiting = func(what string) {
		memory.Release(ctx)
		a.waitFor(a.redactor.Redact(what))
	}
	a.release.Warn = func(w appv1.Warning) {
		// A warning is about what has happened, even if the attempt is being cancelled.
		ctx := context.WithoutCancel(ctx)
		w.Message, w.Object.Name = a.redact(ctx, w.Message), a.redact(ctx, w.Object.Name)
		log.FromContext(ctx).Info("An operation has a warning", "app", client.ObjectKeyFromObject(a.app).String(), "reason", w.Reason, "message", w.Message)
		a.job.Publish(func(op *delivery.Operation) { op.Warnings = append(slices.Clip(op.Warnings), w) })
	}
	a.release.HookFailed = func(hook []health.Object) {
		// On an error, the failure is reported without its cause.
		found, _ := pods.Read(ctx, a.release.Target, hook, pods.Unready)
		if redact, err := a.Revisions.Redactor(ctx, a.app); err == nil {
			a.outcome.FailedHook = pods.Presentable(found, redact)
		}
	}
	return err
}

// redact hides the secrets of earlier revisions too: an upgrade or an uninstall can quote what they had written.
func (a *attempt) redact(ctx context.Context, message string) string {
	return a.Revisions.Redact(ctx, a.app, a.redactor.Redact(message))
}

// waitFor notes what the attempt waits for, or with "" that it does not. Queueing for its turn or for memory is no
// such wait, or a busy deployer would give itself more status writes to make.
func (a *attempt) waitFor(what string) {
	if a.job.Value().Waiting == "" {
		a.job.Publish(func(op *delivery.Operation) { op.Waiting, op.WaitingSince = what, a.Clock.Now() })
		return
	}
	// The reconciler is already due back, and will read the latest.
	a.job.Update(func(op *delivery.Operation) { op.Waiting = what })
}

// begin waits for its turn, and then confirms the task. Later layers wait for an operation, so the
// alongside functions run while it confirms. They must leave the attempt's App and release alone, which confirming replaces.
func (a *attempt) begin(ctx context.Context, alongside ...func() error) error {
	memory.Admit(ctx)
	errs := make([]error, len(alongside))
	var reads sync.WaitGroup
	for i, read := range alongside {
		reads.Go(func() { errs[i] = work.Recover(read) })
	}
	err := a.confirm(ctx)
	reads.Wait()
	return cmp.Or(err, cmp.Or(errs...))
}

// confirm makes sure with the API server that the task is still asked for.
func (a *attempt) confirm(ctx context.Context) error {
	live := &appv1.App{}
	if err := a.Live.Get(ctx, client.ObjectKeyFromObject(a.app), live); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the App: %w", err)
	}
	if kube.Strip(live); live.UID == a.app.UID {
		a.outcome.App = live
	}
	if !a.task.StillWanted(a.app, live, a.Clock.Now()) || !a.Serves(live) {
		return errCancelled
	}
	a.app, a.release.App = live, live
	return nil
}
