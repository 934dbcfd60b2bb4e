package snapshot

import (
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// World is what a snapshot is made of, beside the Apps. Each function returns nil for an object that does not
// exist, and may itself be nil if none does.
type World struct {
	Policies policy.Set
	Windows  window.Set
	Settings priorityv1.Settings
	// Inputs may be nil for a reader who cannot see them. Each App's status is then taken at its word.
	Inputs        inputs.Source
	ClusterLayers func(cluster types.NamespacedName) *priorityv1.ClusterLayers
	HelmRelease   func(key types.NamespacedName) *helmv2.HelmRelease
	// AppSets returns the Apps that AppSets ask for. Without it, the ClusterLayers says which of them are not written.
	AppSets func(cluster types.NamespacedName) []appset.Entry
}

// TrustOf returns the trust that the settings describe.
func TrustOf(settings priorityv1.Settings) placement.Trust {
	return placement.Trust{Namespace: settings.Namespace, Trusted: settings.TrustedNamespaces}
}

// Snapshot returns the snapshot of a cluster, with no Turns. Those come from scheduler.Turns, given the Rollouts
// that deciding every cluster yields.
func (f *Fleet) Snapshot(cluster types.NamespacedName, world World) *scheduler.Snapshot {
	entries := f.clusters[cluster]
	s := &scheduler.Snapshot{
		Cluster:  cluster,
		Layers:   world.Policies.For(cluster.Name),
		Windows:  world.Windows.ForCluster(cluster.Name),
		Apps:     make([]scheduler.App, len(entries)),
		Settings: world.Settings,
		Tenant:   !slices.ContainsFunc(entries, func(e *entry) bool { return e.trusted }),
	}
	if world.ClusterLayers != nil {
		if layers := world.ClusterLayers(cluster); layers != nil {
			s.Previous, s.Paused = layers.Status, layers.Paused()
		}
	}
	if f.IsTenant(cluster) {
		f.makeTenant(s, world)
	}
	s.Digest = newDigest().text(s.Layers.Version() + s.Windows.Version()).sum()
	for i, e := range entries {
		var digest uint64
		s.Apps[i], digest = f.app(e, !e.trusted && !s.Tenant, s.Layers, world.Inputs)
		s.Digest += digest
	}
	linkParents(s.Apps, entries)
	f.addUnwritten(s, world)
	f.addEarlierStages(s, entries, world)
	observeHelmReleases(s, world.HelmRelease)
	return s
}

// makeTenant puts the cluster behind the platform's. It takes no turns: it is only a share of that cluster.
func (f *Fleet) makeTenant(s *scheduler.Snapshot, world World) {
	if platform := f.trust.Platform(); len(f.clusters[platform]) > 0 {
		s.Platform = f.Snapshot(platform, world)
	}
	for i := range s.Layers {
		s.Layers[i].Clusters = nil
		// What a policy expects is the platform's to provide. Until the platform has any App, and so any
		// clock for maxWait, the tenant's own layers wait for it instead.
		if s.Platform != nil {
			s.Layers[i].Expect = priorityv1.Expect{}
		}
	}
}

// The annotations by which Helm marks the objects of a release.
const (
	helmReleaseName      = "meta.helm.sh/release-name"
	helmReleaseNamespace = "meta.helm.sh/release-namespace"
)

// linkParents finds each App's bundle. Helm's annotations cover the children of a release that has yet to succeed.
func linkParents(apps []scheduler.App, entries []*entry) {
	if !slices.ContainsFunc(apps, func(app scheduler.App) bool { return app.Bundle }) {
		return
	}
	byChild, byRelease := map[types.NamespacedName]int{}, map[types.NamespacedName]int{}
	for i := range apps {
		if apps[i].Bundle {
			byRelease[entries[i].where.Release] = i
			for _, child := range apps[i].Status.Delivery.Children {
				byChild[types.NamespacedName{Namespace: child.Namespace, Name: child.Name}] = i
			}
		}
	}
	for i, e := range entries {
		parent, ok := byChild[e.key]
		if !ok {
			marks := e.app.Annotations
			parent, ok = byRelease[types.NamespacedName{Namespace: marks[helmReleaseNamespace], Name: marks[helmReleaseName]}]
		}
		if ok && parent != i {
			apps[i].Parent = parent
		}
	}
}

// HelmReleaseKeys returns the HelmReleases that a snapshot asks after, whether they exist or not.
func HelmReleaseKeys(s *scheduler.Snapshot) (asked []types.NamespacedName) {
	for i := range s.Layers {
		for _, name := range s.Layers[i].Expect.HelmReleases {
			both := scheduler.ExpectedHelmReleases(s.Cluster, name)
			asked = append(asked, both[:]...)
		}
	}
	for i := range s.Apps {
		for _, dep := range s.Apps[i].DependsOn {
			if dep.HelmRelease {
				asked = append(asked, types.NamespacedName{Namespace: s.Apps[i].Key.Namespace, Name: dep.Name})
			}
		}
	}
	slices.SortFunc(asked, keys.Compare)
	return slices.Compact(asked)
}

func observeHelmReleases(s *scheduler.Snapshot, get func(types.NamespacedName) *helmv2.HelmRelease) {
	if get == nil {
		return
	}
	s.HelmReleases = map[types.NamespacedName]scheduler.HelmRelease{}
	for _, key := range HelmReleaseKeys(s) {
		if release := get(key); release != nil {
			s.HelmReleases[key] = Observe(release)
		}
	}
}

// Observe returns what the scheduler needs to know of a HelmRelease.
func Observe(release *helmv2.HelmRelease) scheduler.HelmRelease {
	// After a change of spec, Ready=True lingers from the old generation, and then turns True again a moment
	// before the rest of the status has caught up.
	ready := meta.FindStatusCondition(release.Status.Conditions, appv1.ConditionReady)
	return scheduler.HelmRelease{
		Ready: ready != nil && ready.Status == metav1.ConditionTrue && release.DeletionTimestamp == nil &&
			release.Status.ObservedGeneration == release.Generation &&
			(ready.ObservedGeneration == 0 || ready.ObservedGeneration == release.Generation),
		Generation: release.Generation,
		Managed:    release.Labels[appv1.OwnerLabel] != "",
	}
}
