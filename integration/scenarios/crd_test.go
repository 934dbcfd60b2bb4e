package scenarios

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const (
	inCRDs      = "crds/routes.yaml"
	inTemplates = "templates/routes.yaml"
)

// withRoutes returns a chart that has the scenario's CRD Route at that path, with these fields.
func withRoutes(s *Scenario, name, version, path string, fields ...string) localcluster.Chart {
	return localcluster.WorkloadChart(name, version).With(path, localcluster.RouteCRD(s.ID+".example.com", fields...))
}

func routeManifest(s *Scenario) string {
	return fmt.Sprintf("apiVersion: %s.example.com/v1\nkind: Route\nspec: {host: {a: 1}, retries: {b: 2}}\nmetadata:\n  name: shop\n", s.ID)
}

// onTarget returns the object of a manifest, in the namespace of the releases.
func onTarget(s *Scenario, manifest string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	s.Must(yaml.Unmarshal([]byte(manifest), u))
	u.SetNamespace(s.ReleaseNamespace)
	return u
}

// reread fails the scenario if the object is gone.
func reread[T client.Object](s *Scenario, object T) T {
	s.T.Helper()
	s.Must(s.Client.Get(s.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

func routeCRD(s *Scenario) *apiextensionsv1.CustomResourceDefinition {
	s.T.Helper()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	crd.Name = "routes." + s.ID + ".example.com"
	return reread(s, crd)
}

func expectRouteWhole(s *Scenario) {
	s.T.Helper()
	s.Expect(routeCRD(s).DeletionTimestamp).To(BeNil())
	s.Expect(reread(s, onTarget(s, routeManifest(s))).Object["spec"]).To(And(HaveKey("host"), HaveKey("retries")))
}

func TestACustomerChartDoesNotDowngradeACoreCRD(t *testing.T) {
	for _, path := range []string{inTemplates, inCRDs} {
		t.Run(path[:4], func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.Repository.Add(withRoutes(s, "gateway", "1.0.0", path, "host", "retries"),
					withRoutes(s, "shop", "1.0.0", inCRDs, "host").With("templates/route.yaml", routeManifest(s)).WithCRD(s.ID+".example.com", "Cart"))
				s.StandardLayers()
				s.Create(s.App("gateway", Core, Chart("gateway")))
				s.AwaitDeployed("gateway")
				before := routeCRD(s)

				s.Create(s.App("shop", Customer, Chart("shop")))
				s.AwaitDeployed("shop")
				s.Expect(routeCRD(s)).To(And(HaveField("Spec", before.Spec), HaveField("Annotations", before.Annotations)))
				expectRouteWhole(s)
				s.Expect(s.Kubectl("get", "crd", "carts."+s.ID+".example.com")).To(HaveField("Code", 0), "the chart's other CRD")
				s.AwaitEvent("shop", "Warning CRDNotApplied", before.Name, s.ReleaseNamespace+"/gateway")
				expectWhy(s, s.AppName("shop"), "lacks the field v1.spec.retries", `"takeOwnership":true`)
			})
		})
	}
}

func TestACRDMovesBetweenTemplatesAndTheFolder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(withRoutes(s, "gateway", "1.0.0", inTemplates, "host", "retries"),
			withRoutes(s, "gateway", "1.1.0", inCRDs, "host", "retries"), withRoutes(s, "gateway", "1.2.0", inTemplates, "host", "retries", "more"))
		s.Expect(s.Helm("install", "gateway", s.Repository.URL+"/gateway-1.0.0.tgz", "--create-namespace", "--server-side=false")).To(HaveField("Code", 0))
		s.Eventually(func() error { return s.Client.Create(s.Context(), onTarget(s, routeManifest(s))) }).Should(Succeed())
		s.Create(s.App("gateway", Core, Chart("gateway")))
		s.AwaitDeployed("gateway")

		for _, version := range []string{"1.1.0", "1.2.0"} {
			s.Edit("gateway", Version(version))
			s.AwaitDeployed("gateway")
			expectRouteWhole(s)
			s.Expect(routeCRD(s).Annotations).NotTo(HaveKey("helm.sh/resource-policy"))
		}
		s.Expect(routeCRD(s).Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties).To(HaveKey("more"))
	})
}

func TestACRDOutlastsItsReleaseWhileOthersHaveObjects(t *testing.T) {
	for name, drop := range map[string]func(*Scenario){
		"uninstall": func(s *Scenario) { s.Delete("gateway"); s.AwaitGone("gateway") },
		"upgrade":   func(s *Scenario) { s.Edit("gateway", Version("2.0.0")); s.AwaitDeployed("gateway") },
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.Repository.Add(withRoutes(s, "gateway", "1.0.0", inTemplates, "host", "retries"), localcluster.WorkloadChart("gateway", "2.0.0"),
					localcluster.WorkloadChart("shop", "1.0.0").With("templates/route.yaml", routeManifest(s)))
				s.StandardLayers()
				s.Create(s.App("gateway", Core, Chart("gateway")), s.App("shop", Customer, Chart("shop")))
				s.AwaitDeployed("gateway", "shop")

				drop(s)
				expectRouteWhole(s)
				s.AwaitEvent("gateway", "Warning ObjectKept", routeCRD(s).Name, "Route "+s.ReleaseNamespace+"/shop")
			})
		})
	}
}

func TestAChartKeepsItsCRDBeforeItDropsIt(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		first := withRoutes(s, "gateway", "1.0.0", inTemplates, "host", "retries")
		s.Repository.Add(first, localcluster.WorkloadChart("gateway", "2.0.0"), localcluster.WorkloadChart("gateway", "1.1.0").
			With(inTemplates, strings.Replace(first.Files[inTemplates], "metadata:\n", "metadata:\n  annotations: {helm.sh/resource-policy: keep}\n", 1)))
		s.Create(s.App("gateway", Core, Chart("gateway")))
		s.AwaitDeployed("gateway")
		s.Eventually(func() error { return s.Client.Create(s.Context(), onTarget(s, routeManifest(s))) }).Should(Succeed())
		for _, version := range []string{"1.1.0", "2.0.0"} {
			s.Edit("gateway", Version(version))
			s.AwaitDeployed("gateway")
			expectRouteWhole(s)
			s.Expect(routeCRD(s).Annotations).To(HaveKeyWithValue("helm.sh/resource-policy", "keep"))
		}
	})
}

func TestAnOperatorOutlastsItsResource(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(withRoutes(s, "operator", "1.0.0", inCRDs, "host", "retries").
			With("templates/route.yaml", routeManifest(s)+"  finalizers: [example.com/operator]\n"))
		s.Create(s.App("operator", Core, Chart("operator"), func(a *appv1.App) { a.Spec.Uninstall.Timeout = "3s" }))
		s.AwaitDeployed("operator")

		s.Delete("operator")
		s.AwaitReason("operator", appv1.ReasonDeleting, "Route shop still exists")
		s.Expect(s.Running("operator").Type).NotTo(Equal(localcluster.Deleted))
		route := onTarget(s, routeManifest(s))
		s.Update(route, func() { route.SetFinalizers(nil) })
		s.AwaitGone("operator")
		s.Expect(s.Running("operator").Type).To(Equal(localcluster.Deleted))
	})
}
