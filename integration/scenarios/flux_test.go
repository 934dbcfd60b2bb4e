package scenarios

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

var onlyFlux = Only(appv1.BackendFlux)

func helmReleaseOf(s *Scenario, name string) (*helmv2.HelmRelease, error) {
	hr := &helmv2.HelmRelease{}
	return hr, s.Client.Get(s.Context(), client.ObjectKey{Namespace: s.Namespace, Name: name}, hr)
}

func mustHelmRelease(s *Scenario, app string) *helmv2.HelmRelease {
	s.T.Helper()
	hr, err := helmReleaseOf(s, s.AppName(app))
	s.Must(err)
	return hr
}

func expectNoHelmRelease(s *Scenario, app string) {
	s.T.Helper()
	_, err := helmReleaseOf(s, s.AppName(app))
	s.Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

// createForeignHelmRelease has Flux install the scenario's chart as someone other than Strata would.
func createForeignHelmRelease(s *Scenario, name, release string) *helmv2.HelmRelease {
	s.T.Helper()
	metadata, hourly := metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, metav1.Duration{Duration: time.Hour}
	chart := &sourcev1.HelmChart{ObjectMeta: metadata, Spec: sourcev1.HelmChartSpec{
		Chart: ChartName, Version: "1.0.0", Interval: hourly,
		SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.HelmRepositoryKind, Name: name},
	}}
	hr := &helmv2.HelmRelease{ObjectMeta: metadata, Spec: helmv2.HelmReleaseSpec{
		ChartRef: &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.HelmChartKind, Name: name}, Interval: hourly,
		ReleaseName: release, TargetNamespace: s.ReleaseNamespace, StorageNamespace: s.ReleaseNamespace,
		KubeConfig: &fluxmeta.KubeConfigReference{SecretRef: &fluxmeta.SecretKeyReference{Name: s.KubeconfigSecret(nil).Name}},
	}}
	s.Must(s.Management.CreateNamespace(s.Context(), s.ReleaseNamespace))
	s.Create(&sourcev1.HelmRepository{ObjectMeta: metadata, Spec: sourcev1.HelmRepositorySpec{URL: s.Repository.URL, Interval: hourly}}, chart, hr)
	return hr
}

func TestAnExpectedHelmReleaseHoldsUntilItIsReady(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(func(p *priorityv1.AppPrioritySpec) { p.Expect.HelmReleases = []string{"cilium"} })
		s.Create(s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cilium")

		s.Hold("cilium")
		foreign := createForeignHelmRelease(s, s.AppName("cilium"), "cilium")
		s.AwaitWorkload(Start, "cilium", localcluster.Created)
		s.ExpectHeld(Start, "shop")

		s.Recover("cilium")
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cilium", "shop")
		s.Expect(mustHelmRelease(s, "cilium").ObjectMeta).To(And(HaveField("Generation", foreign.Generation), HaveField("Labels", BeEmpty())))
	}, onlyFlux)
}

func TestAHeldChangeDoesNotReachTheHelmRelease(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		values := s.Secret("shop", "marker: first-secret")
		s.Create(values, s.App("shop", Customer, Version("1.x"), UserConfig(values)))
		s.AwaitMarker("shop", "first-secret")
		s.AwaitDeployed("shop")
		before := mustHelmRelease(s, "shop")
		snapshot := func(hr *helmv2.HelmRelease) (*corev1.Secret, error) {
			secret := &corev1.Secret{}
			return secret, s.Client.Get(s.Context(), client.ObjectKey{Namespace: s.Namespace, Name: hr.Spec.ValuesFrom[0].Name}, secret)
		}
		s.Expect(snapshot(before)).To(HaveField("Immutable", HaveValue(BeTrue())))
		s.Expect(s.Kubectl("get", "helmreleases", "-o", "yaml").Stdout).To(And(ContainSubstring("valuesFrom"), Not(ContainSubstring("first-secret"))))

		s.Hold("cni")
		s.Create(s.App("cni", Core))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		mark := s.Mark()
		s.SetValues(values, "marker: second-secret")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)
		// Flux's next interval must find nothing to do.
		s.Update(before, func() {
			metav1.SetMetaDataAnnotation(&before.ObjectMeta, fluxmeta.ReconcileRequestAnnotation, "interval")
		})
		s.Eventually(func() string { return mustHelmRelease(s, "shop").Status.LastHandledReconcileAt }).Should(Equal("interval"))
		s.ExpectUntouched(mark, "shop")
		s.Expect(mustHelmRelease(s, "shop").Generation).To(BeEquivalentTo(1))

		s.Recover("cni")
		s.AwaitMarker("shop", "second-secret")
		s.Eventually(func() error { _, err := snapshot(before); return err }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		s.Expect(snapshot(mustHelmRelease(s, "shop"))).To(HaveField("Immutable", HaveValue(BeTrue())))
	}, onlyFlux)
}

func TestAdoptionThroughFluxCostsOneGatedUpgrade(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		archive := filepath.Join(s.T.TempDir(), "chart.tgz")
		s.Must(os.WriteFile(archive, localcluster.WorkloadChart(ChartName, "1.0.0").Archive(), 0o600))
		for _, release := range []string{"shop", "blog"} {
			s.Expect(s.Helm("install", release, archive, "--create-namespace").Code).To(BeZero())
			s.AwaitWorkload(Start, release, localcluster.Ready)
		}
		s.Hold("cni")
		mark := s.Mark()
		s.Create(s.App("cni", Core), s.App("shop", Customer), s.App("blog", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		expectNoHelmRelease(s, "shop")

		// An App that is deleted before its upgrade still takes its release along.
		s.Eventually(func() bool { return s.Get("blog").Status.Delivery.Owned }).Should(BeTrue())
		s.Delete("blog")
		s.AwaitGone("blog")
		s.Expect(s.Running("blog").Type).To(Equal(localcluster.Deleted))
		s.Expect(s.Since(mark).Of("shop").Type(localcluster.Created)).To(BeEmpty())

		s.Recover("cni")
		s.AwaitDeployed("shop")
		s.Expect(s.Since(mark).Of("shop").Records().Type(localcluster.Created)).To(HaveLen(1))
		s.Expect(s.Since(mark).Of("shop").Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
	}, onlyFlux)
}

func TestSomeoneElsesHelmReleaseIsNeverTakenOver(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		namesake, rival := createForeignHelmRelease(s, s.AppName("shop"), "other"), createForeignHelmRelease(s, "by-hand", "blog")
		for _, hr := range []*helmv2.HelmRelease{namesake, rival} {
			s.Eventually(func() (*helmv2.HelmRelease, error) { return helmReleaseOf(s, hr.Name) }).Should(HaveField("Status.ObservedGeneration", int64(1)))
		}
		mark := s.Mark()
		s.Create(s.App("shop", Customer), s.App("blog", Customer))
		s.AwaitReason("shop", appv1.ReasonFailed, "is not this App's")
		s.AwaitReason("blog", appv1.ReasonFailed, "by-hand", "suspend")
		s.Delete("shop")
		s.AwaitGone("shop")
		s.ExpectUntouched(mark)
		s.Expect(mustHelmRelease(s, "shop").Generation).To(BeEquivalentTo(1))

		s.Update(rival, func() { rival.Spec.Suspend = true })
		s.Remove(rival)
		s.AwaitDeployed("blog")
		s.Expect(s.Since(mark).Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
	}, onlyFlux)
}

func TestASuspendedHelmReleaseIsLeftSuspendedButStillUninstalled(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer))
		s.AwaitDeployed("shop")
		hr, mark := mustHelmRelease(s, "shop"), s.Mark()
		s.Update(hr, func() { hr.Spec.Suspend = true })
		s.Edit("shop", Version("1.1.0"))
		s.AwaitReason("shop", appv1.ReasonFailed, "flux resume")
		s.ExpectUntouched(mark)

		s.Delete("shop")
		s.AwaitGone("shop")
		expectNoHelmRelease(s, "shop")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
	}, onlyFlux)
}

func TestAKubeconfigInAnotherNamespaceIsCopiedForFluxAndRemovedAgain(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		kubeconfig := s.KubeconfigSecret(nil)
		kubeconfig.Namespace, kubeconfig.Data = s.Tenant(), map[string][]byte{"kubeConfig": s.Management.Kubeconfig}
		elsewhere := func(a *appv1.App) {
			a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: kubeconfig.Namespace, Name: kubeconfig.Name}
		}
		orphan := func(a *appv1.App) { a.Spec.DeletionPolicy = appv1.DeletionOrphan }
		s.Create(kubeconfig, s.App("shop", Customer, elsewhere), s.App("kept", Customer, elsewhere, orphan))
		s.AwaitDeployed("shop", "kept")

		mark := s.Mark()
		s.Delete("shop", "kept")
		s.AwaitGone("shop", "kept")
		expectNoHelmRelease(s, "shop")
		expectNoHelmRelease(s, "kept")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
		s.ExpectHeld(mark, "kept")
		s.Expect(namesOf(s, &corev1.SecretList{}, s.Namespace)).To(ConsistOf(kubeconfig.Name))
	}, onlyFlux)
}

func TestEmptyingATerminatingNamespaceMakesFluxUninstallNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer))
		s.AwaitDeployed("shop")
		mark := s.Mark()
		s.Remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})
		s.Eventually(func() bool { return mustHelmRelease(s, "shop").Spec.Suspend }).Should(BeTrue())

		// This plays the namespace controller, in its worst order.
		s.Remove(mustHelmRelease(s, "shop"))
		s.Eventually(func() []string { return namesOf(s, &helmv2.HelmReleaseList{}, s.Namespace) }).Should(BeEmpty())
		s.Delete("shop")
		s.AwaitGone("shop")
		s.ExpectUntouched(mark)
	}, onlyFlux)
}

func TestTheShardLabelIsPassedOnToFlux(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer, Label(appv1.ShardLabel, "two")))
		s.AwaitDeployed("shop")
		for _, list := range []client.ObjectList{&helmv2.HelmReleaseList{}, &sourcev1.HelmChartList{}, &sourcev1.HelmRepositoryList{}} {
			s.Expect(namesOf(s, list, s.Namespace, client.MatchingLabels{appv1.ShardLabel: "two"})).To(HaveLen(1), "%T", list)
		}
	}, onlyFlux, OwnController("--shard=two"))
}

func TestATwoStepChartGetsOneHooklessUpgradeThroughFlux(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		chart := localcluster.WorkloadChart("stepped", "1.0.0").WithHook("migrate", "pre-upgrade")
		chart.Annotations = map[string]string{"application.giantswarm.io/two-step-install": "true"}
		s.Repository.Add(chart)
		hooks := func() localcluster.Events {
			return s.History().Type(localcluster.Created).Where(func(e localcluster.Event) bool { return e.Kind == localcluster.Job })
		}
		s.Create(s.App("shop", Customer, Chart("stepped")))
		s.AwaitDeployed("shop")
		s.Expect(s.History().Records().Type(localcluster.Created)).To(HaveLen(2))
		s.Expect(hooks()).To(BeEmpty())

		s.Edit("shop", Values("marker: next"))
		s.AwaitDeployed("shop")
		s.Expect(s.History().Records().Type(localcluster.Created)).To(HaveLen(3))
		s.Expect(hooks()).To(HaveLen(1))
	}, onlyFlux)
}
