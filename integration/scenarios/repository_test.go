package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/integration/registry"
)

func workloadWith(version, metadata string) localcluster.Chart {
	return workloadAt(version).With("Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: %s, version: %s, %s}", ChartName, version, metadata))
}

func lackingSubchart(version string) localcluster.Chart {
	return workloadWith(version, "dependencies: [{name: settings, version: 1.0.0}]")
}

func withSubchart(version string) localcluster.Chart {
	settings := localcluster.Chart{Name: "settings", Version: "1.0.0"}.
		With("templates/settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-settings'}}")
	return lackingSubchart(version).With("charts/settings.tgz", string(settings.Archive()))
}

func TestAChartThatHelmWouldNotInstallIsInvalid(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(withSubchart("3.0.0"), lackingSubchart("3.1.0"), workloadWith("4.0.0", "type: library"))
		s.Create(s.App("shop", Core, Version("3.0.0")))
		s.AwaitDeployed("shop")
		mark := s.Mark()

		s.Edit("shop", Version("4.0.0"))
		s.AwaitReason("shop", appv1.ReasonInvalid, "4.0.0", "library chart")
		s.Edit("shop", Version("3.1.0"))
		s.AwaitReason("shop", appv1.ReasonInvalid, "3.1.0", "subchart settings")
		s.ExpectHeld(mark)

		s.Repository.Add(withSubchart("3.1.0"))
		s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Version", "3.1.0")))
	})
}

func TestARunningChartThatHelmWouldNotInstallIsLeftAlone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(withSubchart("3.0.0"))
		s.Create(s.App("exact", Core, Version("3.0.0")), s.App("range", Core, Version("3.x")))
		s.AwaitDeployed("exact", "range")
		mark := s.Mark()

		// A Catalog that is new to the Apps is asked for their chart, as after an adoption or a restore.
		s.Create(s.Catalog("other", s.NewRepository(lackingSubchart("3.0.0")).URL))
		for _, name := range []string{"exact", "range"} {
			s.Edit(name, FromCatalog("other"))
			s.AwaitApp(s.Get(name), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Resolution.Chart.Catalog.Name", "other")))
			s.Edit(name, Values("marker: new"))
			s.AwaitReason(name, appv1.ReasonInvalid, "subchart settings")
		}
		s.ExpectHeld(mark)
	})
}

func TestChartsAreFoundWhereHelmFindsThem(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		r := registry.StartOpen(s.T)
		for _, tag := range []string{"1.0.0", "20261201"} {
			r.Push(s.T, ChartName, tag, workloadAt(tag).Archive())
		}
		r.Push(s.T, ChartName, "chart", workloadAt("1.1.0").Archive())
		r.PushLayer(s.T, ChartName, "image", ocispec.MediaTypeImageLayerGzip, []byte("x"))
		r.PushIndex(s.T, ChartName, "1.1.0", "image", "chart")
		pinning := s.NewRepository()
		pinning.SetFile(localcluster.IndexFile, fmt.Appendf(nil, `entries:
  %[1]s:
  - {version: 1.0.0, urls: ["oci://%[2]s/%[1]s:1.0.0@%[3]s"]}
  - {version: 1.1.0, urls: ["oci://%[2]s/%[1]s@%[4]s"]}
`, ChartName, r.Host, r.Manifest(s.T, ChartName, "1.0.0").Digest, r.Manifest(s.T, ChartName, "1.1.0").Digest))
		bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, ".tgz") {
				w.Header().Set("Content-Encoding", "gzip")
			}
			s.Repository.ServeHTTP(w, request)
		}))
		s.T.Cleanup(bucket.Close)

		s.Create(s.Catalog("registry", "oci://"+r.Host), s.Catalog("pinning", pinning.URL), s.Catalog("bucket", bucket.URL),
			s.App("range", Core, FromCatalog("registry"), Version(">=1.0.0")),
			s.App("pinned", Core, FromCatalog("pinning")),
			s.App("untagged", Core, FromCatalog("pinning"), Version("1.1.0")),
			s.App("encoded", Core, FromCatalog("bucket")))
		for name, version := range map[string]string{"range": "1.1.0", "pinned": "1.0.0", "untagged": "1.1.0", "encoded": "1.0.0"} {
			s.AwaitDeployed(name)
			s.Expect(s.Running(name).Version).To(Equal(version))
		}
	})
}

func TestAnIdleRangePullsNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		r := registry.StartOpen(s.T)
		r.Push(s.T, ChartName, "1.0.0", workloadAt("1.0.0").Archive())
		var listings atomic.Int32
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, "/tags/list") {
				listings.Add(1)
			}
			r.ServeHTTP(w, request)
		}))
		s.T.Cleanup(front.Close)
		s.Create(s.Catalog("hub", "oci://"+front.Listener.Addr().String()), s.App("shop", Core, FromCatalog("hub"), Version("1.x")))
		s.AwaitDeployed("shop")
		pulls := r.ManifestReads()

		// The restart empties the caches.
		s.CrashController()
		s.Eventually(listings.Load).Should(BeNumerically(">", listings.Load()+2))
		s.Expect(r.ManifestReads()).To(Equal(pulls))
	}, OwnController("--catalog-interval=1s"), Only(appv1.BackendHelm))
}

func TestARangeThatCannotBeCheckedSaysSo(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		// failing is the end of the paths that fail.
		var failing atomic.Value
		var failures atomic.Int32
		failing.Store("nothing")
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, failing.Load().(string)) {
				failures.Add(1)
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			s.Repository.ServeHTTP(w, request)
		}))
		s.T.Cleanup(server.Close)
		s.Create(s.Catalog("flaky", server.URL), s.App("shop", Core, FromCatalog("flaky"), Version("1.x")), s.App("exact", Core, FromCatalog("flaky")))
		s.AwaitDeployed("shop", "exact")
		mark := s.Mark()
		awaitWarning := func(file string) {
			s.AwaitApp(s.Get("shop"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Resolution.Warnings", ConsistOf(And(
				HaveField("Reason", appv1.WarningRangeUnchecked), HaveField("Object.Name", "flaky"),
				HaveField("Message", And(ContainSubstring("1.1.0"), ContainSubstring(file+": 502"))),
			)))))
		}

		failing.Store(localcluster.IndexFile)
		awaitWarning(localcluster.IndexFile)
		s.AwaitEvent("shop", "Warning RangeUnchecked", "1.x")
		warned := s.Get("shop")
		s.Eventually(failures.Load).Should(BeNumerically(">", failures.Load()+2))
		s.Expect(s.Get("shop").ResourceVersion).To(Equal(warned.ResourceVersion), "further tries cost no write")
		s.Expect(s.Get("exact").Status.Resolution.Warnings).To(BeEmpty())

		failing.Store("nothing")
		s.AwaitApp(s.Get("shop"), HaveField("Status.Resolution.Warnings", BeEmpty()))

		// A newer version that is listed and cannot be fetched stops the range just the same.
		failing.Store("1.2.0.tgz")
		s.Repository.Add(workloadAt("1.2.0"))
		awaitWarning("1.2.0.tgz")
		s.ExpectHeld(mark)
		failing.Store("nothing")
		s.AwaitApp(s.Get("shop"), And(HaveField("Status.Version", "1.2.0"), HaveField("Status.Resolution.Warnings", BeEmpty())))
	}, OwnController("--catalog-interval=1s"))
}
