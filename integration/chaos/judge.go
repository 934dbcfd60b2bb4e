package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// judge returns what a round's events on the target show to have gone wrong. Those at or before the mark are
// deletions whose place in the order is not known.
func judge(r *round, events localcluster.Events, mark uint64) error {
	errs := []error{onlyWhatWasAsked(r, events)}
	for _, cluster := range clusters {
		local := events.After(mark).Where(func(e localcluster.Event) bool { return e.Namespace == cluster })
		if r.effect == localcluster.Deleted {
			errs = append(errs, removedInReverse(local))
			continue
		}
		changed := make([][]string, len(layers))
		for _, m := range r.changed {
			if m.cluster == cluster {
				changed[m.layer] = append(changed[m.layer], m.release)
			}
		}
		errs = append(errs, harness.CheckOrder(local, changed...))
		if r.effect == localcluster.Restarted {
			errs = append(errs, atMost(batchSize, "Apps of "+cluster, local.Of(layers[defaultsLayer]...), func(e localcluster.Event) string { return e.Release }))
		}
	}
	if r.effect == localcluster.Restarted {
		errs = append(errs, atMost(clusterLimit, "clusters", events.After(mark).Of(layers[coreLayer]...), func(e localcluster.Event) string { return e.Namespace }))
	}
	return errors.Join(errs...)
}

func deployments(events localcluster.Events) localcluster.Events {
	return events.Where(func(e localcluster.Event) bool { return e.Kind == localcluster.Deployment })
}

// onlyWhatWasAsked checks that each changed release's Deployment was written once, and other releases not at all.
func onlyWhatWasAsked(r *round, events localcluster.Events) error {
	isOf := func(m *member, e localcluster.Event) bool { return e.Namespace == m.cluster && e.Release == m.release }
	for _, m := range r.changed {
		writes := deployments(events.Writes()).Where(func(e localcluster.Event) bool { return isOf(m, e) })
		if len(writes) != 1 || writes[0].Type != r.effect {
			return fmt.Errorf("the Deployment of %s should have been %s once, but saw:\n%s", m.name(), r.effect, writes)
		}
	}
	if unasked := events.Writes().Where(func(e localcluster.Event) bool {
		return !slices.ContainsFunc(r.changed, func(m *member) bool { return isOf(m, e) })
	}); len(unasked) > 0 {
		return fmt.Errorf("releases that had no change were written to:\n%s", unasked)
	}
	return nil
}

// removedInReverse checks that nothing was written for a layer of one cluster while a later one had a Deployment.
func removedInReverse(events localcluster.Events) error {
	for i := range layers {
		first := events.Of(layers[i]...).Writes().First()
		last := deployments(events.Of(slices.Concat(layers[i+1:]...)...)).Type(localcluster.Deleted).Last()
		if first.Type != "" && first.ResourceVersion < last.ResourceVersion {
			return fmt.Errorf("%s was being uninstalled before %s was gone:\n  %s\n  %s", first.Release, last.Release, first, last)
		}
	}
	return nil
}

// atMost checks how many groups were upgrading at once. A group is upgrading while any of its releases is between
// its first write and its Deployment being ready. A cluster may take two turns in a round, if a fault keeps one of
// its edits from Strata's sight for longer than the first turn lasts.
func atMost(limit int, what string, events localcluster.Events, groupOf func(localcluster.Event) string) error {
	releaseOf := func(e localcluster.Event) string { return e.Namespace + "/" + e.Release }
	ends := map[string]uint64{}
	for _, e := range deployments(events).Type(localcluster.Ready) {
		ends[releaseOf(e)] = e.ResourceVersion
	}
	// busyUntil holds the groups that are upgrading.
	busyUntil := map[string]uint64{}
	for _, e := range events.Writes() {
		busyUntil[groupOf(e)] = max(busyUntil[groupOf(e)], ends[releaseOf(e)])
		maps.DeleteFunc(busyUntil, func(_ string, end uint64) bool { return end < e.ResourceVersion })
		if len(busyUntil) > limit {
			return fmt.Errorf("more than %d %s were upgrading at once, %v, at:\n  %s", limit, what, slices.Sorted(maps.Keys(busyUntil)), e)
		}
	}
	return nil
}
