package ordered

import (
	"cmp"
	"path"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// What Strata and the admission policy write on a source.
const (
	// OrderedByLabel holds Strata's namespace, and has the policy hold the source's edits. Other sources, such as the one
	// that delivers Flux itself, so never depend on Strata.
	OrderedByLabel = "strata.dev/ordered-by"
	// HeldAnnotation tells the policy's suspension from a person's. It is Overruled if the edit said "suspend: false".
	HeldAnnotation = "strata.dev/held"
	Overruled      = "overruled"
	// ResumedAnnotation holds UID/generation, and lets an edit of that generation past the policy.
	ResumedAnnotation = "strata.dev/resumed"
)

// SourceKey names an OCIRepository or a HelmChart.
type SourceKey struct {
	Kind string
	types.NamespacedName
}

func (k SourceKey) String() string { return k.Kind + " " + k.NamespacedName.String() }

// Object returns an object that has only this kind and key.
func (k SourceKey) Object() client.Object {
	named := metav1.ObjectMeta{Namespace: k.Namespace, Name: k.Name}
	if k.Kind == sourcev1.HelmChartKind {
		return &sourcev1.HelmChart{ObjectMeta: named}
	}
	return &sourcev1.OCIRepository{ObjectMeta: named}
}

// Source is what an OCIRepository and a HelmChart have in common.
type Source struct {
	*metav1.ObjectMeta
	Kind      string
	Suspended bool

	chart appv1.Chart
	// spec is a digest of the spec, less its suspension. artifact is the revision that was last fetched.
	spec, artifact     string
	observedGeneration int64
	conditions         []metav1.Condition
}

// SourceOf describes an OCIRepository or a HelmChart. It returns nil for a nil one.
func SourceOf(object client.Object) *Source {
	var s Source
	switch o := object.(type) {
	case *sourcev1.OCIRepository:
		if o == nil {
			return nil
		}
		spec, ref := o.Spec, ptr.Deref(o.Spec.Reference, sourcev1.OCIRepositoryRef{})
		s = Source{ObjectMeta: &o.ObjectMeta, Kind: sourcev1.OCIRepositoryKind, observedGeneration: o.Status.ObservedGeneration, conditions: o.Status.Conditions}
		s.chart = chartOf(o.Namespace, o.Name, spec.URL, cmp.Or(ref.Digest, ref.SemVer, versionOfTag(ref.Tag), "latest"))
		s.Suspended, spec.Suspend = spec.Suspend, false
		s.spec, s.artifact = digest(spec), ptr.Deref(o.Status.Artifact, fluxmeta.Artifact{}).Revision
	case *sourcev1.HelmChart:
		if o == nil {
			return nil
		}
		spec := o.Spec
		s = Source{ObjectMeta: &o.ObjectMeta, Kind: sourcev1.HelmChartKind, observedGeneration: o.Status.ObservedGeneration, conditions: o.Status.Conditions}
		s.chart = chartOf(o.Namespace, spec.SourceRef.Name, spec.Chart, spec.Version)
		s.Suspended, spec.Suspend = spec.Suspend, false
		s.spec, s.artifact = digest(spec), ptr.Deref(o.Status.Artifact, fluxmeta.Artifact{}).Revision
	default:
		return nil
	}
	if s.SuspendedByPerson() && s.artifact != "" {
		tag, _, _ := strings.Cut(s.artifact, "@")
		s.chart.Version = versionOfTag(tag)
	}
	return &s
}

// chartOf takes the chart's name from where it lies: its name, a path in Git, or a URL.
func chartOf(namespace, source, location, version string) appv1.Chart {
	return appv1.Chart{Catalog: appv1.Reference{Namespace: namespace, Name: source}, Name: path.Base(location), Version: cmp.Or(version, "*")}
}

// versionOfTag drops the build, which Flux replaces with a digest.
func versionOfTag(tag string) string {
	version, _, _ := strings.Cut(tag, "_")
	return version
}

// Key returns the source's.
func (s *Source) Key() SourceKey {
	return SourceKey{s.Kind, types.NamespacedName{Namespace: s.Namespace, Name: s.Name}}
}

// Held reports whether the admission policy has suspended the source, which may be nil, because of an edit.
func (s *Source) Held() bool { return s != nil && s.Suspended && s.Annotations[HeldAnnotation] != "" }

// SuspendedByPerson reports whether the source is suspended, and not Strata's to resume.
func (s *Source) SuspendedByPerson() bool { return s.Suspended && !s.Held() }

// content identifies what Flux would deploy from the source once Strata has let it. Its spec says nothing of that while
// a person keeps it suspended.
func (s *Source) content() string {
	if s.SuspendedByPerson() {
		return s.artifact
	}
	return s.spec
}

// fetched reports whether the artifact is that of content. With no source, there is nothing to fetch.
func (s *Source) fetched() bool {
	// A suspended source's observedGeneration moves, although nothing is fetched.
	return s == nil || !s.Held() && s.artifact != "" && s.observedGeneration == s.Generation &&
		!meta.IsStatusConditionTrue(s.conditions, fluxmeta.StalledCondition)
}
