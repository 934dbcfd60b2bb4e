// Package snapshot turns API objects into what the scheduler reads.
package snapshot

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/counterpart"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/pkg/placement"
)

// Fleet indexes Apps so that one cluster's snapshot costs nothing for the other clusters.
// It keeps the Apps that it is given, which must not be modified. It is not safe for concurrent writes.
type Fleet struct {
	trust        placement.Trust
	apps         map[types.NamespacedName]*entry
	clusters     map[types.NamespacedName][]*entry
	claims       map[string][]*entry
	counterparts map[counterpart.Key][]*entry
}

type entry struct {
	key         types.NamespacedName
	app         *appv1.App
	where       placement.Placement
	claim       string
	counterpart counterpart.Key
	trusted     bool
}

// NewFleet returns a Fleet of the given Apps.
func NewFleet(trust placement.Trust, apps ...*appv1.App) *Fleet {
	f := &Fleet{
		trust:    trust,
		apps:     make(map[types.NamespacedName]*entry, len(apps)),
		clusters: map[types.NamespacedName][]*entry{},
		claims:   make(map[string][]*entry, len(apps)),

		counterparts: map[counterpart.Key][]*entry{},
	}
	// In order, each insertion is an append.
	sorted := slices.Clone(apps)
	slices.SortStableFunc(sorted, func(a, b *appv1.App) int { return keys.Compare(keys.Of(a), keys.Of(b)) })
	for _, app := range sorted {
		f.Set(app)
	}
	return f
}

// Set adds or replaces an App.
func (f *Fleet) Set(app *appv1.App) {
	where := placement.Of(app, f.trust)
	key := keys.Of(app)
	if e := f.apps[key]; e != nil && e.where == where && e.counterpart.Chart == app.Spec.Name {
		e.app = app
		return
	}
	f.Delete(key)
	e := &entry{key: key, app: app, where: where, claim: where.Claim(), trusted: f.trust.Trusts(app.Namespace)}
	f.apps[key], e.counterpart = e, counterpart.Of(app, where)
	insert(f.counterparts, e.counterpart, e)
	insert(f.clusters, where.Cluster, e)
	insert(f.claims, e.claim, e)
}

// Delete removes an App.
func (f *Fleet) Delete(key types.NamespacedName) {
	if e := f.apps[key]; e != nil {
		delete(f.apps, key)
		remove(f.clusters, e.where.Cluster, e)
		remove(f.claims, e.claim, e)
		remove(f.counterparts, e.counterpart, e)
	}
}

// Get returns an App, or nil.
func (f *Fleet) Get(key types.NamespacedName) *appv1.App {
	if e := f.apps[key]; e != nil {
		return e.app
	}
	return nil
}

// ClusterOf returns the cluster of an App, or the zero key if there is no such App.
func (f *Fleet) ClusterOf(key types.NamespacedName) types.NamespacedName {
	if e := f.apps[key]; e != nil {
		return e.where.Cluster
	}
	return types.NamespacedName{}
}

// Clusters returns the clusters that have Apps, by namespace and name.
func (f *Fleet) Clusters() []types.NamespacedName {
	return slices.SortedFunc(maps.Keys(f.clusters), keys.Compare)
}

// Apps returns a cluster's Apps in the order of its snapshot.
func (f *Fleet) Apps(cluster types.NamespacedName) []*appv1.App {
	apps := make([]*appv1.App, len(f.clusters[cluster]))
	for i, e := range f.clusters[cluster] {
		apps[i] = e.app
	}
	return apps
}

// Affected returns the clusters whose snapshots speak of the App: its own, and those of its rivals.
// It leaves out the tenants of the platform's cluster.
func (f *Fleet) Affected(key types.NamespacedName) (clusters []types.NamespacedName) {
	if e := f.apps[key]; e != nil {
		for _, claimant := range f.claims[e.claim] {
			clusters = append(clusters, claimant.where.Cluster)
		}
	}
	return clusters
}

// IsTenant reports whether the cluster is an untrusted namespace's share of the cluster that Strata runs in.
func (f *Fleet) IsTenant(cluster types.NamespacedName) bool {
	return cluster.Name == placement.InCluster && cluster != f.trust.Platform() && !f.trust.Trusts(cluster.Namespace)
}

func insert[K comparable](index map[K][]*entry, key K, e *entry) {
	at, _ := slices.BinarySearchFunc(index[key], e, compareEntries)
	index[key] = slices.Insert(index[key], at, e)
}

func remove[K comparable](index map[K][]*entry, key K, e *entry) {
	at, _ := slices.BinarySearchFunc(index[key], e, compareEntries)
	if index[key] = slices.Delete(index[key], at, at+1); len(index[key]) == 0 {
		delete(index, key)
	}
}

func compareEntries(a, b *entry) int { return keys.Compare(a.key, b.key) }
