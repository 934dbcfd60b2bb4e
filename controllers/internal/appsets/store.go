// Package appsets keeps the Apps that AppSets ask for, and tells the scheduler of them before they are written.
package appsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/watches"
	"strata.dev/strata/pkg/fluxwatch"
	"strata.dev/strata/pkg/inputs"
)

// Store holds the AppSets and the clusters, and what follows from both.
type Store struct {
	cache      cache.Cache
	live       metadata.Interface
	clusterAPI *fluxwatch.Cache[*metav1.PartialObjectMetadata]
	// namespaces are those that are watched, or nil for all, and selector matches the Apps that are.
	namespaces []string
	selector   labels.Selector

	mu   sync.Mutex
	sets appset.Sets
	// clusters holds those that have their Secret.
	clusters  map[types.NamespacedName]*Wanted
	listeners []func(...types.NamespacedName)
}

// Wanted is what the AppSets ask for on one cluster. It never changes: the Store replaces it.
type Wanted struct {
	// Entries lack their values and patches. They are rendered when first asked for.
	Entries func() []appset.Entry

	sets    appset.Sets
	cluster appset.Cluster
	// refused holds, by App, what the API server said to the last write.
	refused map[string]appset.Problem
}

// NewStore is called before the manager starts, so that the manager fills its caches.
func NewStore(ctx context.Context, mgr manager.Manager, namespaces []string, selector labels.Selector) (*Store, error) {
	live, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	clusterAPI, err := fluxwatch.Labels(mgr.GetConfig(), namespaces, appset.ClusterAPI)
	if err == nil {
		err = mgr.Add(clusterAPI)
	}
	if err == nil {
		_, err = mgr.GetCache().GetInformer(ctx, &priorityv1.AppSet{}, cache.BlockUntilSynced(false))
	}
	if err != nil {
		return nil, fmt.Errorf("watching AppSets and Clusters: %w", err)
	}
	return &Store{
		cache: mgr.GetCache(), live: live, clusterAPI: clusterAPI, namespaces: namespaces, selector: selector,
		clusters: map[types.NamespacedName]*Wanted{},
	}, nil
}

// Watch feeds the Store, and returns once it holds all that exists.
func (s *Store) Watch(ctx context.Context) error {
	s.clusterAPI.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		if labelsChanged(before, after) {
			s.refresh(ctx, keys.Of(cmp.Or(after, before)))
		}
	})
	s.clusterAPI.OnAvailability(func() { s.refreshAll(ctx) })
	return cmp.Or(
		s.clusterAPI.Wait(ctx),
		watches.Follow(ctx, s.cache, &priorityv1.AppSet{}, func(before, after *priorityv1.AppSet) {
			if before == nil || after == nil || versionOf(before) != versionOf(after) {
				s.refreshAll(ctx)
			}
		}),
		watches.Follow(ctx, s.cache, kube.MetadataOf(inputs.KindSecret), func(before, after *metav1.PartialObjectMetadata) {
			if key, ok := appset.ClusterOf(cmp.Or(after, before)); ok && labelsChanged(before, after) {
				s.refresh(ctx, key)
			}
		}))
}

func labelsChanged(before, after *metav1.PartialObjectMetadata) bool {
	return before == nil || after == nil || !maps.Equal(before.Labels, after.Labels)
}

// Subscribe has changed called with the clusters whose Wanted has changed. It must not block.
func (s *Store) Subscribe(changed func(...types.NamespacedName)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, changed)
}

// Wanted returns what the AppSets ask for on a cluster.
func (s *Store) Wanted(key types.NamespacedName) *Wanted {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := s.clusters[key]; w != nil {
		return w
	}
	return &Wanted{Entries: func() []appset.Entry { return nil }, sets: s.sets, cluster: appset.Cluster{Key: key}}
}

// change runs edit under the lock, and then announces the clusters that it returns.
func (s *Store) change(edit func() []types.NamespacedName) {
	s.mu.Lock()
	changed, listeners := edit(), s.listeners
	s.mu.Unlock()
	for _, notify := range listeners {
		notify(changed...)
	}
}

func (s *Store) refresh(ctx context.Context, key types.NamespacedName) {
	s.change(func() []types.NamespacedName {
		s.read(ctx, key)
		return []types.NamespacedName{key}
	})
}

func (s *Store) refreshAll(ctx context.Context) {
	s.change(func() []types.NamespacedName {
		var list priorityv1.AppSetList
		if err := s.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
			// A cache that has started fails only when it is stopping, and Confirm lets nothing rest on outdated AppSets.
			log.FromContext(ctx).Error(err, "Cannot read the AppSets")
			return nil
		}
		s.sets = appset.Compile(list.Items)
		all := slices.Collect(maps.Keys(s.clusters))
		for _, key := range all {
			s.read(ctx, key)
		}
		return all
	})
}

// read takes a cluster from the caches. The caller holds the lock.
func (s *Store) read(ctx context.Context, key types.NamespacedName) {
	secret := kube.MetadataOf(inputs.KindSecret)
	if s.cache.Get(ctx, secretOf(key), secret, client.UnsafeDisableDeepCopy) != nil {
		delete(s.clusters, key)
		return
	}
	cluster := appset.Cluster{Key: key, Exists: true, Labels: secret.Labels}
	if err := s.clusterAPI.Err(); err != nil && !errors.Is(err, fluxwatch.ErrNotServed) {
		cluster.Unread = err.Error()
	} else if object := s.clusterAPI.Get(key); object != nil {
		cluster.InClusterAPI, cluster.Labels = true, labels.Merge(secret.Labels, object.Labels)
	}
	s.set(&Wanted{sets: s.sets, cluster: cluster})
}

// refuse has the scheduler say why Apps that were decided from w are not written.
func (s *Store) refuse(w *Wanted, refused map[string]appset.Problem) {
	s.change(func() []types.NamespacedName {
		if now := s.clusters[w.cluster.Key]; now == nil || !now.Same(w) || maps.Equal(now.refused, refused) {
			return nil
		}
		s.set(&Wanted{sets: w.sets, cluster: w.cluster, refused: refused})
		return []types.NamespacedName{w.cluster.Key}
	})
}

func (s *Store) set(w *Wanted) {
	s.clusters[w.cluster.Key] = w
	w.Entries = sync.OnceValue(func() []appset.Entry {
		// An App that this installation would never see must not hold its layers.
		entries := slices.DeleteFunc(w.sets.Entries(w.cluster), s.ignores)
		for i := range entries {
			e := &entries[i]
			e.App.Spec.Values, e.App.Spec.Patches, e.Problem = nil, nil, cmp.Or(e.Problem, w.refused[e.App.Name])
		}
		return entries
	})
}

func (s *Store) ignores(e appset.Entry) bool { return !s.selector.Matches(labels.Set(e.App.Labels)) }

func secretOf(cluster types.NamespacedName) types.NamespacedName {
	return types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name + appset.SecretSuffix}
}
