// Package backend is the contract between the deployer and the ways of delivering a release.
package backend

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/render"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/health"
	"strata.dev/strata/pkg/target"
)

// HistoryLimit is how many Helm revisions are kept of a release.
const HistoryLimit = 10

// SnapshotKey is the key that holds the merged values in a revision's snapshot Secret.
const SnapshotKey = "values.yaml"

// ErrUnavailable marks a backend that cannot work until something is installed, such as Flux's CRDs.
var ErrUnavailable = errors.New("the backend is not available")

// UntriedError marks a failure of Deploy that says nothing of the revision, such as a chart that cannot be fetched.
// It is retried, and never rolled back.
type UntriedError struct{ Err error }

func (e *UntriedError) Error() string { return e.Err.Error() }
func (e *UntriedError) Unwrap() error { return e.Err }

// Backend delivers releases. It decides nothing about order. The deployer runs at most one of Adopt, Deploy,
// Uninstall and Abandon per release at a time, and may call Observe alongside.
//
// Every method may be repeated after a crash at any point, and writes nothing when nothing is left to do.
type Backend interface {
	// Observe reads the release from where it is really stored. It writes nothing.
	Observe(ctx context.Context, release Release) (Observation, error)

	// Adopt marks an existing release as the App's, without a new Helm revision.
	Adopt(ctx context.Context, release Release) error

	// Deploy makes one attempt to bring the release to the change's revision, and returns once the release has
	// succeeded and, if the change waits, its objects are ready. Apps among those objects are never waited for.
	// A release that is at that revision already gets no new Helm revision. Nothing is ever uninstalled.
	//
	// Cancelling ctx ends the waiting. Deploy still returns only when it has stopped writing.
	Deploy(ctx context.Context, release Release, change Change) (Observation, error)

	// Uninstall removes the release. It returns nil only when the release's objects are gone, other than those
	// that the chart keeps and the Apps among them. It needs neither chart nor values.
	Uninstall(ctx context.Context, release Release) error

	// Abandon drops the App's hold on the release, and leaves the release running.
	// Release.Target is nil if the cluster cannot be reached any more.
	Abandon(ctx context.Context, release Release) error
}

// Preparer is a Backend that has work to do for a chart, and can do it while the App waits to be admitted.
type Preparer interface {
	// Prepare touches no release. Of the change it gets only Chart, Catalog and Repository. Deploy does not rely on it.
	Prepare(ctx context.Context, app *appv1.App, change Change) error
}

// Keeper is a Backend that holds a release through objects of its own, beside Helm's storage.
type Keeper interface {
	// Keeps reports whether such objects exist for the App. It writes nothing, and needs no Release.Target.
	Keeps(ctx context.Context, release Release) (bool, error)
}

// Suspender is a Backend that would go on retrying a change by itself.
type Suspender interface {
	// Suspend stops that until the next Deploy. It interrupts nothing, and needs no Release.Target.
	Suspend(ctx context.Context, release Release) error
}

// Release names an App's Helm release and the way to it.
type Release struct {
	// App must not be modified.
	App *appv1.App
	// Key is the release's name and namespace on the target.
	Key types.NamespacedName
	// Backend is the one that the App uses.
	Backend appv1.Backend
	// Target leads to the cluster, with the rights that the App may use.
	Target *target.Client
	// Unreachable says why an ordered HelmRelease has no Target.
	Unreachable string
	// KubeConfig is the Secret that Target was made from, and KubeConfigKey the key in it. Both are empty in-cluster.
	KubeConfig    types.NamespacedName
	KubeConfigKey string
	// ServiceAccount, in the App's namespace, is whom Target impersonates, if anyone.
	ServiceAccount string
	// Renderer runs the chart's templates. If it is nil, they run within the default limits.
	Renderer *render.Pool
	// Waiting is called when an operation has done its work for now and begins to wait, with what it waits for.
	// It gives up the memory that the operation has reserved. It is never nil.
	Waiting func(what string)
	// Warn, unless it is nil, is told what an operation declines to do. It may be called from any goroutine.
	Warn func(appv1.Warning)
	// HookFailed, unless it is nil, is told of a hook's failed Job or Pod before its delete policy removes that.
	HookFailed func([]health.Object)
}

// Owner returns the Owner that stands for the release's App.
func (r Release) Owner() Owner {
	return OwnerOf(types.NamespacedName{Namespace: r.App.Namespace, Name: r.App.Name})
}

// Change is an admitted revision.
type Change struct {
	Revision appv1.Revision
	Chart    *catalog.Chart
	// Catalog is where Chart came from, and Repository is how it was reached. Neither may be modified.
	Catalog    *appv1.Catalog
	Repository catalog.Repository
	// Values are the merged values. They must not be modified.
	Values map[string]any
	// Snapshot is the immutable Secret, in the App's namespace, that holds Values under SnapshotKey.
	// It is empty if there are neither values nor patches.
	Snapshot string
	// Patches are applied to the rendered chart.
	Patches []appv1.Patch
	// Redeploy, unless it is empty, asks for a new Helm revision even of a revision that the release has. One value
	// gets one, however many attempts that takes.
	Redeploy string
	// Wait says whether the release's objects must be ready. Hooks are awaited either way.
	Wait bool
	// Unrecorded says that Observe has just found no trace of the release, which spares looking again.
	Unrecorded bool
	// Brief says that the caller needs neither Manifest nor Running.Values of the result, which spares reading them again.
	Brief bool
	// BecameReady says that what the last attempt timed out on has been seen ready since. A Job among that may be gone by now.
	BecameReady bool
	// HealthChecks are the App's, and then its policies'.
	HealthChecks []appv1.HealthCheck
	// MayBegin, unless it is nil, is called before the first writes of a revision that the release has no record of.
	// An error ends the attempt. It may be called many times.
	MayBegin func(context.Context) error
}

// Observation is what a backend found of a release.
type Observation struct {
	Installation appv1.Installation
	// Owner is the App that the release is marked with, if any, and Backend the one that marked it.
	Owner   Owner
	Backend appv1.Backend
	// Status, Description and WrittenAt describe the last operation.
	Status      appv1.ReleaseState
	Description string
	WrittenAt   time.Time
	// Manifest is that of the last operation. It may hold secrets.
	Manifest string
	// Attempted is what Manifest was rendered from, if that is not Running.
	Attempted *Attempted
	// FieldManager has applied the objects. It is empty for Helm's own.
	FieldManager string
	// Running is the last revision that succeeded, if any did.
	Running *Running
	// Snapshot is the values Secret that the backend still refers to, if any.
	Snapshot string
	// Unread, if set, says why this is only what Flux says of an ordered HelmRelease. Running then has no objects.
	Unread string
}

// Running describes a revision that was deployed successfully.
type Running struct {
	// Revision is computed from the stored release, so it also describes what others have installed.
	// A backend that must upgrade a release to take it over reports one that no App resolves to.
	Revision   appv1.Revision
	Chart      string
	Version    string
	AppVersion string
	Values     map[string]any
	// Objects are all objects of the release's manifest.
	Objects []health.Object
	// Rules is parallel to Objects, unless it is nil.
	Rules []judge.Rules
	// Number is that of the Helm revision.
	Number int
}

// Judged returns the objects that have a readiness, with their rules and the checks that match them.
func (r *Running) Judged(checks []appv1.HealthCheck) (judged []health.Object) {
	for i, o := range r.Objects {
		if r.Rules != nil {
			o.Rules = r.Rules[i]
		}
		if o.Rules.Check = judge.Match(checks, o.GVK.GroupKind(), o.Name); o.Name != "" && o.Rules.HasReadiness(o.GVK.GroupKind()) {
			judged = append(judged, o)
		}
	}
	return judged
}

// Attempted is a revision that has not succeeded.
type Attempted struct{ Values map[string]any }
