// Package helmreleases connects the scheduler and the deployer to the plain Flux HelmReleases that they order.
//
// The Store shows each as an App, and stores that App's status. The Backend opens its gate for an admission, and the
// Keeper makes the other writes to gates and sources.
package helmreleases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/gating"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/fluxwatch"
	"strata.dev/strata/pkg/placement"
)

// Store holds the ordered HelmReleases, each with the App that stands for it.
type Store struct {
	trust   placement.Trust
	watched []string
	cache   cache.Cache
	// client has no cache.
	client       client.Client
	helmReleases *fluxwatch.Cache[*helmv2.HelmRelease]
	repositories *fluxwatch.Cache[*sourcev1.OCIRepository]
	charts       *fluxwatch.Cache[*sourcev1.HelmChart]
	synced       chan struct{}

	// apps has a lock of its own, so listeners may read it.
	apps toolscache.Indexer
	// events is held while an event is taken in and passed on, so that listeners get the watch's order.
	events    sync.Mutex
	listeners []func(before, after *appv1.App)

	mu sync.RWMutex
	// all holds every HelmRelease as of its last event. The informer's own store can be ahead of that.
	all map[types.NamespacedName]*helmv2.HelmRelease
	// labelled holds the namespaces that have ordered.NamespaceLabel.
	labelled sets.Set[string]
	// open is set while a person keeps every gate open. Nothing is ordered then.
	open     bool
	releases map[types.NamespacedName]ordered.Release
	users    map[ordered.SourceKey]sets.Set[types.NamespacedName]
	changed  map[types.NamespacedName]chan struct{}
}

// NewStore adds a Store and its watches to the manager.
func NewStore(mgr manager.Manager, helmReleases *fluxwatch.Cache[*helmv2.HelmRelease], trust placement.Trust, watched []string) (*Store, error) {
	uncached, clientErr := kube.NewClient(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient()})
	repositories, repositoriesErr := fluxwatch.OCIRepositories(mgr.GetConfig(), watched)
	charts, chartsErr := fluxwatch.HelmCharts(mgr.GetConfig(), watched, "")
	if err := errors.Join(clientErr, repositoriesErr, chartsErr); err != nil {
		return nil, fmt.Errorf("watching Flux's sources: %w", err)
	}
	s := &Store{
		trust: trust, watched: watched, cache: mgr.GetCache(), client: uncached,
		helmReleases: helmReleases, repositories: repositories, charts: charts, synced: make(chan struct{}),
		apps: toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, toolscache.Indexers{}), labelled: sets.New[string](),
		all: map[types.NamespacedName]*helmv2.HelmRelease{}, releases: map[types.NamespacedName]ordered.Release{},
		users: map[ordered.SourceKey]sets.Set[types.NamespacedName]{}, changed: map[types.NamespacedName]chan struct{}{},
	}
	return s, errors.Join(mgr.Add(repositories), mgr.Add(charts), mgr.Add(s))
}

func namespaceMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: "Namespace"}}
}

// Start fills the Store, and keeps it current.
func (s *Store) Start(ctx context.Context) error {
	err := watches.Follow(ctx, s.cache, namespaceMetadata(), s.onNamespace)
	// A HelmRelease that is shown before its source would be Invalid for a moment.
	for _, kind := range []fluxCache{s.helmReleases, s.repositories, s.charts} {
		awaitKnown(ctx, kind, func(err error) {
			log.FromContext(ctx).Error(err, "Nothing is scheduled until Flux's objects can be listed")
		})
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	s.helmReleases.OnChange(s.onHelmRelease)
	s.repositories.OnChange(func(before, after *sourcev1.OCIRepository) { s.onSource(cmp.Or(after, before)) })
	s.charts.OnChange(func(before, after *sourcev1.HelmChart) { s.onSource(cmp.Or(after, before)) })
	s.helmReleases.OnAvailability(s.relist)
	for _, subscribe := range []func(func()){s.repositories.OnAvailability, s.charts.OnAvailability} {
		subscribe(func() { s.update(s.keys) })
	}
	s.relist()
	close(s.synced)
	return nil
}

// fluxCache is a fluxwatch.Cache of any kind.
type fluxCache interface {
	Wait(context.Context) error
	Err() error
	OnAvailability(func())
}

// isKnown is false while the cache is empty for another reason than that its kind is not served. Taken at its word, it
// would have clusters retired, and their pauses and clocks with them.
func isKnown(c fluxCache) bool { return c.Err() == nil || errors.Is(c.Err(), fluxwatch.ErrNotServed) }

// awaitKnown returns once isKnown holds, or ctx ends.
func awaitKnown(ctx context.Context, c fluxCache, report func(error)) {
	changed := make(chan struct{}, 1)
	c.OnAvailability(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	for c.Wait(ctx) == nil && ctx.Err() == nil && !isKnown(c) {
		report(c.Err())
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Wait blocks until the Store is filled, or ctx ends.
func (s *Store) Wait(ctx context.Context) error {
	select {
	case <-s.synced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) keys() []types.NamespacedName { return slices.Collect(maps.Keys(s.all)) }

func (s *Store) relist() {
	s.update(func() []types.NamespacedName {
		if !isKnown(s.helmReleases) {
			return nil
		}
		known := s.keys()
		clear(s.all)
		for _, hr := range s.helmReleases.List(metav1.NamespaceAll) {
			s.all[keys.Of(hr)] = hr
		}
		return append(known, s.keys()...)
	})
}

func (s *Store) onHelmRelease(before, after *helmv2.HelmRelease) {
	key := keys.Of(cmp.Or(after, before))
	s.update(func() []types.NamespacedName {
		if s.all[key] = after; after == nil {
			delete(s.all, key)
		}
		return []types.NamespacedName{key}
	})
}

func (s *Store) onSource(source client.Object) {
	s.update(func() []types.NamespacedName { return s.users[ordered.SourceOf(source).Key()].UnsortedList() })
}

func (s *Store) onNamespace(before, after *metav1.PartialObjectMetadata) {
	name, labelled := cmp.Or(after, before).Name, after != nil && after.Labels[ordered.NamespaceLabel] == "true"
	s.update(func() []types.NamespacedName {
		if labelled == s.labelled.Has(name) {
			return nil
		}
		if s.labelled.Delete(name); labelled {
			s.labelled.Insert(name)
		}
		return slices.DeleteFunc(s.keys(), func(key types.NamespacedName) bool { return key.Namespace != name })
	})
}

// update calls take under the lock, and then brings the Apps of the HelmReleases that it returns up to date.
func (s *Store) update(take func() []types.NamespacedName) {
	s.events.Lock()
	defer s.events.Unlock()
	s.mu.Lock()
	concerned := take()
	if open := openedByPerson(s.all[gating.PlaceholderKey(s.trust.Namespace)]); open != s.open {
		s.open, concerned = open, append(concerned, s.keys()...)
	}
	var changes [][2]*appv1.App
	for _, key := range concerned {
		if before, after := s.rebuild(key); before != nil || after != nil {
			changes = append(changes, [2]*appv1.App{before, after})
		}
	}
	s.mu.Unlock()
	for _, change := range changes {
		for _, listener := range s.listeners {
			listener(change[0], change[1])
		}
	}
}

func openedByPerson(placeholder *helmv2.HelmRelease) bool {
	if placeholder == nil {
		return false
	}
	value, open := placeholder.Annotations[ordered.OpenAnnotation]
	return open && value != gating.Disabling && value != gating.Disabled
}

// rebuild needs the lock. An indexer fails only on an object without a name.
func (s *Store) rebuild(key types.NamespacedName) (before, after *appv1.App) {
	was, ok := s.releases[key]
	if ok {
		before = s.app(ordered.Key(key))
		if source, refers := ordered.SourceKeyOf(was.HelmRelease); refers && s.users[source].Delete(key).Len() == 0 {
			delete(s.users, source)
		}
		delete(s.releases, key)
	}
	if hr := s.all[key]; hr != nil && s.orders(hr) {
		s.releases[key] = ordered.Of(hr, func(key ordered.SourceKey) *ordered.Source {
			if was.Source != nil && was.Source.Key() == key && (!isKnown(s.repositories) || !isKnown(s.charts)) {
				return was.Source
			}
			return s.source(key)
		})
		if source, refers := ordered.SourceKeyOf(hr); refers {
			if s.users[source] == nil {
				s.users[source] = sets.New[types.NamespacedName]()
			}
			s.users[source].Insert(key)
		}
		after = s.releases[key].App()
		_ = s.apps.Update(after)
	} else if before != nil {
		_ = s.apps.Delete(before)
	}
	if changed := s.changed[key]; changed != nil {
		close(changed)
		delete(s.changed, key)
	}
	return before, after
}

// orders needs the lock.
func (s *Store) orders(hr *helmv2.HelmRelease) bool {
	return !s.open && s.labelled.Has(hr.Namespace) && !ordered.Exempt(hr)
}

func (s *Store) source(key ordered.SourceKey) *ordered.Source {
	if key.Kind == sourcev1.HelmChartKind {
		return ordered.SourceOf(s.charts.Get(key.NamespacedName))
	}
	return ordered.SourceOf(s.repositories.Get(key.NamespacedName))
}

// app returns the App with that key, or nil.
func (s *Store) app(key types.NamespacedName) *appv1.App {
	item, _, _ := s.apps.GetByKey(key.String())
	app, _ := item.(*appv1.App)
	return app
}

// Follow is watches.Follow for the Apps that stand for HelmReleases. A nil Store has none.
func (s *Store) Follow(ctx context.Context, changed func(before, after *appv1.App)) error {
	if s == nil {
		return nil
	}
	if err := s.Wait(ctx); err != nil {
		return err
	}
	s.events.Lock()
	defer s.events.Unlock()
	s.listeners = append(s.listeners, changed)
	for _, item := range s.apps.List() {
		changed(nil, item.(*appv1.App))
	}
	return nil
}

// release returns the HelmRelease that the App stands for, or false if that is not ordered any more.
func (s *Store) release(app *appv1.App) (ordered.Release, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, ok := s.releases[ordered.ObjectKey(keys.Of(app))]
	return r, ok && r.UID == app.UID
}

// usersOf returns the ordered HelmReleases of a source, which may be nil. Each has that very version of it.
func (s *Store) usersOf(source *ordered.Source) (users []ordered.Release) {
	if source == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, key := range slices.SortedFunc(maps.Keys(s.users[source.Key()]), keys.Compare) {
		users = append(users, ordered.Release{HelmRelease: s.releases[key].HelmRelease, Source: source})
	}
	return users
}

// nextChange returns a channel that is closed when the App's HelmRelease or its source changes.
func (s *Store) nextChange(app *appv1.App) <-chan struct{} {
	key := ordered.ObjectKey(keys.Of(app))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed[key] == nil {
		s.changed[key] = make(chan struct{})
	}
	return s.changed[key]
}
