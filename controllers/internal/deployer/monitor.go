package deployer

import (
	"context"
	"errors"
	"sync"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/target"
)

// recheckInterval is how often a release that has never been ready is described anew.
const recheckInterval = 30 * time.Second

// vitals is what is known of the health of a release that is running.
type vitals struct {
	// revision is the deployed revision that they are about.
	revision  appv1.Revision
	unhealthy string
	// recoveredAt is kept apart, so that a short illness counts even if no pass saw it.
	recoveredAt time.Time
	// live is set while every workload is being watched. If it is not, blind may say why.
	live  bool
	blind string
}

// monitor watches a release's workloads while its layer stabilises, and while they are unhealthy.
type monitor struct {
	cancel context.CancelFunc
	// key is what the monitor's connection was made from.
	key observationKey

	mu     sync.Mutex
	vitals vitals
}

// owesWatch reports whether the scheduler waits to hear that the workloads were healthy at admission.watchUntil.
func owesWatch(s *appv1.AppStatus) bool {
	return s.Admission.WatchUntil != nil && !s.Admission.WatchUntil.Equal(s.Delivery.WatchedUntil)
}

// health returns the release's vitals, or nil if nothing is known beyond the status.
func (p *pass) health() *vitals {
	if !awaitsReadiness(p.app) {
		return &vitals{revision: p.app.Status.DeployedRevision, live: true}
	}
	if p.monitor == nil {
		return nil
	}
	p.monitor.mu.Lock()
	defer p.monitor.mu.Unlock()
	return new(p.monitor.vitals)
}

// steerMonitor runs a monitor for just as long as it is needed.
func (p *pass) steerMonitor(ctx context.Context) {
	s := &p.app.Status
	if !readiness.Running(s) || !owesWatch(s) && s.Delivery.Unhealthy == "" {
		p.stopMonitor()
		return
	}
	if until := s.Admission.WatchUntil; owesWatch(s) && until.After(p.reportedAt) {
		p.wakeAt(until.Time)
	}
	key := observationKey{generation: p.observedFor.generation, kubeConfig: p.observedFor.kubeConfig}
	if m := p.monitor; m != nil {
		// A watch that works is kept, because a new one would forget how many replicas there have been.
		if v := p.health(); !awaitsReadiness(p.app) || v.revision != s.DeployedRevision || !v.live && m.key != key {
			p.stopMonitor()
		}
	}
	if p.monitor != nil || !awaitsReadiness(p.app) {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	m := &monitor{cancel: cancel, key: key, vitals: vitals{revision: s.DeployedRevision, unhealthy: s.Delivery.Unhealthy}}
	p.monitor = m
	a, app := p.actor, p.app
	p.running.Go(func() { m.run(ctx, a, app) })
}

func (a *actor) stopMonitor() {
	if a.monitor != nil {
		a.monitor.cancel()
		a.monitor = nil
	}
}

func (m *monitor) run(ctx context.Context, a *actor, app *appv1.App) {
	var retry backoff
	for {
		err := guarded(func() error { return m.watch(ctx, a, app) })
		if ctx.Err() != nil {
			return
		}
		m.update(a, func(v *vitals) { v.live, v.blind = false, target.Explain(err).Error() })
		retry.fail(time.Now(), clusterBackoff)
		sleepUntil(ctx, retry.until)
	}
}

// watch returns when ctx ends, or with the error that kept it from starting.
func (m *monitor) watch(ctx context.Context, a *actor, app *appv1.App) error {
	client, objects, err := a.workloads(ctx, app)
	if err != nil {
		return err
	}
	report := func(state health.State) {
		unhealthy := a.redact(ctx, &app.Status, state.Unhealthy)
		m.update(a, func(v *vitals) { v.see(unhealthy, state.Err, time.Now()) })
	}
	// How well a workload was before it fell ill is not known here, so it has to become wholly ready.
	for ill := app.Status.Delivery.Unhealthy != ""; ill; {
		problem, err := health.Check(ctx, client, objects)
		if err != nil {
			return err
		}
		if ill = problem != ""; ill {
			report(health.State{Unhealthy: problem})
			awaitChange(ctx, client, objects)
		}
	}
	health.Watch(ctx, client, objects, report)
	return ctx.Err()
}

// awaitChange returns when the objects are ready, or else after recheckInterval.
func awaitChange(ctx context.Context, client *target.Client, objects []health.Object) {
	ctx, cancel := context.WithTimeout(ctx, recheckInterval)
	defer cancel()
	if health.Wait(ctx, client, objects, nil) != nil {
		// A failed Job ends the wait at once.
		<-ctx.Done()
	}
}

func (d *Deployer) workloads(ctx context.Context, app *appv1.App) (*target.Client, []health.Object, error) {
	at := boundSiteOf(app, d.Trust, d.DefaultBackend)
	through, err := d.backendOf(at)
	if err != nil {
		return nil, nil, err
	}
	release, err := d.connect(ctx, app, at)
	if err != nil {
		return nil, nil, err
	}
	defer d.computing.acquire(ctx)()
	seen, err := through.Observe(ctx, release)
	if err != nil {
		return nil, nil, err
	}
	if seen.Running == nil {
		return nil, nil, errors.New("the release is gone")
	}
	return release.Target, seen.Running.Objects, nil
}

func (m *monitor) update(a *actor, change func(*vitals)) {
	m.mu.Lock()
	change(&m.vitals)
	m.mu.Unlock()
	a.poke()
}

func (v *vitals) see(unhealthy string, err error, now time.Time) {
	v.live, v.blind = err == nil, ""
	if err != nil {
		v.blind = target.Explain(err).Error()
		// What could not be read has not been seen to recover.
		if unhealthy == "" {
			return
		}
	}
	if v.unhealthy != "" && unhealthy == "" {
		v.recoveredAt = now
	}
	v.unhealthy = unhealthy
}
