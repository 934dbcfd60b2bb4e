package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func rollingBack(p *priorityv1.AppPrioritySpec) { p.OnFailure = appv1.OnFailureRollback }

func TestAnUpgradeThatTimesOutIsRolledBackOnce(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(rollingBack)
		values := s.Secret("cni", "marker: good")
		s.Create(values, s.App("cni", Core, UserConfig(values)), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		s.AwaitUp()
		mark := s.Mark()

		s.CrashController(func() {
			s.SetValues(values, "{marker: faulty, broken: true}")
			s.Edit("cni", Version("2.0.0"), func(a *appv1.App) { a.Spec.Upgrade.Timeout, a.Spec.Rollback.Timeout = "2s", "5m" })
			s.Edit("shop", Version("2.0.0"))
		})
		attempts := func() localcluster.Events {
			return s.Since(mark).Of("cni").Type(localcluster.Restarted).Where(func(e localcluster.Event) bool { return e.Marker == "faulty" })
		}
		expectRolledBack := func(times int) {
			s.T.Helper()
			s.Eventually(attempts).Should(HaveLen(times))
			s.AwaitMarker("cni", "good")
			s.AwaitReason("cni", appv1.ReasonRolledBack, "the upgrade to 2.0.0 was rolled back to 1.0.0: ", "Deployment")
			s.Expect(s.Running("cni").Version).To(Equal("1.0.0"))
		}
		expectRolledBack(1)
		rest := s.Mark()
		s.CrashController()
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni (RolledBack)")
		s.ExpectHeld(rest)

		followAdvice(s, s.AppName("cni"), "strata redeploy")
		expectRolledBack(2)
		s.ExpectHeld(mark, "shop")
		s.Expect(attempts()).To(HaveLen(2))

		s.Edit("cni", Timeout("5m"))
		s.SetValues(values, "marker: mended")
		s.AwaitMarker("cni", "mended")
		s.AwaitReason("shop", appv1.ReasonDeployed, "2.0.0")
		s.ExpectOrder(mark, "cni", "shop")
	}, OwnController())
}

func TestAnAdoptedReleaseIsRolledBackToValuesThatNoObjectHolds(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		installByHand(s, "cni", "marker: by-hand")
		mark := s.Mark()
		s.Create(s.Policy(Core, 100, rollingBack, Delay("1h")), s.App("cni", Core, Version("2.0.0"), Values("marker: new")))
		s.AwaitReason("cni", appv1.ReasonDeployed, "2.0.0")

		s.Crash("cni")
		s.Eventually(func() localcluster.Event { return s.Since(mark).Type(localcluster.Restarted).Last() }).Should(
			And(HaveField("Version", "1.0.0"), HaveField("Marker", "by-hand")))
		s.Recover("cni")
		s.AwaitReason("cni", appv1.ReasonRolledBack, "Deployment cni")
	})
}

func TestARedeployIsOneHelmRevisionThroughTheGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("shop", Customer, addHookedChart(s, "pre-upgrade")))
		s.AwaitDeployed("cni", "shop")
		s.Remove(deploymentOf(s, "shop"))
		takeDown(s.Target, "cni")
		mark := s.Mark()

		mustRun(s, "redeploy", s.AppName("shop"))
		s.AwaitHeld(mark, "shop", "cni")
		s.Recover("cni")
		s.AwaitHealth("shop", appv1.ReasonHealthy)
		s.AwaitDeployed("shop")
		s.Pass(Quiet)
		s.Expect(s.Since(mark).Workloads().Type(localcluster.Created)).To(HaveExactElements(HaveField("Name", "shop-hook"), HaveField("Name", "shop")))
		s.Expect(helmRevisions(s, "shop")).To(Equal(2))
	})
}
