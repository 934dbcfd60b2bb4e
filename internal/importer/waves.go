package importer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/manifest"
)

// synced is a unit in its sync wave.
type synced struct {
	*unit
	wave int
}

func (s synced) at() manifest.Position {
	return s.At("metadata", "annotations", manifest.SyncWaveAnnotation)
}

// followWaves orders the children of each Application, and what has no known parent as if it had one. As in Argo CD,
// what names no wave is in wave 0.
func (o *order) followWaves() {
	var all []synced
	for _, u := range o.units {
		if wave, err := strconv.Atoi(u.SyncWave); err != nil && u.SyncWave != "" {
			o.problems.Errorf(synced{unit: u}.at(), "%s: the sync wave must be a whole number, not %q", u.Key.Name, u.SyncWave)
		} else if u.SyncWave != "" || u.synced {
			all = append(all, synced{u, wave})
		}
	}
	for _, siblings := range groupBy(all, synced.parent) {
		if !slices.ContainsFunc(siblings, func(s synced) bool { return s.wave != siblings[0].wave }) {
			continue
		}
		o.warnOfLostWaves(siblings)
		if mayShareCluster(siblings) {
			o.chain(siblings)
			continue
		}
		for _, neighbours := range groupBy(siblings, func(s synced) types.NamespacedName { return s.cluster }) {
			o.chain(neighbours)
		}
	}
}

// parent returns the Application that syncs the unit, or nil.
func (s synced) parent() *unit {
	if s.applier == nil || s.applier.Kind != manifest.Application {
		return nil
	}
	return s.applier
}

// mayShareCluster allows for Argo CD's two ways to name one cluster, by name and by server. Counterparts show that
// there are several.
func mayShareCluster(siblings []synced) bool {
	return slices.ContainsFunc(siblings, func(s synced) bool { return s.Kind != "" }) &&
		len(groupBy(siblings, func(s synced) *vertex { return s.vertex })) == len(siblings)
}

func (o *order) warnOfLostWaves(siblings []synced) {
	var targets, unread []string
	for _, s := range siblings {
		if s.name != "" {
			targets = append(targets, s.target())
		}
		if s.Kind == manifest.Application && s.Unread && s.end == nil {
			unread = append(unread, s.Key.Name)
		}
	}
	at := siblings[slices.IndexFunc(siblings, func(s synced) bool { return s.wave != 0 })].at()
	if targets = slices.Compact(slices.Sorted(slices.Values(targets))); len(targets) > 1 {
		o.problems.Warnf(at, "these sync waves order objects across the destinations %s; layers keep an order only within a cluster", strings.Join(targets, ", "))
	}
	if len(unread) > 0 {
		o.problems.Warnf(at, "the input lacks the path of %s; any Application there does not get its parent's wave",
			strings.Join(slices.Sorted(slices.Values(unread)), ", "))
	}
}

// chain puts each wave after the one before.
func (o *order) chain(siblings []synced) {
	waves := map[int][]synced{}
	for _, s := range siblings {
		waves[s.wave] = append(waves[s.wave], s)
	}
	numbers := slices.Sorted(maps.Keys(waves))
	for i, number := range numbers[:len(numbers)-1] {
		end := o.barrier(fmt.Sprintf("sync wave %d", number))
		for _, s := range waves[number] {
			end.follows(s.after("holds", s.at()))
		}
		for _, s := range waves[numbers[i+1]] {
			s.vertex.follows(edge{to: end, relation: "comes after", at: s.at()})
		}
	}
}

// groupBy keeps the order of the input, so that messages are the same at each run.
func groupBy[K comparable](all []synced, key func(synced) K) (groups [][]synced) {
	index := map[K]int{}
	for _, s := range all {
		i, seen := index[key(s)]
		if !seen {
			i, index[key(s)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], s)
	}
	return groups
}
