package helmreleases

import (
	"context"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
)

// Wrap returns the manager with a cache, a reader and a client for which the ordered HelmReleases are Apps too. That
// covers getting one, listing them by an index or live by namespace, and updating a status. To watch them, call Follow.
func (s *Store) Wrap(mgr manager.Manager) manager.Manager { return wrappedManager{mgr, s} }

type wrappedManager struct {
	manager.Manager
	store *Store
}

func (m wrappedManager) GetCache() cache.Cache { return wrappedCache{m.Manager.GetCache(), m.store} }
func (m wrappedManager) GetAPIReader() client.Reader {
	return wrappedReader{m.Manager.GetAPIReader(), m.store}
}
func (m wrappedManager) GetClient() client.Client {
	return wrappedClient{m.Manager.GetClient(), m.store}
}

func fill(into *appv1.App, key types.NamespacedName, found *appv1.App) error {
	if found == nil {
		return apierrors.NewNotFound(appv1.GroupVersion.WithResource("apps").GroupResource(), key.Name)
	}
	found.DeepCopyInto(into)
	return nil
}

type wrappedCache struct {
	cache.Cache
	store *Store
}

func (c wrappedCache) Get(ctx context.Context, key types.NamespacedName, into client.Object, options ...client.GetOption) error {
	if app, ok := into.(*appv1.App); ok && member.IsHelmRelease(key.Name) {
		return fill(app, key, c.store.app(key))
	}
	return c.Cache.Get(ctx, key, into, options...)
}

func (c wrappedCache) IndexField(ctx context.Context, kind client.Object, field string, values client.IndexerFunc) error {
	if _, ok := kind.(*appv1.App); ok {
		index := func(item any) ([]string, error) { return values(item.(*appv1.App)), nil }
		if err := c.store.apps.AddIndexers(toolscache.Indexers{field: index}); err != nil {
			return err
		}
	}
	return c.Cache.IndexField(ctx, kind, field, values)
}

func (c wrappedCache) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	err := c.Cache.List(ctx, into, options...)
	apps, ok := into.(*appv1.AppList)
	selector := new(client.ListOptions).ApplyOptions(options).FieldSelector
	if err != nil || !ok || selector == nil {
		return err
	}
	by := selector.Requirements()[0]
	items, err := c.store.apps.ByIndex(by.Field, by.Value)
	for _, item := range items {
		apps.Items = append(apps.Items, *item.(*appv1.App))
	}
	return err
}

// appOf returns the App for a HelmRelease from the API server, or nil if that is not ordered.
func (s *Store) appOf(hr *helmv2.HelmRelease) *appv1.App {
	kube.Strip(hr)
	ordered.Trim(hr)
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !s.orders(hr) {
		return nil
	}
	return ordered.Of(hr, s.source).App()
}

type wrappedReader struct {
	client.Reader
	store *Store
}

func (r wrappedReader) Get(ctx context.Context, key types.NamespacedName, into client.Object, options ...client.GetOption) error {
	app, ok := into.(*appv1.App)
	if !ok || !member.IsHelmRelease(key.Name) {
		return r.Reader.Get(ctx, key, into, options...)
	}
	var hr helmv2.HelmRelease
	if err := r.store.client.Get(ctx, ordered.ObjectKey(key), &hr); err != nil {
		return err
	}
	return fill(app, key, r.store.appOf(&hr))
}

// List does not apply a label selector to HelmReleases, which --app-selector does not speak of.
func (r wrappedReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	err := r.Reader.List(ctx, into, options...)
	apps, ok := into.(*appv1.AppList)
	asked := new(client.ListOptions).ApplyOptions(options)
	if err != nil || !ok || asked.FieldSelector != nil || !slices.Contains(r.store.Namespaces(), asked.Namespace) {
		return err
	}
	var list helmv2.HelmReleaseList
	err = r.store.client.List(ctx, &list, client.InNamespace(asked.Namespace))
	for i := range list.Items {
		if app := r.store.appOf(&list.Items[i]); app != nil {
			apps.Items = append(apps.Items, *app)
		}
	}
	return client.IgnoreNotFound(err)
}

type wrappedClient struct {
	client.Client
	store *Store
}

func (c wrappedClient) Status() client.SubResourceWriter {
	return wrappedStatus{c.Client.Status(), c.store}
}

type wrappedStatus struct {
	client.SubResourceWriter
	store *Store
}

func (w wrappedStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	app, ok := object.(*appv1.App)
	if !ok || !ordered.Is(app) {
		return w.SubResourceWriter.Update(ctx, object, options...)
	}
	status, err := ordered.Storing(app)
	if err != nil {
		return err
	}
	written, err := gating.Annotate(ctx, w.store.client, ordered.ObjectKey(keys.Of(app)), app.ResourceVersion, status)
	if err != nil {
		return err
	}
	return fill(app, keys.Of(app), w.store.appOf(written))
}
