package scenarios

import (
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/integration/registry"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/snapshot"
)

// orderingHelmReleases are the options of a scenario about plain HelmReleases. Its Apps use the built-in backend.
var orderingHelmReleases = []Option{onlyFlux, OwnController("--order-helmreleases=true", "--backend=helm")}

var hourly = metav1.Duration{Duration: time.Hour}

// plainFlux is a Flux user's side of a scenario. HelmReleases and sources have the names of their releases.
type plainFlux struct {
	*Scenario
	registry *registry.Registry
}

func newPlainFlux(s *Scenario) plainFlux {
	s.T.Helper()
	f := plainFlux{s, registry.StartOpen(s.T)}
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		f.registry.Push(s.T, ChartName, version, localcluster.WorkloadChart(ChartName, version).Archive())
	}
	s.Must(s.Management.CreateNamespace(s.Context(), s.ReleaseNamespace))
	s.Create(&sourcev1.HelmRepository{ObjectMeta: f.meta(CatalogName), Spec: sourcev1.HelmRepositorySpec{URL: s.Repository.URL, Interval: hourly}})
	return f
}

func (f plainFlux) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.Namespace, Name: name}
}

// installGates installs the chart's admission policies, and labels the scenario's namespace and the others.
func (f plainFlux) installGates(others ...string) []client.Object {
	f.T.Helper()
	policies, err := fluxcd.InstallGates(f.Context(), f.Management, f.Namespace, append(others, f.Namespace)...)
	f.Must(err)
	return policies
}

func (f plainFlux) source(name string) *sourcev1.OCIRepository {
	return &sourcev1.OCIRepository{ObjectMeta: f.meta(name), Spec: sourcev1.OCIRepositorySpec{
		URL: "oci://" + f.registry.Host + "/" + ChartName, Reference: &sourcev1.OCIRepositoryRef{Tag: "1.0.0"}, Insecure: true, Interval: hourly,
		LayerSelector: &sourcev1.OCILayerSelector{Operation: sourcev1.OCILayerCopy},
	}}
}

type releaseOption = func(*helmv2.HelmRelease)

// release builds a HelmRelease of the OCIRepository of its name. Flux leaves the waiting to Strata, since its polls are slow.
func (f plainFlux) release(name, layer string, options ...releaseOption) *helmv2.HelmRelease {
	hr := &helmv2.HelmRelease{ObjectMeta: f.meta(name), Spec: helmv2.HelmReleaseSpec{
		Interval: hourly, ChartRef: &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.OCIRepositoryKind, Name: name},
		KubeConfig:  &fluxmeta.KubeConfigReference{SecretRef: &fluxmeta.SecretKeyReference{Name: f.ClusterName + "-kubeconfig"}},
		ReleaseName: name, TargetNamespace: f.ReleaseNamespace, StorageNamespace: f.ReleaseNamespace,
		Install: &helmv2.Install{DisableWait: true}, Upgrade: &helmv2.Upgrade{DisableWait: true},
	}}
	hr.Labels = map[string]string{LayerLabel: layer}
	for _, option := range options {
		option(hr)
	}
	return hr
}

// on prepares another target, and returns the option that moves a HelmRelease there and prefixes its name.
func (f plainFlux) on(target *Target, prefix string) releaseOption {
	f.T.Helper()
	f.Must(f.Management.CreateNamespace(f.Context(), target.ReleaseNamespace))
	return func(hr *helmv2.HelmRelease) {
		hr.Name, hr.Spec.KubeConfig.SecretRef.Name = prefix+"-"+hr.Name, target.ClusterName+"-kubeconfig"
		hr.Spec.TargetNamespace, hr.Spec.StorageNamespace = target.ReleaseNamespace, target.ReleaseNamespace
	}
}

func fluxWaits(hr *helmv2.HelmRelease) { hr.Spec.Install, hr.Spec.Upgrade = nil, nil }

func withValues(json string) releaseOption {
	return func(hr *helmv2.HelmRelease) { hr.Spec.Values = &apiextensionsv1.JSON{Raw: []byte(json)} }
}

func fromSource(kind, namespace, name string) releaseOption {
	return func(hr *helmv2.HelmRelease) {
		hr.Spec.ChartRef = &helmv2.CrossNamespaceSourceReference{Kind: kind, Namespace: namespace, Name: name}
	}
}

func fromTemplate(version string) releaseOption {
	return func(hr *helmv2.HelmRelease) {
		hr.Spec.ChartRef, hr.Spec.Chart = nil, &helmv2.HelmChartTemplate{Spec: helmv2.HelmChartTemplateSpec{
			Chart: ChartName, Version: version, SourceRef: helmv2.CrossNamespaceObjectReference{Kind: sourcev1.HelmRepositoryKind, Name: CatalogName},
		}}
	}
}

func dependingOn(name string) releaseOption {
	return func(hr *helmv2.HelmRelease) { hr.Spec.DependsOn = []helmv2.DependencyReference{{Name: name}} }
}

func (f plainFlux) tagged(name, tag string) *sourcev1.OCIRepository {
	source := f.source(name)
	source.Spec.Reference.Tag = tag
	return source
}

// apply applies whole manifests server-side, as a GitOps tool does, but without forcing conflicts.
func (f plainFlux) apply(objects ...client.Object) {
	f.T.Helper()
	for _, object := range objects {
		kind, err := f.Client.GroupVersionKindFor(object)
		f.Must(err)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		f.Must(err)
		delete(fields, "status")
		manifest := &unstructured.Unstructured{Object: fields}
		manifest.SetGroupVersionKind(kind)
		f.Must(f.Client.Apply(f.Context(), client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("gitops")))
	}
}

func (f plainFlux) get(name string) *helmv2.HelmRelease {
	f.T.Helper()
	hr, err := helmReleaseOf(f.Scenario, name)
	f.Must(err)
	return hr
}

func (f plainFlux) getSource(name string) *sourcev1.OCIRepository {
	f.T.Helper()
	source := &sourcev1.OCIRepository{}
	f.Must(f.Client.Get(f.Context(), client.ObjectKey{Namespace: f.Namespace, Name: name}, source))
	return source
}

// awaitIn waits until the status in a HelmRelease's annotation has the reason at its generation.
func (f plainFlux) awaitIn(namespace, name string, reason appv1.Reason, texts ...string) (app *appv1.App) {
	f.T.Helper()
	f.Eventually(func() (*appv1.App, error) {
		r := ordered.Release{HelmRelease: &helmv2.HelmRelease{}}
		err := f.Client.Get(f.Context(), client.ObjectKey{Namespace: namespace, Name: name}, r.HelmRelease)
		app = r.App()
		return app, err
	}).Should(HaveReason(reason, texts...))
	return app
}

func (f plainFlux) await(name string, reason appv1.Reason, texts ...string) {
	f.T.Helper()
	f.awaitIn(f.Namespace, name, reason, texts...)
}

// awaitFlux waits until Flux has these HelmReleases Ready at their generation, with nothing left to look at.
func (f plainFlux) awaitFlux(names ...string) {
	f.T.Helper()
	for _, name := range names {
		f.Eventually(func() bool {
			hr := f.get(name)
			return snapshot.Observe(hr).Ready && hr.Status.LastHandledReconcileAt == hr.Annotations[fluxmeta.ReconcileRequestAnnotation]
		}).Should(BeTrue(), "Flux does not call %s Ready", name)
	}
}

// expectOneUpgrade asserts that the release's workload has changed exactly once since the mark, to that version and marker.
func (f plainFlux) expectOneUpgrade(mark Mark, name, version, marker string) {
	f.T.Helper()
	f.Expect(f.Since(mark).Of(name).Workloads().Writes()).To(ConsistOf(And(HaveField("Version", HavePrefix(version)), HaveField("Marker", marker))))
}
