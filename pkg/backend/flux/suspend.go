package flux

import (
	"context"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/pkg/backend"
)

// Suspend suspends a HelmRelease that has failed. Flux would retry it each hour, and whenever helm-controller restarts.
// One that Flux is working on is awaited, since a change of its spec would interrupt that.
func (b *Backend) Suspend(ctx context.Context, release backend.Release) error {
	changed, unsubscribe := b.signals.subscribe(objectID{helmv2.HelmReleaseKind, helmReleaseKey(release.App)})
	defer unsubscribe()
	for {
		hr, err := b.ownHelmRelease(ctx, release)
		if hr == nil || hr.Spec.Suspend || hr.DeletionTimestamp != nil {
			return err
		}
		switch ready := currentReady(hr.Status.Conditions, hr.Generation); {
		case ready == nil || ready.Status == metav1.ConditionUnknown:
		case ready.Status == metav1.ConditionFalse:
			suspended := hr.DeepCopy()
			suspended.Spec.Suspend = true
			metav1.SetMetaDataAnnotation(&suspended.ObjectMeta, pausedAnnotation, "true")
			// Once sent, the request is seen through. Cancelled, it could take effect after the pause has ended.
			return wrap(b.client.Patch(context.WithoutCancel(ctx), suspended, client.MergeFrom(hr)), "suspending HelmRelease %s", client.ObjectKeyFromObject(hr))
		case !meta.IsStatusConditionTrue(hr.Status.Conditions, fluxmeta.ReconcilingCondition):
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		}
	}
}

// suspendedByOther reports whether the HelmRelease is suspended, and not for its App's pause.
func suspendedByOther(hr *helmv2.HelmRelease) bool {
	return hr.Spec.Suspend && hr.Annotations[pausedAnnotation] == ""
}
