package importer

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/internal/manifest"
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
	units    []*unit
	byKey    map[unitKey]*unit
	byAlias  map[clusterName][]*unit
	problems manifest.Problems
}

func readOrder(set *manifest.Set, trust placement.Trust) *order {
	o := &order{named: map[term]*vertex{}, byKey: map[unitKey]*unit{}, byAlias: map[clusterName][]*unit{}}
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
	for _, alias := range slices.Compact([]string{app.Name, p.Release.Name, app.Spec.Name}) {
		key := clusterName{p.Cluster, alias}
		o.byAlias[key] = append(o.byAlias[key], u)
	}
}

// folderContents finds, for each Kustomization, the Apps and HelmReleases that were read from below its path.
// The innermost path has them.
func (o *order) folderContents(peers []manifest.Peer) map[*unit][]*unit {
	byPath := map[string][]*unit{}
	for _, peer := range peers {
		if peer.Kind == manifest.Kustomization {
			folder := path.Clean("/" + peer.Path)[1:]
			byPath[folder] = append(byPath[folder], o.byKey[unitKey{peer.Kind, peer.Key}])
		}
	}
	contents := map[*unit][]*unit{}
	for _, u := range o.units {
		if u.kind != manifest.Kustomization && len(byPath) > 0 {
			for _, owner := range innermost(byPath, u.At().File) {
				contents[owner] = append(contents[owner], u)
			}
		}
	}
	return contents
}

// innermost tries every run of a file's folders, since the repository's root may be any of them.
func innermost(byPath map[string][]*unit, file string) []*unit {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	folders := strings.Split(filepath.ToSlash(filepath.Dir(file)), "/")
	for end := len(folders); end > 1; end-- {
		for start := range end {
			if owners := byPath[strings.Join(folders[start:end], "/")]; owners != nil && folders[start] != "" {
				return owners
			}
		}
	}
	return nil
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

const dependsOn = "depends on"

func (o *order) followNeeds(u *unit, app manifest.App) {
	for _, need := range app.Needs() {
		needed := o.byAlias[clusterName{u.cluster, need.Name}]
		if release := o.byKey[unitKey{manifest.HelmRelease, types.NamespacedName{Namespace: app.Namespace, Name: need.Name}}]; needed == nil && release != nil {
			needed = []*unit{release}
		}
		for _, other := range needed {
			if other != u {
				u.vertex.follows(edge{other.end, 1, dependsOn, need.At})
			}
		}
		if needed == nil && !need.Alternative {
			o.followAbsent(u, need.Name, need.At)
		}
	}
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
