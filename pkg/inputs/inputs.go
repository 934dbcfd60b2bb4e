// Package inputs works out which Catalog, ConfigMaps and Secrets an App is resolved from, and digests their versions.
//
// Editing one of them bumps no App's generation. The deployer therefore records the digest that it resolved,
// and the scheduler, which computes the same digest from metadata alone, can tell when that record is out of date.
package inputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/placement"
)

const digestBytes = 10

// Object is a ConfigMap or a Secret at the version that was digested.
type Object struct {
	Key     Key
	Version Version
}

// Problem says why an App cannot be resolved from its inputs. The App is then Invalid.
type Problem struct {
	Message string
	// State is the app platform's word for the problem.
	State appv1.ReleaseState
	// Missing is set if an object does not exist, as opposed to being refused.
	Missing bool
	// Object is the ConfigMap or Secret that does not exist, and Content what it should hold.
	Object  Key
	Content appv1.Content
}

// Set is what an App is resolved from.
type Set struct {
	// Catalog must not be modified. It is nil only if there is a Problem.
	Catalog *appv1.Catalog
	// Values are in merge order, later ones winning: all ConfigMaps, then all Secrets.
	Values []Object
	// ClusterValues is the one among Values that is there although nothing refers to it, if any.
	ClusterValues Key
	// Credentials is the Catalog's Secret, if it has one.
	Credentials *Object
	// KubeConfig is nil in-cluster, and while the Secret does not exist, which is a wait and no Problem.
	KubeConfig *Object
	// Problem is the first that was found. The other fields may then be incomplete.
	Problem *Problem
	// Digest changes whenever the App, at one generation, might resolve to something else.
	Digest string
}

// Of returns the App's inputs as the source shows them.
func Of(app *appv1.App, trust placement.Trust, source Source) Set {
	var set Set
	where := placement.Of(app, trust)
	if !where.Local() {
		if version, ok := source.Version(kubeConfig(where)); ok {
			set.KubeConfig = &Object{kubeConfig(where), version}
		}
	}
	// Flux reads a HelmRelease's chart and values.
	if !ordered.Is(app) {
		set.Problem = set.gather(app, where, trust, source)
	}
	set.Digest = set.digest(app, trust)
	return set
}

func (s *Set) gather(app *appv1.App, where placement.Placement, trust placement.Trust, source Source) *Problem {
	refs := appReferences(app)
	if refusal := refuseApp(app, refs, trust); refusal != "" {
		return &Problem{Message: refusal, State: appv1.ReleaseResourceNotFound}
	}
	namespaces := catalogNamespaces(app, trust)
	if s.Catalog = findCatalog(app.Spec.Catalog, namespaces, source); s.Catalog == nil {
		message := fmt.Sprintf("Catalog %q was not found in %s", app.Spec.Catalog, listNamespaces(namespaces))
		return &Problem{Message: message, State: appv1.ReleaseResourceNotFound, Missing: true}
	}
	shared := catalogReferences(s.Catalog)
	if refusal := refuseCatalog(s.Catalog, shared, trust); refusal != "" {
		return &Problem{Message: refusal, State: appv1.ReleaseResourceNotFound}
	}
	if key, ok := Credentials(s.Catalog); ok {
		version, found := source.Version(key)
		if !found {
			message := fmt.Sprintf("%s, which holds the credentials of Catalog %s, was not found", key, s.Catalog.Name)
			return &Problem{Message: message, State: appv1.ReleaseResourceNotFound, Missing: true, Object: key, Content: appv1.ContentCredentials}
		}
		s.Credentials = &Object{key, version}
	}
	refs = append(refs, shared...)
	implied := clusterValues(app, where)
	if wanted := app.Spec.ClusterValues; (wanted == nil || *wanted) && !slices.ContainsFunc(refs, func(ref reference) bool { return ref.key == implied }) {
		if _, found := source.Version(implied); found {
			s.ClusterValues, refs = implied, append(refs, reference{implied, clusterValuesPriority})
		}
	}
	return s.gatherValues(refs, source)
}

func (s *Set) gatherValues(refs []reference, source Source) *Problem {
	// "ConfigMap" sorts before "Secret", and any Secret beats every ConfigMap.
	slices.SortStableFunc(refs, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.priority, b.priority))
	})
	for _, ref := range refs {
		version, found := source.Version(ref.key)
		if !found {
			message := ref.key.String() + ", which holds values, was not found"
			return &Problem{Message: message, State: MergeFailed(ref.key.Kind), Missing: true, Object: ref.key, Content: appv1.ContentValues}
		}
		s.Values = append(s.Values, Object{ref.key, version})
	}
	return nil
}

// MergeFailed returns the app platform's word for a values object of this kind that cannot be read.
func MergeFailed(kind Kind) appv1.ReleaseState {
	if kind == KindSecret {
		return appv1.ReleaseSecretMergeFailed
	}
	return appv1.ReleaseConfigMapMergeFailed
}

func findCatalog(name string, namespaces []string, source Source) *appv1.Catalog {
	for _, namespace := range namespaces {
		if catalog := source.Catalog(types.NamespacedName{Namespace: namespace, Name: name}); catalog != nil {
			return catalog
		}
	}
	return nil
}

func listNamespaces(namespaces []string) string {
	if len(namespaces) == 1 {
		return "the namespace " + namespaces[0]
	}
	return "the namespaces " + strings.Join(namespaces, ", ")
}

func (s *Set) digest(app *appv1.App, trust placement.Trust) string {
	text := make([]byte, 0, 512)
	text = appendFields(text, app.Labels[appv1.ClusterLabel], strconv.FormatBool(trust.Trusts(app.Namespace)))
	if ordered.Is(app) {
		text = appendFields(text, "helmrelease", ordered.Inputs(app))
	}
	if c := s.Catalog; c != nil {
		text = appendFields(text, "catalog", string(c.UID), strconv.FormatInt(c.Generation, 10), c.Labels[appv1.CatalogVisibilityLabel])
	}
	for _, object := range s.Values {
		text = appendFields(text, "values", string(object.Version.UID), object.Version.ResourceVersion)
	}
	if c := s.Credentials; c != nil {
		text = appendFields(text, "credentials", string(c.Version.UID), c.Version.ResourceVersion)
	}
	// Only the UID: a rotated kubeconfig leads to the same cluster, and must not cost a write per App.
	if k := s.KubeConfig; k != nil {
		text = appendFields(text, "kubeconfig", string(k.Version.UID))
	}
	if s.Problem != nil {
		text = appendFields(text, "problem", s.Problem.Message)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:digestBytes])
}

func appendFields(text []byte, fields ...string) []byte {
	for _, field := range fields {
		text = append(append(text, field...), 0)
	}
	return text
}
