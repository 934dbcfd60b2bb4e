package scenarios

import (
	"testing"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestLayersInstallInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni", "metrics")
		s.Create(s.App("cni", Core), s.App("dns", Core), s.App("metrics", Defaults), s.App("shop", Customer))

		s.AwaitDeployed("dns")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, s.LayerName(Core), "cni")
		s.ExpectHeld(Start, "metrics", "shop")

		s.Recover("cni")
		s.AwaitWorkload(Start, "metrics", localcluster.Created)
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, s.LayerName(Defaults), "metrics")
		s.ExpectHeld(Start, "shop")

		s.Recover("metrics")
		s.AwaitDeployed("shop")
		s.AwaitUp()
		s.ExpectOrder(Start, "cni dns", "metrics", "shop")
	})
}
