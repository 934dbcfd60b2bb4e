package appsets

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/kube"
)

var appSets = priorityv1.GroupVersion.WithResource("appsets")

// version changes with an AppSet's spec, and when it is deleted.
type version struct {
	uid        types.UID
	generation int64
}

func versionOf(set metav1.Object) version { return version{set.GetUID(), set.GetGeneration()} }

func sameSets(a, b appset.Sets) bool {
	return slices.EqualFunc(a, b, func(a, b *appset.Set) bool { return versionOf(a) == versionOf(b) })
}

// Same reports whether both follow from the same AppSets and labels.
func (w *Wanted) Same(other *Wanted) bool {
	a, b := &w.cluster, &other.cluster
	return sameSets(w.sets, other.sets) && a.Exists == b.Exists && a.InClusterAPI == b.InClusterAPI && a.Unread == b.Unread && maps.Equal(a.Labels, b.Labels)
}

// Confirm asks the API server whether w is still what the AppSets ask for. The three watches behind it can each be
// behind by any amount.
func (s *Store) Confirm(ctx context.Context, w *Wanted) (current bool, _ error) {
	sets, err := s.live.Resource(appSets).List(ctx, metav1.ListOptions{})
	// Strata is being removed, and must still let Apps go.
	if apierrors.IsNotFound(err) {
		return len(w.sets) == 0, nil
	} else if err != nil {
		return false, fmt.Errorf("reading the AppSets: %w", err)
	}
	if len(sets.Items) != len(w.sets) || slices.ContainsFunc(sets.Items, func(live metav1.PartialObjectMetadata) bool {
		known := w.sets.Get(live.Name)
		return known == nil || versionOf(known) != versionOf(&live)
	}) {
		return false, nil
	}
	// While the labels are not known, nothing is written and every entry holds its layer.
	if !w.sets.Seek(w.cluster.Key.Namespace) || w.cluster.Unread != "" || !kube.MayExist(w.cluster.Key, s.namespaces) {
		return true, nil
	}
	live, err := s.readLive(ctx, w.cluster.Key)
	return w.Same(&Wanted{sets: w.sets, cluster: live}), err
}

func (s *Store) readLive(ctx context.Context, key types.NamespacedName) (appset.Cluster, error) {
	cluster := appset.Cluster{Key: key}
	// A list by name needs no right beyond those of the cache.
	secrets, err := s.live.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(key.Namespace).
		List(ctx, metav1.ListOptions{FieldSelector: fields.AndSelectors(fields.OneTermEqualSelector("metadata.name", secretOf(key).Name), kube.NotHelmRecords).String()})
	if err != nil {
		return cluster, fmt.Errorf("reading the Secret %s: %w", secretOf(key), err)
	} else if len(secrets.Items) == 0 {
		return cluster, nil
	}
	cluster.Exists, cluster.Labels = true, secrets.Items[0].Labels
	for _, resource := range appset.ClusterAPI {
		switch object, err := s.live.Resource(resource).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); {
		case err == nil:
			cluster.InClusterAPI, cluster.Labels = true, labels.Merge(cluster.Labels, object.Labels)
			return cluster, nil
		case !apierrors.IsNotFound(err):
			return cluster, fmt.Errorf("reading the Cluster %s: %w", key, err)
		}
	}
	return cluster, nil
}
