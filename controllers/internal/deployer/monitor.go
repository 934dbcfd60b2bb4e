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
	// live is set while no workload's watch has failed. If it is not, blind may say why.
	live  bool
	blind string
	// readAt is a time after which every workload has been read.
	readAt time.Time
	// exempt is set for a release whose workloads are not judged.
	exempt bool
}

// knownAt reports whether the vitals rest on a read made at the time or later. A silent watch proves nothing.
func (v *vitals) knownAt(t time.Time) bool { return v.exempt || v.live && !v.readAt.Before(t) }

// monitor watches a release's workloads while its layer stabilises, and while they are unhealthy.
type monitor struct {
	cancel context.CancelFunc
	// key is what the monitor's connection was made from.
	key observationKey
	// reread holds the latest time that the vitals have been asked to be known at.
	reread chan time.Time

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
		return &vitals{revision: p.app.Status.DeployedRevision, exempt: true}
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
	switch until := s.Admission.WatchUntil; {
	case !owesWatch(s):
	case until.After(p.reportedAt):
		p.wakeAt(until.Time)
	case p.monitor != nil:
		p.monitor.askFor(until.Time)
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
	m := &monitor{
		cancel: cancel, key: key, reread: make(chan time.Time, 1),
		vitals: vitals{revision: s.DeployedRevision, unhealthy: s.Delivery.Unhealthy},
	}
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

// askFor has the workloads read again, unless they have been since the time. Only the pass sends, so it never blocks.
func (m *monitor) askFor(at time.Time) {
	select {
	case <-m.reread:
	default:
	}
	m.reread <- at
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
		state.Unhealthy = a.redact(ctx, &app.Status, state.Unhealthy)
		m.update(a, func(v *vitals) { v.see(state, time.Now()) })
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
	health.Watch(ctx, client, objects, m.reread, report)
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

func (v *vitals) see(state health.State, now time.Time) {
	v.live, v.blind, v.readAt = state.Err == nil, "", state.ReadAt
	if state.Err != nil {
		v.blind = target.Explain(state.Err).Error()
		// What could not be read has not been seen to recover.
		if state.Unhealthy == "" {
			return
		}
	}
	if v.unhealthy != "" && state.Unhealthy == "" {
		v.recoveredAt = now
	}
	v.unhealthy = state.Unhealthy
}
