// Package monitor watches the workloads of a running release.
package monitor

import (
	"context"
	"time"

	"k8s.io/utils/clock"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// describeInterval is how often a release that has never been ready is described anew.
const describeInterval = 30 * time.Second

// Watcher starts monitors.
type Watcher struct {
	// Workloads returns the objects of the App's release.
	Workloads func(context.Context, *appv1.App) (*target.Client, []health.Object, error)
	// Redact hides the App's secret values in a message.
	Redact func(context.Context, *appv1.App, string) string
	Clock  clock.PassiveClock
}

// Monitor is the watch on one App's workloads.
type Monitor struct {
	*work.Job[delivery.Health]
	reread chan time.Time
}

// Start watches the App's deployed revision until the Monitor is cancelled, and calls changed whenever there is news.
func (w *Watcher) Start(group *work.Group, app *appv1.App, changed func()) *Monitor {
	reread := make(chan time.Time, 1)
	known := delivery.Health{Revision: app.Status.DeployedRevision, Unhealthy: app.Status.Delivery.Unhealthy}
	return &Monitor{reread: reread, Job: work.Go(group, known, changed, func(ctx context.Context, job *work.Job[delivery.Health]) {
		report := func(state health.State) {
			state.Unhealthy = w.Redact(ctx, app, state.Unhealthy)
			job.Publish(func(h *delivery.Health) { *h = h.With(state, w.Clock.Now()) })
		}
		for retry := (delivery.Backoff{}); ctx.Err() == nil; {
			if err := work.Recover(func() error { return w.watch(ctx, app, reread, report) }); ctx.Err() == nil {
				report(health.State{Err: err})
				retry.Fail(w.Clock.Now(), delivery.ClusterBackoff)
				times.Sleep(ctx, retry.Until.Sub(w.Clock.Now()))
			}
		}
	})}
}

// Reread has the workloads read again, unless they have been since the time. With one caller it never blocks.
func (m *Monitor) Reread(since time.Time) {
	select {
	case <-m.reread:
	default:
	}
	m.reread <- since
}

// watch returns when ctx ends, or with the error that kept it from starting.
func (w *Watcher) watch(ctx context.Context, app *appv1.App, reread chan time.Time, report func(health.State)) error {
	client, objects, err := w.Workloads(ctx, app)
	if err != nil {
		return err
	}
	// How many replicas a workload had before it became unhealthy is not known here, so it has to become wholly ready.
	for unready := app.Status.Delivery.Unhealthy; unready != ""; {
		if unready, err = health.Check(ctx, client, objects); err != nil {
			return err
		}
		if unready != "" {
			report(health.State{Unhealthy: unready})
			awaitChange(ctx, client, objects)
		}
	}
	health.Watch(ctx, client, objects, reread, report)
	return ctx.Err()
}

// awaitChange returns when the objects are ready, or else after describeInterval.
func awaitChange(ctx context.Context, client *target.Client, objects []health.Object) {
	ctx, cancel := context.WithTimeout(ctx, describeInterval)
	defer cancel()
	if health.Wait(ctx, client, objects, nil) != nil {
		// A failed Job ends the wait at once.
		<-ctx.Done()
	}
}
