package flux

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/backend"
)

const (
	guardRetry        = time.Second
	guardRefusedRetry = 5 * time.Minute
)

// guardNamespaces suspends Strata's HelmReleases in namespaces that begin to terminate.
//
// Kubernetes empties such a namespace a few seconds later, in no order, and Flux would take the deletion of a
// HelmRelease for a request to uninstall. When the App's own deletion is seen, it is too late. So is an
// informer, which after an outage of the API server can take a minute to reconnect.
func (b *Backend) guardNamespaces(ctx context.Context) {
	for {
		retry := guardRetry
		if b.releases.Err() == nil {
			if err := b.watchTerminating(ctx); apierrors.IsForbidden(err) {
				log.FromContext(ctx).Info("Namespaces cannot be watched, so deleting one may make Flux uninstall its Apps' releases")
				retry = guardRefusedRetry
			} else if err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot guard the releases of terminating namespaces")
			}
		}
		if !times.Sleep(ctx, retry) {
			return
		}
	}
}

// watchTerminating begins with the namespaces that are terminating already, so a new watch makes up for a failure.
func (b *Backend) watchTerminating(ctx context.Context) error {
	options := metav1.ListOptions{FieldSelector: "status.phase=" + string(corev1.NamespaceTerminating), ResourceVersion: "0"}
	return watches.Until(ctx, b.namespaces.Watch, options, func(event watch.EventType, namespace *corev1.Namespace) (bool, error) {
		if event == watch.Deleted {
			return false, nil
		}
		for _, hr := range b.releases.List(namespace.Name) {
			if backend.OwnerIn(hr.Labels) == (backend.Owner{}) || hr.Labels[appv1.ShardLabel] != b.options.Shard {
				continue
			}
			if err := b.suspend(ctx, hr); err != nil {
				return false, err
			}
		}
		return false, nil
	})
}
