package scenarios

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/integration/registry"
)

func workloadAt(version string) localcluster.Chart {
	return localcluster.WorkloadChart(ChartName, version)
}

// privateCatalog builds a Catalog and the Secret of its credentials, both of that name.
func privateCatalog(s *Scenario, name, url string, credentials map[string]string) (*appv1.Catalog, *corev1.Secret) {
	catalog := s.Catalog(name, url)
	catalog.Spec.SecretRef = &appv1.LocalReference{Name: name}
	return catalog, &corev1.Secret{ObjectMeta: *catalog.ObjectMeta.DeepCopy(), StringData: credentials}
}

func TestChartsFromAPrivateRegistry(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		r := registry.StartPrivate(s.T)
		r.Push(s.T, "charts/"+ChartName, "1.14.5", workloadAt("v1.14.5").Archive())
		r.Push(s.T, "charts/"+ChartName, "1.0.0_b7", workloadAt("1.0.0+b7").Archive())
		url := "oci://" + r.Host + "/charts/"
		s.Create(privateCatalog(s, "login", url, map[string]string{
			"ca.crt": string(r.CA), "username": registry.Username, "password": registry.Password,
		}))
		s.Create(privateCatalog(s, "docker", url, map[string]string{
			"ca.crt":                   string(r.CA),
			corev1.DockerConfigJsonKey: fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, r.Host, registry.Username, registry.Password),
		}))
		s.Create(privateCatalog(s, "anonymous", url, map[string]string{"ca.crt": string(r.CA)}))
		s.Create(
			s.App("bare", Core, FromCatalog("login"), Version("1.14.5")),
			s.App("prefixed", Core, FromCatalog("docker"), Version("v1.14.5")),
			s.App("build", Core, FromCatalog("login"), Version("1.0.0+b7")),
			s.App("range", Core, FromCatalog("docker"), Version("~1.0")),
		)
		for name, version := range map[string]string{"bare": "v1.14.5", "prefixed": "v1.14.5", "build": "1.0.0+b7", "range": "1.0.0+b7"} {
			s.Expect(s.AwaitReason(name, appv1.ReasonDeployed).Status.Version).To(Equal(version))
			s.Expect(s.Running(name).Version).To(Equal(version))
		}

		mark := s.Mark()
		s.Create(s.App("uninvited", Core, FromCatalog("anonymous"), Version("1.14.5")))
		refused := s.AwaitReason("uninvited", appv1.ReasonFailed, "401", "secretRef")
		s.Expect(refused.Status.Release.Status).To(Equal(appv1.ReleaseChartPullFailed))
		s.ExpectHeld(mark)
	})
}

func TestPrivateRepositoryFollowsItsSecret(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "right-password" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			s.Repository.ServeHTTP(w, r)
		}))
		s.T.Cleanup(server.Close)
		catalog, secret := privateCatalog(s, "private", server.URL, map[string]string{
			"username": "ann", "password": "wrong-password",
			"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		})
		s.Create(catalog, s.App("shop", Core, FromCatalog("private")))
		s.AwaitReason("shop", appv1.ReasonInvalid, "Secret", "private")

		s.Create(secret)
		s.AwaitReason("shop", appv1.ReasonFailed, "401", "check the credentials")

		s.Update(secret, func() { secret.Data["password"] = []byte("right-password") })
		s.AwaitDeployed("shop")
		s.Expect(s.Kubectl("get", "apps,events", "-o", "yaml").Stdout + s.Controller.Log()).
			NotTo(Or(ContainSubstring("right-password"), ContainSubstring("wrong-password")))
	})
}

func TestMirrorsFailOverWithoutRedeploying(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		first, second := s.Repository, s.NewRepository(workloadAt("1.0.0"), workloadAt("1.1.0"))
		catalog := s.Catalog("mirrored", first.URL, second.URL)
		s.Create(catalog, s.App("steady", Core, FromCatalog("mirrored")), s.App("moving", Core, FromCatalog("mirrored")))
		s.AwaitDeployed("steady", "moving")
		s.Expect(second.Requests(localcluster.IndexFile)).To(BeZero())

		mark := s.Mark()
		first.SetFault(localcluster.Down)
		s.Edit("moving", Version("1.1.0"))
		s.AwaitDeployed("moving")
		s.Expect(s.Running("moving").Version).To(Equal("1.1.0"))

		inputs := s.Get("steady").Status.Resolution.Inputs
		s.Update(catalog, func() { catalog.Spec.Repositories = catalog.Spec.Repositories[1:] })
		s.AwaitApp(s.Get("steady"), And(HaveField("Status.Resolution.Inputs", Not(Equal(inputs))), HaveReason(appv1.ReasonDeployed)))
		s.ExpectHeld(mark, "steady")
	})
}

func TestHangingRepositoryDelaysNoOther(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		hanging := s.NewRepository(workloadAt("1.0.0"))
		hanging.SetFault(localcluster.Hang)
		stuck := s.NewTarget("stuck", s.Management)
		s.Create(s.Catalog("hanging", hanging.URL))
		// More Apps than the deployer computes for at once on a small machine.
		for i := range 12 {
			s.Create(stuck.App(fmt.Sprint("app", i), Core, FromCatalog("hanging")))
		}
		s.Eventually(hanging.Requests).WithArguments(localcluster.IndexFile).ShouldNot(BeZero())

		s.Create(s.App("shop", Core))
		s.AwaitDeployed("shop")
		stuck.ExpectUntouched(Start)
	}, OwnController(), Only(appv1.BackendHelm))
}

func TestInternalCatalogHasNoIndex(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		catalog := s.Catalog("internal")
		catalog.Labels = map[string]string{appv1.CatalogVisibilityLabel: "internal"}
		catalog.Spec.Storage = &appv1.Repository{Type: "helm", URL: s.Repository.URL + "/"}
		s.Repository.SetFile(localcluster.IndexFile, []byte("there is none"))
		s.Create(catalog, s.App("shop", Core, FromCatalog("internal"), Version("v1.1.0")))

		s.AwaitDeployed("shop")
		s.Expect(s.Running("shop").Version).To(Equal("1.1.0"))
		s.Expect(s.Repository.Requests(localcluster.IndexFile)).To(BeZero())
	})
}

func TestCatalogLookupOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// Each Catalog's values say where it lies.
		add := func(namespace string) {
			s.Must(s.Management.CreateNamespace(s.Context(), namespace))
			catalog, values := s.Catalog(s.ID, s.Repository.URL), s.ConfigMap(s.ID, "marker: "+namespace)
			catalog.Namespace, values.Namespace = namespace, namespace
			catalog.Spec.Config.ConfigMap = &appv1.Reference{Namespace: namespace, Name: values.Name}
			s.Create(values, catalog)
		}
		s.Create(s.App("sought", Core, FromCatalog(s.ID)),
			s.App("pinned", Core, FromCatalog(s.ID), func(a *appv1.App) { a.Spec.CatalogNamespace = s.Namespace }))
		s.AwaitReason("sought", appv1.ReasonInvalid, "default, giantswarm, "+StrataNamespace+", "+s.Namespace)

		for _, namespace := range []string{s.Namespace, StrataNamespace, "giantswarm", "default"} {
			add(namespace)
			s.AwaitMarker("sought", namespace)
		}
		s.AwaitMarker("pinned", s.Namespace)
	})
}

func TestRangeFollowsTheCatalog(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("shop", Customer, Version("^1.0.0")))
		s.AwaitDeployed("cni", "shop")
		s.Expect(s.Running("shop").Version).To(Equal("1.1.0"))

		// A new match is a change like any other, and waits for the gate.
		mark := s.Mark()
		s.Hold("cni")
		s.Edit("cni", Values("marker: new"))
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		s.Repository.Add(workloadAt("1.2.0"), workloadAt("1.3.0-rc.1"))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)
		s.ExpectUntouched(mark, "shop")
		s.Recover("cni")
		s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Version", "1.2.0")))

		mark = s.Mark()
		s.Repository.Remove(ChartName, "1.2.0")
		reads := s.Repository.Requests(localcluster.IndexFile)
		s.Eventually(s.Repository.Requests).WithArguments(localcluster.IndexFile).Should(BeNumerically(">", reads+1))
		s.CrashController()
		s.ExpectHeld(mark)
		s.Expect(s.Get("shop")).To(HaveReason(appv1.ReasonDeployed), "a withdrawn version causes no downgrade")

		s.Edit("shop", Version("~1.0.0"))
		s.AwaitDeployed("shop")
		s.Expect(s.Running("shop").Version).To(Equal("1.0.0"))
	}, OwnController("--catalog-interval=1s"))
}
