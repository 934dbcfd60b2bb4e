package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const shortMaxWait = 5 * time.Second

func holdingAtMost(d time.Duration) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) { p.MaxWait = priorityv1.Duration(d.String()) }
}

func TestABootstrapGateHoldsOnlyTheFirstTime(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(bootstrapOnly)
		// Having been empty does not count as having been stable.
		s.Create(s.App("early", Customer))
		s.AwaitDeployed("early")
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(Start, "shop")
		s.Recover("cni")
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		s.Hold("cni")
		s.Edit("cni", Values("marker: stuck"))
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		s.Edit("shop", Values("marker: new"))
		s.AwaitMarker("shop", "new")
		s.Expect(s.Running("cni").Type).NotTo(Equal(localcluster.Ready))
	})
}

func TestMaxWaitOpensTheGateWithAWarningUntilTheLayerIsNextStable(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(holdingAtMost(shortMaxWait))
		s.Hold("cni")
		created := time.Now()
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.Expect(s.AwaitWorkload(Start, "shop", localcluster.Created).Time).To(BeTemporally(">=", created.Add(shortMaxWait)))
		s.AwaitEvent("shop", "Warning", "maxWait")

		s.Recover("cni")
		s.AwaitLayer(Core, priorityv1.LayerStable)
		s.AwaitDeployed("shop")
		mark := s.Mark()
		s.Hold("cni")
		edited := time.Now()
		s.Edit("cni", Values("marker: stuck"))
		s.Edit("shop", Values("marker: new"))
		s.Expect(s.AwaitWorkload(mark, "shop", localcluster.Restarted).Time).To(BeTemporally(">=", edited.Add(shortMaxWait)))
	})
}

func TestAnOverrideLetsOneRevisionPastABrokenLayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.Edit("cni", Values("fail: core is broken"))
		s.Edit("metrics", Values("marker: held"))
		s.Edit("shop", Values("marker: fix"))
		s.AwaitReason("cni", appv1.ReasonFailed)
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")

		followAdvice(s, s.AppName("shop"), "strata override "+s.AppName("shop"), "core is broken")
		s.AwaitMarker("shop", "fix")
		s.AwaitEvent("shop", "Warning Overridden")
		s.AwaitDeployed("shop")
		s.ExpectUntouched(mark, "metrics")
		mark = s.Mark()

		s.Edit("shop", Values("marker: next"))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.EditPolicy(Core, func(p *priorityv1.AppPrioritySpec) { p.AllowOverride = new(false) })
		s.Eventually(func() []string { return expectWhy(s, s.AppName("shop"), "core is broken") }).ShouldNot(ContainElement(HavePrefix("strata override")))
		s.Expect(s.Strata("override", s.AppName("shop"))).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("allowOverride: false"))))
		s.ExpectHeld(mark, "shop", "metrics")
	})
}

func TestAnOverridePassesABatchAndADependency(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.Policy(Core, 100, inBatchesOf("1")), s.App("slow", Core), s.App("urgent", Core))
		s.AwaitDeployed("slow", "urgent")
		mark := s.Mark()
		s.Hold("slow")
		s.Edit("slow", Values("marker: new"))
		s.AwaitWorkload(mark, "slow", localcluster.Restarted)

		s.Edit("urgent", Values("marker: new"), requiring("absent"))
		s.AwaitReason("urgent", appv1.ReasonWaitingForDependency, "absent")
		mustRun(s, "override", s.AppName("urgent"))
		s.AwaitMarker("urgent", "new")
		s.Expect(s.Running("slow").Type).NotTo(Equal(localcluster.Ready))
	})
}

func TestAPausedClusterInstallsUpgradesAndUninstallsNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		mustRun(s, "pause", s.ClusterName)
		s.Delete("metrics")
		s.Edit("cni", Values("marker: new"))
		s.Create(s.App("blog", Customer))
		for _, name := range []string{"metrics", "cni", "blog"} {
			s.AwaitReason(name, appv1.ReasonPaused)
		}
		s.ExpectHeld(mark)

		followAdvice(s, s.AppName("cni"), "strata resume")
		s.AwaitGone("metrics")
		s.AwaitDeployed("cni", "blog")
		s.ExpectOrder(mark, "cni", "blog")
		s.Expect(s.Running("metrics").Type).To(Equal(localcluster.Deleted))
	})
}

func TestPausedAppsAndPoliciesKeepTheirReleasesAndHoldNoLaterLayer(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("dns", Core), s.App("proxy", Core))
		threeLayersUp(s)
		s.AwaitDeployed("dns", "proxy")
		mark, changed := s.Mark(), Values("marker: new")

		s.EditPolicy(Defaults, func(p *priorityv1.AppPrioritySpec) { p.Paused = true })
		s.Edit("cni", changed, Annotation(appv1.PausedAnnotation, "true"))
		s.Edit("dns", changed, Annotation(appv1.AppOperatorPausedAnnotation, "true"))
		s.Edit("proxy", changed, Annotation(appv1.AppOperatorCordonUntilAnnotation, "2999-01-01T00:00:00Z"))
		s.Edit("metrics", changed)
		s.Edit("shop", changed)
		s.AwaitMarker("shop", "new")
		s.Expect(s.AwaitReason("proxy", appv1.ReasonPaused, "2999").Status.Release.Status).To(Equal(appv1.ReleaseCordoned))
		s.ExpectUntouched(mark, "cni", "dns", "proxy", "metrics")

		followAdvice(s, s.AppName("cni"), "kubectl annotate")
		followAdvice(s, s.AppName("dns"), "kubectl annotate")
		followAdvice(s, s.AppName("metrics"), "kubectl patch apppriority")
		for _, name := range []string{"cni", "dns", "metrics"} {
			s.AwaitMarker(name, "new")
		}

		// A cordon ends by itself.
		until := time.Now().Add(3 * time.Second).Truncate(time.Second)
		s.Edit("proxy", Annotation(appv1.AppOperatorCordonUntilAnnotation, until.Format(time.RFC3339)))
		s.Expect(s.AwaitWorkload(mark, "proxy", localcluster.Restarted).Time).To(BeTemporally(">=", until))
	})
}

// awaitStalled waits until the cluster's Stalled condition has the status, and returns it.
func awaitStalled(s *Scenario, status metav1.ConditionStatus) (stalled *metav1.Condition) {
	s.T.Helper()
	s.Eventually(func() *metav1.Condition {
		stalled = meta.FindStatusCondition(s.Layers().Status.Conditions, priorityv1.ConditionStalled)
		return stalled
	}).Should(And(Not(BeNil()), HaveField("Status", status)))
	return stalled
}

func TestStalledWarnsAndOpensNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		s.Expect(awaitStalled(s, metav1.ConditionTrue).Message).To(ContainSubstring(s.AppName("cni")))
		s.Eventually(func() string {
			return s.Kubectl("get", "events", "--field-selector=type=Warning,involvedObject.kind=ClusterLayers").Stdout
		}).WithPolling(time.Second).Should(ContainSubstring("Stalled"))
		s.ExpectHeld(Start, "shop")

		s.Recover("cni")
		s.AwaitDeployed("shop")
		awaitStalled(s, metav1.ConditionFalse)
	}, OwnController("--stall-after=2s"))
}
