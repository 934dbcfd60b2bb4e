package importer

import (
	"fmt"

	"strata.dev/strata/internal/manifest"
)

// The ranks of doubts. Not waiting for a nested Kustomization loses less than not waiting for a release.
const (
	heldRelease = iota
	heldApplier
	guessedName
)

// findAppliers links each unit to the Kustomization or Application that applies it.
func (o *order) findAppliers() {
	applications := map[string]*unit{}
	for _, u := range o.units {
		if u.Kind == manifest.Application {
			applications[u.Key.Name] = o.byKey[u.id()]
		}
	}
	for _, u := range o.units {
		key := u.Applier()
		applier := o.byKey[key]
		if key.Kind == manifest.Application && key.Key.Namespace == "" {
			applier = applications[key.Key.Name]
		}
		if applier != nil && applier.id() != u.id() {
			u.applier, applier.holds = applier, append(applier.holds, u)
			u.synced = u.synced || applier.Kind == manifest.Application
		}
	}
	for _, u := range o.units {
		// With nothing known of its contents, the best guess is one release of its own name.
		if u.Kind == manifest.Kustomization && u.Unread && len(o.byKey[u.id()].holds) == 0 {
			u.name, _ = withoutCluster(u.Key.Name, u.Cluster)
		}
	}
}

// followApplier puts a unit between the start and the end of its applier.
func (o *order) followApplier(u *unit) {
	for _, key := range u.Checks {
		if checked := o.byKey[key]; checked != nil && u.end != nil {
			u.end.follows(checked.after("checks", u.At("spec", "healthChecks")))
		}
	}
	if u.applier == nil {
		return
	}
	u.vertex.follows(edge{to: u.applier.vertex, relation: "is part of", at: u.At()})
	held := u.after("holds", u.At())
	if !u.applier.Waits {
		held.doubt = &doubt{heldRelease, fmt.Sprintf(
			"what comes after %s is not placed after %s, which it holds but does not wait for: that would close a cycle", u.applier, u)}
		if u.end != nil {
			held.doubt.rank = heldApplier
		}
	}
	u.applier.end.follows(held)
}

// targets returns the clusters of the named units among a unit and all that it holds.
func (o *order) targets(u *unit) map[string]bool {
	targets, seen := map[string]bool{}, map[*unit]bool{}
	for queue := []*unit{u}; len(queue) > 0; queue = queue[1:] {
		if queue[0].name != "" {
			targets[queue[0].target()] = true
		}
		if first := o.byKey[queue[0].id()]; !seen[first] {
			seen[first], queue = true, append(queue, first.holds...)
		}
	}
	return targets
}
