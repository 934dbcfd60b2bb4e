// Package upgrade holds the current binary to what each release offered and stored. See docs/compatibility.md.
package upgrade

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/fluxcd"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// The recorded objects hold these names, and so do their revision hashes.
const id, namespace = "old", "org-old"

var backends = []appv1.Backend{appv1.BackendHelm, appv1.BackendFlux}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	// The recorded HelmReleases have the stand-in's status, which real Flux would answer with an upgrade.
	if err := os.Unsetenv(fluxcd.DirVariable); err != nil {
		panic(err)
	}
	m.Run()
}

// eachRelease runs the test with the folder of each recorded release.
func eachRelease(t *testing.T, test func(t *testing.T, folder string)) {
	folders, _ := filepath.Glob("testdata/*")
	NewWithT(t).Expect(folders).NotTo(BeEmpty())
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, folder) })
	}
}

// world is a Scenario with an API server to itself, because a Suite would choose other names on each run.
// It has one target per backend. Neither Flux nor the controller runs yet. Of the Scenario's methods, those that
// await an App or a ClusterLayers need a Suite.
type world struct {
	*Scenario
	targets map[appv1.Backend]*Target
}

func newWorld(t *testing.T) *world {
	s := &Scenario{WithT: NewWithT(t), T: t, ID: id, Namespace: namespace}
	s.SetDefaultEventuallyTimeout(Patience)
	s.SetDefaultEventuallyPollingInterval(Settle / 5)
	cluster, err := localcluster.Start(localcluster.Options{Nodes: Nodes, SpareCPU: true})
	s.Must(err)
	t.Cleanup(func() { s.Must(cluster.Stop()) })
	s.Management, s.Client = cluster, cluster.Client
	s.Must(fluxcd.InstallCRDs(cluster))
	s.Must(cluster.CreateNamespace(s.Context(), namespace))

	s.Repository = localcluster.NewRepository(localcluster.WorkloadChart(ChartName, "1.0.0"),
		localcluster.WorkloadChart(ChartName, "1.1.0"), localcluster.WorkloadChart(ChartName, "2.0.0"))
	t.Cleanup(s.Repository.Close)
	s.Controller, err = NewController(cluster, "--namespace="+namespace, "--settle="+Settle.String())
	s.Must(err)

	w := &world{s, map[appv1.Backend]*Target{}}
	for _, backend := range backends {
		w.targets[backend] = s.NewTargetWithoutKubeconfig(string(backend), cluster)
	}
	return w
}

// start starts Flux and the controller.
func (w *world) start() {
	stop, err := fluxcd.Start(w.Management)
	w.Must(err)
	w.T.Cleanup(func() {
		w.Controller.Kill()
		stop()
		if w.T.Failed() {
			w.T.Logf("what reached the targets:\n%s\nthe controller's log:\n%s", w.Management.Recorder.Events(""), w.Controller.Log())
		}
	})
	w.Must(w.Controller.Start(w.Context()))
}

// await waits until each of the Apps matches.
func (w *world) await(target *Target, matcher OmegaMatcher, names ...string) {
	w.T.Helper()
	for _, name := range names {
		w.Eventually(target.Get).WithArguments(name).Should(matcher, "the App %s", target.AppName(name))
	}
}
