package flux

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

// needsKubeConfigCopy reports whether the kubeconfig lies where Flux cannot use it. Only an App in a trusted
// namespace may refer to another namespace, so a copy never reaches a tenant.
func needsKubeConfigCopy(release backend.Release) bool {
	return release.KubeConfig.Name != "" && release.KubeConfig.Namespace != release.App.Namespace
}

func kubeConfigCopyKey(app *appv1.App) types.NamespacedName {
	return types.NamespacedName{Namespace: app.Namespace, Name: uniqueName("strata-kubeconfig-"+app.Name, app.Name)}
}

// copyKubeConfig brings the release's copy of its kubeconfig up to date, if it needs one.
func (b *Backend) copyKubeConfig(ctx context.Context, release backend.Release) error {
	if !needsKubeConfigCopy(release) {
		return nil
	}
	var original corev1.Secret
	if err := b.client.Get(ctx, release.KubeConfig, &original); err != nil {
		return fmt.Errorf("reading the kubeconfig Secret %s: %w", release.KubeConfig, err)
	}
	key := kubeConfigCopyKey(release.App)
	return b.writeSecret(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{instanceLabel: b.options.Namespace}},
		Data:       map[string][]byte{release.KubeConfigKey: original.Data[release.KubeConfigKey]},
	})
}

// writeSecret creates or updates a Secret of the backend's own.
func (b *Backend) writeSecret(ctx context.Context, wanted *corev1.Secret) error {
	key := client.ObjectKeyFromObject(wanted)
	var live corev1.Secret
	err := b.client.Get(ctx, key, &live)
	switch {
	case apierrors.IsNotFound(err):
		err = b.client.Create(ctx, wanted.DeepCopy())
	case err == nil && !maps.EqualFunc(live.Data, wanted.Data, slices.Equal):
		live.Data = wanted.Data
		err = b.client.Update(ctx, &live)
	}
	return wrap(err, "writing Secret %s", key)
}

// deleteSecret removes a Secret of the backend's own, if there is one.
func (b *Backend) deleteSecret(ctx context.Context, key types.NamespacedName) error {
	var live corev1.Secret
	err := b.client.Get(ctx, key, &live)
	if err == nil && live.Labels[instanceLabel] != "" {
		err = b.client.Delete(ctx, &live)
	}
	return wrap(client.IgnoreNotFound(err), "removing Secret %s", key)
}
