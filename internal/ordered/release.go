// Package ordered describes the plain Flux HelmReleases that Strata orders. It does no I/O.
//
// Such a HelmRelease is given to the scheduler, the deployer and the views as an App that exists only in memory, so one
// set of rules serves both kinds. That App's status is kept in an annotation of the HelmRelease.
//
// Flux delivers it, and is held by two admission policies. One gives it a gate, which is an entry in dependsOn that
// only an annotation for its present generation satisfies. The other suspends its source when that is edited.
package ordered

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/placement"
)

// NamespaceLabel has a namespace's HelmReleases ordered while it is "true". A source that has it is held for tenants too.
const NamespaceLabel = "strata.dev/order-helmreleases"

// Kind is that of a HelmRelease.
var Kind = helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind).GroupKind()

// Release is a HelmRelease, after Trim, with its source. Neither may be modified.
type Release struct {
	*helmv2.HelmRelease
	// Source is nil unless chartRef names an OCIRepository or a HelmChart that exists.
	Source *Source
}

// Of returns the HelmRelease with its source. find returns nil for one that does not exist.
func Of(hr *helmv2.HelmRelease, find func(SourceKey) *Source) Release {
	if key, ok := SourceKeyOf(hr); ok {
		return Release{hr, find(key)}
	}
	return Release{HelmRelease: hr}
}

// Key returns the key that a HelmRelease has among Apps.
func Key(helmRelease types.NamespacedName) types.NamespacedName {
	return types.NamespacedName{Namespace: helmRelease.Namespace, Name: member.HelmReleasePrefix + helmRelease.Name}
}

// ObjectKey is the inverse of Key.
func ObjectKey(key types.NamespacedName) types.NamespacedName {
	return types.NamespacedName{Namespace: key.Namespace, Name: member.ObjectName(key.Name)}
}

// Exempt reports whether the HelmRelease is one of Strata's own, which are never ordered.
func Exempt(hr *helmv2.HelmRelease) bool {
	return hr.Name == GateName || hr.Labels[appv1.OwnerLabel] != ""
}

// SeemsOrdered is for a reader who does not know the label of the HelmRelease's namespace.
func (r Release) SeemsOrdered() bool {
	return !Exempt(r.HelmRelease) && (r.Gated() || r.Annotations[StatusAnnotation] != "")
}

// Trim drops what is large. Unless the HelmRelease is Exempt, a digest takes the place of its values and post-renderers.
func Trim(hr *helmv2.HelmRelease) {
	spec := &hr.Spec
	// An informer may pass an object twice. Real values are an object, and the digest is a string.
	if spec.Values != nil && slices.Index(spec.Values.Raw, '"') == 0 {
		return
	}
	var brief *apiextensionsv1.JSON
	if !Exempt(hr) && (spec.Values != nil || spec.PostRenderers != nil) {
		brief = &apiextensionsv1.JSON{Raw: []byte(`"` + digest(spec.Values, spec.PostRenderers) + `"`)}
	}
	spec.Values, spec.PostRenderers, hr.Status.Inventory = brief, nil, nil
}

func digest(parts ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(parts) // They were all decoded from JSON.
	return hex.EncodeToString(sum.Sum(nil)[:10])
}

// Revision is a hash of the specs of the HelmRelease and its source, less what Strata and a suspension change in them.
// It is empty while the source is missing.
func (r Release) Revision() appv1.Revision {
	spec, source := r.Spec, ""
	spec.Suspend, spec.DependsOn = false, r.OwnDependencies()
	if _, refers := SourceKeyOf(r.HelmRelease); refers {
		if r.Source == nil {
			return ""
		}
		source = r.Source.content()
	}
	return appv1.Revision(digest(spec, source))
}

// SpeaksForSource reports whether the HelmRelease, which must have a source, is trusted or lies beside it. A tenant can
// refer to any source.
func (r Release) SpeaksForSource(trust placement.Trust) bool {
	return r.Source.Namespace == r.Namespace || trust.Trusts(r.Namespace)
}

// MayHoldSource reports whether edits of the source wait for this HelmRelease, or for another that is admitted first.
func (r Release) MayHoldSource(trust placement.Trust) bool {
	return r.Source != nil && r.DeletionTimestamp == nil && (r.SpeaksForSource(trust) || r.Source.Labels[NamespaceLabel] == "true")
}

// chart returns what the HelmRelease asks for. Its version may be a range, a tag or a digest.
func (r Release) chart() appv1.Chart {
	switch template, ref := r.Spec.Chart, r.Spec.ChartRef; {
	case r.Source != nil:
		return r.Source.chart
	case template != nil:
		from := template.Spec.SourceRef
		return chartOf(cmp.Or(from.Namespace, r.Namespace), from.Name, template.Spec.Chart, template.Spec.Version)
	case ref != nil:
		return chartOf(cmp.Or(ref.Namespace, r.Namespace), ref.Name, ref.Name, "")
	}
	return chartOf(r.Namespace, "", r.Name, "")
}

// Floats reports whether the version can move with no edit: it is a range, or a tag that is no version.
func (r Release) Floats() bool {
	version := r.chart().Version
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err != nil && !strings.HasPrefix(version, "sha256:")
}

// SourceKeyOf returns the OCIRepository or HelmChart that the HelmRelease refers to, if it refers to one.
func SourceKeyOf(hr *helmv2.HelmRelease) (SourceKey, bool) {
	ref := hr.Spec.ChartRef
	if ref == nil || ref.Kind != sourcev1.OCIRepositoryKind && ref.Kind != sourcev1.HelmChartKind {
		return SourceKey{}, false
	}
	return SourceKey{ref.Kind, types.NamespacedName{Namespace: cmp.Or(ref.Namespace, hr.Namespace), Name: ref.Name}}, true
}
