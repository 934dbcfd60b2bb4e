package manifest

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Release is a Flux HelmRelease of any version, read as v2, and its source. It lacks the fields that do not decode,
// as do the three types below: checking other tools' objects is up to them.
type Release struct {
	*helmv2.HelmRelease
	Source
}

// OCIRepository is Flux's object of that kind, and its source.
type OCIRepository struct {
	*sourcev1.OCIRepository
	Source
}

// HelmChart is Flux's object of that kind, and its source.
type HelmChart struct {
	*sourcev1.HelmChart
	Source
}

// Namespace is a Namespace and its source.
type Namespace struct {
	*corev1.Namespace
	Source
}

func (r *reader) release(source Source) {
	release := lenient[helmv2.HelmRelease](source.root)
	release.APIVersion = helmv2.GroupVersion.String()
	if source.name(release, r.namespace); release.Name != "" {
		r.HelmReleases = define(r, r.HelmReleases, Release{release, source}, identityOf(helmv2.HelmReleaseKind, release), source)
	}
}

// chartSource does not warn of repeats, since each user of a source often declares it.
func (r *reader) chartSource(kind string, source Source) {
	switch kind {
	case sourcev1.OCIRepositoryKind:
		repository := lenient[sourcev1.OCIRepository](source.root)
		repository.APIVersion = sourcev1.GroupVersion.String()
		source.name(repository, r.namespace)
		r.OCIRepositories = replace(r, r.OCIRepositories, OCIRepository{repository, source}, identityOf(kind, repository), source)
	case sourcev1.HelmChartKind:
		chart := lenient[sourcev1.HelmChart](source.root)
		chart.APIVersion = sourcev1.GroupVersion.String()
		source.name(chart, r.namespace)
		r.HelmCharts = replace(r, r.HelmCharts, HelmChart{chart, source}, identityOf(kind, chart), source)
	}
}

func (r *reader) namespaceObject(source Source) {
	namespace := lenient[corev1.Namespace](source.root)
	namespace.Name, namespace.Namespace = source.root.textAt("metadata", "name"), ""
	r.Namespaces = replace(r, r.Namespaces, Namespace{namespace, source}, identityOf(namespace.Kind, namespace), source)
}

// ChartOf returns the name of a HelmRelease's chart, or "" if the Set lacks the object that it refers to.
func (s *Set) ChartOf(release Peer) string {
	spec := release.root.get("spec")
	ref := spec.get("chartRef")
	isMeant := func(kind string, object metav1.Object) bool {
		return ref.textAt("kind") == kind && ref.textAt("name") == object.GetName() &&
			cmp.Or(ref.textAt("namespace"), release.Key.Namespace) == object.GetNamespace()
	}
	if ref == nil {
		return spec.textAt("chart", "spec", "chart")
	} else if i := slices.IndexFunc(s.OCIRepositories, func(r OCIRepository) bool { return isMeant(sourcev1.OCIRepositoryKind, r) }); i >= 0 {
		return path.Base(s.OCIRepositories[i].Spec.URL)
	} else if i := slices.IndexFunc(s.HelmCharts, func(c HelmChart) bool { return isMeant(sourcev1.HelmChartKind, c) }); i >= 0 {
		return s.HelmCharts[i].Spec.Chart
	}
	return ""
}

// key takes the namespace of objects that name none.
func (s Source) key(namespace string) types.NamespacedName {
	return types.NamespacedName{
		Namespace: cmp.Or(s.root.textAt("metadata", "namespace"), s.namespace, namespace),
		Name:      s.root.textAt("metadata", "name"),
	}
}

func (s Source) name(object metav1.Object, namespace string) {
	key := s.key(namespace)
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
}

func convert(content, into any) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

// lenient decodes what it can of a value, which may be nil.
func lenient[T any](n *node) *T {
	into := new(T)
	if n != nil {
		content, _ := prune(n.plain(), func(content any) bool { return convert(content, new(T)) == nil })
		_ = convert(content, into) // What is left decodes.
	}
	return into
}

// prune takes out of a value whatever keeps it from fitting, and reports whether the rest does. encoding/json would
// stop at the first duration that is a placeholder.
func prune(value any, fits func(any) bool) (any, bool) {
	if fits(value) {
		return value, true
	}
	switch content := value.(type) {
	case map[string]any:
		if !fits(map[string]any{}) {
			return nil, false
		}
		maps.DeleteFunc(content, func(key string, field any) (unfit bool) {
			kept, ok := prune(field, func(field any) bool { return fits(map[string]any{key: field}) })
			content[key] = kept
			return !ok
		})
	case []any:
		var kept []any
		for _, entry := range content {
			if entry, ok := prune(entry, func(entry any) bool { return fits([]any{entry}) }); ok {
				kept = append(kept, entry)
			}
		}
		value = kept
	}
	return value, fits(value)
}
