package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// These tests take their starting time before they let the workload turn ready. So a slow machine can only
// lengthen what they measure, and they assert no upper bound.

func TestTheNextLayerWaitsOutTheWholeDelay(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Delay("2500ms"))
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)

		// Just before a whole second, a clock stored in seconds would lose the most.
		s.Pass(time.Until(time.Now().Truncate(time.Second).Add(1800 * time.Millisecond)))
		ready := time.Now()
		s.Recover("cni")

		s.AwaitDeployed("shop")
		s.Expect(s.History().Of("shop").First().Time.Sub(ready)).To(BeNumerically(">=", 2500*time.Millisecond))
	})
}

func TestARestartNeitherShortensNorRestartsTheDelay(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const delay = 10 * time.Second
		s.StandardLayers(Delay("10s"))
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		ready := time.Now()
		s.Recover("cni")
		before := s.AwaitLayer(Core, priorityv1.LayerStabilising)

		s.CrashController(func() { s.Pass(time.Second) })

		s.AwaitDeployed("shop")
		s.Expect(s.History().Of("shop").First().Time.Sub(ready)).To(BeNumerically(">=", delay))
		s.Expect(s.Layer(Core).Clocks.DeployedSince).To(Equal(before.Clocks.DeployedSince))
		s.Expect(s.History().Of("cni").Records().Type(localcluster.Created)).To(HaveLen(1))
	}, OwnController())
}

func TestAStableLayerAddsNoDelayUntilItChanges(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		threeLayersUp(s, Delay("500ms"))
		s.EditPolicy(Core, Delay("1h"))
		s.Edit("shop", Values("marker: a"))
		s.AwaitMarker("shop", "a")

		mark := s.Mark()
		s.Edit("cni", Values("marker: b"))
		s.Edit("shop", Values("marker: b"))
		s.AwaitReason("shop", appv1.ReasonStabilising, s.LayerName(Core))
		s.ExpectHeld(mark, "shop")
	})
}
