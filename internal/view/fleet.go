package view

import (
	"cmp"
	"fmt"
	"slices"
)

// Fleet is a list of clusters, the most troubling first. Their layers list no Apps.
type Fleet struct {
	// Namespace is set if only that one is covered.
	Namespace string    `json:"namespace,omitempty"`
	Clusters  []Cluster `json:"clusters"`
}

// Fleet returns the clusters of a namespace, or all if that is empty.
func (m *Model) Fleet(namespace string) Fleet {
	fleet := Fleet{Namespace: cmp.Or(namespace, m.objects.Namespace), Clusters: []Cluster{}}
	for _, key := range m.Clusters() {
		if namespace == "" || key.Namespace == namespace {
			summary := m.summarise(m.cluster(key))
			summary.Fixes = nil
			fleet.Clusters = append(fleet.Clusters, summary)
		}
	}
	slices.SortStableFunc(fleet.Clusters, compareStates)
	return fleet
}

func compareStates(a, b Cluster) int {
	return slices.Index(States, a.State) - slices.Index(States, b.State)
}

// Group is clusters that differ in little but their names.
type Group []Cluster

// Alike groups the clusters by state and cause. One bad chart then takes one line, and does
// not push the one cluster with another fault out of sight.
func (f Fleet) Alike() []Group { return groupBy(f.Clusters, Cluster.likeness) }

// Faults groups the clusters that need help by their cause alone.
func (f Fleet) Faults() []Group {
	return groupBy(slices.DeleteFunc(slices.Clone(f.Clusters), func(c Cluster) bool { return !c.NeedsHelp() }), Cluster.Fault)
}

func groupBy(clusters []Cluster, keyOf func(Cluster) string) (groups []Group) {
	index := map[string]int{}
	for _, c := range clusters {
		key := keyOf(c)
		i, ok := index[key]
		if !ok {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Or(compareStates(a[0], b[0]), len(b)-len(a)) })
	return groups
}

func (c Cluster) likeness() string {
	cause := c.Front()
	if c.NeedsHelp() {
		cause = c.Fault()
	}
	return fmt.Sprint(c.State, c.Paused, cause)
}

// Front names the first layer that is not done, and its state.
func (c Cluster) Front() string {
	if i := slices.IndexFunc(c.Layers, func(l Layer) bool { return l.Tone != ToneDone }); i >= 0 {
		return "layer " + c.Layers[i].Name + " is " + string(c.Layers[i].State)
	}
	return ""
}

// NeedsHelp reports whether time alone is unlikely to end the cluster's Cause.
func (c Cluster) NeedsHelp() bool {
	return c.Cause != nil && (c.Cause.Tone == ToneTrouble || c.Cause.Tone == ToneHeld || c.Stalled)
}
