package importer

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/manifest"
)

const dependsOn = "depends on"

func (o *order) followNeeds(u *unit, app manifest.App) {
	for _, need := range app.Needs() {
		needed := o.lookUp(u, need.Name)
		for _, other := range needed {
			u.vertex.follows(other.after(dependsOn, need.At))
		}
		switch other := o.byKey[manifest.PeerKey{Key: types.NamespacedName{Namespace: app.Namespace, Name: need.Name}}]; {
		case len(needed) > 0, need.Alternative:
		case other != nil && other.cluster != u.cluster:
			o.problems.Warnf(need.At, "%s depends on %s, which belongs to another cluster; layers cannot keep that order", app.Name, need.Name)
		default:
			u.vertex.follows(o.absent(u, need.Name, need.Name, need.At))
		}
	}
}

// lookUp returns the other units that an App may mean by a name. A chart's name counts only if nothing else has
// that name, or every other App of that chart would be taken for a dependency too.
func (o *order) lookUp(u *unit, name string) []*unit {
	release := o.byKey[manifest.PeerKey{Kind: manifest.HelmRelease, Key: types.NamespacedName{Namespace: u.Key.Namespace, Name: name}}]
	for _, found := range [][]*unit{o.byName[clusterName{u.cluster, name}], {release}, o.byChart[clusterName{u.cluster, name}]} {
		if found = slices.DeleteFunc(slices.Clone(found), func(other *unit) bool { return other == nil || other == u }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// absent keeps a place for a dependency that is not in the input. Matched by no policy, it would go last.
func (o *order) absent(u *unit, label, name string, at manifest.Position) edge {
	plain, _ := withoutCluster(name, u.cluster.Name)
	o.problems.Warnf(at, "%s depends on %s, which is not in the input; it is placed as %s, with no regard for dependencies of its own",
		u, label, plain)
	return edge{to: o.vertex(term{name: plain}), gap: 1, relation: dependsOn, at: at}
}

func (o *order) followParent(u *unit, app manifest.App) {
	key, ok := app.Parent()
	if !ok {
		return
	}
	const relation = "comes from the bundle"
	if parent := o.byKey[manifest.PeerKey{Key: key}]; parent != nil {
		u.synced = false
		if parent.cluster == u.cluster {
			u.vertex.follows(edge{to: parent.vertex, relation: relation, at: app.ParentAt()})
		}
		return
	}
	// A name made from the cluster's is a bundle's. Any other may be a tool's, such as "flux".
	if _, glob := withoutCluster(key.Name, u.cluster.Name); glob != key.Name {
		u.synced = false
		u.vertex.follows(edge{to: o.vertex(term{name: glob}), relation: relation, at: app.ParentAt()})
	}
}
