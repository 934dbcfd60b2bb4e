package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/target"
)

// Deploy writes the change's sources and HelmRelease, and follows Flux until it has succeeded or failed once.
// Cancelling ctx leaves Flux at work.
func (b *Backend) Deploy(ctx context.Context, release backend.Release, change backend.Change) (backend.Observation, error) {
	observed, err := b.deploy(ctx, release, change)
	if err != nil && ctx.Err() == nil {
		// If the storage cannot be read either, the empty observation says so, and the first error is the cause.
		observed, _ = b.Observe(ctx, release)
	}
	return observed, err
}

func (b *Backend) deploy(ctx context.Context, release backend.Release, change backend.Change) (_ backend.Observation, err error) {
	hasChart := false
	defer func() {
		if err != nil && !hasChart && !errors.As(err, new(*patches.Error)) {
			err = &backend.UntriedError{Err: err}
		}
	}()
	if err := b.available(ctx); err != nil {
		return backend.Observation{}, err
	}
	if err := b.refuseConflicts(release); err != nil {
		return backend.Observation{}, err
	}
	source, err := b.describeSource(ctx, release.App, change)
	if err != nil {
		return backend.Observation{}, err
	}
	defer b.reserve(source.ids())()
	changed, unsubscribe := b.signals.subscribe(append(source.ids(), objectID{helmv2.HelmReleaseKind, helmReleaseKey(release.App)})...)
	defer unsubscribe()

	values, _ := json.Marshal(change.Values) // They were read from YAML.
	change.Values = nil
	a := &attempt{
		backend: b, release: release, change: change, values: values, source: source,
		objects: &objects.Client{Release: release, Timeout: timeoutOf(release.App)}, takenUp: map[string]bool{},
	}
	if a.beginning, err = a.isBeginning(ctx); err != nil {
		return backend.Observation{}, err
	}
	if err := a.mayBegin(ctx); err != nil {
		return backend.Observation{}, err
	}
	if err := a.checkPatches(ctx); err != nil {
		return backend.Observation{}, target.Explain(err)
	}
	// Flux can create the namespace, but not with labels, which admission must see before the first pod.
	if err := helm.EnsureNamespace(ctx, release); err != nil {
		return backend.Observation{}, target.Explain(err)
	}
	if err := b.copyKubeConfig(ctx, release); err != nil {
		return backend.Observation{}, err
	}
	if err := b.ensureSource(ctx, source); err != nil {
		return backend.Observation{}, err
	}
	if err := a.awaitChart(ctx, changed); err != nil {
		return backend.Observation{}, err
	}
	// The chart may have taken long.
	hasChart = true
	if err := a.mayBegin(ctx); err != nil {
		return backend.Observation{}, err
	}
	if err := a.prepare(ctx); err != nil {
		return backend.Observation{}, target.Explain(err)
	}
	if err := a.write(ctx); err != nil {
		return backend.Observation{}, err
	}
	return a.follow(ctx, changed)
}

// isBeginning reports whether the attempt would set Flux to work on a revision that the release has no record of.
func (a *attempt) isBeginning(ctx context.Context) (bool, error) {
	hr := a.backend.releases.Get(helmReleaseKey(a.release.App))
	if a.change.MayBegin == nil || a.change.Unrecorded || hr == nil || !a.isWritten(hr) {
		return true, nil
	}
	stored, err := a.backend.options.Storage.Observe(ctx, a.release)
	return a.lacksRecord(stored), err
}

// isWritten reports whether an earlier attempt has given the change to the HelmRelease.
func (a *attempt) isWritten(hr *helmv2.HelmRelease) bool {
	return hr.Annotations[revisionAnnotation] == string(a.change.Revision) &&
		(a.change.Redeploy == "" || hr.Annotations[redeployAnnotation] == a.change.Redeploy)
}

// lacksRecord reports whether the release is absent, or at rest on another revision, as after a rollback.
func (a *attempt) lacksRecord(stored backend.Observation) bool {
	return stored.Installation == appv1.InstallationAbsent ||
		stored.Installation == appv1.InstallationComplete && stored.Running != nil && stored.Running.Revision != a.change.Revision
}

func (a *attempt) mayBegin(ctx context.Context) error {
	if !a.beginning || a.change.MayBegin == nil {
		return nil
	}
	return a.change.MayBegin(ctx)
}

// write brings the HelmRelease's spec to the change. Where it is there already and has failed, it asks for a retry.
func (a *attempt) write(ctx context.Context) error {
	wanted := helmReleaseFor(a.release, a.change, a.source.id())
	if a.crdsApplied {
		wanted.Spec.Install.CRDs, wanted.Spec.Upgrade.CRDs = helmv2.Skip, helmv2.Skip
	}
	if a.change.Wait {
		wanted.Spec.HealthCheckExprs = append(wanted.Spec.HealthCheckExprs, healthCheckExprs(a.texts(), a.change.HealthChecks)...)
	}
	if err := a.mayBegin(ctx); err != nil {
		return err
	}
	key, live := client.ObjectKeyFromObject(wanted), &helmv2.HelmRelease{}
	create := func() error {
		a.hr = wanted.DeepCopy()
		return wrap(a.backend.client.Create(ctx, a.hr), "creating HelmRelease %s", key)
	}
	// Creating first saves a first install a read. If the cache is behind, the create fails and the read follows.
	if a.backend.releases.Get(key) == nil {
		if err := create(); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	switch err := a.backend.client.Get(ctx, key, live); {
	case apierrors.IsNotFound(err):
		return create()
	case err != nil:
		return wrap(err, "reading HelmRelease %s", key)
	case !belongsTo(live, a.release):
		return fmt.Errorf("HelmRelease %s is not this App's: to make way and keep its release, suspend it and then delete it", key)
	case live.DeletionTimestamp != nil:
		return fmt.Errorf("HelmRelease %s is being deleted, and will be written again when it has gone", key)
	case suspendedByOther(live):
		return fmt.Errorf("HelmRelease %s is suspended: run `flux resume helmrelease -n %s %s`", key, key.Namespace, key.Name)
	}

	a.hr = updated(live, wanted)
	if a.change.Redeploy != "" {
		if a.incomplete = false; !a.isWritten(live) {
			requestUpgrade(a.hr)
		}
		// Until Flux has answered, Ready speaks of the last Helm revision.
		if handled := live.Status.LastHandledReconcileAt; cmp.Or(a.hr.Annotations[fluxmeta.ReconcileRequestAnnotation], handled) != handled {
			a.reconcile = request{made: true, handledBefore: handled}
		}
	}
	if a.isWritten(live) {
		// Resuming an interrupted second step must not turn its hooks on.
		if a.needsSecondStep(live) {
			a.hr.Spec.Upgrade.DisableHooks = live.GetUpgrade().DisableHooks
		}
		// Other expressions would interrupt Flux's wait and cost a Helm revision, so they are left for a retry.
		if phase := releaseProgress(live, a.change.Chart.Name, a.change.Chart.Version).phase; phase == working || phase == done {
			a.hr.Spec.HealthCheckExprs = live.Spec.HealthCheckExprs
		}
	}
	if !equality.Semantic.DeepEqual(a.hr, live) {
		if err := a.backend.client.Patch(ctx, a.hr, client.MergeFrom(live)); err != nil {
			return wrap(err, "updating HelmRelease %s", key)
		}
	}
	if phase := a.progress().phase; phase == failed || phase == blocked && a.hr.Generation == live.Generation {
		return a.requestReconcile(ctx)
	}
	return nil
}

// needsSecondStep reports whether the chart wants an upgrade after its install, and has not had one.
func (a *attempt) needsSecondStep(hr *helmv2.HelmRelease) bool {
	newest := newestEntry(hr)
	return a.change.Chart.TwoStep && newest != nil && newest.Action == helmv2.ReleaseActionInstall
}

// forceUpgrade asks for an upgrade though nothing has changed. If that is without hooks, the next revision's spec
// turns them on again.
func (a *attempt) forceUpgrade(ctx context.Context, withoutHooks bool) error {
	before := a.hr
	a.hr = before.DeepCopy()
	a.hr.Spec.Upgrade.DisableHooks = withoutHooks
	requestUpgrade(a.hr)
	a.reconcile = request{made: true, handledBefore: before.Status.LastHandledReconcileAt}
	return wrap(a.backend.client.Patch(ctx, a.hr, client.MergeFrom(before)), "updating HelmRelease %s", client.ObjectKeyFromObject(before))
}

func requestUpgrade(hr *helmv2.HelmRelease) {
	token := newToken()
	metav1.SetMetaDataAnnotation(&hr.ObjectMeta, fluxmeta.ReconcileRequestAnnotation, token)
	metav1.SetMetaDataAnnotation(&hr.ObjectMeta, fluxmeta.ForceRequestAnnotation, token)
}

// wrap adds context to an error, and returns nil for nil.
func wrap(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf(format+": %w", append(args, err)...)
}
