package inputs

import (
	"cmp"
	"slices"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/placement"
)

const clusterValuesSuffix = "-cluster-values"

// Merge positions, on the scale of ExtraConfig.Priority. An extra config comes before a level of the same number.
const (
	catalogPriority       = 0
	clusterValuesPriority = 1
	configPriority        = 50
	userConfigPriority    = 100
)

// reference is a values object and its merge position.
type reference struct {
	key      Key
	priority int32
}

// Keys returns every object that Of may look up for the App, other than those that its Catalog refers to.
func Keys(app *appv1.App, trust placement.Trust) []Key {
	where := placement.Of(app, trust)
	keys := []Key{clusterValues(app, where)}
	for _, namespace := range catalogNamespaces(app, trust) {
		keys = append(keys, Key{KindCatalog, namespace, app.Spec.Catalog})
	}
	for _, ref := range appReferences(app) {
		keys = append(keys, ref.key)
	}
	if !where.Local() {
		keys = append(keys, kubeConfig(where))
	}
	return keys
}

// CatalogKeys returns the objects that a Catalog refers to.
func CatalogKeys(catalog *appv1.Catalog) []Key {
	var keys []Key
	for _, ref := range catalogReferences(catalog) {
		keys = append(keys, ref.key)
	}
	if key, ok := Credentials(catalog); ok {
		keys = append(keys, key)
	}
	return keys
}

// Credentials returns the Secret that opens the Catalog's repositories, if it names one.
func Credentials(catalog *appv1.Catalog) (Key, bool) {
	ref := catalog.Spec.SecretRef
	if ref == nil || ref.Name == "" {
		return Key{}, false
	}
	return Key{KindSecret, catalog.Namespace, ref.Name}, true
}

// catalogNamespaces returns where the App's Catalog is sought, in order.
func catalogNamespaces(app *appv1.App, trust placement.Trust) []string {
	if app.Spec.CatalogNamespace != "" {
		return []string{app.Spec.CatalogNamespace}
	}
	namespaces := make([]string, 0, 4)
	for _, namespace := range [...]string{defaultNamespace, platformNamespace, trust.Namespace, app.Namespace} {
		if namespace != "" && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func catalogReferences(catalog *appv1.Catalog) []reference {
	return appendLevel(nil, catalog.Spec.Config, catalog.Namespace, catalogPriority)
}

// appReferences returns the values objects that the App names. A stable sort by priority gives the merge order.
func appReferences(app *appv1.App) []reference {
	var refs []reference
	for _, extra := range app.Spec.ExtraConfigs {
		if extra.Name == "" {
			continue
		}
		kind := KindConfigMap
		if extra.Kind == appv1.ExtraSecret {
			kind = KindSecret
		}
		key := Key{kind, cmp.Or(extra.Namespace, app.Namespace), extra.Name}
		refs = append(refs, reference{key, cmp.Or(extra.Priority, appv1.DefaultExtraConfigPriority)})
	}
	refs = appendLevel(refs, app.Spec.Config, app.Namespace, configPriority)
	return appendLevel(refs, app.Spec.UserConfig, app.Namespace, userConfigPriority)
}

func appendLevel(refs []reference, level appv1.ValuesConfig, namespace string, priority int32) []reference {
	if ref := level.ConfigMap; ref.IsSet() {
		refs = append(refs, reference{Key{KindConfigMap, cmp.Or(ref.Namespace, namespace), ref.Name}, priority})
	}
	if ref := level.Secret; ref.IsSet() {
		refs = append(refs, reference{Key{KindSecret, cmp.Or(ref.Namespace, namespace), ref.Name}, priority})
	}
	return refs
}

func clusterValues(app *appv1.App, where placement.Placement) Key {
	return Key{KindConfigMap, app.Namespace, where.Cluster.Name + clusterValuesSuffix}
}

func kubeConfig(where placement.Placement) Key {
	return Key{KindSecret, where.Cluster.Namespace, where.KubeConfigSecret}
}
