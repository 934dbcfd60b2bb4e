// Package view turns API objects into what the command line and the dashboard show.
//
// It has no logic about layers. For a reader who can see all that the controller sees, it asks the scheduler.
// For any other it repeats what the controller wrote, since a decision on part of a cluster could be wrong.
package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// Objects is what a reader could see. A Model never modifies it.
type Objects struct {
	// Namespace is set if the reader may see only that one.
	Namespace     string
	Apps          []*appv1.App
	ClusterLayers []*priorityv1.ClusterLayers
	Policies      []*priorityv1.AppPriority
	Windows       []*priorityv1.ChangeWindow
	HelmReleases  []*helmv2.HelmRelease
	Sources       []*ordered.Source
	// These are set for the kinds that the reader may not list.
	ClusterLayersHidden, PoliciesHidden, WindowsHidden, HelmReleasesHidden, SourcesHidden bool
	// Outdated holds the Apps whose values or Catalog are known to have changed since they were resolved.
	Outdated map[types.NamespacedName]bool
	// Vacant holds those of Strata's Leases that are known to have no holder.
	Vacant map[types.NamespacedName]bool
}

// Model answers questions about the objects at one time. It works out a cluster when first asked about it,
// and is not safe for concurrent use.
type Model struct {
	objects      Objects
	now          time.Time
	policies     policy.Set
	windows      window.Set
	helmReleases map[types.NamespacedName]*helmv2.HelmRelease
	stored       map[types.NamespacedName]*priorityv1.ClusterLayers
	// controllers holds the controller that wrote each ClusterLayers.
	controllers map[types.NamespacedName]*controller
	// unclaimed holds the Apps of the clusters that no controller is known to have seen.
	unclaimed map[types.NamespacedName][]*appv1.App
	homes     map[types.NamespacedName]types.NamespacedName
	clusters  map[types.NamespacedName]*cluster
}

// controller is one installation of Strata. Several can share an API server, each with its own Apps.
type controller struct {
	settings priorityv1.Settings
	fleet    *snapshot.Fleet
	turns    map[types.NamespacedName]map[policy.Rank]scheduler.Turn
}

// cluster, layer and app are a cluster's state, be it decided or reported.
type cluster struct {
	key    types.NamespacedName
	stored *priorityv1.ClusterLayers
	status priorityv1.ClusterLayersStatus
	// platform is the cluster whose layers a tenant's in-cluster Apps also wait for, if the scheduler was asked.
	platform types.NamespacedName
	// limit says why the scheduler could not be asked. It is empty if it was.
	limit string
	// behind says how the stored status is known to be older than the Apps.
	behind string
	// stopped says how Strata is known not to be running for the cluster, in words that follow its name.
	stopped string
	// removed is set if every App is being deleted.
	removed   bool
	layers    []*layer
	apps      map[types.NamespacedName]*app
	deadlocks []scheduler.Deadlock
}

type layer struct {
	priorityv1.LayerStatus
	cluster *cluster
	// policy is nil in a reported cluster.
	policy *policy.Layer
	roots  []scheduler.Blocker
	// apps also holds those that are no members, being deleted or in conflict.
	apps []*app
}

type app struct {
	*appv1.App
	readiness.Verdict
	layer       *layer
	cause       scheduler.Cause
	heldBy      *layer
	blockers    []scheduler.Blocker
	waitingFor  appv1.WaitingFor
	overridable bool
	// pending and progress are those of the scheduler's decision.
	pending, progress string
	// guest is set on a tenant's App in a cluster of trusted ones, whose health says nothing of the cluster's.
	guest bool
	// due is set if nothing holds the App, but the controller has yet to say so.
	due bool
}

// New returns the model of the objects.
func New(objects Objects, now time.Time) *Model {
	objects.Apps = withHelmReleases(objects)
	m := &Model{
		objects:      objects,
		now:          now,
		helmReleases: make(map[types.NamespacedName]*helmv2.HelmRelease, len(objects.HelmReleases)),
		stored:       make(map[types.NamespacedName]*priorityv1.ClusterLayers, len(objects.ClusterLayers)),
		controllers:  make(map[types.NamespacedName]*controller, len(objects.ClusterLayers)),
		unclaimed:    map[types.NamespacedName][]*appv1.App{},
		homes:        make(map[types.NamespacedName]types.NamespacedName, len(objects.Apps)),
		clusters:     map[types.NamespacedName]*cluster{},
	}
	m.policies, m.windows = policy.Compile(valuesOf(objects.Policies)), window.Compile(valuesOf(objects.Windows))
	for _, release := range objects.HelmReleases {
		m.helmReleases[keys.Of(release)] = release
	}
	m.house(m.findControllers())
	return m
}

func valuesOf[T any](pointers []*T) []T {
	values := make([]T, len(pointers))
	for i, p := range pointers {
		values[i] = *p
	}
	return values
}

func (m *Model) findControllers() []*controller {
	known := map[string]*controller{}
	for _, stored := range m.objects.ClusterLayers {
		m.stored[keys.Of(stored)] = stored
		settings := stored.Status.Settings
		selector, err := labels.Parse(settings.AppSelector)
		// One with no settings was made by hand, to pause a cluster ahead of its Apps.
		if settings.Namespace == "" || err != nil {
			continue
		}
		id := strings.Join(append([]string{settings.Namespace, flagsOf(settings), strconv.FormatBool(settings.OrderHelmReleases)}, settings.TrustedNamespaces...), "\n")
		if known[id] == nil {
			selected := slices.DeleteFunc(slices.Clone(m.objects.Apps), func(a *appv1.App) bool { return !serves(settings, selector, a) })
			known[id] = &controller{settings: settings, fleet: snapshot.NewFleet(snapshot.TrustOf(settings), selected...)}
		}
		m.controllers[keys.Of(stored)] = known[id]
	}
	controllers := make([]*controller, 0, len(known))
	for _, id := range slices.Sorted(maps.Keys(known)) {
		controllers = append(controllers, known[id])
	}
	return controllers
}

func serves(settings priorityv1.Settings, selector labels.Selector, a *appv1.App) bool {
	selected := settings.OrderHelmReleases
	if !ordered.Is(a) {
		selected = selector.Matches(labels.Set(a.Labels))
	}
	return selected && kube.MayExist(ordered.ObjectKey(keys.Of(a)), settings.WatchNamespaces)
}

// house finds each App's cluster. An App that no known controller selects has none.
func (m *Model) house(controllers []*controller) {
	for _, a := range m.objects.Apps {
		home := m.homeOf(a, controllers)
		if home.Name == "" {
			continue
		}
		m.homes[keys.Of(a)] = home
		if m.controllers[home] == nil {
			m.unclaimed[home] = append(m.unclaimed[home], a)
		}
	}
}

func (m *Model) homeOf(a *appv1.App, controllers []*controller) (home types.NamespacedName) {
	for _, c := range controllers {
		switch key := c.fleet.ClusterOf(keys.Of(a)); m.controllers[key] {
		case c:
			return key
		case nil:
			home = cmp.Or(home, key)
		}
	}
	if len(controllers) > 0 {
		return home
	}
	if a.Status.Cluster != "" {
		return types.NamespacedName{Namespace: a.Status.ClusterNamespace, Name: a.Status.Cluster}
	}
	return placement.Of(a, placement.Trust{}).Cluster
}

// Clusters returns the keys of all clusters, by name.
func (m *Model) Clusters() []types.NamespacedName {
	found := slices.AppendSeq(slices.Collect(maps.Keys(m.stored)), maps.Keys(m.unclaimed))
	slices.SortFunc(found, byName)
	return slices.Compact(found)
}

// Apps returns the keys of the Apps of that name, in any namespace.
func (m *Model) Apps(name string) (found []types.NamespacedName) {
	for _, a := range m.objects.Apps {
		if a.Name == name {
			found = append(found, keys.Of(a))
		}
	}
	slices.SortFunc(found, byName)
	return found
}

// AppsOf returns the objects that make up a cluster.
func (m *Model) AppsOf(key types.NamespacedName) []*appv1.App {
	if c := m.controllers[key]; c != nil {
		return c.fleet.Apps(key)
	}
	return slices.SortedFunc(slices.Values(m.unclaimed[key]), func(a, b *appv1.App) int { return byName(keys.Of(a), keys.Of(b)) })
}

// Trust returns whom the cluster's controller trusts, or false if none has reported on it.
func (m *Model) Trust(key types.NamespacedName) (placement.Trust, bool) {
	if c := m.controllers[key]; c != nil {
		return snapshot.TrustOf(c.settings), true
	}
	return placement.Trust{}, false
}

// ClusterOf returns the cluster of an App, or the zero key if it has none.
func (m *Model) ClusterOf(app types.NamespacedName) types.NamespacedName { return m.homes[app] }

// cluster returns nil if nothing speaks of the cluster.
func (m *Model) cluster(key types.NamespacedName) *cluster {
	if c := m.clusters[key]; c != nil {
		return c
	}
	if m.stored[key] == nil && len(m.unclaimed[key]) == 0 {
		return nil
	}
	c := &cluster{key: key, stored: m.stored[key], apps: map[types.NamespacedName]*app{}}
	m.clusters[key] = c
	if c.limit = m.decide(c); c.limit != "" {
		m.report(c)
	}
	c.noteRemoval()
	c.stopped = m.stopped(c)
	return c
}

// app returns nil for an App that the reader cannot see.
func (m *Model) app(key types.NamespacedName) *app {
	if c := m.cluster(m.homes[key]); c != nil {
		return c.apps[key]
	}
	return nil
}

func (c *cluster) add(a *app) {
	a.layer.apps = append(a.layer.apps, a)
	c.apps[keys.Of(a)] = a
}

func (c *cluster) layerOf(rank policy.Rank) *layer {
	for _, l := range c.layers {
		if policy.RankOf(l.Priority) == rank {
			return l
		}
	}
	return nil
}

// byName is the order in which people look things up.
func byName(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
}
