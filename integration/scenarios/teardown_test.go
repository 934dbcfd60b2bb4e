package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// expectRemovedInOrder asserts that nothing of a release was touched until the one before it was gone.
func expectRemovedInOrder(s *Scenario, mark Mark, releases ...string) {
	s.T.Helper()
	var gone localcluster.Event
	for _, release := range releases {
		s.Expect(s.Since(mark).Of(release).Writes().First().ResourceVersion).To(BeNumerically(">", gone.ResourceVersion),
			"%s was touched before %s was gone", release, gone.Release)
		gone = s.Running(release)
		s.Expect(gone.Type).To(Equal(localcluster.Deleted), release)
	}
}

// keepDeployment puts a finalizer on a release's Deployment, and returns what takes it off.
func keepDeployment(s *Scenario, release string) (letGo func()) {
	s.T.Helper()
	deployment := deploymentOf(s, release)
	s.Update(deployment, func() { deployment.Finalizers = []string{"example.com/keep"} })
	return func() { s.Update(deployment, func() { deployment.Finalizers = nil }) }
}

func TestTeardownGoesLastLayerFirstAndWaitsForObjectsToBeGone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		letGo := keepDeployment(s, "shop")
		// Neither the Catalog nor the order of deletion matters.
		s.Remove(s.Catalog(CatalogName))
		inOneWindow(s, func() { s.Delete("cni") }, func() { s.Delete("metrics", "shop") })
		s.AwaitReason("cni", appv1.ReasonDeleting, s.LayerName(Customer), "shop")
		expectWhy(s, s.AppName("cni"), s.AppName("shop"))
		s.CrashController()
		s.ExpectHeld(mark, "cni", "metrics")

		letGo()
		s.AwaitGone("shop", "metrics", "cni")
		expectRemovedInOrder(s, mark, "shop", "metrics", "cni")
	}, OwnController())
}

func TestABundleGoesFirstAndItsChildrenFollowInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.Policy("bundles", 10), s.App("shop", Customer), bundleOf(s, "kit", "bundles", "{cni: {layer: core}, metrics: {layer: defaults}}"))
		s.AwaitDeployed("kit", "cni", "metrics", "shop")
		mark := s.Mark()

		letGo := keepDeployment(s, "shop")
		s.Delete("shop", "kit")
		s.AwaitGone("kit")
		s.ExpectHeld(mark, "cni", "metrics")
		letGo()
		s.AwaitGone("shop", "metrics", "cni")
		expectRemovedInOrder(s, mark, "shop", "metrics", "cni")
	})
}

func TestADeletionWaitsNeitherForPausedOrRemainingAppsNorForTheGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("blog", Customer))
		threeLayersUp(s)
		s.AwaitDeployed("blog")
		s.Edit("cni", Values("fail: core is broken"))
		s.Edit("shop", Annotation(appv1.PausedAnnotation, "true"))
		s.AwaitReason("cni", appv1.ReasonFailed)
		mark := s.Mark()

		s.Delete("shop", "metrics")
		s.AwaitGone("metrics")
		s.Expect(s.Running("metrics").Type).To(Equal(localcluster.Deleted))
		s.AwaitReason("shop", appv1.ReasonPaused, "uninstall")
		s.ExpectUntouched(mark, "shop", "blog")

		followAdvice(s, s.AppName("shop"), "kubectl annotate")
		s.AwaitGone("shop")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
	})
}

func TestOnlyAReleaseThatIsTheAppsOwnAndNotOrphanedIsUninstalled(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("kept", Core, func(a *appv1.App) { a.Spec.DeletionPolicy = appv1.DeletionOrphan }))
		s.AwaitDeployed("kept")
		mark := s.Mark()
		s.Delete("kept")
		s.AwaitGone("kept")

		// This App names that release, but never comes to adopt it.
		s.Create(s.App("kept", Core, Version("9.9.9")))
		s.AwaitReason("kept", appv1.ReasonInvalid)
		s.Delete("kept")
		s.AwaitGone("kept")
		s.ExpectHeld(mark)
	})
}

func TestAnUnreachableClusterNamesTheWaysOutAndEachWorks(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, proxy := s.NewProxiedTarget("far")
		s.StandardLayers()
		s.Create(far.App("cni", Core), far.App("metrics", Defaults), far.App("shop", Customer))
		far.AwaitDeployed("cni", "metrics", "shop")
		mark := far.Mark()

		proxy.SetFault(localcluster.Down)
		far.Delete("shop", "metrics", "cni")
		far.AwaitReason("shop", appv1.ReasonDeleting, "deletionPolicy: Orphan", far.ClusterName+"-kubeconfig")
		followAdvice(s, far.AppName("cni"), "kubectl patch app "+far.AppName("shop"))
		far.AwaitGone("shop")

		s.Remove(far.KubeconfigSecret(nil))
		far.AwaitGone("metrics", "cni")
		far.AwaitEvent("cni", "Warning", "left in place", "kubeconfig")
		proxy.SetFault(localcluster.Healthy)
		far.ExpectHeld(mark)
	})
}

func TestATerminatingNamespaceLeavesReleasesInPlace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.Remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})
		// No namespace controller runs here to delete them.
		s.Delete("cni", "metrics", "shop")
		s.AwaitGone("cni", "metrics", "shop")
		s.ExpectHeld(mark)
	})
}

// This one has an API server to itself, since it takes away every App there is.
func TestDeletingTheAppCRDLeavesReleasesInPlace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		cluster, err := localcluster.Start(localcluster.Options{})
		s.Must(err)
		s.T.Cleanup(func() { s.Expect(cluster.Stop()).To(Succeed()) })
		s.Must(cluster.CreateNamespace(s.Context(), s.Namespace))
		controller, err := NewController(cluster, "--namespace="+s.Namespace, "--settle="+Settle.String())
		s.Must(err)
		s.T.Cleanup(controller.Kill)
		s.Must(controller.Start(s.Context()))

		for _, object := range []client.Object{s.Catalog(CatalogName, s.Repository.URL), s.KubeconfigSecret(s.Management.Kubeconfig), s.App("web", Core)} {
			s.Must(cluster.Client.Create(s.Context(), object))
		}
		s.Eventually(func() (*appv1.App, error) {
			app := s.App("web", Core)
			return app, cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(app), app)
		}).Should(HaveReason(appv1.ReasonDeployed))
		mark := s.Mark()

		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "apps." + appv1.GroupVersion.Group}}
		s.Must(cluster.Client.Delete(s.Context(), crd))
		s.Eventually(func() error { return cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(crd), crd) }).
			Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		s.ExpectUntouched(mark)
	}, Only(appv1.BackendHelm))
}
