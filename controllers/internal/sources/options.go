package sources

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
)

// SnapshotLabel marks a values snapshot, and holds its revision.
const SnapshotLabel = "strata.dev/revision"

// CacheOptions returns the options of a cache that holds no more than the controllers need. It covers the given
// namespaces, or all if there are none, and the Apps that the selector matches.
func CacheOptions(namespaces []string, apps labels.Selector) cache.Options {
	options := cache.Options{
		DefaultTransform: stripBookkeeping,
		ByObject: map[client.Object]cache.ByObject{
			&appv1.App{}:                          {Label: apps},
			kube.MetadataOf(inputs.KindConfigMap): {Transform: keepVersion},
			kube.MetadataOf(inputs.KindSecret):    {Transform: keepVersion, Field: kube.NotHelmRecords},
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

func stripBookkeeping(in any) (any, error) {
	if object, ok := in.(metav1.Object); ok {
		kube.Strip(object)
	}
	return in, nil
}

// keepVersion reduces a ConfigMap or Secret to its identity, and the labels that Strata reads. The annotations go
// because kubectl copies the data there.
func keepVersion(in any) (any, error) {
	object, ok := in.(*metav1.PartialObjectMetadata)
	if !ok {
		return in, nil
	}
	lean := &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion,
	}}
	if _, ok := appset.ClusterOf(object); ok {
		lean.Labels = object.Labels
	} else if revision, ok := object.Labels[SnapshotLabel]; ok {
		lean.Labels = backend.OwnerIn(object.Labels).Labels()
		lean.Labels[SnapshotLabel] = revision
	}
	return lean, nil
}
