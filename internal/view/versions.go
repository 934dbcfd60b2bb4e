package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"strata.dev/strata/internal/counterpart"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/pkg/placement"
)

// Versions says which chart versions run where, and what is about to change.
type Versions struct {
	// Namespace is set if only that one is covered.
	Namespace string `json:"namespace,omitempty"`
	// Clusters holds NAMESPACE/NAME of each cluster that Apps speaks of, by name.
	Clusters []string `json:"clusters"`
	// Apps has those with trouble or outliers first.
	Apps []AppVersions `json:"apps"`
	// Limit says why this repeats the statuses. It is empty if the scheduler was asked about any cluster.
	Limit string `json:"limit,omitempty"`
}

// AppVersions is one App across clusters: all that have one release name and chart, as stages see them.
type AppVersions struct {
	Release string `json:"release"`
	Chart   string `json:"chart"`
	// Usual is the version that most clusters run. Of two that are as common, it is the newer.
	Usual string `json:"usual,omitempty"`
	// Groups has trouble first, then the outliers, and what is usual and settled last.
	Groups []VersionGroup `json:"groups"`
	// Promotions has an entry for each policy with stages under which an upgrade is pending.
	Promotions []Promotion `json:"promotions,omitempty"`
}

// VersionGroup is the clusters on which an App stands alike.
type VersionGroup struct {
	VersionState
	// Outlier is set if they run another version than the usual one.
	Outlier bool `json:"outlier,omitempty"`
	// Clusters holds NAMESPACE/NAME of each, by name.
	Clusters []string `json:"clusters"`
	// Apps has the App of each of Clusters, in that order. Unless a name was asked for it has only the first, to stay small.
	Apps []App `json:"apps"`
}

// Versions covers the Apps that lie in a namespace or on its clusters, or all if that is empty. A name narrows it to
// the Apps of that release or chart name, and to the App of that name with its counterparts.
func (m *Model) Versions(namespace, name string) Versions {
	v := Versions{Namespace: cmp.Or(namespace, m.objects.Namespace), Clusters: []string{}, Apps: []AppVersions{}}
	covered := func(a *app) bool {
		return namespace == "" || a.Namespace == namespace || a.layer.cluster.key.Namespace == namespace
	}
	clusters := map[*cluster]bool{}
	for key, all := range m.counterparts() {
		apps := slices.DeleteFunc(slices.Clone(all), func(a *app) bool { return !covered(a) })
		if !slices.ContainsFunc(apps, func(a *app) bool { return slices.Contains([]string{"", key.Release, key.Chart, a.Name}, name) }) {
			continue
		}
		for _, a := range apps {
			clusters[a.layer.cluster] = true
		}
		row := AppVersions{Release: key.Release, Chart: key.Chart, Usual: usualVersion(apps)}
		row.Groups = groupVersions(apps, row.Usual, name != "")
		// A trusted App of an earlier stage holds those of every namespace.
		row.Promotions = m.promotions(apps, slices.DeleteFunc(all, func(a *app) bool { return !covered(a) && !m.trusts(a) }))
		v.Apps = append(v.Apps, row)
	}
	slices.SortFunc(v.Apps, func(a, b AppVersions) int {
		return cmp.Or(a.Groups[0].rank()-b.Groups[0].rank(), cmp.Compare(a.Release, b.Release), cmp.Compare(a.Chart, b.Chart))
	})
	for _, key := range m.Clusters() {
		if c := m.cluster(key); clusters[c] {
			if v.Clusters = append(v.Clusters, key.String()); len(v.Clusters) == 1 || c.limit == "" {
				v.Limit = c.limit
			}
		}
	}
	return v
}

// counterparts returns every App, in the order of Clusters.
func (m *Model) counterparts() map[counterpart.Key][]*app {
	all := map[counterpart.Key][]*app{}
	for _, cluster := range m.Clusters() {
		trust, _ := m.Trust(cluster)
		for _, object := range m.AppsOf(cluster) {
			key := counterpart.Of(object, placement.Of(object, trust))
			all[key] = append(all[key], m.cluster(cluster).apps[keys.Of(object)])
		}
	}
	return all
}

func (m *Model) trusts(a *app) bool {
	trust, known := m.Trust(a.layer.cluster.key)
	return known && trust.Trusts(a.Namespace)
}

func usualVersion(apps []*app) (usual string) {
	counts := map[string]int{}
	for _, a := range apps {
		if running := a.runningVersion(); running != "" {
			counts[running]++
			if cmp.Or(counts[running]-counts[usual], compareVersions(running, usual)) > 0 {
				usual = running
			}
		}
	}
	return usual
}

func groupVersions(apps []*app, usual string, everyApp bool) (groups []VersionGroup) {
	index := map[VersionState]int{}
	for _, a := range apps {
		shown := a.describe()
		state := a.versionState(shown)
		i, seen := index[state]
		if !seen {
			i, index[state] = len(groups), len(groups)
			groups = append(groups, VersionGroup{VersionState: state, Outlier: state.Running != "" && state.Running != usual})
		}
		if groups[i].Clusters = append(groups[i].Clusters, a.layer.cluster.key.String()); everyApp || !seen {
			groups[i].Apps = append(groups[i].Apps, shown)
		}
	}
	slices.SortStableFunc(groups, func(a, b VersionGroup) int { return cmp.Or(a.rank()-b.rank(), len(a.Clusters)-len(b.Clusters)) })
	return groups
}

// rank puts the outliers between trouble and the other tones.
func (g VersionGroup) rank() int {
	switch {
	case g.Tone == ToneTrouble:
		return 0
	case g.Outlier:
		return 1
	}
	return 1 + g.Tone.rank()
}

// compareVersions puts what is no semantic version, such as a HelmRelease's range, before all that are.
func compareVersions(a, b string) int {
	x, errX := semver.NewVersion(a)
	y, errY := semver.NewVersion(b)
	switch {
	case errX == nil && errY == nil:
		return cmp.Or(x.Compare(y), strings.Compare(a, b))
	case errX == nil:
		return 1
	case errY == nil:
		return -1
	}
	return strings.Compare(a, b)
}
