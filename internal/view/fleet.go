package view

import (
	"cmp"
	"slices"
	"strings"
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

// Alike groups the clusters that differ in little but their names. One bad chart then takes one line, and does
// not push the one cluster with another fault out of sight.
func (f Fleet) Alike() (groups [][]Cluster) {
	index := map[string]int{}
	for _, c := range f.Clusters {
		key := c.likeness()
		i, ok := index[key]
		if !ok {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	slices.SortStableFunc(groups, func(a, b []Cluster) int { return cmp.Or(compareStates(a[0], b[0]), len(b)-len(a)) })
	return groups
}

func (c Cluster) likeness() string {
	parts := []string{string(c.State)}
	if c.Paused {
		parts = append(parts, "paused")
	}
	if c.NeedsHelp() {
		// Errors name Pods, addresses, ports and ages. Each cluster has its own.
		gist := strings.NewReplacer(cmp.Or(c.Cause.Diagnosis.Object.Name, c.Name), "", c.Namespace, "", c.Name, "").Replace(c.Gist())
		return strings.Join(append(parts, strings.FieldsFunc(gist, func(r rune) bool { return r >= '0' && r <= '9' })...), "\n")
	}
	if i := slices.IndexFunc(c.Layers, func(l Layer) bool { return l.Tone != ToneDone }); i >= 0 {
		parts = append(parts, c.Layers[i].Name, string(c.Layers[i].State))
	}
	return strings.Join(parts, "\n")
}

// NeedsHelp reports whether time alone is unlikely to end the cluster's Cause.
func (c Cluster) NeedsHelp() bool {
	return c.Cause != nil && (c.Cause.Tone == ToneTrouble || c.Cause.Tone == ToneHeld || c.Stalled)
}
