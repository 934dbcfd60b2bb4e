package importer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/manifest"
)

const dependsOn = "depends on"

func (o *order) followNeeds(u *unit, app manifest.App) {
	for _, need := range app.Needs() {
		needed := o.lookUp(u, need.Name)
		for _, other := range needed {
			u.vertex.follows(edge{other.end, 1, dependsOn, need.At})
		}
		switch other := o.byKey[unitKey{key: types.NamespacedName{Namespace: app.Namespace, Name: need.Name}}]; {
		case len(needed) > 0, need.Alternative:
		case other != nil && other.cluster != u.cluster:
			o.problems.Warnf(need.At, "%s depends on %s, which belongs to another cluster; layers cannot keep that order", app.Name, need.Name)
		default:
			o.followAbsent(u, need.Name, need.At)
		}
	}
}

// lookUp returns the other units that an App may mean by a name. A chart's name counts only if nothing else has
// that name, or every other App of that chart would be taken for a dependency too.
func (o *order) lookUp(u *unit, name string) []*unit {
	release := o.byKey[unitKey{manifest.HelmRelease, types.NamespacedName{Namespace: u.key.Namespace, Name: name}}]
	for _, found := range [][]*unit{o.byName[clusterName{u.cluster, name}], {release}, o.byChart[clusterName{u.cluster, name}]} {
		if found = slices.DeleteFunc(slices.Clone(found), func(other *unit) bool { return other == nil || other == u }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// followAbsent keeps a place for a dependency that is not in the input. Matched by no policy, it would go last.
func (o *order) followAbsent(u *unit, name string, at manifest.Position) {
	plain, _ := withoutCluster(name, u.cluster.Name)
	o.problems.Warnf(at, "%s depends on %s, which is not in the input; it is placed as %s, with no regard for dependencies of its own",
		u.key.Name, name, plain)
	u.vertex.follows(edge{o.vertex(term{name: plain}), 1, dependsOn, at})
}

func (o *order) followParent(u *unit, app manifest.App) {
	key, ok := app.Parent()
	if !ok {
		return
	}
	const relation = "comes from the bundle"
	if parent := o.byKey[unitKey{key: key}]; parent != nil {
		u.synced = false
		if parent.cluster == u.cluster {
			u.vertex.follows(edge{parent.vertex, 0, relation, app.ParentAt()})
		}
		return
	}
	// A name made from the cluster's is a bundle's. Any other may be a tool's, such as "flux".
	if _, glob := withoutCluster(key.Name, u.cluster.Name); glob != key.Name {
		u.synced = false
		u.vertex.follows(edge{o.vertex(term{name: glob}), 0, relation, app.ParentAt()})
	}
}

func (o *order) followDependsOn(u *unit, peer manifest.Peer) {
	for i, key := range peer.DependsOn {
		switch other := o.byKey[unitKey{peer.Kind, key}]; {
		case key.Name == "":
			o.problems.Errorf(peer.DependencyAt(i), "%s %s: an entry of spec.dependsOn has no name", peer.Kind, peer.Key.Name)
		case other == nil:
			o.followAbsent(u, key.Name, peer.DependencyAt(i))
		default:
			u.vertex.follows(edge{other.end, 1, dependsOn, peer.DependencyAt(i)})
		}
	}
}

// followWaves orders each cluster's sync waves. As in Argo CD, what names no wave is in wave 0.
func (o *order) followWaves() {
	var clusters []types.NamespacedName
	waves := map[types.NamespacedName]map[int][]*unit{}
	for _, u := range o.units {
		if u.wave == "" && !u.synced {
			continue
		}
		wave, err := strconv.Atoi(u.wave)
		if err != nil && u.wave != "" {
			o.problems.Errorf(u.waveAt(), "%s: the sync wave must be a whole number, not %q", u.key.Name, u.wave)
			continue
		}
		if waves[u.cluster] == nil {
			waves[u.cluster], clusters = map[int][]*unit{}, append(clusters, u.cluster)
		}
		waves[u.cluster][wave] = append(waves[u.cluster][wave], u)
	}
	for _, cluster := range clusters {
		numbers := slices.Sorted(maps.Keys(waves[cluster]))
		for i, number := range numbers[:len(numbers)-1] {
			end := o.barrier(fmt.Sprintf("sync wave %d", number))
			for _, u := range waves[cluster][number] {
				end.follows(edge{u.end, 0, "holds", u.waveAt()})
			}
			for _, u := range waves[cluster][numbers[i+1]] {
				u.vertex.follows(edge{end, 1, "comes after", u.waveAt()})
			}
		}
	}
}

func (u *unit) waveAt() manifest.Position {
	return u.At("metadata", "annotations", manifest.SyncWaveAnnotation)
}
