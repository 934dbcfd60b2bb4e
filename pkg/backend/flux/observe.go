package flux

import (
	"context"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/fluxwatch"
)

// fieldManager is helm-controller's.
const fieldManager = "helm-controller"

// Observe reads the release from Helm's storage, and adds what its HelmRelease says.
func (b *Backend) Observe(ctx context.Context, release backend.Release) (backend.Observation, error) {
	// A deletion needs no Flux: where there are no HelmReleases, the storage is all there is.
	if err := b.available(ctx); err != nil && (release.App.DeletionTimestamp == nil || !b.fluxIsGone()) {
		return backend.Observation{}, err
	}
	stored, err := b.options.Storage.Observe(ctx, release)
	if err != nil {
		return backend.Observation{}, err
	}
	return observation(stored, b.managerOf(release)), nil
}

// Keeps reports whether the App has a HelmRelease. It asks the API server, so that the Apps of another backend
// never wait for Flux's objects to be cached. An installation that may not read HelmReleases has written none.
func (b *Backend) Keeps(ctx context.Context, release backend.Release) (bool, error) {
	hr, err := b.ownHelmRelease(ctx, release)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return hr != nil, err
}

func (b *Backend) fluxIsGone() bool { return errors.Is(b.releases.Err(), fluxwatch.ErrNotServed) }

// managerOf returns the HelmRelease through which Strata manages the release, for this App or another, or nil.
func (b *Backend) managerOf(release backend.Release) *helmv2.HelmRelease {
	// By name first: the kubeconfig Secret may have been renamed since the HelmRelease was written.
	if hr := b.releases.Get(helmReleaseKey(release.App)); belongsTo(hr, release) {
		return hr
	}
	for _, hr := range b.releases.ByIndex(releaseIndex, releaseID(release)) {
		if backend.OwnerIn(hr.Labels) != (backend.Owner{}) {
			return hr
		}
	}
	return nil
}

// observation joins what is stored of a release with the HelmRelease that manages it, if one does.
func observation(stored backend.Observation, hr *helmv2.HelmRelease) backend.Observation {
	if hr == nil {
		return unmanaged(stored)
	}
	stored.Owner, stored.Backend, stored.FieldManager = backend.OwnerIn(hr.Labels), appv1.BackendFlux, fieldManager
	if len(hr.Spec.ValuesFrom) > 0 {
		stored.Snapshot = hr.Spec.ValuesFrom[0].Name
	}
	// Flux is still after a revision that has left no record, as one that fails to render does.
	if stored.Installation == appv1.InstallationComplete && stored.Running != nil &&
		string(stored.Running.Revision) != hr.Annotations[revisionAnnotation] {
		// Or it had succeeded, and someone has rolled the release back since.
		if newest := newestEntry(hr); newest != nil && newest.Version < stored.Running.Number && hr.Status.ObservedGeneration == hr.Generation &&
			meta.IsStatusConditionTrue(hr.Status.Conditions, fluxmeta.ReadyCondition) {
			return unmanaged(stored)
		}
		stored.Installation = appv1.InstallationIncomplete
	}
	return stored
}

func unmanaged(stored backend.Observation) backend.Observation {
	if stored.Running != nil {
		running := *stored.Running
		running.Revision = member.UnmanagedPrefix + running.Revision
		stored.Running = &running
	}
	return stored
}

// Adopt marks the release in Helm's storage. It writes no HelmRelease, which would make Flux upgrade at once.
func (b *Backend) Adopt(ctx context.Context, release backend.Release) error {
	if belongsTo(b.managerOf(release), release) {
		return nil
	}
	if err := b.refuseConflicts(release); err != nil {
		return err
	}
	return b.options.Storage.Adopt(ctx, release)
}

// refuseConflicts fails if another HelmRelease manages the release: the two would undo each other's work for ever.
func (b *Backend) refuseConflicts(release backend.Release) error {
	for _, hr := range b.releases.ByIndex(releaseIndex, releaseID(release)) {
		if !belongsTo(hr, release) {
			return fmt.Errorf("release %s is managed by HelmRelease %s: to hand it over, suspend that HelmRelease and then delete it",
				release.Key, client.ObjectKeyFromObject(hr))
		}
	}
	return nil
}
