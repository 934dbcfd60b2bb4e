package snapshot

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// addEarlierStages gives each App that has an upgrade pending its counterparts in earlier stages.
func (f *Fleet) addEarlierStages(s *scheduler.Snapshot, entries []*entry, world World) {
	layersOf := map[types.NamespacedName]policy.Layers{}
	for i, e := range entries {
		layer, status := &s.Layers[s.Apps[i].Layer], &e.app.Status
		if !layer.Staged || status.DeployedRevision == "" || status.DeployedRevision == status.DesiredRevision {
			continue
		}
		for _, other := range f.counterparts[e.counterpart] {
			cluster := other.where.Cluster
			soak, precedes := layer.Precedes(cluster.Name, s.Cluster.Name)
			// A tenant can give a cluster any name, and must not hold other people's upgrades with it.
			if !precedes || !other.trusted && other.key.Namespace != e.key.Namespace || f.isReplaced(other) {
				continue
			}
			if layersOf[cluster] == nil {
				layersOf[cluster] = world.Policies.For(cluster.Name)
			}
			own, _ := layersOf[cluster].Place(policy.Subject{App: other.app, Release: other.where.Release.Name})
			s.Apps[i].EarlierStages = append(s.Apps[i].EarlierStages, scheduler.Counterpart{
				Key: other.key, Cluster: cluster, Soak: soak, Status: &other.app.Status,
				Stale: isStale(other.app, f.inputsOf(other.app, world.Inputs)) || f.awaitsUpdate(other, world), Deleting: other.app.DeletionTimestamp != nil,
				NoWait: !other.app.Spec.Waits() || layersOf[cluster][own].NoWait, Pause: pause.Of(other.app.Annotations),
				Paused: layersOf[cluster][own].PausedBy != "" || world.ClusterLayers != nil && world.ClusterLayers(cluster).Paused(),
			})
		}
	}
}

// isReplaced reports whether the App is in conflict, and another runs its chart in its place.
func (f *Fleet) isReplaced(e *entry) bool {
	inConflict := func(e *entry) bool { return e.app.Status.Ready().Reason == string(appv1.ReasonConflict) }
	return inConflict(e) && slices.ContainsFunc(f.claims[e.claim], func(rival *entry) bool { return rival.counterpart == e.counterpart && !inConflict(rival) })
}
