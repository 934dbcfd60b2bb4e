package flux

import (
	"context"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/target"
)

// Uninstall has Flux uninstall the release, and returns when its objects have gone.
func (b *Backend) Uninstall(ctx context.Context, release backend.Release) error {
	hr, err := b.ownHelmRelease(ctx, release)
	if err != nil {
		return err
	}
	if hr == nil {
		err = b.refuseConflicts(release)
	} else {
		err = b.uninstallThroughFlux(ctx, release, hr)
	}
	if err != nil {
		return err
	}
	// This waits for the objects and drops the history. It also uninstalls what Flux did not: a release that was
	// adopted and never upgraded, or whose HelmRelease was suspended.
	if err := b.options.Storage.Uninstall(ctx, release); err != nil {
		return err
	}
	return b.deleteSecret(ctx, kubeConfigCopyKey(release.App))
}

func (b *Backend) uninstallThroughFlux(ctx context.Context, release backend.Release, hr *helmv2.HelmRelease) error {
	// Once the HelmRelease has gone, only this mark says whose uninstall is left to finish.
	if err := b.markStorage(ctx, release); err != nil {
		return err
	}
	if err := b.copyKubeConfig(ctx, release); err != nil {
		return err
	}
	changed, unsubscribe := b.signals.subscribe(objectID{helmv2.HelmReleaseKind, client.ObjectKeyFromObject(hr)})
	defer unsubscribe()
	// The timeout and the kubeconfig or service account may have changed since the last revision.
	wanted := hr.DeepCopy()
	wanted.Spec.Uninstall = uninstallOptions(release.App)
	setAccess(wanted, release)
	// Flux lets a suspended HelmRelease go once it has stopped writing, and leaves the release.
	if !suspendedByOther(hr) && hr.DeletionTimestamp == nil {
		delete(wanted.Annotations, pausedAnnotation)
		var err error
		if wanted.Spec.Suspend, err = b.mustUninstallItself(ctx, release); err != nil {
			return target.Explain(err)
		}
	}
	if !equality.Semantic.DeepEqual(wanted, hr) {
		if err := b.client.Patch(ctx, wanted, client.MergeFrom(hr)); client.IgnoreNotFound(err) != nil {
			return wrap(err, "updating HelmRelease %s", client.ObjectKeyFromObject(hr))
		}
	}
	if err := b.deleteHelmRelease(ctx, hr); err != nil {
		return err
	}
	if err := b.awaitGone(ctx, release, hr, changed); err != nil {
		return err
	}
	// An install that was still running has written over the first mark.
	return b.markStorage(ctx, release)
}

func (b *Backend) markStorage(ctx context.Context, release backend.Release) error {
	stored, err := b.options.Storage.Observe(ctx, release)
	if err != nil || stored.Status == "" || stored.Owner == release.Owner() {
		return err
	}
	return b.options.Storage.Adopt(ctx, release)
}

// Abandon removes the HelmRelease in the one way that makes Flux leave the release: suspended.
func (b *Backend) Abandon(ctx context.Context, release backend.Release) error {
	hr, err := b.ownHelmRelease(ctx, release)
	if err != nil {
		return err
	}
	if hr != nil {
		if err := b.suspend(ctx, hr); err != nil {
			return err
		}
		if err := b.deleteHelmRelease(ctx, hr); err != nil {
			return err
		}
		// Flux's finalizer has nothing to do for a suspended HelmRelease, and Flux may be gone or busy with a
		// wait. Another App that waits for the release needs the HelmRelease to be gone.
		if err := b.dropFinalizer(ctx, client.ObjectKeyFromObject(hr)); err != nil {
			return err
		}
	}
	if err := b.deleteSecret(ctx, kubeConfigCopyKey(release.App)); err != nil {
		return err
	}
	return b.options.Storage.Abandon(ctx, release)
}

// ownHelmRelease reads the App's HelmRelease live. It returns nil if there is none, also for lack of the CRD.
func (b *Backend) ownHelmRelease(ctx context.Context, release backend.Release) (*helmv2.HelmRelease, error) {
	key, hr := helmReleaseKey(release.App), &helmv2.HelmRelease{}
	if err := b.client.Get(ctx, key, hr); err != nil || !belongsTo(hr, release) {
		return nil, wrap(client.IgnoreNotFound(err), "reading HelmRelease %s", key)
	}
	return hr, nil
}

func (b *Backend) suspend(ctx context.Context, hr *helmv2.HelmRelease) error {
	if hr.Spec.Suspend {
		return nil
	}
	err := b.client.Patch(ctx, hr.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`)))
	return wrap(client.IgnoreNotFound(err), "suspending HelmRelease %s", client.ObjectKeyFromObject(hr))
}

func (b *Backend) deleteHelmRelease(ctx context.Context, hr *helmv2.HelmRelease) error {
	if hr.DeletionTimestamp != nil {
		return nil
	}
	err := b.client.Delete(ctx, hr.DeepCopy(), client.Preconditions{UID: &hr.UID})
	return wrap(client.IgnoreNotFound(err), "deleting HelmRelease %s", client.ObjectKeyFromObject(hr))
}

func (b *Backend) dropFinalizer(ctx context.Context, key types.NamespacedName) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		hr := &helmv2.HelmRelease{}
		if err := b.client.Get(ctx, key, hr); err != nil {
			return err
		}
		if hr.DeletionTimestamp == nil || !hr.Spec.Suspend || !controllerutil.RemoveFinalizer(hr, helmv2.HelmReleaseFinalizer) {
			return nil
		}
		return b.client.Update(ctx, hr)
	})
	return wrap(client.IgnoreNotFound(err), "releasing HelmRelease %s", key)
}

// awaitGone waits for a deleted HelmRelease to go. A failure that Flux reports ends the wait, but not its retries.
func (b *Backend) awaitGone(ctx context.Context, release backend.Release, hr *helmv2.HelmRelease, changed <-chan struct{}) error {
	key, timeout := client.ObjectKeyFromObject(hr), release.App.Spec.Uninstall.Timeout.Duration()
	deadline := time.After(timeout)
	release.Waiting(fmt.Sprintf("HelmRelease %s: helm-controller has not uninstalled it yet", key.Name))
	for {
		current := b.releases.Get(key)
		if current == nil || current.UID != hr.UID {
			// The cache may never have held it.
			var err error
			if current, err = b.ownHelmRelease(ctx, release); current == nil {
				return err
			}
		}
		if ready := meta.FindStatusCondition(current.Status.Conditions, fluxmeta.ReadyCondition); ready != nil &&
			ready.Status == metav1.ConditionFalse && ready.Reason == helmv2.UninstallFailedReason {
			return fmt.Errorf("HelmRelease %s: %s", key, ready.Message)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return fmt.Errorf("helm-controller has not uninstalled HelmRelease %s after %s: is it running?", key, timeout)
		case <-changed:
		}
	}
}
