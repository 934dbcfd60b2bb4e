package deployer

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/monitor"
	"strata.dev/strata/controllers/internal/resolve"
	"strata.dev/strata/controllers/internal/work"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
)

// tracked is what the deployer holds of one App. Other than recheck, it belongs to the worker that reconciles the App.
type tracked struct {
	key types.NamespacedName
	uid types.UID
	// app is the newest known version. It must not be modified. Between reconciles it is kept only if it is ahead of
	// the cache.
	app   *appv1.App
	ahead bool
	// gone is set once the App is known not to exist, which the cache may not show yet.
	gone bool
	// removalRefusal is how the API server last refused to remove the finalizer.
	removalRefusal string

	state   delivery.State
	recheck atomic.Bool
	// resolver is lent to the inspection while one runs.
	resolver resolve.Memory

	operation  *work.Job[delivery.Operation]
	inspection *work.Job[*delivery.Findings]
	monitor    *monitor.Monitor
	expected   *work.Job[[]appv1.ExpectedResource]
	diagnosis  *work.Job[appv1.Diagnosis]
	drift      *work.Job[*delivery.DriftReport]
	suspension *work.Job[struct{}]
}

// track returns what is held of the App, with its newest version. It returns nil if there is nothing to do for the
// App, having stopped all work on it.
func (d *Deployer) track(ctx context.Context, key types.NamespacedName) (*tracked, error) {
	cached := &appv1.App{}
	err := d.cache.Get(ctx, key, cached, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	served := err == nil && d.serves(cached)

	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.apps[key]
	if t != nil && (!served || t.uid != cached.UID) {
		// A new App of the same name waits too. What is still ending will enqueue it.
		if !t.stop() {
			return nil, nil
		}
		delete(d.apps, key)
		t = nil
	}
	if !served {
		return nil, nil
	}
	if t == nil {
		t = &tracked{key: key, uid: cached.UID}
		d.apps[key] = t
	}
	if t.ahead = t.ahead && kube.Newer(t.app.ResourceVersion, cached.ResourceVersion); !t.ahead {
		t.app = cached
	}
	if o := t.operation.Value().Outcome; o != nil && o.App != nil {
		t.remember(o.App)
	}
	// A HelmRelease that is no longer ordered may be again, with the same UID.
	if t.gone && !ordered.Is(t.app) || !d.serves(t.app) {
		t.stop()
		return nil, nil
	}
	return t, nil
}

// remember takes in a version of the App from the API server.
func (t *tracked) remember(app *appv1.App) {
	if !kube.Newer(t.app.ResourceVersion, app.ResourceVersion) {
		t.app, t.ahead = app, true
	}
}

// dropEnded lets go of the jobs that have nothing more to tell, once the state has taken their results.
func (t *tracked) dropEnded(f *delivery.Facts) {
	if f.Findings != nil {
		t.inspection = nil
	}
	// A failed operation may yet tell that its objects are ready.
	if o := f.Operation.Outcome; o != nil && o.Result != delivery.Failed && !o.Removed() {
		t.operation = nil
	}
}

// stop cancels all work on the App, and reports whether it has stopped writing.
func (t *tracked) stop() bool {
	t.stopMonitor()
	t.expected.Cancel()
	t.diagnosis.Cancel()
	t.drift.Cancel()
	t.suspension.Cancel()
	t.operation.Cancel()
	t.inspection.Cancel()
	return (t.operation == nil || t.operation.Value().Outcome != nil) && (t.inspection == nil || t.inspection.Value() != nil)
}

func (t *tracked) stopMonitor() {
	if t.monitor != nil {
		t.monitor.Cancel()
		t.monitor = nil
	}
}
