package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"strata.dev/strata/integration/localcluster"
)

// judge returns what a finished round's part of the target's history shows to have gone wrong, and counts its starts.
func judge(r *round, history localcluster.Events, starts *tally) error {
	// By time, not by the mark: a deletion that was learnt of after a restart has an old resourceVersion.
	writes := history.Writes().Where(func(e localcluster.Event) bool { return e.Time.After(r.began) && r.authorOf(e) == "" })
	errs := []error{starts.judgeStarts(r, history), onlyWhatWasAsked(r, writes)}
	// The place in the order of those at or before the mark is not known.
	writes = writes.After(r.mark)
	// ends holds when each upgrade was first ready. A release that was removed is installed, which no limit holds.
	ends := map[string]uint64{}
	for _, m := range r.changed {
		if r.effect == localcluster.Restarted && r.suffered(m, harm.removes) == 0 {
			ends[m.name()] = firstState(r.statesOf(m, history), isCurrent).ResourceVersion
		}
	}
	for _, cluster := range clusters {
		local := writes.Where(func(e localcluster.Event) bool { return e.Namespace == cluster })
		if r.effect == localcluster.Deleted {
			errs = append(errs, removedInReverse(local))
		}
		errs = append(errs, atMost(batchSize, "Apps of "+cluster, local.Of(layers[defaultsLayer]...), ends, func(e localcluster.Event) string { return e.Release }))
	}
	errs = append(errs, atMost(clusterLimit, "clusters", writes.Of(layers[coreLayer]...), ends, func(e localcluster.Event) string { return e.Namespace }))
	return errors.Join(errs...)
}

func deployments(events localcluster.Events) localcluster.Events {
	return events.Where(func(e localcluster.Event) bool { return e.Kind == localcluster.Deployment })
}

// onlyWhatWasAsked checks Strata's writes: one to each changed release's Deployment, and none to other releases, however
// degraded their cluster was. A delivery may write once more for each time that its own objects were tampered with.
func onlyWhatWasAsked(r *round, writes localcluster.Events) error {
	for _, m := range r.members {
		own := writes.Where(m.owns)
		workload, allowed := deployments(own), r.suffered(m, func(h harm) bool { return h != crashWorkload && h != mended })
		changed := slices.Contains(r.changed, m)
		switch {
		case !changed && r.suffered(m, harm.removes) == 0:
			if len(own) > 0 {
				return fmt.Errorf("%s had no change, but was written to:\n%s", m.name(), own)
			}
		case allowed == 0:
			if len(workload) != 1 || workload[0].Type != r.effect {
				return fmt.Errorf("the Deployment of %s should have been %s once, but saw:\n%s", m.name(), r.effect, workload)
			}
		default:
			if changed {
				allowed++
			}
			if len(workload) > allowed || len(workload.Type(localcluster.Deleted)) > 0 {
				return fmt.Errorf("the Deployment of %s may be written %d times and not deleted, but saw:\n%s", m.name(), allowed, workload)
			}
		}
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
func atMost(limit int, what string, writes localcluster.Events, ends map[string]uint64, groupOf func(localcluster.Event) string) error {
	// busyUntil holds the groups that are upgrading.
	busyUntil := map[string]uint64{}
	for _, e := range writes {
		busyUntil[groupOf(e)] = max(busyUntil[groupOf(e)], ends[e.Namespace+"-"+e.Release])
		maps.DeleteFunc(busyUntil, func(_ string, end uint64) bool { return end < e.ResourceVersion })
		if len(busyUntil) > limit {
			return fmt.Errorf("more than %d %s were upgrading at once, %v, at:\n  %s", limit, what, slices.Sorted(maps.Keys(busyUntil)), e)
		}
	}
	return nil
}
