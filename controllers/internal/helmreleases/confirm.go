package helmreleases

import (
	"context"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
)

// Namespaces returns those whose HelmReleases are ordered, in order.
func (s *Store) Namespaces() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(sets.List(s.labelled), func(namespace string) bool { return s.open || !s.watches(namespace) })
}

func (s *Store) watches(namespace string) bool {
	return s.watched == nil || slices.Contains(s.watched, namespace)
}

// KnowsNamespaces reports whether the API server has no labelled namespace that the Store lacks, of those that matter.
func (s *Store) KnowsNamespaces(ctx context.Context, matters func(namespace string) bool) (bool, error) {
	list := metav1.PartialObjectMetadataList{TypeMeta: namespaceMetadata().TypeMeta}
	if err := s.client.List(ctx, &list, client.MatchingLabels{ordered.NamespaceLabel: "true"}); err != nil {
		return false, fmt.Errorf("listing the namespaces whose HelmReleases are ordered: %w", err)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !slices.ContainsFunc(list.Items, func(n metav1.PartialObjectMetadata) bool { return matters(n.Name) && !s.labelled.Has(n.Name) }), nil
}

// LiveKeys returns the keys that the HelmReleases which the API server has in an ordered namespace have among Apps.
func (s *Store) LiveKeys(ctx context.Context, namespace string) (all []types.NamespacedName, _ error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind))
	if err := s.client.List(ctx, &list, client.InNamespace(namespace)); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing the HelmReleases in %s: %w", namespace, err)
	}
	for i := range list.Items {
		if hr := (&helmv2.HelmRelease{ObjectMeta: list.Items[i].ObjectMeta}); !ordered.Exempt(hr) {
			all = append(all, ordered.Key(keys.Of(hr)))
		}
	}
	return all, nil
}

// KnowsSource reports whether the App is what its HelmRelease's source on the API server would make it.
func (s *Store) KnowsSource(ctx context.Context, app *appv1.App) (bool, error) {
	r, ok := s.release(app)
	if !ok {
		return false, nil
	}
	key, refers := ordered.SourceKeyOf(r.HelmRelease)
	if !refers || !kube.MayExist(key.NamespacedName, s.watched) {
		return true, nil
	}
	object := key.Object()
	switch err := s.client.Get(ctx, key.NamespacedName, object); {
	case apierrors.IsNotFound(err):
		r.Source = nil
	case err != nil:
		return false, fmt.Errorf("reading %s: %w", key, err)
	default:
		r.Source = ordered.SourceOf(object)
	}
	return r.Revision() == ordered.Revision(app), nil
}
