package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func namesOf(s *Scenario, list client.ObjectList, namespace string, options ...client.ListOption) (names []string) {
	s.T.Helper()
	s.Must(s.Client.List(s.Context(), list, append(options, client.InNamespace(namespace))...))
	s.Must(meta.EachListItem(list, func(object runtime.Object) error {
		names = append(names, object.(client.Object).GetName())
		return nil
	}))
	return names
}

func awaitSources(s *Scenario, repositories, charts int) {
	s.T.Helper()
	s.Eventually(func(g Gomega) {
		g.Expect(namesOf(s, &sourcev1.HelmRepositoryList{}, s.Namespace)).To(HaveLen(repositories))
		g.Expect(namesOf(s, &sourcev1.HelmChartList{}, s.Namespace)).To(HaveLen(charts))
	}).Should(Succeed())
}

func TestFluxSourcesAreSharedAndRemovedWhenUnused(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer), s.App("blog", Customer), s.App("wiki", Customer, Version("1.1.0")))
		s.AwaitDeployed("shop", "blog", "wiki")
		awaitSources(s, 1, 2)

		s.Edit("wiki", Version("1.0.0"))
		s.AwaitDeployed("wiki")
		awaitSources(s, 1, 1)
		s.Expect(namesOf(s, &sourcev1.HelmChartList{}, s.Namespace)).To(ConsistOf(mustHelmRelease(s, "shop").Spec.ChartRef.Name))

		s.Delete("shop", "blog", "wiki")
		awaitSources(s, 0, 0)
	}, onlyFlux)
}

func TestASourceIsKeptForAWaitingAppUntilItsChangeIsWithdrawn(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Expecting("cni"))
		s.Create(s.App("shop", Customer), s.App("blog", Customer, Version("1.1.0")))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)
		awaitSources(s, 1, 2)

		s.Delete("blog")
		awaitSources(s, 1, 1)
		s.Expect(namesOf(s, &sourcev1.HelmChartList{}, s.Namespace)).To(ConsistOf(ContainSubstring("1-0-0")))
		expectNoHelmRelease(s, "shop")
	}, onlyFlux)
}

func TestAVersionNewerThanFluxsIndexIsDeployedWithoutAFailure(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer))
		s.AwaitDeployed("shop")
		s.Repository.Add(localcluster.WorkloadChart(ChartName, "v3.0.0"))
		s.Edit("shop", Version("3.0.0"))
		s.AwaitDeployed("shop")
		s.Expect(s.Running("shop").Version).To(Equal("v3.0.0"))
		s.AwaitEvent("shop", "Deployed", "3.0.0")
		s.Expect(s.Story("shop")).NotTo(ContainElement(HavePrefix("Warning Failed")))
	}, onlyFlux)
}

func TestALastingFailureOfFluxsSourceIsPassedOn(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		var refuse atomic.Bool
		refuse.Store(true)
		// Strata gets the chart, as it might through a proxy that Flux lacks.
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if refuse.Load() && strings.HasSuffix(r.URL.Path, ".tgz") && !strings.Contains(strings.ToLower(r.UserAgent()), "strata") {
				http.Error(w, "", http.StatusTeapot)
				return
			}
			s.Repository.ServeHTTP(w, r)
		}))
		s.T.Cleanup(server.Close)
		s.Create(s.Policy(Customer, 1000, rollingBack), s.Catalog("picky", server.URL), s.App("shop", Customer, FromCatalog("picky")))
		// It says nothing of the revision, so an upgrade is not rolled back for it.
		for _, version := range []string{"1.0.0", "2.0.0"} {
			refuse.Store(true)
			s.Edit("shop", Version(version))
			s.AwaitReason("shop", appv1.ReasonFailed, "source-controller", "418")
			refuse.Store(false)
			s.AwaitReason("shop", appv1.ReasonDeployed, version)
		}
	}, onlyFlux)
}

func TestACatalogWithoutAnIndexIsDeliveredAsAnExternalArtifact(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		catalog := s.Catalog("internal", s.Repository.URL)
		catalog.Labels = map[string]string{appv1.CatalogVisibilityLabel: "internal"}
		s.Create(catalog, s.App("shop", Customer, FromCatalog("internal")))
		s.AwaitDeployed("shop")
		s.Edit("shop", Version("v1.1.0"))
		s.AwaitDeployed("shop")

		s.Expect(s.Running("shop").Version).To(Equal("1.1.0"))
		s.Expect(s.Repository.Requests(localcluster.IndexFile)).To(BeZero())
		s.Eventually(func() []string { return namesOf(s, &sourcev1.ExternalArtifactList{}, s.Namespace) }).
			Should(ConsistOf(mustHelmRelease(s, "shop").Spec.ChartRef.Name))
	}, onlyFlux)
}

// servePrivately puts the scenario's repository behind the login puller:hunter2.
func servePrivately(s *Scenario) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "puller" || password != "hunter2" {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		s.Repository.ServeHTTP(w, r)
	}))
	s.T.Cleanup(server.Close)
	return server
}

func TestACatalogsCredentialsStayOutOfATenantsNamespace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		server := servePrivately(s)
		// Flux cannot read a Docker config for an HTTP repository, so this is the case that needs a second Secret.
		login := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "login"}, Type: corev1.SecretTypeDockerConfigJson,
			Data: map[string][]byte{corev1.DockerConfigJsonKey: fmt.Appendf(nil,
				`{"auths":{%q:{"username":"puller","password":"hunter2"}}}`, server.Listener.Addr())},
		}
		catalog, kubeconfig := s.Catalog("private", server.URL), s.KubeconfigSecret(s.Management.Kubeconfig)
		catalog.Spec.SecretRef, kubeconfig.Namespace = &appv1.LocalReference{Name: login.Name}, s.Tenant()
		app := s.App("shop", Customer, FromCatalog("private"))
		app.Namespace, app.Spec.CatalogNamespace = s.TenantNamespace, s.Namespace
		s.Create(login, catalog, kubeconfig, app)
		s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))

		s.Expect(namesOf(s, &corev1.SecretList{}, s.TenantNamespace)).To(ConsistOf(kubeconfig.Name))
		s.Expect(namesOf(s, &sourcev1.HelmRepositoryList{}, s.TenantNamespace)).To(BeEmpty())

		s.Remove(app)
		awaitSources(s, 0, 0)
		s.Eventually(func() []string { return namesOf(s, &corev1.SecretList{}, s.Namespace) }).Should(ConsistOf(kubeconfig.Name, login.Name))
	}, onlyFlux)
}

func TestAHostThatLeavesItsCatalogLosesTheCatalogsSecret(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		login := s.Secret("login", "")
		login.Data = map[string][]byte{"username": []byte("puller"), "password": []byte("hunter2")}
		catalog := s.Catalog("private", servePrivately(s).URL)
		catalog.Spec.SecretRef = &appv1.LocalReference{Name: login.Name}
		s.Create(login, catalog, s.App("shop", Customer, FromCatalog("private")))
		s.AwaitDeployed("shop")
		repositories := func() []sourcev1.HelmRepository {
			var list sourcev1.HelmRepositoryList
			namesOf(s, &list, s.Namespace)
			return list.Items
		}
		s.Expect(repositories()).To(ConsistOf(HaveField("Spec.SecretRef.Name", login.Name)))

		mark := s.Mark()
		s.Update(catalog, func() { catalog.Spec.Repositories[0].URL = servePrivately(s).URL })
		s.Eventually(repositories).Should(ConsistOf(HaveField("Spec.SecretRef", BeNil())))
		s.ExpectHeld(mark)

		s.Edit("shop", Version("1.1.0"))
		s.AwaitDeployed("shop")
		s.Eventually(repositories).Should(ConsistOf(HaveField("Spec.URL", catalog.Spec.Repositories[0].URL)))
	}, onlyFlux)
}
