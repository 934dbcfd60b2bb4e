package deployer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/pkg/inputs"
)

// errOutdated ends a pass that has learnt that what it works from is no longer so. A watch will poke the actor.
var errOutdated = errors.New("the pass is out of date")

// pass is one turn of an actor.
type pass struct {
	*actor
	// waiting is for calls to repositories and target clusters. An interrupt cancels it.
	waiting context.Context
	signal  signal
	// app is the newest known version of the App. It must not be modified.
	app *appv1.App
	// wake is when the next pass is due, if nothing pokes the actor before.
	wake time.Time
	// reportedAt is the time by which the facts were last judged.
	reportedAt time.Time
}

// run makes the pass, and reports whether the actor has nothing more to do, ever.
func (p *pass) run(ctx context.Context) (retire bool) {
	cached := &appv1.App{}
	err := p.cache.Get(ctx, p.key, cached, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) || err == nil && !p.serves(cached) {
		return p.forget()
	}
	if err == nil {
		if cached.UID != p.uid && !p.forget() {
			return false
		}
		p.uid, p.app = cached.UID, cached
		if p.latest != nil && sources.Newer(p.latest.ResourceVersion, cached.ResourceVersion) {
			p.app = p.latest
		} else {
			p.latest = nil
		}
		err = guarded(func() error { return p.serve(ctx) })
	}
	if apierrors.IsConflict(err) {
		if err = p.reload(ctx); err == nil {
			p.poke()
		}
	}
	if err == nil {
		p.passes.reset()
		return false
	}
	if !errors.Is(err, errOutdated) && p.waiting.Err() == nil {
		p.logger().Error(err, "Cannot serve the App; will retry")
	}
	p.passes.fail(time.Now(), clusterBackoff)
	p.wakeAt(p.passes.until)
	return false
}

func (p *pass) serve(ctx context.Context) error {
	if p.gone || !p.serves(p.app) {
		p.stopMonitor()
		p.steer(ctx, task{})
		return nil
	}
	p.heed()
	p.collect()
	if p.app.DeletionTimestamp != nil {
		return p.serveDeleted(ctx)
	}
	if p.outcome != nil {
		// Later layers wait for this write, so nothing that could be slow comes before it.
		if err := p.report(ctx, facts{outcome: p.outcome}); err != nil {
			return err
		}
	}
	// What was admitted is frozen, and need not wait for the present spec to be resolved.
	p.steer(ctx, p.task())

	found, err := p.gather(ctx)
	if err != nil {
		return err
	}
	found.health, found.progress = p.health(), p.progress()
	if err := p.report(ctx, found); err != nil {
		return err
	}
	p.steer(ctx, p.task())
	p.steerMonitor(ctx)
	return p.prune(ctx)
}

// heed turns the pass's signal into things that are due, which outlast a pass that fails.
func (p *pass) heed() {
	if p.signal&recheck != 0 || p.signal&unblock != 0 && p.app.Status.Delivery.Obstacle != nil {
		p.observeAt = time.Time{}
	}
	if p.signal&recheck != 0 && p.resolved != nil && p.resolved.problem != nil {
		p.resolveAt = time.Now()
	}
}

// gather observes the release and resolves the App, as far as either is due.
func (p *pass) gather(ctx context.Context) (facts, error) {
	set := inputs.Of(p.app, p.Trust, p.Inputs)
	found := facts{site: siteOf(p.app, p.Trust, p.DefaultBackend)}
	// The finalizer comes first: once the App is resolved it can be admitted, and then it has something to clean up.
	if err := p.addFinalizer(ctx); err != nil {
		return found, err
	}
	if err := p.observeIfDue(ctx, found.site, set); err != nil {
		return found, err
	}
	if found.site.presumed && p.sighting != nil {
		found.site.backend = cmp.Or(p.sighting.through, found.site.backend)
	}
	if err := p.resolveIfDue(ctx, found.site, set); err != nil {
		return found, err
	}
	p.countNodes()
	found.sighting, found.resolution, found.strayed = p.sighting, p.resolved, p.strayed
	return found, nil
}

func (p *pass) addFinalizer(ctx context.Context) error {
	if p.AdoptOnly || controllerutil.ContainsFinalizer(p.app, appv1.Finalizer) {
		return nil
	}
	defer p.computing.acquire(ctx)()
	return p.patchFinalizer(ctx, controllerutil.AddFinalizer)
}

func (p *pass) patchFinalizer(ctx context.Context, edit func(client.Object, string) bool) error {
	app := p.app.DeepCopy()
	edit(app, appv1.Finalizer)
	// A merge patch replaces the whole list, so without the lock it could undo another controller's edit.
	err := p.client.Patch(ctx, app, client.MergeFromWithOptions(p.app, client.MergeFromWithOptimisticLock{}))
	return p.wrote(app, err, "changing the App's finalizers")
}

// wrote takes note of the result of a write to the App.
func (p *pass) wrote(app *appv1.App, err error, doing string) error {
	switch {
	case apierrors.IsNotFound(err):
		return errOutdated
	case err != nil:
		return fmt.Errorf("%s: %w", doing, err)
	}
	p.remember(app)
	return nil
}

// reload reads the App from the API server.
func (p *pass) reload(ctx context.Context) error {
	app, err := p.readApp(ctx, p.uid)
	if err != nil {
		return err
	}
	if app == nil {
		p.gone = true
		return nil
	}
	p.remember(app)
	return nil
}

func (p *pass) remember(app *appv1.App) {
	if !sources.Newer(p.app.ResourceVersion, app.ResourceVersion) {
		app.ManagedFields = nil
		p.app, p.latest = app, app
	}
}

func (p *pass) wakeAt(at time.Time) {
	if !at.IsZero() && (p.wake.IsZero() || at.Before(p.wake)) {
		p.wake = at
	}
}

// guarded turns a panic into an error, so that one chart cannot stop every App's deployer.
func guarded(do func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error: %v\n%s", r, debug.Stack())
		}
	}()
	return do()
}
