package sources

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
)

const snapshotIndex = "snapshotOwner"

// IndexSnapshots adds the index that Snapshots needs. It is called before the cache is started.
func (c *Cache) IndexSnapshots(ctx context.Context) error {
	if err := c.cache.IndexField(ctx, kube.MetadataOf(inputs.KindSecret), snapshotIndex, func(secret client.Object) []string {
		if secret.GetLabels()[SnapshotLabel] == "" {
			return nil
		}
		return []string{backend.OwnerIn(secret.GetLabels()).String()}
	}); err != nil {
		return fmt.Errorf("indexing Secrets: %w", err)
	}
	return nil
}

// Snapshots returns the revisions of which the cache shows a values snapshot of the App.
func (c *Cache) Snapshots(ctx context.Context, owner backend.Owner) ([]appv1.Revision, error) {
	var secrets metav1.PartialObjectMetadataList
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := c.cache.List(ctx, &secrets, client.InNamespace(owner.Namespace), client.MatchingFields{snapshotIndex: owner.String()}); err != nil {
		return nil, fmt.Errorf("listing values snapshots: %w", err)
	}
	revisions := make([]appv1.Revision, len(secrets.Items))
	for i := range secrets.Items {
		revisions[i] = appv1.Revision(secrets.Items[i].Labels[SnapshotLabel])
	}
	return revisions, nil
}
