// Package sources gives the controllers the inputs of Apps, from caches, and tells them when inputs change.
package sources

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
)

// inputIndex indexes Apps and Catalogs by the objects that they refer to, whether or not those exist.
const inputIndex = "input"

// Cache is an inputs.Source over a manager's cache. It can be read once that cache has synced.
// An object in a namespace that is not watched counts as absent.
type Cache struct {
	cache     cache.Cache
	informers map[inputs.Kind]cache.Informer
}

// NewCache adds the informers and indexes that a Cache needs. It is called before the cache is started,
// so that the manager waits for them to sync.
func NewCache(ctx context.Context, from cache.Cache, trust placement.Trust) (*Cache, error) {
	if err := from.IndexField(ctx, &appv1.App{}, inputIndex, func(object client.Object) []string {
		return indexValues(inputs.Keys(object.(*appv1.App), trust))
	}); err != nil {
		return nil, fmt.Errorf("indexing Apps: %w", err)
	}
	if err := from.IndexField(ctx, &appv1.Catalog{}, inputIndex, func(object client.Object) []string {
		return indexValues(inputs.CatalogKeys(object.(*appv1.Catalog)))
	}); err != nil {
		return nil, fmt.Errorf("indexing Catalogs: %w", err)
	}
	c := &Cache{cache: from, informers: map[inputs.Kind]cache.Informer{}}
	for kind, object := range map[inputs.Kind]client.Object{
		inputs.KindCatalog:   &appv1.Catalog{},
		inputs.KindConfigMap: kube.MetadataOf(inputs.KindConfigMap),
		inputs.KindSecret:    kube.MetadataOf(inputs.KindSecret),
	} {
		informer, err := from.GetInformer(ctx, object, cache.BlockUntilSynced(false))
		if err != nil {
			return nil, fmt.Errorf("watching %ss: %w", kind, err)
		}
		c.informers[kind] = informer
	}
	return c, nil
}

func indexValues(keys []inputs.Key) []string {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = key.String()
	}
	return values
}

// Catalog implements inputs.Source.
func (c *Cache) Catalog(key types.NamespacedName) *appv1.Catalog {
	if object, ok := c.peek(inputs.KindCatalog, key); ok {
		catalog, _ := object.(*appv1.Catalog)
		return catalog
	}
	catalog := &appv1.Catalog{}
	if c.cache.Get(context.Background(), key, catalog, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return catalog
}

// Version implements inputs.Source.
func (c *Cache) Version(key inputs.Key) (inputs.Version, bool) {
	if object, ok := c.peek(key.Kind, key.Object()); ok {
		if object == nil {
			return inputs.Version{}, false
		}
		return kube.VersionOf(object), true
	}
	object := kube.MetadataOf(key.Kind)
	if c.cache.Get(context.Background(), key.Object(), object, client.UnsafeDisableDeepCopy) != nil {
		return inputs.Version{}, false
	}
	return kube.VersionOf(object), true
}

// peek reads an informer's own store, where one informer covers all namespaces. The scheduler looks up several
// inputs of each App on every pass, and the way through the manager's cache costs more than the rest of the pass.
func (c *Cache) peek(kind inputs.Kind, key types.NamespacedName) (object metav1.Object, ok bool) {
	informer, ok := c.informers[kind].(toolscache.SharedInformer)
	if !ok || !informer.HasSynced() {
		return nil, false
	}
	item, _, err := informer.GetStore().GetByKey(key.String())
	object, _ = item.(metav1.Object)
	return object, err == nil
}

// Affected returns the Apps that may be resolved from the object, some perhaps twice. They must not be modified.
func (c *Cache) Affected(ctx context.Context, key inputs.Key) ([]*appv1.App, error) {
	referring := client.MatchingFields{inputIndex: key.String()}
	var list appv1.AppList
	if err := c.cache.List(ctx, &list, referring, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the Apps that refer to %s: %w", key, err)
	}
	apps := make([]*appv1.App, len(list.Items))
	for i := range list.Items {
		apps[i] = &list.Items[i]
	}
	var catalogs appv1.CatalogList
	if err := c.cache.List(ctx, &catalogs, referring, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the Catalogs that refer to %s: %w", key, err)
	}
	for i := range catalogs.Items {
		catalog := &catalogs.Items[i]
		users, err := c.Affected(ctx, inputs.Key{Kind: inputs.KindCatalog, Namespace: catalog.Namespace, Name: catalog.Name})
		if err != nil {
			return nil, err
		}
		apps = append(apps, users...)
	}
	return apps, nil
}
