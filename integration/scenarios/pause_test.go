package scenarios

import (
	"testing"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
)

func TestAPauseOutlivesItsClusterLayers(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core))
		s.AwaitUp()
		mark := s.Mark()
		mustRun(s, "pause", s.ClusterName)
		s.Edit("web", Values("marker: later"))
		s.AwaitReason("web", appv1.ReasonPaused)

		remove := func() { s.Remove(s.Layers()) }
		for _, lose := range []func(){remove, func() { s.CrashController(remove) }} {
			lose()
			s.Eventually(func() bool { return s.Layers().Paused() }).Should(BeTrue())
			s.ExpectHeld(mark)
		}
		mustRun(s, "resume", s.ClusterName)
		s.AwaitMarker("web", "later")
	}, Only(appv1.BackendHelm), OwnController())
}

func TestAPauseStopsTheRetriesOfFlux(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Hold("web")
		s.Create(s.App("web", Core, Timeout("2s")))
		s.AwaitReason("web", appv1.ReasonFailed)
		mustRun(s, "pause", s.ClusterName)
		s.Eventually(func() bool { return mustHelmRelease(s, "web").Spec.Suspend }).Should(BeTrue())
		s.Recover("web")
		mark := s.Mark()

		// This is what its retry interval would do.
		s.Expect(s.Kubectl("annotate", "--overwrite", "helmrelease", s.AppName("web"), fluxmeta.ReconcileRequestAnnotation+"=now")).To(HaveField("Code", 0))
		s.ExpectHeld(mark)

		s.Edit("web", Timeout("5m"))
		mustRun(s, "resume", s.ClusterName)
		s.AwaitDeployed("web")
		s.Expect(mustHelmRelease(s, "web").Spec.Suspend).To(BeFalse())
	}, onlyFlux)
}
