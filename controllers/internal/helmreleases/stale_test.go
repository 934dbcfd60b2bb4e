package helmreleases

import (
	"sync"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/crdtest"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/placement"
)

// The Store is never started, so it knows only the events that the test hands it.
func TestAStoreThatIsBehindLetsNothingThrough(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	cluster, err := localcluster.Start(localcluster.Options{Bare: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop()).To(Succeed()) })
	g.Expect(envtest.InstallCRDs(cluster.Config, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{
		crdtest.Schemaless(helmv2.GroupVersion, helmv2.HelmReleaseKind),
		crdtest.Schemaless(sourcev1.GroupVersion, sourcev1.OCIRepositoryKind),
	}})).Error().NotTo(HaveOccurred())
	mgr, err := manager.New(cluster.Config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	g.Expect(err).NotTo(HaveOccurred())
	store, err := NewStore(mgr, nil, placement.Trust{Namespace: "strata"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	keeper := NewKeeper(store)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "platform", Labels: map[string]string{ordered.NamespaceLabel: "true"}}}
	hr := &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "cni"}, Spec: helmv2.HelmReleaseSpec{
		ChartRef:  &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.OCIRepositoryKind, Name: "cni"},
		DependsOn: []helmv2.DependencyReference{{Namespace: "strata", Name: ordered.GateName, ReadyExpr: ordered.AdmittedAnnotation}},
	}}
	g.Expect(cluster.Client.Create(ctx, namespace)).To(Succeed())
	g.Expect(cluster.Client.Create(ctx, hr)).To(Succeed())
	gated := func() bool {
		var live helmv2.HelmRelease
		g.Expect(cluster.Client.Get(ctx, keys.Of(hr), &live)).To(Succeed())
		return ordered.Release{HelmRelease: &live}.Gated()
	}

	store.onHelmRelease(nil, hr)
	g.Expect(keeper.keepGate(ctx, keys.Of(hr))).To(Succeed())
	g.Expect(gated()).To(BeTrue(), "its namespace is labelled, though the Store has not seen that")

	labelled := &metav1.PartialObjectMetadata{ObjectMeta: namespace.ObjectMeta}
	store.onNamespace(nil, labelled)
	app := store.app(ordered.Key(keys.Of(hr)))
	g.Expect(store.KnowsSource(ctx, app)).To(BeTrue())
	source := &sourcev1.OCIRepository{Spec: sourcev1.OCIRepositorySpec{URL: "oci://registry.example/cni", Suspend: true}, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace.Name, Name: "cni",
		Labels: map[string]string{ordered.OrderedByLabel: "strata"}, Annotations: map[string]string{ordered.HeldAnnotation: ordered.Overruled},
	}}
	g.Expect(cluster.Client.Create(ctx, source)).To(Succeed())
	g.Expect(store.KnowsSource(ctx, app)).To(BeFalse())

	var running sync.WaitGroup
	running.Go(func() { g.Expect(store.repositories.Start(ctx)).To(Succeed()) })
	t.Cleanup(running.Wait)
	g.Expect(store.repositories.Wait(ctx)).To(Succeed())
	namespace.Labels = nil
	g.Expect(cluster.Client.Update(ctx, namespace)).To(Succeed())
	store.onNamespace(labelled, nil)
	g.Expect(keeper.keepGate(ctx, keys.Of(hr))).To(MatchError(errAgain))
	g.Expect(gated()).To(BeTrue(), "its new values would go out with the old chart")

	g.Expect(keeper.keepSource(ctx, ordered.SourceOf(source).Key())).To(Succeed())
	g.Eventually(func() error { return keeper.keepGate(ctx, keys.Of(hr)) }, "2m").Should(Succeed())
	g.Expect(gated()).To(BeFalse())
}
