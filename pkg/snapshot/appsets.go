package snapshot

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// maxDetail bounds what each waiting App repeats of an AppSet's problem.
const maxDetail = 300

// addUnwritten lists the Apps that an AppSet has yet to create or update.
func (f *Fleet) addUnwritten(s *scheduler.Snapshot, world World) {
	if world.AppSets == nil {
		f.recallUnwritten(s)
		return
	}
	entries := world.AppSets(s.Cluster)
	for i := range entries {
		wanted := &entries[i]
		verb, problem := f.owed(wanted, s.Cluster)
		if verb == "" {
			continue
		}
		u := scheduler.Unwritten{Key: keys.Of(wanted.App), Exists: verb == appset.Update, Detail: "AppSet " + wanted.Set + " has yet to " + string(verb) + " it"}
		if problem != "" {
			u.Reason, u.Detail = appv1.ReasonFailed, "AppSet "+wanted.Set+" cannot "+string(verb)+" it: "+text.Shorten(problem, maxDetail)
		}
		for _, u.Layer = range f.heldBy(wanted, u.Exists, s.Layers) {
			s.Unwritten = append(s.Unwritten, u)
		}
	}
}

// heldBy returns the layers that an unwritten App holds.
func (f *Fleet) heldBy(wanted *appset.Entry, exists bool, layers policy.Layers) (held []int) {
	next, _ := layers.Place(policy.Subject{App: wanted.App, Release: placement.Requested(wanted.App, f.trust).Release.Name})
	switch e := f.apps[keys.Of(wanted.App)]; {
	case exists:
		present, _ := layers.Place(policy.Subject{App: e.app, Release: e.where.Release.Name})
		return []int{min(next, present)}
	case !wanted.Incomplete:
		return []int{next}
	}
	// It may belong to any layer, so it holds the first, and those after it until one whose gate has not lapsed for good.
	for i := range layers {
		if held = append(held, i); !layers[i].Bootstrap {
			break
		}
	}
	return held
}

// owed returns the write that an entry's App awaits, if any, and what keeps the AppSet from making it.
func (f *Fleet) owed(wanted *appset.Entry, cluster types.NamespacedName) (verb appset.Verb, problem string) {
	switch e := f.apps[keys.Of(wanted.App)]; {
	case e == nil || e.app.DeletionTimestamp != nil:
		return appset.Create, wanted.Problem.Message
	case wanted.Applied(e.app):
	case wanted.Owns(e.app):
		return appset.Update, wanted.Problem.Message
	// Someone else's App of that name stands in for the entry, if it is for the same cluster.
	case e.where.Cluster != cluster:
		return appset.Create, "an App of that name belongs to another cluster"
	}
	return "", ""
}

// recallUnwritten takes the ClusterLayers at its word.
func (f *Fleet) recallUnwritten(s *scheduler.Snapshot) {
	for i := range s.Previous.Layers {
		stored := &s.Previous.Layers[i]
		for _, b := range stored.WaitingFor {
			if b.Kind != string(scheduler.BlockerUnwritten) {
				continue
			}
			key := types.NamespacedName{Namespace: b.Namespace, Name: b.Name}
			if layer := slices.IndexFunc(s.Layers, func(l policy.Layer) bool { return l.Rank == policy.RankOf(stored.Priority) }); layer >= 0 {
				s.Unwritten = append(s.Unwritten, scheduler.Unwritten{Key: key, Layer: layer, Exists: f.ClusterOf(key) == s.Cluster, Detail: b.Detail, Reason: b.Reason})
			}
		}
	}
}

// awaitsUpdate reports whether an AppSet has yet to update the App.
func (f *Fleet) awaitsUpdate(e *entry, world World) bool {
	if world.AppSets == nil {
		return false
	}
	entries := world.AppSets(e.where.Cluster)
	for i := range entries {
		if wanted := &entries[i]; wanted.App.Name == e.key.Name && !wanted.Applied(e.app) && wanted.Owns(e.app) {
			return true
		}
	}
	return false
}
