package ordered

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/placement"
)

// Backend is that of the Apps that stand for HelmReleases.
const Backend appv1.Backend = "helmrelease"

// The annotations that carry what an App has no field for. They are never stored.
const (
	revisionKey  = "revision"
	problemKey   = "problem"
	ungatedKey   = "ungated"
	unusableKey  = "unusable"
	unheldKey    = "unheld"
	readyKey     = "ready"
	dependsOnKey = "dependsOn"
	// fluxKey changes with what Flux says of the release, which has the deployer read it again.
	fluxKey = "flux"
)

// passedOn are the annotations that mean on a HelmRelease what they do on an App.
var passedOn = []string{
	appv1.OverrideAnnotation, appv1.OverrideAtAnnotation, appv1.PausedAnnotation, "meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
}

// App returns the App that stands for the HelmRelease. Its namespace is that of Helm's records.
func (r Release) App() *appv1.App {
	chart := r.chart()
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Namespace, Name: member.HelmReleasePrefix + r.Name, UID: r.UID, ResourceVersion: r.ResourceVersion, Generation: r.Generation,
			CreationTimestamp: r.CreationTimestamp, DeletionTimestamp: r.DeletionTimestamp, Labels: r.Labels, Annotations: r.annotations(),
		},
		Spec: appv1.AppSpec{
			Catalog: chart.Catalog.Name, CatalogNamespace: chart.Catalog.Namespace, Name: chart.Name, Version: chart.Version,
			Namespace: r.GetStorageNamespace(), ReleaseName: storedName(r.GetReleaseName()), ServiceAccountName: r.Spec.ServiceAccountName,
			Backend: Backend, OnFailure: appv1.OnFailureRetry, Drift: appv1.DriftIgnore,
		},
		Status: r.StoredStatus(),
	}
	switch config := r.Spec.KubeConfig; {
	case config != nil && config.SecretRef != nil:
		app.Spec.KubeConfig.Secret = &appv1.Reference{Name: config.SecretRef.Name}
		if key := config.SecretRef.Key; !slices.Contains([]string{"", "value", "value.yaml", "kubeConfig"}, key) {
			app.Annotations[unusableKey] = fmt.Sprintf("its kubeconfig lies under the key %q", key)
		}
	case config != nil && config.ConfigMapRef != nil:
		app.Spec.KubeConfig.Secret = &appv1.Reference{Name: config.ConfigMapRef.Name}
		app.Annotations[unusableKey] = "it reaches its cluster through a workload identity"
	default:
		app.Spec.KubeConfig.InCluster = true
	}
	for _, from := range r.Spec.ValuesFrom {
		if from.Kind == "Secret" {
			app.Spec.ExtraConfigs = append(app.Spec.ExtraConfigs, appv1.ExtraConfig{Kind: "secret", Namespace: r.Namespace, Name: from.Name})
		}
	}
	// Flux's CEL knows functions that Strata's does not, so those kinds are left to Flux.
	for _, check := range r.Spec.HealthCheckExprs {
		app.Spec.HealthChecks = append(app.Spec.HealthChecks, appv1.HealthCheck{APIVersion: check.APIVersion, Kind: check.Kind, Current: "true"})
	}
	app.Spec.Wait = new(member.WhyUnread(&app.Status) == "")
	return app
}

func (r Release) annotations() map[string]string {
	newest := r.Newest()
	all := map[string]string{revisionKey: string(r.Revision()), fluxKey: fmt.Sprint(r.Delivered(), r.Failed(), newest.Version, newest.Status)}
	for _, key := range passedOn {
		if value, ok := r.Annotations[key]; ok {
			all[key] = value
		}
	}
	if key, refers := SourceKeyOf(r.HelmRelease); refers && r.Source == nil {
		all[problemKey] = key.String() + ", which holds its chart, was not found"
	}
	// The policy adds the gate to a HelmRelease that is older than it when the status is first written.
	if !r.Gated() && r.Annotations[StatusAnnotation] != "" {
		all[ungatedKey] = "true"
	}
	if s := r.Source; s != nil && s.Namespace != r.Namespace && s.Labels[OrderedByLabel] == "" && s.Labels[NamespaceLabel] != "true" {
		all[unheldKey] = s.Key().String()
	}
	if r.ready().Status == metav1.ConditionTrue && r.Status.ObservedGeneration == r.Generation {
		all[readyKey] = "true"
	}
	if r.Spec.Suspend {
		all[member.SuspendedAnnotation] = "true"
	}
	for _, d := range r.OwnDependencies() {
		all[dependsOnKey] += " " + cmp.Or(d.Namespace, r.Namespace) + "/" + d.Name
	}
	return all
}

// storedName shortens a release's name as helm-controller does.
func storedName(name string) string {
	if len(name) <= 53 {
		return name
	}
	return fmt.Sprintf("%s-%.6x", name[:40], sha256.Sum256([]byte(name)))
}

// Is reports whether the App stands for a HelmRelease. The functions below are for those that do.
func Is(app *appv1.App) bool { return member.IsHelmRelease(app.Name) }

// Inputs changes whenever the App, at one generation, would resolve to something else.
func Inputs(app *appv1.App) string {
	return app.Annotations[revisionKey] + app.Annotations[ungatedKey] + app.Annotations[unheldKey]
}

// ReadyInFlux reports whether Flux would let a HelmRelease that depends on this one go ahead.
func ReadyInFlux(app *appv1.App) bool { return app.Annotations[readyKey] != "" }

// Revision returns the desired one.
func Revision(app *appv1.App) appv1.Revision { return appv1.Revision(app.Annotations[revisionKey]) }

// Ungated reports whether the HelmRelease lacks its gate.
func Ungated(app *appv1.App) bool { return Is(app) && app.Annotations[ungatedKey] != "" }

// Unusable says why Strata cannot use the HelmRelease's way to its cluster, as far as the spec tells, or returns "".
func Unusable(app *appv1.App) string { return app.Annotations[unusableKey] }

// DependsOn returns the keys that the HelmReleases in its own dependsOn would have among Apps.
func DependsOn(app *appv1.App) (all []types.NamespacedName) {
	for dependency := range strings.FieldsSeq(app.Annotations[dependsOnKey]) {
		namespace, name, _ := strings.Cut(dependency, "/")
		all = append(all, Key(types.NamespacedName{Namespace: namespace, Name: name}))
	}
	return all
}

// Resolve returns what belongs in the status with the Revision. unread says why the release cannot be read, if it cannot.
func Resolve(app *appv1.App, trust placement.Trust, unread string) (r appv1.Resolution) {
	if problem := app.Annotations[problemKey]; problem != "" {
		r.Problem = &appv1.Problem{Reason: appv1.ReasonInvalid, Message: problem}
	} else {
		r.Chart = &appv1.Chart{Catalog: appv1.Reference{Namespace: app.Spec.CatalogNamespace, Name: app.Spec.Catalog}, Name: app.Spec.Name, Version: app.Spec.Version}
	}
	if Ungated(app) {
		r.Warnings = append(r.Warnings, appv1.Warning{Reason: appv1.WarningUngated, Message: "the HelmRelease lacks its gate, so Flux does not wait " +
			"for its layer: install Strata's admission policies, or add the gate with kustomize"})
	}
	if source := app.Annotations[unheldKey]; source != "" && !trust.Trusts(app.Namespace) {
		r.Warnings = append(r.Warnings, appv1.Warning{Reason: appv1.WarningSourceUnheld, Message: "an edit of " + source + " goes out in no order, " +
			"because only other, untrusted namespaces refer to it: its owner can give it the label " + NamespaceLabel + "=true"})
	}
	if unread != "" {
		r.Warnings = append(r.Warnings, appv1.Warning{Reason: appv1.WarningReleaseUnread, Message: unread})
	}
	return r
}

// Object returns the HelmRelease that the App stands for, with only what identifies it. Any other App is its own.
func Object(app *appv1.App) client.Object {
	if !Is(app) {
		return app
	}
	return &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{
		Namespace: app.Namespace, Name: member.ObjectName(app.Name), UID: app.UID, ResourceVersion: app.ResourceVersion,
	}}
}
