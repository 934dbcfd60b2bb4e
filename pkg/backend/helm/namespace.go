package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/objects"
	"strata.dev/strata/pkg/backend"
)

// EnsureNamespace creates the release's namespace if it is absent, and adds the App's namespaceConfig to it.
// It writes nothing if that is there already. A tenant that may not read namespaces is taken to have one.
func EnsureNamespace(ctx context.Context, release backend.Release) error {
	if err := ensureNamespace(ctx, release); err != nil {
		return fmt.Errorf("preparing the namespace %s: %w", release.Key.Namespace, err)
	}
	return nil
}

func ensureNamespace(ctx context.Context, release backend.Release) error {
	config := release.App.Spec.NamespaceConfig
	namespaces := release.Target.Core().Namespaces()
	live, err := namespaces.Get(ctx, release.Key.Namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		if err := createNamespace(ctx, release); !apierrors.IsAlreadyExists(err) {
			return err
		}
		live = &corev1.Namespace{}
	case apierrors.IsForbidden(err):
		live = &corev1.Namespace{}
	case err != nil:
		return err
	}
	if includes(live.Labels, config.Labels) && includes(live.Annotations, config.Annotations) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": config})
	if err != nil {
		return err
	}
	_, err = namespaces.Patch(ctx, release.Key.Namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func createNamespace(ctx context.Context, release backend.Release) error {
	config := release.App.Spec.NamespaceConfig
	// The mark lets a chart hold its own namespace, which has to exist before the chart's objects do.
	annotations := map[string]string{objects.InstalledByAnnotation: release.Key.String()}
	maps.Copy(annotations, config.Annotations)
	_, err := release.Target.Core().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: release.Key.Namespace, Labels: config.Labels, Annotations: annotations,
	}}, metav1.CreateOptions{})
	return err
}

// configureNamespace spares the requests where there is no namespaceConfig.
func (op *operation) configureNamespace(ctx context.Context) error {
	if config := op.App.Spec.NamespaceConfig; len(config.Labels)+len(config.Annotations) == 0 {
		return nil
	}
	return EnsureNamespace(ctx, op.Release)
}

func includes(have, want map[string]string) bool {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			return false
		}
	}
	return true
}
