package inputs

import (
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Kind is a kind of object that an App is resolved from.
type Kind string

// The kinds of input.
const (
	KindCatalog   Kind = "Catalog"
	KindConfigMap Kind = "ConfigMap"
	KindSecret    Kind = "Secret"
)

// Key names an input.
type Key struct {
	Kind      Kind
	Namespace string
	Name      string
}

// Object returns the key without its kind.
func (k Key) Object() types.NamespacedName {
	return types.NamespacedName{Namespace: k.Namespace, Name: k.Name}
}

// Reference returns the key as a status holds it.
func (k Key) Reference() appv1.ObjectReference {
	return appv1.ObjectReference{Kind: string(k.Kind), Namespace: k.Namespace, Name: k.Name}
}

func (k Key) String() string { return string(k.Kind) + " " + k.Namespace + "/" + k.Name }

// Version is all that is known here of a ConfigMap or a Secret.
type Version struct {
	UID             types.UID
	ResourceVersion string
}

// Source looks inputs up. It never has to read the data of a ConfigMap or a Secret.
type Source interface {
	// Catalog returns the Catalog, which must not be modified, or nil.
	Catalog(key types.NamespacedName) *appv1.Catalog
	// Version returns the version of a ConfigMap or a Secret, and whether it exists.
	Version(key Key) (Version, bool)
}

// Static is a Source of objects that are at hand.
type Static struct {
	Catalogs map[types.NamespacedName]*appv1.Catalog
	Versions map[Key]Version
}

// Catalog implements Source.
func (s Static) Catalog(key types.NamespacedName) *appv1.Catalog { return s.Catalogs[key] }

// Version implements Source.
func (s Static) Version(key Key) (Version, bool) {
	version, ok := s.Versions[key]
	return version, ok
}
