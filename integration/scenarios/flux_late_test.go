package scenarios

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// fluxChart stands for Flux's own: its real CRDs, and a workload in place of its controllers.
func fluxChart(s *Scenario) localcluster.Chart {
	dir, err := fluxcd.CRDDir()
	s.Must(err)
	files, err := os.ReadDir(dir)
	s.Must(err)
	chart := localcluster.WorkloadChart("flux", "1.0.0")
	for _, file := range files {
		crd, err := os.ReadFile(filepath.Join(dir, file.Name()))
		s.Must(err)
		chart = chart.With("crds/"+file.Name(), string(crd))
	}
	return chart
}

func TestAHelmAppInCoreInstallsFluxForTheLaterLayers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// The suite's clusters have Flux from the start.
		cluster, err := localcluster.Start(localcluster.Options{})
		s.Must(err)
		s.T.Cleanup(func() { s.Must(cluster.Stop()) })
		s.Must(cluster.CreateNamespace(s.Context(), StrataNamespace))
		controller, err := NewController(cluster, "--backend=flux", "--settle="+Settle.String())
		s.Must(err)
		s.Must(controller.Start(s.Context()))
		s.T.Cleanup(controller.Kill)

		create := func(object client.Object) { s.Must(cluster.Client.Create(s.Context(), object)) }
		app := func(name, chart string, backend appv1.Backend) *appv1.App {
			app := &appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: StrataNamespace, Name: name}, Spec: appv1.AppSpec{
				Catalog: CatalogName, Name: chart, Version: "1.0.0", Namespace: "apps", Backend: backend, KubeConfig: appv1.KubeConfig{InCluster: true},
			}}
			create(app)
			return app
		}
		await := func(app *appv1.App, reason appv1.Reason, texts ...string) {
			s.T.Helper()
			s.Eventually(func() (*appv1.App, error) {
				return app, cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(app), app)
			}).Should(HaveReason(reason, texts...))
		}
		s.Repository.Add(fluxChart(s))
		catalog := s.Catalog(CatalogName, s.Repository.URL)
		catalog.Namespace = StrataNamespace
		create(catalog)
		create(&priorityv1.AppPriority{
			ObjectMeta: metav1.ObjectMeta{Name: Core},
			Spec:       priorityv1.AppPrioritySpec{Priority: 100, Match: []priorityv1.Term{{Name: "flux"}}},
		})

		shop, unwanted := app("shop", ChartName, ""), app("unwanted", ChartName, "")
		await(shop, appv1.ReasonWaitingForDependency, "Flux's CRDs are not installed")
		await(unwanted, appv1.ReasonWaitingForDependency)
		s.Must(cluster.Client.Delete(s.Context(), unwanted))
		s.Eventually(func() error { return cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(unwanted), unwanted) }).
			Should(MatchError(ContainSubstring("not found")))

		cluster.Simulator.Hold("apps", "flux")
		flux := app("flux", "flux", appv1.BackendHelm)
		await(shop, appv1.ReasonWaitingForLayer, "flux")
		s.Eventually(func() localcluster.Events { return cluster.Recorder.Events("apps").Of("flux").Workloads() }).ShouldNot(BeEmpty())
		stop, err := fluxcd.Start(cluster)
		s.Must(err)
		s.T.Cleanup(stop)
		cluster.Simulator.Recover("apps", "flux")
		await(flux, appv1.ReasonDeployed)
		await(shop, appv1.ReasonDeployed)

		s.Expect(shop.Status.Backend).To(Equal(appv1.BackendFlux))
		s.Must(cluster.Recorder.Sync(s.Context(), "apps"))
		s.Must(CheckOrder(cluster.Recorder.Events("apps"), []string{"flux"}, []string{"shop"}))
	}, onlyFlux)
}
