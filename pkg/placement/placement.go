// Package placement works out, from an App alone, which cluster it belongs to and which release it claims.
package placement

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/glob"
	"strata.dev/strata/internal/member"
)

// InCluster is the name of the cluster that in-cluster Apps without the cluster label share.
const InCluster = "in-cluster"

const kubeConfigSuffix = "-kubeconfig"

// Trust says where Strata runs, and whose Apps act with its rights.
type Trust struct {
	// Namespace is Strata's own.
	Namespace string
	// Trusted holds globs of namespaces. Empty means Strata's own.
	Trusted []string
}

// Trusts reports whether Apps and Catalogs in the namespace are trusted.
func (t Trust) Trusts(namespace string) bool {
	if len(t.Trusted) == 0 {
		return namespace == t.Namespace
	}
	return glob.Index(t.Trusted, namespace) >= 0
}

// Platform returns the cluster of the trusted in-cluster Apps.
func (t Trust) Platform() types.NamespacedName {
	return types.NamespacedName{Namespace: t.Namespace, Name: InCluster}
}

// Placement is where an App's release goes.
type Placement struct {
	// Cluster is the key of the App's ClusterLayers.
	Cluster types.NamespacedName
	// KubeConfigSecret lies in the cluster's namespace. It is empty for an in-cluster App.
	KubeConfigSecret string
	// Release is the key of the Helm release on the target.
	Release types.NamespacedName
}

// Local reports whether the release goes to the cluster that Strata runs in.
func (p Placement) Local() bool { return p.KubeConfigSecret == "" }

// KubeConfig returns the key of the kubeconfig Secret.
func (p Placement) KubeConfig() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Cluster.Namespace, Name: p.KubeConfigSecret}
}

// Claim is equal for two Apps that name the same release through the same way into a cluster.
func (p Placement) Claim() string {
	if p.Local() {
		return p.Release.String()
	}
	return p.KubeConfig().String() + "/" + p.Release.String()
}

// Refusal says why no release can have this name or namespace, or returns "".
func (p Placement) Refusal() string {
	const maxReleaseName = 53 // Helm's limit.
	name, namespace := p.Release.Name, p.Release.Namespace
	switch {
	case len(name) > maxReleaseName:
		return fmt.Sprintf("the release name %s is longer than %d characters: give the App a shorter name, or set spec.releaseName", name, maxReleaseName)
	case !isPlainName(name) && len(validation.IsDNS1123Subdomain(name)) > 0:
		return fmt.Sprintf("the release name %q, which is the App's name less its cluster's, is not a valid name", name)
	case !isPlainName(namespace):
		return fmt.Sprintf("spec.namespace %q is not the name of a namespace", namespace)
	}
	return ""
}

// Of returns where the App's release is. That is where the App asks for it, unless the App was edited to
// point elsewhere after it got one: a release never moves.
func Of(app *appv1.App, trust Trust) Placement {
	requested := Requested(app, trust)
	if recorded, ok := Recorded(app); ok && Move(recorded, requested) != "" {
		// A tenant that may write its App's status must not enter, and so hold, someone else's cluster.
		if !trust.Trusts(app.Namespace) {
			recorded.Cluster.Namespace = app.Namespace
		}
		return recorded
	}
	return requested
}

// Requested returns the placement that the App's spec and labels ask for.
func Requested(app *appv1.App, trust Trust) Placement {
	label := app.Labels[appv1.ClusterLabel]
	p := Placement{Release: types.NamespacedName{Namespace: app.Spec.Namespace, Name: cmp.Or(app.Spec.ReleaseName, app.Name)}}
	p.Cluster.Namespace = app.Namespace

	if app.Spec.KubeConfig.InCluster {
		p.Cluster.Name = objectName(cmp.Or(label, InCluster))
		if label == "" && trust.Trusts(app.Namespace) {
			p.Cluster = trust.Platform()
		}
		return p
	}

	p.KubeConfigSecret = cmp.Or(label, app.Namespace) + kubeConfigSuffix
	if ref := app.Spec.KubeConfig.Secret; ref.IsSet() {
		p.KubeConfigSecret = ref.Name
		// An untrusted App that names another namespace's Secret is refused. It stays in its own
		// namespace meanwhile, or its refusal would hold the layers of someone else's cluster.
		if ref.Namespace != "" && trust.Trusts(app.Namespace) {
			p.Cluster.Namespace = ref.Namespace
		}
	}
	cluster := cmp.Or(label, strings.TrimSuffix(p.KubeConfigSecret, kubeConfigSuffix))
	p.Cluster.Name = objectName(cluster)
	if app.Spec.ReleaseName == "" && (label != "" || app.Namespace == cluster) {
		p.Release.Name = strings.TrimSuffix(strings.TrimPrefix(app.Name, cluster+"-"), "-"+cluster)
	}
	return p
}

// Recorded returns the placement in the App's status, if a revision has been admitted or adopted there. A HelmRelease
// is bound to none, since Flux moves its release.
func Recorded(app *appv1.App) (Placement, bool) {
	s := &app.Status
	return Placement{
		Cluster:          types.NamespacedName{Namespace: s.ClusterNamespace, Name: s.Cluster},
		KubeConfigSecret: s.KubeConfigSecret,
		Release:          types.NamespacedName{Namespace: app.Spec.Namespace, Name: s.ReleaseName},
	}, s.AdmittedRevision != "" && s.Cluster != "" && !member.IsHelmRelease(app.Name)
}

// Move describes how a release would have to move between two placements, or returns "" if it would not.
func Move(from, to Placement) string {
	switch {
	// A local cluster's namespace follows --trusted-namespaces, and a change of that flag moves nothing.
	case from.Cluster.Name != to.Cluster.Name, from.Local() != to.Local(), !from.Local() && from.Cluster != to.Cluster:
		return fmt.Sprintf("the cluster cannot change from %s to %s", from.Cluster, to.Cluster)
	case from.Release != to.Release:
		return fmt.Sprintf("the release name cannot change from %s to %s", from.Release.Name, to.Release.Name)
	}
	return ""
}

// IsBundle reports whether the App is in-cluster, carries the cluster label and installs into its own namespace.
func IsBundle(app *appv1.App) bool {
	return app.Spec.KubeConfig.InCluster && app.Labels[appv1.ClusterLabel] != "" && app.Spec.Namespace == app.Namespace
}

// objectName turns a cluster's name, which may be any label value, into the name of a ClusterLayers.
func objectName(cluster string) string {
	if isPlainName(cluster) || len(validation.IsDNS1123Subdomain(cluster)) == 0 {
		return cluster
	}
	plain := strings.Map(func(r rune) rune {
		if isLowerAlphanumeric(r) {
			return r
		}
		return '-'
	}, strings.ToLower(cluster))
	sum := sha256.Sum256([]byte(cluster))
	plain = plain[:min(len(plain), validation.DNS1123LabelMaxLength)]
	return strings.TrimLeft(plain+"-"+hex.EncodeToString(sum[:4]), "-")
}

// isPlainName spares the common case a regular expression: placement is computed for every App on every pass.
func isPlainName(name string) bool {
	return name != "" && len(name) <= validation.DNS1123LabelMaxLength && name[0] != '-' && name[len(name)-1] != '-' &&
		!strings.ContainsFunc(name, func(r rune) bool { return r != '-' && !isLowerAlphanumeric(r) })
}

func isLowerAlphanumeric(r rune) bool { return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' }
