package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/view"
	"strata.dev/strata/pkg/policy"
)

// fleetRows is how many clusters a summary lists. A fleet of more is folded.
const fleetRows = 20

// Fleet lays out a summary whose length does not grow with the fleet, or with all set a line for every cluster.
func (s Screen) Fleet(f view.Fleet, all bool) []string {
	if len(f.Clusters) == 0 && f.Namespace != "" {
		return []string{console.Line("No clusters in the namespace " + f.Namespace + ". Try -A.")}
	}
	if len(f.Clusters) == 0 {
		return []string{"No clusters."}
	}
	lines := []string{s.clip(totals(f)), ""}
	groups := make([]view.Group, len(f.Clusters))
	for i := range f.Clusters {
		groups[i] = f.Clusters[i : i+1]
	}
	if len(f.Clusters) > fleetRows {
		for _, row := range table(layerTotals(f)) {
			lines = append(lines, s.clip(row))
		}
		if lines = append(lines, ""); !all {
			groups = f.Alike()
		}
	}
	shown := groups
	if !all {
		shown = groups[:min(len(groups), fleetRows)]
	}
	rows := []line{headers("CLUSTER", "STATE", "FOR", "LAYERS", "APPS", "CAUSE")}
	for _, group := range shown {
		rows = append(rows, s.fleetRow(group, f.Namespace == ""))
	}
	for i, row := range table(rows) {
		lines = append(lines, s.clip(row))
		if i > 0 && s.explainsBelow(shown[i-1][0]) {
			lines = append(lines, s.excerpt("    ", shown[i-1].Common(func(c view.Cluster) string { return c.Cause.Gist() }))...)
		}
	}
	if len(shown) < len(f.Clusters) {
		note := "Clusters that are alike share a line, with * where they differ"
		if left := len(slices.Concat(groups[len(shown):]...)); left > 0 {
			note += ", and " + console.Count(left, "more cluster") + " did not fit"
		}
		lines = append(lines, "", s.clip(line{{console.Faint, note + "; --all lists each."}}))
	}
	// A limit of some clusters only is their own, such as that no controller has reported on them.
	if slices.ContainsFunc(f.Clusters, func(c view.Cluster) bool { return c.Limit == "" }) {
		return lines
	}
	return append(lines, s.limit(f.Clusters[0].Limit)...)
}

func headers(names ...string) line {
	l := make(line, len(names))
	for i, name := range names {
		l[i] = span{console.Faint, name}
	}
	return l
}

func totals(f view.Fleet) line {
	l := line{{console.Bold, console.Count(len(f.Clusters), "cluster")}}
	counts := map[view.State]int{}
	var apps, deployed, deleting int32
	for _, c := range f.Clusters {
		counts[c.State]++
		apps, deployed, deleting = apps+c.Apps, deployed+c.Deployed, deleting+c.Deleting
	}
	for _, state := range view.States {
		if counts[state] > 0 {
			l = append(l, gap(2), marked(stateTones[state], fmt.Sprintf("%d %s", counts[state], strings.ToLower(string(state)))))
		}
	}
	return append(l, span{text: "  " + tally(deployed, apps, deleting)})
}

// layerTotals counts the clusters in each state of each layer.
func layerTotals(f view.Fleet) []line {
	states := []priorityv1.LayerState{
		priorityv1.LayerFailed, priorityv1.LayerDegraded, priorityv1.LayerWaiting,
		priorityv1.LayerDeploying, priorityv1.LayerStabilising, priorityv1.LayerStable,
	}
	var layers []view.Layer
	counts := map[string]map[priorityv1.LayerState]int{}
	for _, c := range f.Clusters {
		for _, l := range c.Layers {
			if counts[l.Name] == nil {
				counts[l.Name], layers = map[priorityv1.LayerState]int{}, append(layers, l)
			}
			counts[l.Name][l.State]++
		}
	}
	slices.SortStableFunc(layers, func(a, b view.Layer) int { return cmp.Compare(policy.RankOf(a.Priority), policy.RankOf(b.Priority)) })
	rows := []line{headers("LAYER", "FAILED", "DEGRADED", "WAITING", "DEPLOYING", "STABILISING", "STABLE")}
	for _, l := range layers {
		row := line{cell(console.Plain, l.Name)}
		for _, state := range states {
			count := span{console.Faint, "-"}
			if n := counts[l.Name][state]; n > 0 {
				count = span{text: fmt.Sprint(n)}
			}
			row = append(row, count)
		}
		rows = append(rows, row)
	}
	return rows
}

// fleetRow says only what is true of every cluster of the group.
func (s Screen) fleetRow(group view.Group, qualified bool) line {
	c := group[0]
	name := c.Name
	if qualified {
		name = c.Namespace + "/" + name
	}
	if len(group) > 1 {
		name += fmt.Sprintf(" +%d", len(group)-1)
	}
	cause := group.Common(s.cause)
	if cause == "*" {
		cause = cmp.Or(group.Common(view.Cluster.Front), cause)
	}
	apps := group.Common(func(c view.Cluster) string { return progress(c.Deployed, c.Apps, c.Deleting) })
	return line{
		cell(console.Plain, name), marked(stateTones[c.State], state(c)), {text: s.leastAge(group)}, {text: group.Common(layerMarks)},
		{text: apps}, cell(console.Plain, cause),
	}
}

func (s Screen) cause(c view.Cluster) string {
	switch {
	case s.explainsBelow(c):
		return c.Cause.Subject() + " " + c.Cause.State
	case c.Cause != nil && !c.NeedsHelp() && !c.Cause.Until.IsZero():
		return c.Cause.Subject() + " " + c.Cause.State + ", " + s.until(*c.Cause)
	}
	return c.Gist()
}

func (s Screen) leastAge(group view.Group) string {
	least := s.age(slices.MaxFunc(group, func(a, b view.Cluster) int { return a.Since.Compare(b.Since) }).Since)
	if slices.ContainsFunc(group, func(c view.Cluster) bool { return s.age(c.Since) != least }) {
		return "≥" + least
	}
	return least
}

// explainsBelow reports whether a cluster's error gets lines of its own. Cut to its column, it would say little.
func (s Screen) explainsBelow(c view.Cluster) bool { return s.Columns > 0 && c.NeedsHelp() }

func layerMarks(c view.Cluster) string {
	var b strings.Builder
	for _, l := range c.Layers {
		b.WriteString(marks[l.Tone])
	}
	return b.String()
}

// FleetFacts states a fleet for a log. No fact changes merely because time passes.
func FleetFacts(f view.Fleet) []Fact {
	facts := make([]Fact, 0, len(f.Clusters))
	for _, c := range f.Clusters {
		name := "cluster " + c.Namespace + "/" + c.Name
		text := name + ": " + state(c)
		if c.NeedsHelp() {
			text += ": " + c.Gist()
		} else if front := c.Front(); front != "" {
			text += ": " + front
		}
		facts = append(facts, Fact{name, text})
	}
	return facts
}
