package scheduler

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/member"
)

// unmetExpectations lists what the layer's policies, and AppSets, ask for beyond its present members.
func (p *pass) unmetExpectations(layer int) (lacking []Blocker) {
	l := &p.Layers[layer]
	if l.Err != nil {
		lacking = append(lacking, Blocker{Kind: BlockerPolicy, Detail: l.Err.Error()})
	}
	lacking = append(lacking, p.unwritten(layer, false)...)
	for _, name := range l.Expect.Apps {
		switch i, found := p.earliest(name); {
		case !found && slices.ContainsFunc(p.names[name], func(i int) bool { return p.Apps[i].Deleting }):
			lacking = append(lacking, missing(name, "expected, but is being deleted"))
		case !found:
			lacking = append(lacking, missing(name, "expected, but does not exist"))
		case p.Apps[i].Layer > layer:
			lacking = append(lacking, p.misplaced(i))
		}
	}
	for _, name := range l.Expect.HelmReleases {
		release, key := p.expectedHelmRelease(name)
		switch i, isMember := p.expectedMember(name); {
		case isMember && p.Apps[i].Layer > layer:
			lacking = append(lacking, p.misplaced(i))
		case isMember:
		case key.Namespace == "":
			lacking = append(lacking, Blocker{Kind: BlockerHelmRelease, Key: key, Detail: "expected, but does not exist"})
		case !release.Ready:
			lacking = append(lacking, Blocker{Kind: BlockerHelmRelease, Key: key, Detail: "not Ready"})
		}
	}
	for _, resource := range l.Expect.Resources {
		if problem, _ := p.answer(layer, resource); problem != "" {
			lacking = append(lacking, resourceBlocker(resource, "expected, but "+problem))
		}
	}
	if have := len(p.members[layer]); have < int(l.Expect.MinApps) {
		detail := fmt.Sprintf("only %d of the %d expected Apps exist", have, l.Expect.MinApps)
		lacking = append(lacking, Blocker{Kind: BlockerMinApps, Detail: detail})
	}
	return lacking
}

// unwritten lists the layer's Apps that an AppSet has yet to update, if they exist, or else to create.
func (p *pass) unwritten(layer int, exists bool) (owed []Blocker) {
	for _, u := range p.Unwritten {
		if u.Layer == layer && u.Exists == exists {
			owed = append(owed, Blocker{Kind: BlockerUnwritten, Key: u.Key, Detail: u.Detail, Reason: u.Reason})
		}
	}
	return owed
}

// uncertain lists what holds the layer's gate without restarting its delay, since it may turn out to change nothing.
func (p *pass) uncertain(layer int) []Blocker {
	return append(p.unwritten(layer, true), p.unanswered(layer)...)
}

func (p *pass) misplaced(i int) Blocker {
	return Blocker{Kind: BlockerMisplaced, Key: p.Apps[i].Key, Detail: "expected, but lies in the later layer " + p.Layers[p.Apps[i].Layer].Name}
}

// ExpectedHelmReleases returns the keys that an entry of expect.helmReleases may stand for, the more specific first:
// clusters can share a namespace.
func ExpectedHelmReleases(cluster types.NamespacedName, name string) [2]types.NamespacedName {
	return [2]types.NamespacedName{
		{Namespace: cluster.Namespace, Name: cluster.Name + "-" + name},
		{Namespace: cluster.Namespace, Name: name},
	}
}

// expectedMember finds an expected HelmRelease that is ordered, in whichever namespace. It counts as any member does.
func (p *pass) expectedMember(name string) (app int, found bool) {
	for _, key := range ExpectedHelmReleases(p.Cluster, name) {
		if i, found := p.earliest(member.HelmReleasePrefix + key.Name); found {
			return i, true
		}
	}
	return 0, false
}

// expectedHelmRelease finds an expected HelmRelease. The key has no namespace if there is none.
func (p *pass) expectedHelmRelease(name string) (HelmRelease, types.NamespacedName) {
	for _, key := range ExpectedHelmReleases(p.Cluster, name) {
		if release, ok := p.HelmReleases[key]; ok {
			return release, key
		}
	}
	return HelmRelease{}, types.NamespacedName{Name: name}
}
