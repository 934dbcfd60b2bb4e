package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// SyncWaveAnnotation orders objects under Argo CD.
const SyncWaveAnnotation = "argocd.argoproj.io/sync-wave"

// PeerKind is a kind by which another tool deploys something.
type PeerKind string

// The kinds of Peer. The last two generate objects at run time.
const (
	HelmRelease    PeerKind = "HelmRelease"
	Kustomization  PeerKind = "Kustomization"
	Application    PeerKind = "Application"
	ApplicationSet PeerKind = "ApplicationSet"
	ResourceSet    PeerKind = "ResourceSet"
)

var peerGroups = map[PeerKind]string{
	HelmRelease:    "helm.toolkit.fluxcd.io",
	Kustomization:  "kustomize.toolkit.fluxcd.io",
	Application:    "argoproj.io",
	ApplicationSet: "argoproj.io",
	ResourceSet:    "fluxcd.controlplane.io",
}

// peerKind returns "" for any other object.
func (s Source) peerKind() PeerKind {
	kind := PeerKind(s.root.textAt("kind"))
	if group, _, _ := strings.Cut(s.root.textAt("apiVersion"), "/"); group == "" || peerGroups[kind] != group {
		return ""
	}
	return kind
}

// PeerKey identifies a Peer.
type PeerKey struct {
	Kind PeerKind
	Key  types.NamespacedName
}

func (k PeerKey) String() string { return string(k.Kind) + " " + k.Key.String() }

// Peer is what one of Flux's or Argo CD's objects says about order.
type Peer struct {
	Source
	Kind PeerKind
	Key  types.NamespacedName
	// Cluster names the target, or is empty if the object deploys to the cluster that it is in.
	Cluster string
	// Release is the name of a HelmRelease's release.
	Release string
	// DependsOn is Flux's spec.dependsOn.
	DependsOn []Dependency
	// Waits is set if a Kustomization is ready only once all that it applies is. Checks lists what it waits for otherwise.
	Waits  bool
	Checks []PeerKey
	// Unread is set if a Kustomization or an Application applies a path whose objects are not known.
	Unread bool
	// SyncWave is Argo CD's annotation as it was written.
	SyncWave string
}

// Dependency is an entry of spec.dependsOn.
type Dependency struct {
	Key types.NamespacedName
	At  Position
	// Conditional is set if a readyExpr says when the dependency is met.
	Conditional bool
}

// readPeer takes only what it needs: checking other tools' objects is up to them.
func readPeer(source Source, namespace string) Peer {
	root, spec := source.root, source.root.get("spec")
	p := Peer{
		Source: source, Kind: source.peerKind(), Key: source.key(namespace),
		Waits: spec.textAt("wait") == "true", SyncWave: root.textAt("metadata", "annotations", SyncWaveAnnotation),
	}
	p.Unread = !source.followed && (p.Kind == Kustomization || p.Kind == Application && len(argoPaths(root)) > 0)
	p.Cluster = cmp.Or(
		root.textAt("metadata", "labels", appv1.ClusterLabel),
		strings.TrimSuffix(spec.textAt("kubeConfig", "secretRef", "name"), "-kubeconfig"),
		spec.textAt("destination", "name"),
		strings.TrimSuffix(spec.textAt("destination", "server"), "/"),
	)
	if p.Cluster == "in-cluster" || strings.HasPrefix(p.Cluster, "https://kubernetes.default.svc") {
		p.Cluster = ""
	}
	if p.Kind == HelmRelease {
		release := helmv2.HelmRelease{Spec: helmv2.HelmReleaseSpec{ReleaseName: spec.textAt("releaseName"), TargetNamespace: spec.textAt("targetNamespace")}}
		release.Name = p.Key.Name
		p.Release = release.GetReleaseName()
	}
	keyOf := func(entry *node) types.NamespacedName {
		return types.NamespacedName{Namespace: cmp.Or(entry.textAt("namespace"), p.Key.Namespace), Name: entry.textAt("name")}
	}
	for i, entry := range spec.get("dependsOn").entries() {
		p.DependsOn = append(p.DependsOn, Dependency{keyOf(entry), source.At("spec", "dependsOn", strconv.Itoa(i)), entry.textAt("readyExpr") != ""})
	}
	for _, entry := range spec.get("healthChecks").entries() {
		if kind := PeerKind(entry.textAt("kind")); !p.Waits && peerGroups[kind] != "" {
			p.Checks = append(p.Checks, PeerKey{kind, keyOf(entry)})
		}
	}
	return p
}

// Other is an object of any other kind.
type Other struct {
	At      Position
	Kind    string
	Applier PeerKey
	Waved   bool
}

func (r *reader) other(source Source, kind string) {
	other := Other{source.At(), kind, source.applier, source.root.textAt("metadata", "annotations", SyncWaveAnnotation) != ""}
	if kind != "" && (other.Waved || other.Applier.Kind == Kustomization) {
		r.Others = append(r.Others, other)
	}
}

// Applier returns the Kustomization or Application that applies the object: the one whose path led to it, else the
// one whose mark it bears, as objects from a cluster do. Argo CD's marks may leave the namespace empty.
func (s Source) Applier() PeerKey {
	labels := s.root.get("metadata", "labels")
	if s.applier.Kind != "" {
		return s.applier
	} else if name := labels.textAt("kustomize.toolkit.fluxcd.io/name"); name != "" {
		return PeerKey{Kustomization, types.NamespacedName{Namespace: labels.textAt("kustomize.toolkit.fluxcd.io/namespace"), Name: name}}
	}
	tracked, _, _ := strings.Cut(s.root.textAt("metadata", "annotations", "argocd.argoproj.io/tracking-id"), ":")
	key := types.NamespacedName{Name: cmp.Or(tracked, labels.textAt("argocd.argoproj.io/instance"), labels.textAt("app.kubernetes.io/instance"))}
	if namespace, name, ok := strings.Cut(key.Name, "_"); ok {
		key = types.NamespacedName{Namespace: namespace, Name: name}
	}
	return PeerKey{Application, key}
}

// peerTemplates returns those of the fields read that hold a template.
func peerTemplates(root *node) []*node {
	fields := []*node{
		root.get("metadata", "name"),
		root.get("metadata", "annotations", SyncWaveAnnotation),
	}
	for _, entry := range root.get("spec", "dependsOn").entries() {
		fields = append(fields, entry.get("name"))
	}
	return slices.DeleteFunc(fields, func(field *node) bool { return field == nil || templateIn(field) == "" })
}
