package importer

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
)

// unit is an App, or an object of Flux or Argo CD.
type unit struct {
	// Peer has, for an App, no Kind.
	manifest.Peer
	cluster types.NamespacedName
	// name is what policies call the unit. It is empty if the unit only stands for what it holds.
	name string
	// subject is zero unless policies will place this very object.
	subject policy.Subject
	// synced is set for what is in wave 0 if it names no wave.
	synced bool

	applier *unit
	holds   []*unit
	// vertex is shared with the unit's counterparts on other clusters, or is a barrier if the unit has no name.
	vertex *vertex
	// end lies a layer after the unit and all that it holds. It is nil for a named unit that holds nothing.
	end *vertex
}

func (u *unit) id() manifest.PeerKey { return manifest.PeerKey{Kind: u.Kind, Key: u.Key} }

func (u *unit) String() string {
	if u.Kind == "" {
		return u.Key.Name
	}
	return u.id().String()
}

// after returns the edge that puts a vertex in a later layer than the unit and all that it holds.
func (u *unit) after(relation string, at manifest.Position) edge {
	if u.end == nil {
		return edge{to: u.vertex, gap: 1, relation: relation, at: at}
	}
	return edge{to: u.end, relation: relation, at: at}
}

// target names the unit's cluster alike for every kind.
func (u *unit) target() string {
	if u.cluster.Name == "" {
		return placement.InCluster
	}
	return u.cluster.Name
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
	// byKey has the first of the units of one key, which holds what any of them does.
	byKey map[manifest.PeerKey]*unit
	// byName finds Apps by their own name or their release's.
	byName, byChart map[clusterName][]*unit
	problems        manifest.Problems
}

func readOrder(set *manifest.Set, trust placement.Trust) *order {
	o := &order{
		named: map[term]*vertex{}, byKey: map[manifest.PeerKey]*unit{}, byName: map[clusterName][]*unit{}, byChart: map[clusterName][]*unit{},
	}
	for _, app := range set.Apps {
		o.addApp(app, placement.Requested(app.App, trust))
	}
	for _, peer := range set.Peers {
		o.addPeer(peer, set.ChartOf(peer))
	}
	o.findAppliers()
	o.assignVertices()

	for i, app := range set.Apps {
		o.followNeeds(o.units[i], app)
		o.followParent(o.units[i], app)
	}
	for _, u := range o.units {
		o.followApplier(u)
		o.followDependsOn(u)
	}
	o.warnOfUnplaced()
	o.followWaves()
	return o
}

func (o *order) add(u *unit) {
	o.units = append(o.units, u)
	if o.byKey[u.id()] == nil {
		o.byKey[u.id()] = u
	}
}

func (o *order) addApp(app manifest.App, p placement.Placement) {
	u := &unit{
		Peer: manifest.Peer{
			Source: app.Source, Key: types.NamespacedName{Namespace: app.Namespace, Name: app.Name}, SyncWave: app.Annotations[manifest.SyncWaveAnnotation],
		},
		cluster: p.Cluster, name: portableName(app.Name, p.Release.Name, app.Spec.Name, p.Cluster.Name),
		subject: policy.Subject{App: app.App, Release: p.Release.Name}, synced: true,
	}
	o.add(u)
	for _, name := range slices.Compact([]string{app.Name, p.Release.Name}) {
		key := clusterName{p.Cluster, name}
		o.byName[key] = append(o.byName[key], u)
	}
	chart := clusterName{p.Cluster, app.Spec.Name}
	o.byChart[chart] = append(o.byChart[chart], u)
}

func (o *order) addPeer(peer manifest.Peer, chart string) {
	u := &unit{Peer: peer, cluster: types.NamespacedName{Name: peer.Cluster}, synced: peer.Kind == manifest.Application}
	switch peer.Kind {
	case manifest.HelmRelease:
		u.name = portableName(peer.Key.Name, peer.Release, chart, peer.Cluster)
		// A term's name and namespace match a HelmRelease as they would this App.
		u.subject = policy.Subject{Release: peer.Release, App: &appv1.App{
			ObjectMeta: metav1.ObjectMeta{Namespace: peer.Key.Namespace, Name: peer.Key.Name}, Spec: appv1.AppSpec{Name: chart},
		}}
	case manifest.Application:
		u.name, _ = withoutCluster(peer.Key.Name, peer.Cluster)
	case manifest.Kustomization, manifest.ApplicationSet, manifest.ResourceSet:
	}
	o.add(u)
}

// assignVertices tells namesakes within one cluster apart by their namespaces.
func (o *order) assignVertices() {
	ambiguous := o.ambiguousNames()
	for _, u := range o.units {
		first := o.byKey[u.id()]
		switch {
		case u.name == "" && first.name == "" && first != u:
			u.vertex = first.vertex
		case u.name == "":
			u.vertex = o.barrier("the " + u.String())
		case ambiguous[u.name]:
			u.vertex = o.vertex(term{u.name, u.Key.Namespace})
		default:
			u.vertex = o.vertex(term{name: u.name})
		}
		if u.end = first.end; u.end == nil && (u.name == "" || len(first.holds) > 0) {
			u.end = o.barrier("the " + u.String())
			first.end = u.end
		}
		if u.end != nil {
			start := edge{to: u.vertex, relation: "begins with", at: u.At()}
			if u.name != "" {
				start.gap = 1
			}
			u.end.follows(start)
		}
	}
}

// ambiguousNames returns the names that would select something in two namespaces of one cluster.
func (o *order) ambiguousNames() map[string]bool {
	namespaces, ambiguous := map[clusterName]string{}, map[string]bool{}
	for _, u := range o.units {
		names := []string{u.name}
		if u.Kind == manifest.HelmRelease {
			names = append(names, u.Release, u.subject.App.Spec.Name)
		}
		for _, name := range names {
			key := clusterName{u.cluster, name}
			if other, seen := namespaces[key]; seen && other != u.Key.Namespace {
				ambiguous[name] = true
			}
			namespaces[key] = u.Key.Namespace
		}
	}
	return ambiguous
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
