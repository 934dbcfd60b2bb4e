package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestATimeoutGoesOnWaiting(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const password = "{apiVersion: v1, kind: ConfigMap, metadata: {name: password, annotations: {helm.sh/hook: pre-install}}, data: {a: 'p{{ randAlpha 9 }}'}}"
		s.Repository.Add(editedWorkload("3.0.0", "      annotations:\n", "      annotations:\n        roll: r{{ randAlpha 9 }}\n").With("templates/password.yaml", password))
		s.Create(s.App("web", Core, Version("3.0.0"), Timeout("1s"), Values("delay: 8s")))
		s.AwaitReason("web", appv1.ReasonFailed, "timed out")
		first := reread(s, onTarget(s, password))

		s.AwaitDeployed("web")
		s.Expect(reread(s, onTarget(s, password))).To(Equal(first))
		s.Expect(s.History().Workloads().Writes()).To(HaveLen(1))
		s.Expect(helmRevisions(s, "web")).To(Equal(1))
	}, Only(appv1.BackendHelm))
}

func TestFluxSaysThatItRendersAgainAfterATimeout(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Hold("web")
		s.Create(s.App("web", Core, Timeout("1s")))
		s.AwaitEvent("web", "Warning BackendLimit", "renders the chart again", "spec.install.timeout")
		s.Recover("web")
		s.AwaitDeployed("web")
	}, Only(appv1.BackendFlux))
}

func TestASlowHookRunsOnce(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(workloadAt("3.0.0").WithHook("migrate", "pre-install"))
		s.Hold("web-migrate")
		s.Create(s.App("web", Core, Version("3.0.0"), Timeout("1s")))
		s.AwaitReason("web", appv1.ReasonFailed, "timed out", "web-migrate")
		s.CrashController(func() { s.Edit("web", Timeout("5m")) })
		s.AwaitReason("web", appv1.ReasonFailed)
		s.Recover("web-migrate")

		s.AwaitDeployed("web")
		s.Expect(s.History().Workloads().Writes()).To(HaveExactElements(HaveField("Name", "web-migrate"), HaveField("Name", "web")))
	}, Only(appv1.BackendHelm), OwnController())
}

func TestARevertBringsBackWhatWasDeletedByHand(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		s.Remove(deploymentOf(s, "web"))
		s.Edit("web", Values("fail: on purpose"))
		s.AwaitReason("web", appv1.ReasonFailed, "on purpose")

		s.Edit("web", Values(""))
		s.AwaitDeployed("web")
		s.Expect(s.Running("web").Type).To(Equal(localcluster.Ready))
	})
}
