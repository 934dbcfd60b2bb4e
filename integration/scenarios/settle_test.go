package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/harness"
	"strata.dev/strata/integration/localcluster"
)

// wideSettle leaves a busy machine the time to make a few writes within one window.
var wideSettle = OwnController("--settle=3s")

func TestOneApplyIsOrderedWhateverItsFileOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer), s.App("metrics", Defaults), s.App("cni", Core, Values("delay: 1s")))
		s.StandardLayers()

		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cni", "metrics", "shop")
	}, wideSettle)
}

func TestAllLayersEditedAtOnceUpgradeInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		threeLayersUp(s)
		for version, order := range map[string][]string{"1.1.0": {"cni", "metrics", "shop"}, "2.0.0": {"shop", "metrics", "cni"}} {
			mark := s.Mark()
			for _, name := range order {
				s.Edit(name, Version(version), Values("delay: 300ms"))
			}
			s.AwaitDeployed(order...)
			s.ExpectOrder(mark, "cni", "metrics", "shop")
			s.Expect(s.Since(mark).Type(localcluster.Restarted)).To(And(HaveLen(3), HaveEach(HaveField("Version", version))))
		}
	}, wideSettle)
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
