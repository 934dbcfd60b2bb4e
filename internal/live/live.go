// Package live reads what the views are made of, as far as the reader's rights go, and keeps it up to date.
package live

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/view"
)

// Feed holds the Apps, ClusterLayers, policies, ChangeWindows, HelmReleases and their sources that one reader may see.
type Feed struct {
	config     *rest.Config
	httpClient *http.Client

	apps         *store[*appv1.App]
	layers       *store[*priorityv1.ClusterLayers]
	policies     *store[*priorityv1.AppPriority]
	windows      *store[*priorityv1.ChangeWindow]
	helmReleases *store[*helmv2.HelmRelease]
	repositories *store[*sourcev1.OCIRepository]
	charts       *store[*sourcev1.HelmChart]

	leases rest.Interface
	// renewals holds when each Lease had been renewed at the last read.
	renewals map[types.NamespacedName]time.Time

	// mu guards changed, vacant, silence, and the stores' contents.
	mu      sync.Mutex
	changed chan struct{}
	vacant  map[types.NamespacedName]bool
	// silence is set while the API server does not answer.
	silence error
}

// Open lists the objects of all namespaces, since any may bear on a cluster. For a reader who may not do that,
// it lists those of the given namespace.
func Open(ctx context.Context, config *rest.Config, namespace string) (*Feed, error) {
	f := &Feed{config: config, changed: make(chan struct{})}
	if err := f.connect(); err != nil {
		return nil, err
	}
	err := f.apps.list(ctx)
	if apierrors.IsForbidden(err) && namespace != "" {
		f.apps.namespace, f.layers.namespace, f.helmReleases.namespace = namespace, namespace, namespace
		f.repositories.namespace, f.charts.namespace = namespace, namespace
		err = f.apps.list(ctx)
	}
	if err != nil {
		return nil, err
	}
	// One after the other, so that no ClusterLayers is older than the Apps.
	for _, list := range []func(context.Context) error{f.layers.list, f.policies.list, f.windows.list, f.helmReleases.list, f.repositories.list, f.charts.list} {
		if err := list(ctx); err != nil {
			return nil, err
		}
	}
	f.readLeases(ctx)
	return f, nil
}

func (f *Feed) connect() (err error) {
	if f.httpClient, err = rest.HTTPClientFor(f.config); err != nil {
		return fmt.Errorf("connect to %s: %w", f.config.Host, err)
	}
	sourceOf := func(version schema.GroupVersion, resource, plural string, requirement requirement) source {
		client, clientErr := kube.RESTClient(f.config, f.httpClient, version)
		err = cmp.Or(err, clientErr)
		return source{feed: f, client: client, resource: resource, plural: plural, requirement: requirement}
	}
	f.leases, err = kube.RESTClient(f.config, f.httpClient, coordinationv1.SchemeGroupVersion)
	f.apps = &store[*appv1.App]{
		source: sourceOf(appv1.GroupVersion, "apps", "Apps", required),
		trim:   func(app *appv1.App) { app.Spec.Values = nil },
	}
	f.layers = &store[*priorityv1.ClusterLayers]{source: sourceOf(priorityv1.GroupVersion, "clusterlayers", "ClusterLayers", mayBeHidden)}
	f.policies = &store[*priorityv1.AppPriority]{source: sourceOf(priorityv1.GroupVersion, "apppriorities", "AppPriority policies", mayBeHidden)}
	f.windows = &store[*priorityv1.ChangeWindow]{source: sourceOf(priorityv1.GroupVersion, "changewindows", "ChangeWindows", mayBeAbsent)}
	f.helmReleases = &store[*helmv2.HelmRelease]{
		source: sourceOf(helmv2.GroupVersion, "helmreleases", "HelmReleases", mayBeAbsent),
		trim:   ordered.Trim,
	}
	f.repositories = &store[*sourcev1.OCIRepository]{source: sourceOf(sourcev1.GroupVersion, "ocirepositories", "OCIRepositories", mayBeAbsent)}
	f.charts = &store[*sourcev1.HelmChart]{source: sourceOf(sourcev1.GroupVersion, "helmcharts", "HelmCharts", mayBeAbsent)}
	return err
}

// Follow keeps the feed up to date until the context ends.
func (f *Feed) Follow(ctx context.Context) {
	var group sync.WaitGroup
	for _, follow := range []func(context.Context){f.apps.follow, f.layers.follow, f.policies.follow, f.windows.follow, f.helmReleases.follow,
		f.repositories.follow, f.charts.follow, f.followLeases, f.followServer} {
		group.Go(func() { follow(ctx) })
	}
	group.Wait()
}

// Changed returns a channel that is closed at the next change. Call it before Objects, to miss none.
func (f *Feed) Changed() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changed
}

// Objects returns what is known now. With an error it may be out of date, and it is empty if the error is Denied.
func (f *Feed) Objects() (view.Objects, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.err()
	if Denied(err) {
		return view.Objects{}, err
	}
	var sources []*ordered.Source
	for _, repository := range f.repositories.objects {
		sources = append(sources, ordered.SourceOf(repository))
	}
	for _, chart := range f.charts.objects {
		sources = append(sources, ordered.SourceOf(chart))
	}
	return view.Objects{
		Namespace: f.apps.namespace, Vacant: f.vacant, Sources: sources, SourcesHidden: f.repositories.hidden || f.charts.hidden,
		Apps: f.apps.all(), ClusterLayers: f.layers.all(), Policies: f.policies.all(), Windows: f.windows.all(), HelmReleases: f.helmReleases.all(),
		ClusterLayersHidden: f.layers.hidden, PoliciesHidden: f.policies.hidden, WindowsHidden: f.windows.hidden, HelmReleasesHidden: f.helmReleases.hidden,
	}, err
}

// Err returns the error that Objects would.
func (f *Feed) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err()
}

func (f *Feed) err() error {
	errs := []error{f.apps.err, f.layers.err, f.policies.err, f.windows.err, f.helmReleases.err, f.repositories.err, f.charts.err, f.silence}
	if i := slices.IndexFunc(errs, Denied); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

// Denied reports whether the API server refused the reader, as opposed to failing to answer.
func Denied(err error) bool { return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) }

func (f *Feed) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.changed)
	f.changed = make(chan struct{})
}

// Await waits for a change, but for no less than least and no more than most. It returns false if the context ends.
func Await(ctx context.Context, changed <-chan struct{}, least, most time.Duration) bool {
	earliest, latest := time.After(least), time.After(most)
	select {
	case <-changed:
	case <-latest:
	case <-ctx.Done():
	}
	select {
	case <-earliest:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
