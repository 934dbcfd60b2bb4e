package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/target"
)

// unobservedAfter is how long a release may be out of sight before its health is unknown. A reconnection takes less.
const unobservedAfter = 3 * time.Second

// follower is the state of a Monitor's goroutine.
type follower struct {
	*Watcher
	monitor *Monitor
	running *backend.Running
	// release is nil until the cluster has been reached.
	release *release
	uid     types.UID
	// health is the last that was published, before redaction.
	health         delivery.Health
	lost, degraded damper
	// following is set once the first read has been judged.
	following bool
	// err is that of the last read. unobservedSince is when the release went out of sight.
	err             error
	retry           delivery.Backoff
	unobservedSince time.Time
	// reread is the last request that was served. readAt is when everything was last read, and polledAt when all was
	// that no watch covers.
	reread, readAt, polledAt time.Time
	interval                 time.Duration
}

func (f *follower) run(ctx context.Context, job *work.Job[delivery.Health]) {
	defer func() {
		if f.release != nil {
			f.release.unsubscribe()
			f.releases.CompareAndDelete(f.uid, f.release)
		}
	}()
	f.interval = wait.Jitter(f.CatalogInterval*9/10, 0.1)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-f.monitor.wake:
		}
		f.refresh(ctx)
		if ctx.Err() == nil {
			timer.Reset(time.Until(times.Earlier(f.report(ctx, job), f.nextRead())))
		}
	}
}

func (f *follower) nextRead() time.Time {
	switch {
	case f.err != nil:
		return f.retry.Until
	// A watch that has gone silent would never tell of the recovery.
	case f.lost.shown != "" || f.degraded.shown != "":
		return f.readAt.Add(min(f.interval, delivery.ClusterBackoff))
	}
	return f.polledAt.Add(f.interval)
}

// refresh reads what is due.
func (f *follower) refresh(ctx context.Context) {
	now, asked := time.Now(), *f.monitor.reread.Load()
	due := !now.Before(f.nextRead())
	all := f.readAt.IsZero() || !asked.Equal(f.reread) || due && (f.lost.shown != "" || f.degraded.shown != "")
	if f.release == nil && !due {
		return
	}
	f.err = work.Recover(func() error {
		if err := f.connect(ctx); err != nil {
			return err
		}
		if err := f.release.subscribe(ctx, &f.streams); err != nil || !all && !due && !f.release.summary().stale {
			return err
		}
		defer f.Reading.Acquire(ctx)()
		if err := f.release.read(ctx, func(s *source) bool { return all || s.stale || due && !s.watched }); err != nil {
			return err
		}
		// What was read may have turned out to be worth watching.
		return f.release.subscribe(ctx, &f.streams)
	})
	if f.err != nil {
		f.retry.Fail(time.Now(), delivery.ClusterBackoff)
		return
	}
	if f.retry = (delivery.Backoff{}); all || due {
		f.polledAt = now
	}
	if all {
		f.reread, f.readAt = asked, now
	}
	if f.release.summary().stale {
		f.monitor.wakeUp()
	}
}

func (f *follower) connect(ctx context.Context) error {
	if f.release != nil {
		return nil
	}
	app := f.monitor.app.Load()
	to, err := f.Connect(ctx, app, f.Accepted(app))
	if err != nil {
		return err
	}
	if f.running == nil {
		ctx, done := f.Reads.Begin(ctx, f.Turn(app))
		defer done()
		seen, err := f.ObserveUnlessHeld(ctx, to)
		if err != nil {
			return err
		}
		if f.running = seen.Running; f.running == nil || f.running.Revision != f.health.Revision {
			f.running = nil
			return errSuperseded
		}
	}
	f.release, f.running, f.uid = newRelease(app, to, f.running, f.monitor.wakeUp), nil, app.UID
	f.releases.Store(f.uid, f.release)
	return nil
}

var errSuperseded = errors.New("the release is not at its deployed revision")

// report publishes the health if it has changed, and returns when time alone will change it.
func (f *follower) report(ctx context.Context, job *work.Job[delivery.Health]) (due time.Time) {
	app, next := f.monitor.app.Load(), f.health
	var state summary
	if f.release != nil {
		state, due = f.judge(ctx, app, &next)
	}
	now := time.Now()
	next.Superseded, next.WorkloadGone, next.ReadAt = state.superseded || errors.Is(f.err, errSuperseded), state.workloadGone, f.readAt
	if next.Watching, next.WatchError = f.err == nil && state.watched, ""; next.Watching {
		f.unobservedSince = time.Time{}
	} else if f.unobservedSince.IsZero() {
		f.unobservedSince = now
	}
	err := cmp.Or(f.err, state.watchErr)
	// An operator that is down may take its resources' conversion with it. Its being down says more.
	if next.Degraded != "" && state.watched && !target.IsUnreachable(err) {
		err = nil
	}
	if err != nil && now.Sub(f.unobservedSince) >= unobservedAfter {
		next.WatchError = cmp.Or(f.health.WatchError, target.Explain(err).Error())
	} else if err != nil {
		due = times.Earlier(due, f.unobservedSince.Add(unobservedAfter))
	}
	if next = f.health.With(next, now); next == f.health {
		return due
	}
	public := job.Value()
	redacted := func(message, before, redactedBefore string) string {
		if message == before {
			return redactedBefore
		}
		return f.Redact(ctx, app, message)
	}
	before := f.health
	f.health = next
	next.Unhealthy, next.Degraded = redacted(next.Unhealthy, before.Unhealthy, public.Unhealthy), redacted(next.Degraded, before.Degraded, public.Degraded)
	next.WatchError = redacted(next.WatchError, before.WatchError, public.WatchError)
	job.Publish(func(h *delivery.Health) { *h = next })
	return due
}

// judge sets the problems of the health.
func (f *follower) judge(ctx context.Context, app *appv1.App, h *delivery.Health) (state summary, due time.Time) {
	brief, lostAt := f.release.collect()
	running := readiness.Running(&app.Status)
	state = f.release.summary()
	// Once the layer is stable only ill health counts. Asking at each loss spares every App a write that says so.
	if running && h.WasReady && f.lost.shown == "" && cmp.Or(state.lost, brief.lost) != "" {
		switch stable, err := f.layerWasStable(ctx, app, lostAt); {
		case stable:
			f.release.accept()
			state, brief.lost = f.release.summary(), ""
		case err != nil:
			state.lost, brief.lost, due = "", "", time.Now().Add(delivery.MinBackoff)
		}
	}
	f.following = f.following || due.IsZero() && !f.readAt.IsZero()
	seen := state.or(brief)
	if seen != state.problems {
		f.monitor.wakeUp() // The problem is over already, which the next report will say.
	}
	// An upgrade changes Pod templates, and drops objects.
	if !running {
		seen = problems{failing: seen.failing}
	}
	// What could not be read has not been seen to recover.
	if f.readAt.IsZero() {
		seen = seen.or(problems{unready: f.lost.shown, lost: f.lost.shown, failing: f.degraded.shown})
	}
	degraded := cmp.Or(seen.failing, seen.missing)
	lost := cmp.Or(degraded, seen.lost)
	if h.WasReady = h.WasReady || running && !f.readAt.IsZero() && state.unready == ""; !h.WasReady {
		lost = cmp.Or(state.unready, f.lost.shown)
	}
	now := time.Now()
	due = times.Earlier(due, times.Earlier(f.lost.update(lost, now), f.degraded.update(degraded, now)))
	h.Unhealthy, h.Degraded = cmp.Or(f.lost.shown, f.degraded.shown), f.degraded.shown
	return state, due
}

func (f *follower) layerWasStable(ctx context.Context, app *appv1.App, lostAt time.Time) (bool, error) {
	var layers priorityv1.ClusterLayers
	if err := f.Live.Get(ctx, f.Accepted(app).Cluster, &layers); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return false, err
	}
	since := new(member.Of(&app.Status)).HealthySince()
	return slices.ContainsFunc(layers.Status.Layers, func(l priorityv1.LayerStatus) bool {
		return ptr.Equal(l.Priority, app.Status.Priority) && wasStable(&l.Clocks, since, lostAt, f.following)
	}), nil
}

// wasStable reports whether a layer became stable between a member's last recovery and its loss, and has stayed so.
// For what a new monitor finds, having become so will do: the last monitor may have accepted that loss long ago.
func wasStable(c *priorityv1.LayerClocks, healthySince, lostAt time.Time, following bool) bool {
	stable := !c.DeployedSince.IsZero() && !c.LastStable.Before(&c.DeployedSince) && !c.Members.Latest.Time.Before(healthySince)
	return stable && !c.LastStable.After(lostAt) || !following && c.LastStable.After(healthySince)
}
