// Package plan shows what the scheduler would make of some Apps and policies. It has no rules about layers of its
// own: it asks the scheduler, and adds where in the files each answer comes from.
package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// Plan is the layers of each cluster, and what is wrong with them.
type Plan struct {
	Clusters []Cluster
	// Moves is nil unless the plan was laid over a live cluster.
	Moves    []Move
	Problems manifest.Problems
}

// Cluster lists the layers that have Apps or expect some, earliest first.
type Cluster struct {
	Key    types.NamespacedName
	Layers []Layer
}

// Layer is a layer and its Apps, by name.
type Layer struct {
	*policy.Layer
	Apps []App
	// Windows names the ChangeWindows that cover it.
	Windows string
}

// App is a member of a layer.
type App struct {
	Key     types.NamespacedName
	Version string
	// Policy put the App in its layer. It is empty if none matches.
	Policy string
}

// Count returns the number of members of a kind on all clusters.
func (p *Plan) Count(kind member.Kind) (n int) {
	for _, cluster := range p.Clusters {
		for _, layer := range cluster.Layers {
			for _, app := range layer.Apps {
				if member.KindOf(app.Key.Name) == kind {
					n++
				}
			}
		}
	}
	return n
}

// Of plans a Set by itself.
func Of(set *manifest.Set, settings priorityv1.Settings) *Plan {
	return build(Expanded(set), fluxOf(nil, set), settings)
}

func build(set *manifest.Set, flux flux, settings priorityv1.Settings) *Plan {
	p := &Plan{Problems: slices.Clone(set.Problems)}
	if len(set.Apps)+len(set.Policies)+len(set.Windows)+len(set.AppSets)+len(flux.releases)+len(set.Problems) == 0 {
		p.Problems.Warnf(manifest.Position{}, "the input holds no App and no AppPriority")
	}
	for _, app := range set.Apps {
		checkVersion(app, &p.Problems)
		checkNulls(app, &p.Problems)
		checkHealthChecks(app, &p.Problems)
		checkPatches(app, &p.Problems)
		refusal := placement.Requested(app.App, snapshot.TrustOf(settings)).Refusal()
		if refusal != "" && !app.Faulty("metadata", "name") && (app.Spec.ReleaseName == "" || !app.Faulty("spec", "releaseName")) && !app.Faulty("spec", "namespace") {
			p.Problems.Errorf(app.At(), "App %s: %s", app.Name, refusal)
		}
	}

	r := newSimulation(set, flux, settings, &p.Problems)
	shadows := newShadows(r.world.Policies, r.policies)
	for _, compiled := range r.world.Policies {
		checkPolicy(r.policies[compiled.Name], compiled.Err, &p.Problems)
		r.checkStages(compiled, &p.Problems)
	}
	r.run()
	for _, key := range r.fleet.Clusters() {
		s := r.fleet.Snapshot(key, r.world)
		p.Clusters = append(p.Clusters, layOut(s, r.fleet.Apps(key)))
		shadows.observe(s, r.fleet.Apps(key))
		r.review(key)
	}
	shadows.report(&p.Problems)
	p.checkTenants(flux, r.fleet, r.platform)
	now := time.Now()
	p.checkCoverage(checkWindows(r.world.Windows, set.Windows, now, &p.Problems), set.Windows, now, &r.findings)
	p.Problems = append(p.Problems, r.findings.problems()...).Sorted()
	return p
}

// checkVersion leaves a version that is absent, or not a string, to the reader.
func checkVersion(app manifest.App, problems *manifest.Problems) {
	version, at := app.Spec.Version, app.At("spec", "version")
	if strings.TrimSpace(version) == "" {
		if !app.Faulty("spec", "version") {
			problems.Errorf(at, "App %s: spec.version is empty; name a chart version or a range", app.Name)
		}
		return
	}
	if _, err := semver.NewVersion(version); err != nil && !catalog.IsRange(version) && !app.Faulty("spec", "version") {
		problems.Warnf(at, "App %s: spec.version %q is neither a semantic version nor a range", app.Name, version)
	}
}

// checkNulls warns of the nulls in spec.values. To Helm one removes a default, but to kubectl's client-side apply it
// removes the key.
func checkNulls(app manifest.App, problems *manifest.Problems) {
	var walk func(values map[string]any, path []string)
	walk = func(values map[string]any, path []string) {
		for key, value := range values {
			at := append(slices.Clip(path), key)
			if nested, ok := value.(map[string]any); ok {
				walk(nested, at)
			} else if value == nil {
				problems.Warnf(app.At(at...), "App %s: kubectl apply drops the null at %s, and the chart's default then stays; "+
					"use kubectl apply --server-side, or put these values in a ConfigMap", app.Name, strings.Join(at, "."))
			}
		}
	}
	var values map[string]any
	if app.Spec.Values != nil && json.Unmarshal(app.Spec.Values.Raw, &values) == nil {
		walk(values, []string{"spec", "values"})
	}
}

// layOut takes the Apps in the order of the snapshot.
func layOut(s *scheduler.Snapshot, apps []*appv1.App) Cluster {
	layers := make([]Layer, len(s.Layers))
	for i := range s.Apps {
		app := &s.Apps[i]
		layers[app.Layer].Apps = append(layers[app.Layer].Apps, App{app.Key, apps[i].Spec.Version, app.Policy})
	}
	for i := range layers {
		layers[i].Layer, layers[i].Windows = &s.Layers[i], namesOf(s.Windows.ForLayer(&s.Layers[i]))
		slices.SortStableFunc(layers[i].Apps, func(a, b App) int { return cmp.Compare(a.Key.Name, b.Key.Name) })
	}
	return Cluster{s.Cluster, slices.DeleteFunc(layers, func(l Layer) bool {
		return len(l.Apps)+len(l.Expect.Apps)+len(l.Expect.HelmReleases)+len(l.Expect.Resources) == 0 && l.Expect.MinApps == 0
	})}
}
