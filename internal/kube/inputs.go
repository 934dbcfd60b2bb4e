package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
)

// NotHelmRecords selects the Secrets that Strata sees. Helm's records are the most written of all, and no App's input.
var NotHelmRecords = fields.OneTermNotEqualSelector("type", "helm.sh/release.v1")

// Inputs is an inputs.Source that asks the API server, once per object, and for no more than the metadata of
// ConfigMaps and Secrets. It serves one goroutine, for a moment.
type Inputs struct {
	// Err is the first read that failed. While it is set, no answer counts and nothing more is asked.
	Err error

	ctx        context.Context
	reader     client.Reader
	namespaces []string
	seen       map[inputs.Key]client.Object
}

// NewInputs returns Inputs that see only the given namespaces, or all if there are none.
func NewInputs(ctx context.Context, reader client.Reader, namespaces []string) *Inputs {
	return &Inputs{ctx: ctx, reader: reader, namespaces: namespaces, seen: map[inputs.Key]client.Object{}}
}

// Catalog implements inputs.Source.
func (l *Inputs) Catalog(key types.NamespacedName) *appv1.Catalog {
	catalog, _ := l.get(inputs.Key{Kind: inputs.KindCatalog, Namespace: key.Namespace, Name: key.Name}, &appv1.Catalog{}).(*appv1.Catalog)
	return catalog
}

// Version implements inputs.Source.
func (l *Inputs) Version(key inputs.Key) (inputs.Version, bool) {
	if object := l.get(key, MetadataOf(key.Kind)); object != nil {
		return VersionOf(object), true
	}
	return inputs.Version{}, false
}

func (l *Inputs) get(key inputs.Key, into client.Object) client.Object {
	if object, ok := l.seen[key]; ok || l.Err != nil || !MayExist(key.Object(), l.namespaces) {
		return object
	}
	if err := l.reader.Get(l.ctx, key.Object(), into); err != nil {
		if !apierrors.IsNotFound(err) {
			l.Err = fmt.Errorf("reading %s: %w", key, err)
			return nil
		}
		into = nil
	}
	l.seen[key] = into
	return into
}

// MetadataOf returns an empty object to read only the metadata of a ConfigMap or a Secret into.
func MetadataOf(kind inputs.Kind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(string(kind)))
	return object
}

// VersionOf returns the version of an input.
func VersionOf(object metav1.Object) inputs.Version {
	return inputs.Version{UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
}

// MayExist rules out what lies outside the watched namespaces, if any are given, and the names that a client
// refuses to ask for: a typo in one App must not stop its whole cluster.
func MayExist(key types.NamespacedName, watched []string) bool {
	nameable := func(part string) bool { return part != "" && len(content.IsPathSegmentName(part)) == 0 }
	return nameable(key.Name) && nameable(key.Namespace) && (len(watched) == 0 || slices.Contains(watched, key.Namespace))
}

// Newer reports whether a is a later resource version than b. One that cannot be compared is not.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
