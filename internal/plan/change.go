package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/patches"
	"strata.dev/strata/internal/window"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/snapshot"
)

func checkPatches(app manifest.App, problems *manifest.Problems) {
	for i, patch := range app.Spec.Patches {
		path := []string{"spec", "patches", strconv.Itoa(i), "patch"}
		if err := patches.Validate(patch); err != nil && !app.Faulty(path...) {
			problems.Errorf(app.At(path...), "App %s: spec.patches[%d]: %v", app.Name, i, err)
		}
	}
}

// checkStages warns of a stage that would prove nothing. With no cluster in the input, that cannot be told.
func (r *simulation) checkStages(p *policy.Policy, problems *manifest.Problems) {
	source := r.policies[p.Name]
	stages := ptr.Deref(source.Spec.Strategy.Stages, nil)
	if len(r.apps) == 0 || p.Err != nil || len(stages) == 0 {
		return
	}
	// namespaces holds those of each stage's Apps, and whether each is trusted.
	namespaces := make([]map[string]bool, len(stages)+1)
	for i := range namespaces {
		namespaces[i] = map[string]bool{}
	}
	for cluster, apps := range r.apps {
		if !p.AppliesTo(cluster.Name) {
			continue
		}
		for _, a := range apps {
			namespaces[p.StageOf(cluster.Name)][a.Namespace] = snapshot.TrustOf(r.world.Settings).Trusts(a.Namespace)
		}
	}
	for i := range stages {
		at := source.At("spec", "strategy", "stages", strconv.Itoa(i))
		if len(namespaces[i]) == 0 {
			problems.Warnf(at, "policy %s: strategy.stages[%d] matches no cluster that an earlier stage does not, so later stages do not wait for it", p.Name, i)
		}
		for _, namespace := range slices.Sorted(maps.Keys(namespaces[i])) {
			elsewhere := func(later map[string]bool) bool {
				_, same := later[namespace]
				return len(later) > 1 || len(later) == 1 && !same
			}
			if !namespaces[i][namespace] && slices.ContainsFunc(namespaces[i+1:], elsewhere) {
				problems.Warnf(at, "policy %s: the Apps of strategy.stages[%d] in %s hold no other namespace, because it is not among --trusted-namespaces",
					p.Name, i, namespace)
			}
		}
	}
}

// checkWindows reports each window that is closed for good by itself, and returns the others.
func checkWindows(all window.Set, sources []manifest.Window, now time.Time, problems *manifest.Problems) (opening window.Set) {
	for _, w := range all {
		at := sources[slices.IndexFunc(sources, func(source manifest.Window) bool { return source.Name == w.Name })].At("spec")
		switch {
		case w.Err != nil:
			problems.Errorf(at, "ChangeWindow %s cannot be read, and holds all that it covers: %v", w.Name, w.Err)
		case neverOpens(window.Set{w}, now):
			problems.Warnf(at, "ChangeWindow %s never opens, and holds all that it covers", w.Name)
		default:
			opening = append(opening, w)
		}
	}
	return opening
}

func neverOpens(windows window.Set, now time.Time) bool {
	state := windows.At(now)
	return state.ClosedBy != "" && state.Opens.IsZero()
}

// checkCoverage warns of windows that cover nothing, and of those that cover one layer and are never open together.
func (p *Plan) checkCoverage(opening window.Set, sources []manifest.Window, now time.Time, found *findings) {
	used, never := map[string]bool{}, map[string]bool{}
	for _, cluster := range p.Clusters {
		for _, layer := range cluster.Layers {
			set := opening.ForCluster(cluster.Key.Name).ForLayer(layer.Layer)
			names := namesOf(set)
			for _, w := range set {
				used[w.Name] = true
			}
			if _, known := never[names]; !known {
				never[names] = neverOpens(set, now)
			}
			if never[names] {
				found.add(manifest.Warning, cluster.Key, manifest.Position{}, "layer %s is never upgraded: the ChangeWindows %s are never open together", layer.Name, names)
			}
		}
	}
	for _, source := range sources {
		if len(p.Clusters) > 0 && !used[source.Name] && slices.ContainsFunc(opening, func(w *window.Window) bool { return w.Name == source.Name }) {
			p.Problems.Warnf(source.At("spec"), "ChangeWindow %s covers no layer of any cluster", source.Name)
		}
	}
}

func namesOf(set window.Set) string {
	return strings.Join(convert(set, func(w *window.Window) string { return w.Name }), ", ")
}
