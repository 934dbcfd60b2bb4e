package sources

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
)

// Live is an inputs.Source that asks the API server, once per object, and for no more than the metadata of
// ConfigMaps and Secrets. It serves one pass, in one goroutine. Its answers count only if Err returns nil.
type Live struct {
	ctx        context.Context
	reader     client.Reader
	namespaces []string
	seen       map[inputs.Key]client.Object
	err        error
}

// NewLive returns a Live that, like a Cache, sees only the given namespaces, or all if there are none.
func NewLive(ctx context.Context, reader client.Reader, namespaces []string) *Live {
	return &Live{ctx: ctx, reader: reader, namespaces: namespaces, seen: map[inputs.Key]client.Object{}}
}

// Catalog implements inputs.Source.
func (l *Live) Catalog(key types.NamespacedName) *appv1.Catalog {
	catalog, _ := l.get(inputs.Key{Kind: inputs.KindCatalog, Namespace: key.Namespace, Name: key.Name}, &appv1.Catalog{}).(*appv1.Catalog)
	return catalog
}

// Version implements inputs.Source.
func (l *Live) Version(key inputs.Key) (inputs.Version, bool) {
	if object := l.get(key, metadataOf(key.Kind)); object != nil {
		return VersionOf(object), true
	}
	return inputs.Version{}, false
}

// Err returns the first read that failed.
func (l *Live) Err() error { return l.err }

func (l *Live) get(key inputs.Key, into client.Object) client.Object {
	if object, ok := l.seen[key]; ok || l.err != nil || !MayExist(key.Object(), l.namespaces) {
		return object
	}
	if err := l.reader.Get(l.ctx, key.Object(), into); err != nil {
		if !apierrors.IsNotFound(err) {
			l.err = fmt.Errorf("reading %s: %w", key, err)
		}
		into = nil
	}
	l.seen[key] = into
	return into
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
