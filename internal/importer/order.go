package importer

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/placement"
)

// unit is an App, or an object of another tool that is to become an App of the same name.
type unit struct {
	manifest.Source
	// kind is empty for an App.
	kind    manifest.PeerKind
	key     types.NamespacedName
	cluster types.NamespacedName
	name    string
	wave    string
	// synced is unset for what Argo CD does not apply itself.
	synced bool
	// vertex is shared with the unit's counterparts on other clusters. A Kustomization that stands for the objects
	// in its folder has barriers instead: vertex before them, end after them.
	vertex, end *vertex
}

type unitKey struct {
	kind manifest.PeerKind
	key  types.NamespacedName
}

type clusterName struct {
	cluster types.NamespacedName
	name    string
}

// order is the graph of what the input says about order.
type order struct {
	vertices []*vertex
	named    map[term]*vertex
	// units starts with the Set's Apps, and goes on with its Peers.
	units []*unit
	byKey map[unitKey]*unit
	// byName finds Apps by their own name or their release's.
	byName, byChart map[clusterName][]*unit
	problems        manifest.Problems
}

func readOrder(set *manifest.Set, trust placement.Trust) *order {
	o := &order{
		named: map[term]*vertex{}, byKey: map[unitKey]*unit{}, byName: map[clusterName][]*unit{}, byChart: map[clusterName][]*unit{},
	}
	for _, app := range set.Apps {
		o.addApp(app, placement.Requested(app.App, trust))
	}
	for _, peer := range set.Peers {
		name, _ := withoutCluster(peer.Key.Name, peer.Cluster)
		o.add(&unit{
			Source: peer.Source, kind: peer.Kind, key: peer.Key, cluster: types.NamespacedName{Name: peer.Cluster},
			name: name, wave: peer.SyncWave, synced: true,
		})
	}
	contents := o.folderContents(set.Peers)
	o.assignVertices(contents)

	for i, app := range set.Apps {
		o.followNeeds(o.units[i], app)
		o.followParent(o.units[i], app)
	}
	for i, peer := range set.Peers {
		o.followDependsOn(o.units[len(set.Apps)+i], peer)
	}
	o.followWaves()
	return o
}

func (o *order) add(u *unit) {
	o.units = append(o.units, u)
	o.byKey[unitKey{u.kind, u.key}] = u
}

func (o *order) addApp(app manifest.App, p placement.Placement) {
	u := &unit{
		Source: app.Source, key: types.NamespacedName{Namespace: app.Namespace, Name: app.Name}, cluster: p.Cluster,
		name: portableName(app.Name, p.Release.Name, app.Spec.Name, p.Cluster.Name),
		wave: app.Annotations[manifest.SyncWaveAnnotation], synced: true,
	}
	o.add(u)
	for _, name := range slices.Compact([]string{app.Name, p.Release.Name}) {
		key := clusterName{p.Cluster, name}
		o.byName[key] = append(o.byName[key], u)
	}
	chart := clusterName{p.Cluster, app.Spec.Name}
	o.byChart[chart] = append(o.byChart[chart], u)
}

// assignVertices tells namesakes within one cluster apart by their namespaces.
func (o *order) assignVertices(contents map[*unit][]*unit) {
	namespaces, ambiguous := map[clusterName]string{}, map[string]bool{}
	for _, u := range o.units {
		if key := (clusterName{u.cluster, u.name}); contents[u] == nil {
			if other, seen := namespaces[key]; seen && other != u.key.Namespace {
				ambiguous[u.name] = true
			}
			namespaces[key] = u.key.Namespace
		}
	}
	for _, u := range o.units {
		switch {
		case contents[u] != nil:
			label := "the Kustomization " + u.key.Name
			u.vertex, u.end = o.barrier(label), o.barrier(label)
			continue
		case ambiguous[u.name]:
			u.vertex = o.vertex(term{u.name, u.key.Namespace})
		default:
			u.vertex = o.vertex(term{name: u.name})
		}
		u.end = u.vertex
	}
	for _, owner := range o.units {
		for _, u := range contents[owner] {
			u.vertex.follows(edge{owner.vertex, 0, "is part of", u.At()})
			owner.end.follows(edge{u.vertex, 0, "holds", u.At()})
		}
	}
}

func (o *order) vertex(t term) *vertex {
	if o.named[t] == nil {
		o.named[t] = o.barrier(t.String())
		o.named[t].term = t
	}
	return o.named[t]
}

func (o *order) barrier(label string) *vertex {
	v := &vertex{label: label}
	o.vertices = append(o.vertices, v)
	return v
}

func (v *vertex) follows(e edge) { v.after = append(v.after, e) }
