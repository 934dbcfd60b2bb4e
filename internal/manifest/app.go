package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/snapshot"
)

// The annotations by which Helm marks what a release holds.
const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Parent returns the key of the bundle that the App says it came from. Other tools put their own name in that
// label, so there need not be such a bundle.
func (a App) Parent() (types.NamespacedName, bool) {
	key := types.NamespacedName{
		Namespace: cmp.Or(a.Annotations[releaseNamespaceAnnotation], a.Namespace),
		Name:      cmp.Or(a.Annotations[releaseNameAnnotation], a.Labels[appv1.BundleLabel]),
	}
	return key, key.Name != "" && (key.Name != a.Name || key.Namespace != a.Namespace)
}

// ParentAt returns the position of what names the App's bundle.
func (a App) ParentAt() Position { return a.At("metadata", "labels", appv1.BundleLabel) }

// DependsOnAt returns the position of the depends-on annotation.
func (a App) DependsOnAt() Position {
	return a.At("metadata", "annotations", appv1.DependsOnAnnotation)
}

// Need is an App that another one asks for by name.
type Need struct {
	Name string
	At   Position
	// Annotated is set for an entry of the depends-on annotation, and Alternative for one of requiresOneOf.
	Annotated, Alternative bool
}

// Needs lists the entries of the depends-on annotation, requiresDeployed and requiresOneOf.
func (a App) Needs() []Need {
	var needs []Need
	for _, name := range snapshot.DependsOn(a.App) {
		needs = append(needs, Need{Name: name, At: a.DependsOnAt(), Annotated: true})
	}
	for i, entry := range a.Spec.Dependencies.RequiresDeployed {
		name, _, _ := strings.Cut(string(entry), "@")
		needs = append(needs, Need{Name: name, At: a.At("spec", "dependencies", "requiresDeployed", strconv.Itoa(i))})
	}
	for i, alternatives := range a.Spec.Dependencies.RequiresOneOf {
		for _, entry := range alternatives {
			name, _, _ := strings.Cut(string(entry), "@")
			needs = append(needs, Need{Name: name, At: a.At("spec", "dependencies", "requiresOneOf", strconv.Itoa(i)), Alternative: true})
		}
	}
	return needs
}
