package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// SyncWaveAnnotation orders objects under Argo CD.
const SyncWaveAnnotation = "argocd.argoproj.io/sync-wave"

// PeerKind is a kind by which another tool deploys something.
type PeerKind string

// The kinds of Peer.
const (
	HelmRelease   PeerKind = "HelmRelease"
	Kustomization PeerKind = "Kustomization"
	Application   PeerKind = "Application"
)

var peerGroups = map[PeerKind]string{
	HelmRelease:   "helm.toolkit.fluxcd.io",
	Kustomization: "kustomize.toolkit.fluxcd.io",
	Application:   "argoproj.io",
}

// Peer is what one of Flux's or Argo CD's objects says about order.
type Peer struct {
	Source
	Kind PeerKind
	Key  types.NamespacedName
	// Cluster names the target, or is empty if the object deploys to the cluster that it is in.
	Cluster string
	// DependsOn is Flux's spec.dependsOn.
	DependsOn []types.NamespacedName
	// Path is the folder that a Kustomization applies.
	Path string
	// SyncWave is Argo CD's annotation as it was written.
	SyncWave string
}

// readPeer takes only what it needs: checking other tools' objects is up to them.
func readPeer(kind PeerKind, source Source, namespace string) Peer {
	root := source.root
	p := Peer{Source: source, Kind: kind, SyncWave: root.textAt("metadata", "annotations", SyncWaveAnnotation)}
	p.Key.Name = root.textAt("metadata", "name")
	p.Path = root.textAt("spec", "path")
	p.Key.Namespace = cmp.Or(root.textAt("metadata", "namespace"), namespace)
	p.Cluster = cmp.Or(
		root.textAt("metadata", "labels", appv1.ClusterLabel),
		strings.TrimSuffix(root.textAt("spec", "kubeConfig", "secretRef", "name"), "-kubeconfig"),
		root.textAt("spec", "destination", "name"),
	)
	// Argo CD has two ways to name its own cluster, and the other one is a URL.
	if p.Cluster == "in-cluster" {
		p.Cluster = ""
	}
	for _, entry := range root.get("spec", "dependsOn").entries() {
		p.DependsOn = append(p.DependsOn, types.NamespacedName{
			Namespace: cmp.Or(entry.textAt("namespace"), p.Key.Namespace),
			Name:      entry.textAt("name"),
		})
	}
	return p
}

// DependencyAt returns the position of an entry of DependsOn.
func (p Peer) DependencyAt(i int) Position { return p.At("spec", "dependsOn", strconv.Itoa(i)) }

// peerTemplate returns the first of the fields read that holds a template, or nil.
func peerTemplate(root *node) *node {
	fields := []*node{
		root.get("metadata", "name"),
		root.get("metadata", "annotations", SyncWaveAnnotation),
	}
	for _, entry := range root.get("spec", "dependsOn").entries() {
		fields = append(fields, entry.get("name"))
	}
	for _, field := range fields {
		if field != nil && templateIn(field) != "" {
			return field
		}
	}
	return nil
}
