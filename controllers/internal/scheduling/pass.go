package scheduling

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/controllers/internal/appsets"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// pass is one decision about a cluster, with what it was made from.
type pass struct {
	*scheduler.Snapshot
	result *scheduler.Result
	record *cluster
	// objects are parallel to the snapshot's Apps, and platform to those of its Platform.
	objects, platform []*appv1.App
	// counterparts are the Apps of earlier stages that the snapshot speaks of.
	counterparts map[types.NamespacedName]*appv1.App
	// appSets is what the snapshot knows of AppSets.
	appSets *appsets.Wanted
	// changes is the cluster's count of changes when the snapshot was taken.
	changes uint64
}

// decide gathers the cluster's snapshot and decides it. It changes nothing.
func (c *Controller) decide(key types.NamespacedName, turns map[policy.Rank]scheduler.Turn) *pass {
	start := time.Now()
	p := c.gather(key)
	p.Turns = turns
	// The time is taken after the snapshot, or a clock could start before the change that it counts from.
	p.result = scheduler.Decide(p.Snapshot, time.Now())
	passDuration.Observe(time.Since(start).Seconds())
	return p
}

func (c *Controller) gather(key types.NamespacedName) *pass {
	s := c.state
	s.Lock()
	p := &pass{record: s.cluster(key)}
	// A ClusterLayers that was deleted while no scheduler ran has left its pause on the Apps.
	if c := p.record; !c.observed && !c.paused {
		c.paused = slices.ContainsFunc(s.fleet.Apps(key), func(app *appv1.App) bool { return app.Status.Admission.ClusterPaused })
	}
	s.Unlock()

	s.RLock()
	defer s.RUnlock()
	p.appSets = c.AppSets.Wanted(key)
	p.Snapshot = s.fleet.Snapshot(key, snapshot.World{
		AppSets: func(cluster types.NamespacedName) []appset.Entry {
			if cluster == key {
				return p.appSets.Entries()
			}
			return c.AppSets.Wanted(cluster).Entries()
		},
		Policies:      s.policies,
		Windows:       s.windows,
		Settings:      c.Settings,
		Inputs:        c.Inputs,
		HelmRelease:   c.HelmReleases.Get,
		ClusterLayers: func(key types.NamespacedName) *priorityv1.ClusterLayers { return s.clusters[key].layers(key) },
	})
	p.objects, p.changes = s.fleet.Apps(key), p.record.changes
	if p.Platform != nil {
		p.platform = s.fleet.Apps(p.Platform.Cluster)
	}
	p.counterparts = map[types.NamespacedName]*appv1.App{}
	for i := range p.Apps {
		for _, other := range p.Apps[i].EarlierStages {
			p.counterparts[other.Key] = s.fleet.Get(other.Key)
		}
	}
	return p
}

// layers returns the ClusterLayers as the scheduler remembers it.
func (c *cluster) layers(key types.NamespacedName) *priorityv1.ClusterLayers {
	if c == nil {
		return nil
	}
	layers := &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Status: c.memory}
	if c.paused {
		layers.Annotations = map[string]string{appv1.PausedAnnotation: "true"}
	}
	return layers
}

// acts reports whether the pass would change a target cluster.
func (p *pass) acts() bool { return p.lastChangedLayer() >= 0 }

// lastChangedLayer returns the last layer in which the pass would change something, or -1.
func (p *pass) lastChangedLayer() int {
	last := -1
	for i := range p.Apps {
		if p.result.Apps[i].Action.Changes() {
			last = max(last, p.Apps[i].Layer)
		}
	}
	return last
}

// covers reports whether confirming this pass has also confirmed a later one.
func (p *pass) covers(later *pass) bool {
	if p.Paused != later.Paused || !p.appSets.Same(later.appSets) || later.lastChangedLayer() > p.lastChangedLayer() || (p.Platform == nil) != (later.Platform == nil) {
		return false
	}
	if p.Platform != nil && p.Platform.Digest != later.Platform.Digest {
		return false
	}
	confirmed := p.promotedFrom()
	for key := range later.promotedFrom() {
		if _, ok := confirmed[key]; !ok {
			return false
		}
	}
	return p.Digest == later.Digest || p.onlyRepeats(later)
}

// promotedFrom returns the Apps of earlier stages that the pass's upgrades rest on, each with its cluster.
func (p *pass) promotedFrom() map[types.NamespacedName]types.NamespacedName {
	from := map[types.NamespacedName]types.NamespacedName{}
	for i := range p.Apps {
		if p.result.Apps[i].Promotes() {
			for _, other := range p.Apps[i].EarlierStages {
				from[other.Key] = other.Cluster
			}
		}
	}
	return from
}

// earlierMembers returns those of the layers and the stages before the pass's changes.
func (p *pass) earlierMembers() (earlier []*appv1.App) {
	reach := p.Layers[p.lastChangedLayer()].Rank
	add := func(s *scheduler.Snapshot, objects []*appv1.App) {
		for i, app := range objects {
			if view := &s.Apps[i]; s.Layers[view.Layer].Rank < reach && !view.Deleting {
				earlier = append(earlier, app)
			}
		}
	}
	add(p.Snapshot, p.objects)
	add(p.Platform, p.platform)
	for key := range p.promotedFrom() {
		earlier = append(earlier, p.counterparts[key])
	}
	return earlier
}

// onlyRepeats reports whether a later pass only repeats actions of this one, behind the same earlier layers.
// Otherwise one App that changes faster than a pass is confirmed would hold its whole cluster for ever.
func (p *pass) onlyRepeats(later *pass) bool {
	if p.Layers.Version() != later.Layers.Version() || p.Windows.Version() != later.Windows.Version() {
		return false
	}
	known := make(map[types.UID]int, len(p.objects))
	for i, app := range p.objects {
		known[app.UID] = i
	}
	reach := later.lastChangedLayer()
	for j, app := range later.objects {
		action := later.result.Apps[j].Action
		if !action.Changes() && later.Apps[j].Layer >= reach {
			continue
		}
		i, found := known[app.UID]
		if !found || action.Changes() && p.result.Apps[i].Action != action {
			return false
		}
		was := p.objects[i]
		if was.Generation != app.Generation || p.Apps[i].Layer != later.Apps[j].Layer ||
			was.Status.Resolution.Inputs != app.Status.Resolution.Inputs || was.Status.DesiredRevision != app.Status.DesiredRevision {
			return false
		}
	}
	return true
}

// interests returns the keys, beside its own Apps, that the cluster's decisions depend on.
func (p *pass) interests() []types.NamespacedName {
	keys := snapshot.HelmReleaseKeys(p.Snapshot)
	for i := range p.Apps {
		for _, dep := range p.Apps[i].DependsOn {
			keys = append(keys, types.NamespacedName{Namespace: p.Apps[i].Key.Namespace, Name: dep.Name})
		}
		for _, other := range p.Apps[i].EarlierStages {
			keys = append(keys, other.Key)
		}
	}
	return slices.Compact(keys)
}

// startsTurn reports whether next records a turn that previous does not.
func startsTurn(previous, next *priorityv1.ClusterLayersStatus) bool {
	return slices.ContainsFunc(next.Layers, func(layer priorityv1.LayerStatus) bool {
		return !layer.Clocks.TurnSince.IsZero() && !slices.ContainsFunc(previous.Layers, func(old priorityv1.LayerStatus) bool {
			return policy.RankOf(old.Priority) == policy.RankOf(layer.Priority) && !old.Clocks.TurnSince.IsZero()
		})
	})
}
