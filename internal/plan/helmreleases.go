package plan

import (
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// flux is what the input, and the cluster if there is one, hold of Flux's.
type flux struct {
	releases map[types.NamespacedName]manifest.Release
	sources  map[ordered.SourceKey]*ordered.Source
	// labelled holds the namespaces whose HelmReleases are ordered. If it is nil, nothing tells, and all are taken to be.
	labelled sets.Set[string]
}

// fluxOf lays the Set over what is live, which may be nil.
func fluxOf(live *Live, set *manifest.Set) flux {
	f := flux{releases: map[types.NamespacedName]manifest.Release{}, sources: map[ordered.SourceKey]*ordered.Source{}, labelled: sets.New[string]()}
	var sources []client.Object
	if live != nil {
		sources, f.labelled = slices.Clone(live.Sources), sets.New(live.OrderedNamespaces...)
		for i := range live.HelmReleases {
			f.releases[keys.Of(&live.HelmReleases[i])] = manifest.Release{HelmRelease: &live.HelmReleases[i]}
		}
	}
	for _, release := range set.HelmReleases {
		f.releases[keys.Of(release)] = release
	}
	sources = slices.Concat(sources, convert(set.OCIRepositories, func(r manifest.OCIRepository) client.Object { return r.OCIRepository }),
		convert(set.HelmCharts, func(c manifest.HelmChart) client.Object { return c.HelmChart }))
	for _, object := range sources {
		f.sources[ordered.SourceOf(object).Key()] = ordered.SourceOf(object)
	}
	for _, namespace := range set.Namespaces {
		if namespace.Labels[ordered.NamespaceLabel] == "true" {
			f.labelled.Insert(namespace.Name)
		}
	}
	// Beside Apps, HelmReleases may be there only to be expected, or for no reason that concerns Strata.
	namesKind := slices.ContainsFunc(set.Policies, func(p manifest.Policy) bool {
		return slices.ContainsFunc(p.Spec.Match, func(t priorityv1.Term) bool { return member.Kind(t.Kind) == member.HelmRelease })
	})
	if live == nil && f.labelled.Len() == 0 && (len(set.Apps) == 0 || namesKind) {
		f.labelled = nil
	}
	return f
}

func (f flux) release(key types.NamespacedName) ordered.Release {
	return ordered.Of(f.releases[key].HelmRelease, func(key ordered.SourceKey) *ordered.Source { return f.sources[key] })
}

// members returns the Apps that stand for the ordered HelmReleases.
func (f flux) members(policies policy.Set, trust placement.Trust, problems *manifest.Problems) (members []manifest.App) {
	var unlabelled []manifest.App
	for _, key := range sortedKeys(f.releases) {
		r := f.release(key)
		app := manifest.App{App: r.App(), Source: f.releases[key].Source}
		where := placement.Requested(app.App, trust)
		layers := policies.For(where.Cluster.Name)
		layer, _ := layers.Place(policy.Subject{App: app.App, Release: where.Release.Name})
		switch {
		case ordered.Exempt(r.HelmRelease), r.DeletionTimestamp != nil:
		// An earlier layer can wait for it only if it is merely observed.
		case f.labelled == nil && isExpected(key, where.Cluster, layers[:layer]):
		case f.labelled == nil, f.labelled.Has(key.Namespace):
			members = append(members, app)
		case app.At().File != "" && len(layers[layer].Policies) > 0 && !isExpected(key, where.Cluster, layers):
			unlabelled = append(unlabelled, app)
		}
	}
	if f.labelled.Len() > 0 {
		warnOfSome(problems, unlabelled, "a policy matches %s, but only a namespace with the label "+ordered.NamespaceLabel+"=true has its HelmReleases ordered")
	}
	return members
}

func isExpected(key, cluster types.NamespacedName, layers policy.Layers) bool {
	return slices.ContainsFunc(layers, func(l policy.Layer) bool {
		return slices.ContainsFunc(l.Expect.HelmReleases, func(name string) bool {
			both := scheduler.ExpectedHelmReleases(cluster, name)
			return slices.Contains(both[:], key)
		})
	})
}

// warnOfSome gives one warning for all the HelmReleases, at the first. A repository can have hundreds alike.
func warnOfSome(problems *manifest.Problems, apps []manifest.App, format string) {
	if len(apps) > 0 {
		names := convert(apps, func(a manifest.App) string { return ordered.ObjectKey(keys.Of(a.App)).String() })
		problems.Warnf(apps[0].At(), format, console.Some(names, namesShown))
	}
}

// check warns of what Flux does in spite of the layers.
func (f flux) check(members []manifest.App, trust placement.Trust, problems *manifest.Problems) {
	var ranged, valuesFrom, sourceless, bundles, unheld []manifest.App
	releases := convert(members, func(app manifest.App) ordered.Release { return f.release(ordered.ObjectKey(keys.Of(app.App))) })
	for i, app := range members {
		r := releases[i]
		if r.Source != nil && !slices.ContainsFunc(releases, func(user ordered.Release) bool { return user.Source == r.Source && user.MayHoldSource(trust) }) {
			unheld = append(unheld, app)
		}
		if r.Revision() == "" {
			sourceless = append(sourceless, app)
		} else if r.Floats() {
			ranged = append(ranged, app)
		}
		if len(r.Spec.ValuesFrom) > 0 {
			valuesFrom = append(valuesFrom, app)
		}
		if placement.IsBundle(app.App) && (!r.GetInstall().DisableWait || !r.GetUpgrade().DisableWait) {
			bundles = append(bundles, app)
		}
	}
	warnOfSome(problems, ranged, "the version of %s can move with no edit, and Flux then upgrades in no order; name an exact version")
	warnOfSome(problems, valuesFrom, "an edit of a valuesFrom object of %s goes out in no order; give the object a new name with each edit, as kustomize's generators do")
	warnOfSome(problems, bundles, "Flux has the bundle %s wait for the HelmReleases and Apps that it holds, which may wait for its layer; set install.disableWait and upgrade.disableWait")
	warnOfSome(problems, unheld, "an edit of the source of %s goes out in no order, since only other, untrusted namespaces refer to it; give it the label "+ordered.NamespaceLabel+"=true")
	warnOfSome(problems, sourceless, "the source of %s is not in the input, so no policy can match by its chart's name")
}

// checkTenants finds what the HelmReleases of untrusted namespaces do to the order. Each such namespace is a cluster.
func (p *Plan) checkTenants(f flux, fleet *snapshot.Fleet, platform types.NamespacedName) {
	type place struct {
		cluster types.NamespacedName
		layer   *policy.Layer
	}
	places := map[types.NamespacedName]place{}
	for _, cluster := range p.Clusters {
		for _, layer := range cluster.Layers {
			for _, app := range layer.Apps {
				if member.IsHelmRelease(app.Key.Name) && cluster.Key.Name == placement.InCluster {
					places[app.Key] = place{cluster.Key, layer.Layer}
				}
			}
		}
	}
	early := sets.New[string]()
	for _, key := range sortedKeys(places) {
		own := places[key]
		for _, other := range places {
			if own.cluster != platform && other.cluster != own.cluster && other.layer.Rank > own.layer.Rank {
				early.Insert(key.Namespace)
			}
		}
		for _, needed := range ordered.DependsOn(fleet.Get(key)) {
			if other, ok := places[needed]; ok && own.cluster == platform && other.cluster != platform && other.layer.Rank > own.layer.Rank {
				p.Problems.Errorf(f.dependencyAt(key, needed), "deadlock: %s, in layer %s, has %s of the untrusted namespace %s in its dependsOn, which lies in the later layer %s",
					key.Name, own.layer.Name, needed.Name, needed.Namespace, other.layer.Name)
			}
		}
	}
	if early.Len() > 0 {
		p.Problems.Warnf(manifest.Position{}, "the HelmReleases of %s hold none in another namespace, although they lie in earlier layers; "+
			"for that, the controller and this command need them among --trusted-namespaces", console.Some(sets.List(early), namesShown))
	}
}

// dependencyAt returns the position of the entry in one member's dependsOn that names another.
func (f flux) dependencyAt(key, needed types.NamespacedName) manifest.Position {
	release := f.releases[ordered.ObjectKey(key)]
	i := slices.IndexFunc(release.Spec.DependsOn, func(d helmv2.DependencyReference) bool { return d.Name == member.ObjectName(needed.Name) })
	return release.At("spec", "dependsOn", strconv.Itoa(i))
}

// explainDependsOn reports and waives the HelmReleases that wait for a later layer.
func (h *halt) explainDependsOn() (progress bool) {
	for _, d := range h.result.Deadlocks {
		if !member.IsHelmRelease(d.App.Name) {
			continue
		}
		severity, end := severityIn(&h.snapshot.Layers[d.Layer])
		h.findings.add(severity, h.snapshot.Cluster, h.flux.dependencyAt(d.App, types.NamespacedName{Name: d.Needs}), "deadlock: %s%s", d, end)
		h.waive(h.byKey[d.App])
		progress = true
	}
	return progress
}

// explainCycle is for a halt with no other cause. HelmReleases that still wait for one another then wait in a circle.
func (h *halt) explainCycle() bool {
	i := slices.IndexFunc(h.result.Apps, func(d scheduler.Decision) bool { return d.Cause == scheduler.CauseDependency })
	if i < 0 {
		return false
	}
	var path []types.NamespacedName
	key := h.snapshot.Apps[i].Key
	for ; !slices.Contains(path, key); key = h.decisions[h.byKey[key]].Blockers[0].Key {
		if d := h.decisions[h.byKey[key]]; d == nil || d.Cause != scheduler.CauseDependency {
			return false
		}
		path = append(path, key)
	}
	cycle := slices.Concat(path[slices.Index(path, key):], []types.NamespacedName{key})
	names := convert(cycle, func(key types.NamespacedName) string { return key.Name })
	h.findings.add(manifest.Error, h.snapshot.Cluster, h.byKey[key].At("spec", "dependsOn"), "deadlock: dependsOn runs in a circle: %s", strings.Join(names, " -> "))
	h.waive(h.byKey[key])
	return true
}
