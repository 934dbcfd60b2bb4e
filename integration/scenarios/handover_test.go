package scenarios

import (
	"testing"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// A new leader knows of no line for turns. A cluster whose turn is free must not count as awaiting it, which would
// let its later layers pass.
func TestANewSchedulerTakesAFreeTurnBeforeLaterLayersPass(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("shared", "marker: old")
		s.Create(values, s.Policy(Core, 100), s.Policy(Defaults, 200, oneClusterAtOnce), s.Policy(Customer, 1000))
		s.Create(s.App("cni", Core, UserConfig(values)), s.App("logs", Defaults, UserConfig(values)), s.App("shop", Customer, UserConfig(values)))
		s.AwaitDeployed("cni", "logs", "shop")
		mark := s.Mark()

		s.Hold("cni", "logs")
		s.SetValues(values, "marker: new")
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer)
		s.Pass(Quiet)
		s.CrashController(func() { s.Controller.SetFlags("--components=deployer") })
		s.Recover("cni")
		s.AwaitDeployed("cni")

		s.CrashController(func() { s.Controller.SetFlags("--components=scheduler,deployer") })
		s.AwaitWorkload(mark, "logs", localcluster.Restarted)
		s.ExpectHeld(mark, "shop")
		s.Recover("logs")
		s.AwaitMarker("shop", "new")
	}, OwnController())
}
