package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/manifest"
)

func (o *order) followDependsOn(u *unit) {
	if u.Kind == manifest.ResourceSet {
		return
	}
	for _, dependency := range u.DependsOn {
		key := manifest.PeerKey{Kind: u.Kind, Key: dependency.Key}
		if dependency.Conditional {
			o.problems.Warnf(dependency.At, "%s depends on %s by a readyExpr, which layers do not evaluate; they wait until it is ready", u, key)
		}
		switch other := o.byKey[key]; {
		case key.Key.Name == "":
			o.problems.Errorf(dependency.At, "%s %s: an entry of spec.dependsOn has no name", u.Kind, u.Key.Name)
		case other == nil:
			guess := o.absent(u, key.String(), key.Key.Name, dependency.At)
			guess.doubt = &doubt{guessedName, fmt.Sprintf("%s is not placed after %s: that name is taken by something that cannot come first", u, key)}
			u.vertex.follows(guess)
		case o.shareCluster(u, other, dependency.At):
			u.vertex.follows(other.after(dependsOn, dependency.At))
		}
	}
}

// shareCluster reports whether layers can keep any of a dependency, and warns unless they can keep all of it.
func (o *order) shareCluster(u, other *unit, at manifest.Position) bool {
	own, others := o.targets(u), o.targets(other)
	if len(own) == 0 || len(others) == 0 {
		return true
	}
	apart := len(own) + len(others)
	if maps.Copy(own, others); len(own) > 1 {
		o.problems.Warnf(at, "%s depends on %s, across the clusters %s; layers keep an order only within a cluster",
			u, other, strings.Join(slices.Sorted(maps.Keys(own)), ", "))
	}
	return len(own) < apart
}

// warnOfUnplaced names the objects that take part in an order, and that policies have no hold on.
func (o *order) warnOfUnplaced() {
	dependants := map[manifest.PeerKey][]string{}
	for _, u := range o.units {
		for _, dependency := range u.DependsOn {
			key := manifest.PeerKey{Kind: u.Kind, Key: dependency.Key}
			dependants[key] = append(dependants[key], u.Key.String())
		}
	}
	for _, u := range o.units {
		var dependencies []string
		for _, dependency := range u.DependsOn {
			dependencies = append(dependencies, dependency.Key.String())
		}
		var within []string
		if u.applier != nil && u.name != "" {
			within = []string{"within " + u.applier.Key.String()}
		}
		place := strings.Join(slices.Concat(within, phrase("after", dependencies), phrase("before", dependants[u.id()])), " or ")
		switch {
		case u.Kind == manifest.ApplicationSet, u.Kind == manifest.ResourceSet:
			o.problems.Warnf(u.At(), "%s generates its objects at run time, so they get no layer, and no wave, step or dependency of it is kept; "+
				"add the generated objects from the cluster to the input", u)
		case u.Kind != manifest.Kustomization, place == "":
		case u.name != "":
			o.problems.Warnf(u.At("spec", "path"), "the input lacks the path of %s; it is placed as %s, and nothing else that it holds is placed %s", u, u.name, place)
		case len(o.targets(u)) == 0:
			o.problems.Warnf(u.At(), "%s holds no HelmRelease or App, so layers cannot place it %s; keep that dependsOn", u, place)
		}
	}
}

func phrase(preposition string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{preposition + " " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")}
}

// warnOfOthers says, once for each tool, that its order covers objects which are no releases.
func (o *order) warnOfOthers(others []manifest.Other) {
	ordered := map[manifest.PeerKey]bool{}
	for _, u := range o.units {
		for _, dependency := range u.DependsOn {
			ordered[u.id()], ordered[manifest.PeerKey{Kind: u.Kind, Key: dependency.Key}] = true, true
		}
	}
	var waved, held []manifest.Other
	appliers := map[string]bool{}
	for _, other := range others {
		// A Kustomization with no release has a warning of its own.
		if u := o.byKey[other.Applier]; ordered[other.Applier] && u != nil && len(o.targets(u)) > 0 {
			held, appliers[other.Applier.Key.String()] = append(held, other), true
		} else if other.Waved {
			waved = append(waved, other)
		}
	}
	if held != nil {
		o.problems.Warnf(held[0].At, "layers order only releases, and not this %s or the other objects of the Kustomizations %s; keep their dependsOn for those",
			held[0].Kind, console.Some(slices.Sorted(maps.Keys(appliers)), 3))
	}
	if waved != nil {
		o.problems.Warnf(waved[0].At, "layers order only releases, and keep no sync wave of %s such as this %s", console.Count(len(waved), "other object"), waved[0].Kind)
	}
}

// warnOfNamespaces names the namespaces whose in-cluster HelmReleases must hold those of another.
func warnOfNamespaces(members []member, problems *manifest.Problems) {
	members = slices.DeleteFunc(slices.Clone(members), func(m member) bool { return m.unit.Kind != manifest.HelmRelease || m.unit.Cluster != "" })
	holding := map[string]bool{}
	for _, m := range members {
		if slices.ContainsFunc(members, func(later member) bool {
			return later.layer > m.layer && later.unit.Key.Namespace != m.unit.Key.Namespace
		}) {
			holding[m.unit.Key.Namespace] = true
		}
	}
	if len(holding) > 0 {
		problems.Warnf(manifest.Position{}, "the HelmReleases of %s hold those of other namespaces only if they are among the controller's --trusted-namespaces",
			console.Some(slices.Sorted(maps.Keys(holding)), 3))
	}
}
