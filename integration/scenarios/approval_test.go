package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func byApproval(a *appv1.App) { a.Spec.AutoUpgrade = new(false) }

// awaitPendingUpgrade waits until the App is Ready, with a change other than the given revision pending.
func awaitPendingUpgrade(s *Scenario, name string, other appv1.Revision) appv1.Revision {
	s.T.Helper()
	app := s.Get(name)
	s.AwaitApp(app, And(HaveReason(appv1.ReasonDeployed), Satisfy(func(a *appv1.App) bool {
		return meta.IsStatusConditionTrue(a.Status.Conditions, appv1.ConditionUpgradePending) && a.Status.DesiredRevision != other
	})))
	return app.Status.DesiredRevision
}

func TestNewValuesAreNamedBesideANewVersion(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Core, byApproval, Values("marker: a")))
		s.AwaitDeployed("shop")
		why := func() string { return s.Strata("why", s.AppName("shop")).Stdout }

		s.Edit("shop", Version("2.0.0"))
		s.Eventually(why).Should(ContainSubstring("1.0.0 -> 2.0.0) awaits approval"))
		s.Edit("shop", Version("9.9.9"), Values("marker: b"))
		s.Eventually(why).Should(And(ContainSubstring("runs version 1.0.0, and asks for 9.9.9 with new values"), ContainSubstring("Invalid")))
		s.Edit("shop", Version("2.0.0"))
		s.Eventually(why).Should(ContainSubstring("1.0.0 -> 2.0.0, with new values) awaits approval"))
		expectOutput(s, []string{"versions"}, 0, "2.0.0 and values")

		followAdvice(s, s.AppName("shop"), "strata approve")
		s.AwaitApp(s.Get("shop"), And(HaveField("Status.Version", "2.0.0"), HaveField("Status.Resolution.ValuesDifferFrom", BeEmpty())))
	})
}

func TestAnApprovalLetsOneRevisionOfOneAppThrough(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("shared", "marker: a")
		s.Create(values, s.App("one", Core, byApproval, UserConfig(values)), s.App("two", Core, byApproval, UserConfig(values)))
		s.AwaitDeployed("one", "two")
		s.Expect(s.Strata("approve", s.AppName("one"))).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("nothing is pending"))))
		mark := s.Mark()

		s.SetValues(values, "marker: b")
		first := awaitPendingUpgrade(s, "one", "")
		awaitPendingUpgrade(s, "two", "")
		s.ExpectHeld(mark)

		followAdvice(s, s.AppName("one"), "strata approve")
		s.AwaitMarker("one", "b")
		s.AwaitDeployed("one")
		s.ExpectUntouched(mark, "two")
		mark = s.Mark()

		s.Edit("one", Version("2.0.0"))
		awaitPendingUpgrade(s, "one", first)
		s.Expect(s.Strata("approve", s.AppName("one"), "--revision", string(first)).Code).To(Equal(1))
		s.ExpectHeld(mark)

		s.Edit("two", func(a *appv1.App) { a.Spec.AutoUpgrade = new(true) })
		s.AwaitMarker("two", "b")
		s.ExpectUntouched(mark, "one")
	})
}

func TestAnUnapprovedChangeHoldsNothingAndAnApprovedOneWaitsAtTheGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.Edit("metrics", byApproval, Values("marker: b"))
		s.Edit("shop", Values("marker: b"))
		s.AwaitMarker("shop", "b")
		awaitPendingUpgrade(s, "metrics", "")

		s.Hold("cni")
		s.Edit("cni", Values("marker: b"))
		mustRun(s, "approve", s.AppName("metrics"))
		s.AwaitReason("metrics", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(mark, "metrics")

		s.Recover("cni")
		s.AwaitMarker("metrics", "b")
		s.ExpectOrder(mark, "cni", "metrics")
	})
}

func TestANewerVersionInRangeAwaitsApproval(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core, byApproval, Version("1.x")))
		s.AwaitDeployed("web")
		mark := s.Mark()

		s.Repository.Add(localcluster.WorkloadChart(ChartName, "1.2.0"))
		awaitPendingUpgrade(s, "web", "")
		s.ExpectHeld(mark)
		s.Expect(s.Strata("approve", s.AppName("web")).Stdout).To(ContainSubstring("1.1.0 -> 1.2.0"))
		s.Expect(s.AwaitWorkload(mark, "web", localcluster.Ready).Version).To(Equal("1.2.0"))
	}, OwnController("--catalog-interval=2s"))
}

func TestWithoutASuccessfulReleaseNoApprovalIsNeeded(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core, byApproval, Values("broken: true"), Timeout("1s")))
		s.AwaitReason("web", appv1.ReasonFailed)
		s.Edit("web", Values("marker: mended"), Timeout("5m"))
		s.AwaitMarker("web", "mended")
		s.AwaitDeployed("web")

		s.Edit("web", Values("marker: pending"))
		awaitPendingUpgrade(s, "web", "")
		s.Expect(s.Helm("uninstall", "web").Code).To(BeZero())
		s.AwaitMarker("web", "pending")
	})
}
