package inputs

import (
	"fmt"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/placement"
)

// The namespaces whose Catalogs the app platform offers to everyone.
const (
	defaultNamespace  = "default"
	platformNamespace = "giantswarm"
)

// isPublic reports whether every App may use the namespace's Catalogs, and they may refer to any namespace.
func isPublic(namespace string, trust placement.Trust) bool {
	return namespace == defaultNamespace || namespace == platformNamespace || trust.Trusts(namespace)
}

// MayUseCatalog reports whether the App may use a Catalog in the given namespace. Strata's own is among those
// where Catalogs are sought, even if --trusted-namespaces leaves it out.
func MayUseCatalog(app *appv1.App, namespace string, trust placement.Trust) bool {
	return namespace == app.Namespace || namespace == trust.Namespace || isPublic(namespace, trust) || trust.Trusts(app.Namespace)
}

// refuseApp says why the App's references are not allowed, or returns "". It looks nothing up, so that a
// refusal does not even tell whether another namespace's object exists.
func refuseApp(app *appv1.App, refs []reference, trust placement.Trust) string {
	if trust.Trusts(app.Namespace) {
		return ""
	}
	if namespace := app.Spec.CatalogNamespace; namespace != "" && !MayUseCatalog(app, namespace, trust) {
		return fmt.Sprintf("%s is refused: an App outside the trusted namespaces may use only Catalogs in its own namespace, "+
			"in %s, in %s and in the trusted namespaces", Key{KindCatalog, namespace, app.Spec.Catalog}, defaultNamespace, platformNamespace)
	}
	key, found := firstForeign(refs, app.Namespace)
	if ref := app.Spec.KubeConfig.Secret; !app.Spec.KubeConfig.InCluster && ref.IsSet() && ref.Namespace != "" && ref.Namespace != app.Namespace {
		key, found = Key{KindSecret, ref.Namespace, ref.Name}, true
	}
	if !found {
		return ""
	}
	return fmt.Sprintf("%s is refused: an App outside the trusted namespaces may refer only to its own namespace; "+
		"copy the object to %s, or add that namespace to --trusted-namespaces", key, app.Namespace)
}

// refuseCatalog says why the Catalog's references are not allowed, or returns "".
func refuseCatalog(catalog *appv1.Catalog, refs []reference, trust placement.Trust) string {
	key, found := firstForeign(refs, catalog.Namespace)
	if !found || isPublic(catalog.Namespace, trust) {
		return ""
	}
	return fmt.Sprintf("%s is refused: Catalog %s/%s lies outside the trusted namespaces and may refer only to its own namespace",
		key, catalog.Namespace, catalog.Name)
}

func firstForeign(refs []reference, namespace string) (Key, bool) {
	for _, ref := range refs {
		if ref.key.Namespace != namespace {
			return ref.key, true
		}
	}
	return Key{}, false
}
