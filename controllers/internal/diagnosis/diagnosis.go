// Package diagnosis keeps track of why a release's workloads and hooks are not ready.
package diagnosis

import (
	"context"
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
	"strata.dev/strata/internal/pods"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

const (
	// A fault that has stood for longUnchanged is looked at less often. Its end is noticed by the wait, at once.
	interval      = 4 * time.Second
	slowInterval  = 30 * time.Second
	longUnchanged = 10 * time.Minute
	readTimeout   = 30 * time.Second
)

// Workloads is helm.Workloads, which serves both backends: they keep their releases in Helm's storage.
type Workloads func(context.Context, *target.Client, types.NamespacedName, pods.Record) (pods.Record, error)

// Reader reads Pods with the rights of their App.
type Reader struct {
	*connect.Connector
	Workloads Workloads
	// Redact hides the App's secret values in a message.
	Redact func(context.Context, *appv1.App, string) string
	// Reading bounds the reads of all Apps.
	Reading work.Limiter
}

// Run publishes each new diagnosis until ctx ends. It polls, because the cause can lie in Pods, ReplicaSets or events,
// and three more watches for each App that waits would cost more. Nothing is ordered by it.
func (r *Reader) Run(ctx context.Context, job *work.Job[appv1.Diagnosis], app *appv1.App) {
	var record pods.Record
	// last is what was published, before redaction.
	last, since := job.Value(), time.Now()
	for pause := time.Duration(0); times.Sleep(ctx, pause); {
		var found appv1.Diagnosis
		err := work.Recover(func() (err error) {
			found, err = r.read(ctx, app, &record)
			return err
		})
		if err != nil {
			log.FromContext(ctx).V(1).Info("Cannot read the Pods", "app", client.ObjectKeyFromObject(app).String())
		} else if delivery.IsNews(last, found, time.Since(since)) {
			last, since = found, time.Now()
			shown := delivery.Presentable(found, func(text string) string { return r.Redact(ctx, app, text) })
			job.Publish(func(d *appv1.Diagnosis) { *d = shown })
		}
		if pause = interval; last.IsFault() && time.Since(since) > longUnchanged {
			pause = slowInterval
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
	if *record, err = r.Workloads(ctx, release.Target, release.Key, *record); err != nil {
		return appv1.Diagnosis{}, err
	}
	if task := delivery.TaskOf(app); task.Action.Delivers() && task.Revision != record.Revision {
		return earlierHook(ctx, release.Target, *record)
	}
	wanted := pods.Unready
	if new(member.Of(&app.Status)).Degraded() {
		wanted = pods.Unhealthy
	}
	return pods.Read(ctx, release.Target, awaited(app, *record), wanted)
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

// awaited returns the objects of the record that the App may be waiting for.
func awaited(app *appv1.App, record pods.Record) (objects []health.Object) {
	// While a hook is waited for, the workloads are either the last revision's or ready.
	if action := delivery.TaskOf(app).Action; action == delivery.Uninstall || action.Delivers() && len(record.Hooks) > 0 {
		return record.Hooks
	}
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
