package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// inOneWindow makes writes that only the settle window puts in order. No window that a test can wait out is sure
// to hold them all, so the scenario's own controller gets an endless one until they are made. The first write is
// left alone for long enough to go out, if the window did not hold it.
func inOneWindow(s *Scenario, first, rest func()) {
	s.T.Helper()
	mark := s.Mark()
	s.CrashController(func() { s.Controller.SetFlags("--settle=1h") })
	first()
	s.ExpectHeld(mark)
	rest()
	s.CrashController(func() { s.Controller.SetFlags("--settle=" + Settle.String()) })
}

func TestOneApplyIsOrderedWhateverItsFileOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		inOneWindow(s, func() { s.Create(s.App("shop", Customer)) }, func() {
			s.Create(s.App("metrics", Defaults), s.App("cni", Core, Values("delay: 1s")))
			s.StandardLayers()
		})

		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cni", "metrics", "shop")
	}, OwnController())
}

func TestAllLayersEditedAtOnceUpgradeInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		edit := func(version string, names ...string) {
			for _, name := range names {
				s.Edit(name, Version(version), Values("delay: 300ms"))
			}
		}
		expectUpgrade := func(mark Mark, version string) {
			s.T.Helper()
			s.AwaitDeployed("cni", "metrics", "shop")
			s.ExpectOrder(mark, "cni", "metrics", "shop")
			s.Expect(s.Since(mark).Type(localcluster.Restarted)).To(And(HaveLen(3), HaveEach(HaveField("Version", version))))
		}
		mark := threeLayersUp(s)
		edit("1.1.0", "cni", "metrics", "shop")
		expectUpgrade(mark, "1.1.0")

		mark = s.Mark()
		inOneWindow(s, func() { edit("2.0.0", "shop") }, func() { edit("2.0.0", "metrics", "cni") })
		expectUpgrade(mark, "2.0.0")
	}, OwnController())
}

func TestAValuesObjectThatAllLayersShareGoesOutInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		shared, catalog := s.ConfigMap("shared", "marker: a"), s.Catalog("configured", s.Repository.URL)
		catalog.Spec.Config.ConfigMap = &appv1.Reference{Namespace: s.Namespace, Name: shared.Name}
		from := FromCatalog(catalog.Name)
		s.Create(shared, catalog, s.App("cni", Core, from), s.App("metrics", Defaults, from), s.App("shop", Customer, from))
		s.AwaitDeployed("cni", "metrics", "shop")

		mark := s.Mark()
		s.SetValues(shared, "{marker: b, delay: 300ms}")
		s.AwaitMarker("shop", "b")
		s.ExpectOrder(mark, "cni", "metrics", "shop")

		// The same goes for an edit of the Catalog, which changes no App's generation either.
		mark = s.Mark()
		other := s.ConfigMap("other", "{marker: c, delay: 300ms}")
		s.Create(other)
		s.Update(catalog, func() { catalog.Spec.Config.ConfigMap.Name = other.Name })
		s.AwaitMarker("shop", "c")
		s.ExpectOrder(mark, "cni", "metrics", "shop")
	})
}

func TestEvenTheFirstLayerWaitsForTheSettleWindow(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core))
		// The deployer says Settling of any new change. The layer shows that the scheduler has judged it too.
		s.AwaitApp(s.App("cni", Core), And(HaveReason(appv1.ReasonSettling), HaveField("Status.Layer", s.LayerName(Core))))
		s.Expect(s.Get("cni").Status.AdmittedRevision).To(BeEmpty())
		s.AwaitEvent("cni", "Normal Settling")
		s.ExpectHeld(Start)
	}, OwnController("--settle=1h"))
}

func TestEndlessChangesDoNotHoldAClusterForEver(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("restless", Customer), s.App("cni", Core))
		edits := 0
		s.Eventually(func() localcluster.Events {
			edits++
			s.Edit("restless", Values(fmt.Sprintf("marker: edit-%d", edits)))
			return s.Cluster.Recorder.Events(s.ReleaseNamespace).Of("cni")
		}).ShouldNot(BeEmpty())
	}, OwnController("--settle=1s"), Only(appv1.BackendHelm))
}
