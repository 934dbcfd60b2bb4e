package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestACrashDuringAnOperationIsRecoveredWithoutAnUninstall(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		s.Expect(s.History().Of("cni").Records().Last().Status).To(Equal("pending-install"))

		s.CrashController()
		s.ExpectHeld(Start, "shop")
		s.Recover("cni")
		s.AwaitDeployed("cni", "shop")
		s.ExpectOrder(Start, "cni", "shop")

		mark := s.Mark()
		s.Hold("cni")
		s.Edit("cni", Version("2.0.0"))
		s.Edit("shop", Version("2.0.0"))
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		s.Expect(s.History().Of("cni").Records().Last().Status).To(Equal("pending-upgrade"))

		s.CrashController()
		s.ExpectHeld(mark, "shop")
		s.Recover("cni")
		s.AwaitDeployed("cni", "shop")
		s.ExpectOrder(mark, "cni", "shop")
		s.Expect(s.History().Of("cni").Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(HaveLen(1))
	}, OwnController())
}

func TestEditsMadeWhileStrataIsDownGoOutInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		values := s.ConfigMap("cni", "marker: a")
		s.Create(values, s.App("cni", Core, UserConfig(values)), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		s.CrashController(func() {
			s.Edit("shop", Version("2.0.0"))
			s.SetValues(values, "{marker: b, delay: 1s}")
		})
		s.AwaitDeployed("shop")
		s.ExpectOrder(mark, "cni", "shop")
	}, OwnController())
}

func TestAShutdownDoesNotWaitForWorkloads(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Hold("web")
		s.Create(s.App("web", Core, Timeout("60m")))
		s.AwaitWorkload(Start, "web", localcluster.Created)

		s.Must(s.Controller.Stop())
		s.Expect(s.Get("web")).To(HaveReason(appv1.ReasonDeploying))

		s.Recover("web")
		s.Must(s.Controller.Start(s.Context()))
		s.AwaitDeployed("web")
		s.Expect(s.History().Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
	}, OwnController())
}

func TestNothingIsWrittenWhenIdleEvenAfterARestart(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Delay("500ms"), func(p *priorityv1.AppPrioritySpec) {
			p.Expect.Resources = []appv1.Resource{{APIVersion: "v1", Kind: "Namespace", Name: "default"}}
			p.HealthChecks = []appv1.HealthCheck{{APIVersion: "v1", Kind: "Namespace", Current: "status.phase == 'Active'"}}
		})
		values := s.Secret("metrics", "marker: a")
		s.Create(values, s.App("cni", Core), s.App("metrics", Defaults, UserConfig(values)), s.App("shop", Customer, Version("^1.0.0")))
		// Waiting is idle too, and so is being Invalid or Degraded.
		stuck, ill := s.NewTarget("stuck", s.Management), s.NewTarget("ill", s.Management)
		s.Create(stuck.App("cni", Core, Version("9.9.9")), stuck.App("shop", Customer), ill.App("cni", Core))
		ill.AwaitUp()
		ill.Crash("cni")
		ill.AwaitLayer(Core, priorityv1.LayerDegraded)
		s.AwaitDeployed("cni", "metrics", "shop")
		s.AwaitUp()
		stuck.AwaitEvent("cni", "Warning Invalid")
		stuck.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni (Invalid)")
		stuck.AwaitLayer(Core, priorityv1.LayerFailed)
		s.AwaitEvent("shop", "Deployed")
		s.AwaitHealth("shop", appv1.ReasonHealthy)

		// nextRound returns the writes since the last round, once the controller has gone through its Apps again.
		// Each look at the index is a sign of that.
		counted := len(s.Writes())
		s.Expect(counted).To(BeNumerically(">", 0), "the audit log does not see the controller")
		nextRound := func() []localcluster.Request {
			s.T.Helper()
			seen := s.Repository.Requests(localcluster.IndexFile)
			s.Eventually(s.Repository.Requests).WithArguments(localcluster.IndexFile).Should(BeNumerically(">=", seen+2))
			s.Pass(Quiet)
			writes := s.Writes()[counted:]
			counted += len(writes)
			return writes
		}
		// Messages, counts and events trail the rollout by seconds, on purpose.
		s.Eventually(nextRound).Should(BeEmpty(), "the controller never came to rest")

		s.Expect(nextRound()).To(BeEmpty())
		s.CrashController()
		s.Expect(nextRound()).To(BeEmpty())
	}, OwnController("--catalog-interval=1s"))
}
