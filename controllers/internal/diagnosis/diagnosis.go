// Package diagnosis keeps track of why a release's workloads and hooks are not ready.
package diagnosis

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/connect"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/pods"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

const readTimeout = 30 * time.Second

// Workloads is helm.Workloads, which serves both backends: they keep their releases in Helm's storage.
type Workloads func(context.Context, *target.Client, types.NamespacedName, pods.Record) (pods.Record, error)

// Reader reads Pods with the rights of their App.
type Reader struct {
	*connect.Connector
	Workloads Workloads
	// Redactor returns what hides the App's secret values in a text.
	Redactor func(context.Context, *appv1.App) (func(string) string, error)
	// Reading bounds the reads of all Apps.
	Reading work.Limiter

	running atomic.Int32
}

// Run publishes each new diagnosis until ctx ends. It polls, because the cause can lie in Pods, ReplicaSets or events,
// and three more watches for each App that waits would cost more. Nothing is ordered by it.
func (r *Reader) Run(ctx context.Context, job *work.Job[appv1.Diagnosis], app *appv1.App) {
	r.running.Add(1)
	defer r.running.Add(-1)
	var record pods.Record
	state := damper{shown: job.Value(), shownAt: time.Now()}
	for pause := time.Duration(0); times.Sleep(ctx, pause); pause = state.pause(int(r.running.Load()), time.Now()) {
		// What cannot be read any more is not known any more.
		var found appv1.Diagnosis
		if err := work.Recover(func() (err error) {
			found, err = r.read(ctx, app, &record)
			return err
		}); err != nil && ctx.Err() == nil {
			r.logError(ctx, app, err)
		}
		if next := state.with(found, time.Now()); next.shown == state.shown {
			state = next
		} else if redact, err := r.Redactor(ctx, app); err == nil {
			state = next
			job.Publish(func(d *appv1.Diagnosis) { *d = pods.Presentable(next.shown, redact) })
		}
	}
}

// Once returns what the Pods of an upgrade say that is about to be rolled back, or nothing if they cannot be read.
func (r *Reader) Once(ctx context.Context, app *appv1.App, failed appv1.Revision) appv1.Diagnosis {
	upgrading := *app
	upgrading.Status.AdmittedRevision = failed
	found, err := r.read(ctx, &upgrading, &pods.Record{})
	if err != nil || !found.IsFault() {
		return appv1.Diagnosis{}
	}
	redact, err := r.Redactor(ctx, app)
	if err != nil {
		return appv1.Diagnosis{}
	}
	return pods.Presentable(found, redact)
}

func (r *Reader) logError(ctx context.Context, app *appv1.App, cause error) {
	if debug := log.FromContext(ctx).V(1); debug.Enabled() {
		if redact, err := r.Redactor(ctx, app); err == nil {
			debug.Info("Cannot read the Pods", "app", client.ObjectKeyFromObject(app).String(), "error", redact(cause.Error()))
		}
	}
}

func (r *Reader) read(ctx context.Context, app *appv1.App, record *pods.Record) (appv1.Diagnosis, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	release, err := r.Connect(ctx, app, r.Accepted(app))
	if err != nil {
		return appv1.Diagnosis{}, err
	}
	defer r.Reading.Acquire(ctx)()
	reading, done := r.Reads.With(ctx, r.Turn(app))
	*record, err = r.Workloads(reading, release.Target, release.Key, *record)
	if done(); err != nil {
		return appv1.Diagnosis{}, err
	}
	return diagnose(ctx, release.Target, app, *record)
}

// diagnose reads what of the record the App may be waiting for.
func diagnose(ctx context.Context, c *target.Client, app *appv1.App, record pods.Record) (appv1.Diagnosis, error) {
	switch task := delivery.TaskOf(app); {
	case task.Action == delivery.Uninstall:
		return pods.Read(ctx, c, record.DeleteHooks, pods.Unready)
	// A HelmRelease's revision is not its record's. One that Flux has neither begun nor failed at has started no Pod.
	case task.Action.Delivers() && ordered.Is(app) && !record.Pending && app.Status.Delivery.Failure == "":
		return appv1.Diagnosis{}, nil
	case task.Action.Delivers() && !ordered.Is(app) && task.Revision != record.Revision:
		return earlierHook(ctx, c, record)
	case task.Action.Delivers():
		// While a hook is waited for, the workloads are either the last revision's or ready. The record does not tell:
		// Helm stores that a hook has succeeded only after it has waited for the workloads.
		if d, err := pods.Read(ctx, c, record.Hooks, pods.Unready); d.Reason != "" || err != nil || record.HookFailed {
			return d, err
		}
	case new(member.Of(&app.Status)).Degraded():
		return pods.Read(ctx, c, judged(app, record), pods.Unhealthy)
	}
	return pods.Read(ctx, c, judged(app, record), pods.Unready)
}

// earlierHook is for a revision that has no record yet, and is not to blame for the last one's Pods. It may have to wait
// for that one's hook, which Flux does not interrupt.
func earlierHook(ctx context.Context, c *target.Client, record pods.Record) (d appv1.Diagnosis, err error) {
	if record.Pending {
		d, err = pods.Read(ctx, c, record.Hooks, pods.Unready)
	}
	if d.Reason != "" && d.Reason != appv1.DiagnosisForbidden {
		d.Reason, d.Message = appv1.DiagnosisNotReady, "a hook of the last revision has not ended: "+d.Message
	}
	return d, err
}

// judged returns the workloads whose readiness counts.
func judged(app *appv1.App, record pods.Record) (objects []health.Object) {
	if !delivery.AwaitsReadiness(app) {
		return nil
	}
	for _, o := range record.Workloads {
		if o.Rules.Check = judge.Match(delivery.HealthChecks(app), o.GVK.GroupKind(), o.Name); o.Rules.HasReadiness(o.GVK.GroupKind()) {
			objects = append(objects, o)
		}
	}
	return objects
}
