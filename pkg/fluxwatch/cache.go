// Package fluxwatch caches other projects' objects, above all Flux's, in a cluster where their CRDs may arrive, or go, at any time.
//
// It needs list and watch on the cached resource, in the watched namespaces. Where it may also watch the
// resource's CRD (by name is enough), it notices the CRD at once. Otherwise it asks again every few seconds.
package fluxwatch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
)

// ErrNotServed says that a resource's CRD is not installed, or lacks the version that Strata speaks.
var ErrNotServed = errors.New("is not served")

// Cache holds the objects of one resource while the API server serves it. It is a manager.Runnable.
// The objects that it returns are shared, and must not be modified.
type Cache[T client.Object] struct {
	resource   schema.GroupVersionResource
	example    T
	trim       func(T)
	namespaces []string
	// versions has a source for each version that will do, the best first.
	versions []source
	metadata metadata.Interface

	settled    chan struct{}
	settleOnce sync.Once

	mu             sync.RWMutex
	err            error
	stores         map[string]toolscache.Indexer
	indexers       toolscache.Indexers
	onChange       []func(before, after T)
	onAvailability []func()
}

// source lists and watches one version of a resource in a namespace.
type source func(namespace string) *toolscache.ListWatch

// HelmReleases returns a cache of all HelmReleases in the namespaces, or in the cluster if there are none.
// Their values, post-renderers and inventory are left out. Unless Strata wrote it, a HelmRelease has a digest of the first
// two as its values.
func HelmReleases(config *rest.Config, namespaces []string) (*Cache[*helmv2.HelmRelease], error) {
	resource := helmv2.GroupVersion.WithResource("helmreleases")
	return newCache(config, resource, namespaces, "", &helmv2.HelmRelease{}, func(hr *helmv2.HelmRelease) {
		ordered.Trim(hr)
		delete(hr.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	})
}

// HelmRepositories returns a cache of the HelmRepositories that match the label selector.
func HelmRepositories(config *rest.Config, namespaces []string, selector string) (*Cache[*sourcev1.HelmRepository], error) {
	resource := sourcev1.GroupVersion.WithResource("helmrepositories")
	return newCache(config, resource, namespaces, selector, &sourcev1.HelmRepository{}, nil)
}

// HelmCharts returns a cache of the HelmCharts that match the label selector.
func HelmCharts(config *rest.Config, namespaces []string, selector string) (*Cache[*sourcev1.HelmChart], error) {
	resource := sourcev1.GroupVersion.WithResource("helmcharts")
	return newCache(config, resource, namespaces, selector, &sourcev1.HelmChart{}, nil)
}

// OCIRepositories returns a cache of all OCIRepositories.
func OCIRepositories(config *rest.Config, namespaces []string) (*Cache[*sourcev1.OCIRepository], error) {
	resource := sourcev1.GroupVersion.WithResource("ocirepositories")
	return newCache(config, resource, namespaces, "", &sourcev1.OCIRepository{}, nil)
}

// ExternalArtifacts returns a cache of the ExternalArtifacts that match the label selector.
func ExternalArtifacts(config *rest.Config, namespaces []string, selector string) (*Cache[*sourcev1.ExternalArtifact], error) {
	resource := sourcev1.GroupVersion.WithResource("externalartifacts")
	return newCache(config, resource, namespaces, selector, &sourcev1.ExternalArtifact{}, nil)
}

// Labels returns a cache of the names and labels of any resource, in the first of its versions that is served.
func Labels(config *rest.Config, namespaces []string, versions []schema.GroupVersionResource) (*Cache[*metav1.PartialObjectMetadata], error) {
	c, err := newCache(config, versions[0], namespaces, "", &metav1.PartialObjectMetadata{}, func(object *metav1.PartialObjectMetadata) {
		object.Annotations = nil
	})
	if err != nil {
		return nil, err
	}
	c.versions = nil
	for _, resource := range versions {
		c.versions = append(c.versions, func(namespace string) *toolscache.ListWatch {
			objects := c.metadata.Resource(resource).Namespace(namespace)
			return &toolscache.ListWatch{
				ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return objects.List(ctx, o) },
				WatchFuncWithContext: objects.Watch,
			}
		})
	}
	return c, nil
}

func newCache[T client.Object](config *rest.Config, resource schema.GroupVersionResource, namespaces []string,
	selector string, example T, trim func(T),
) (*Cache[T], error) {
	through, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	metadataClient, metadataErr := metadata.NewForConfigAndClient(config, through)
	restClient, err := kube.RESTClient(config, through, resource.GroupVersion())
	if err := errors.Join(metadataErr, err); err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", resource.Resource, err)
	}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	return &Cache[T]{
		resource: resource, example: example, trim: trim, namespaces: namespaces, metadata: metadataClient,
		versions: []source{func(namespace string) *toolscache.ListWatch {
			return toolscache.NewFilteredListWatchFromClient(restClient, resource.Resource, namespace,
				func(options *metav1.ListOptions) { options.LabelSelector = selector })
		}},
		settled:  make(chan struct{}),
		err:      fmt.Errorf("%s have not been listed yet", resource.GroupResource()),
		indexers: toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc},
	}, nil
}

// Err returns nil while the resource is served and the cache is filled. Otherwise it says why not,
// with ErrNotServed if the CRD is missing, and the cache is empty.
func (c *Cache[T]) Err() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.err
}

// Wait blocks until the cache is first filled, or has found out why it cannot be. It fails only if ctx ends.
func (c *Cache[T]) Wait(ctx context.Context) error {
	select {
	case <-c.settled:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// OnAvailability has notify called whenever Err changes. It must not block.
func (c *Cache[T]) OnAvailability(notify func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onAvailability = append(c.onAvailability, notify)
}

// OnChange has notify called after each later change of an object: before is nil for a new one, and after for a
// deleted one. It must not block. Changes while Err is not nil are announced only through OnAvailability.
func (c *Cache[T]) OnChange(notify func(before, after T)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onChange = append(c.onChange, notify)
}

// AddIndex adds an index for ByIndex. It must be called before Start.
func (c *Cache[T]) AddIndex(name string, key func(T) string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.indexers[name] = func(object any) ([]string, error) { return []string{key(object.(T))}, nil }
}

// Get returns an object, or nil.
func (c *Cache[T]) Get(key types.NamespacedName) T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var object any
	for _, namespace := range []string{key.Namespace, metav1.NamespaceAll} {
		if store, ok := c.stores[namespace]; ok {
			object, _, _ = store.GetByKey(key.String()) // A store in memory does not fail.
		}
	}
	typed, _ := object.(T)
	return typed
}

// List returns the objects of a namespace, or all of them for "", in no order.
func (c *Cache[T]) List(namespace string) []T {
	if namespace != metav1.NamespaceAll {
		return c.ByIndex(toolscache.NamespaceIndex, namespace)
	}
	return c.collect(toolscache.Indexer.List)
}

// ByIndex returns the objects that have the key in the index, in no order.
func (c *Cache[T]) ByIndex(name, key string) []T {
	return c.collect(func(store toolscache.Indexer) []any {
		objects, _ := store.ByIndex(name, key) // It fails only for an index that was never added.
		return objects
	})
}

func (c *Cache[T]) collect(read func(toolscache.Indexer) []any) []T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var objects []T
	for _, store := range c.stores {
		for _, object := range read(store) {
			objects = append(objects, object.(T))
		}
	}
	return objects
}
