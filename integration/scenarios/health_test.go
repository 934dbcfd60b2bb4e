package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

const healthDelay = 6 * time.Second

func deploymentOf(s *Scenario, release string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: s.ReleaseNamespace, Name: release}}
}

// stabilisingForGood has core serve a delay that no test outlasts, so that what follows surely falls within it.
func stabilisingForGood(s *Scenario, on *Target) priorityv1.LayerStatus {
	s.T.Helper()
	s.StandardLayers(Delay("1h"))
	s.Create(on.App("cni", Core), on.App("shop", Customer))
	on.AwaitReason("shop", appv1.ReasonStabilising)
	return on.AwaitLayer(Core, priorityv1.LayerStabilising)
}

func TestIllHealthRestartsTheDelayButNotOnceTheLayerIsStable(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		stabilisingForGood(s, s.Target)
		s.Crash("cni")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni", "unhealthy")
		expectWhy(s, s.AppName("shop"), "Deployment", "kubectl edit app "+s.AppName("cni"))
		s.EditPolicy(Core, Delay(priorityv1.Duration(healthDelay.String())))
		s.ExpectHeld(Start, "shop")

		recovered := time.Now()
		s.Recover("cni")
		s.Expect(s.AwaitWorkload(Start, "shop", localcluster.Created).Time).To(BeTemporally(">=", recovered.Add(healthDelay)))
		s.Expect(s.History().Of("cni").Records().Type(localcluster.Created)).To(HaveLen(1), "an unhealthy workload redeploys nothing")

		s.AwaitUp()
		mark := s.Mark()
		s.Crash("cni")
		s.AwaitWorkload(mark, "cni", localcluster.Unready)
		s.Edit("shop", Values("marker: new"))
		s.AwaitMarker("shop", "new")
		s.Expect(s.Get("cni").Status.Delivery.Unhealthy).To(BeEmpty(), "the watch should have ended with the delay")
	})
}

func TestScalingUpIsNotIllHealth(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		before := stabilisingForGood(s, s.Target)
		s.Hold("cni")
		deployment := deploymentOf(s, "cni")
		s.Update(deployment, func() { deployment.Spec.Replicas = new(int32(3)) })
		s.Consistently(func() *metav1.MicroTime { return s.Layer(Core).StableAt }).Should(Equal(before.StableAt))

		s.EditPolicy(Core, Delay("1s"))
		s.AwaitDeployed("shop")
		s.Expect(s.Running("cni").Type).NotTo(Equal(localcluster.Ready), "the new replicas never came up")
	})
}

func TestADelayDoesNotEndWhileItsClusterCannotBeWatched(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, proxy := s.NewProxiedTarget("far")
		stabilisingForGood(s, far)

		proxy.SetFault(localcluster.Down)
		far.Crash("cni")
		far.AwaitWorkload(Start, "cni", localcluster.Unready)
		s.EditPolicy(Core, Delay("1s"))
		s.AwaitApp(far.Get("cni"), HaveField("Status.Delivery.Progress", ContainSubstring("cannot be watched")))
		far.ExpectHeld(Start, "shop")
		proxy.SetFault(localcluster.Healthy)
		far.AwaitReason("shop", appv1.ReasonWaitingForLayer, "unhealthy")
		far.ExpectUntouched(Start, "shop")

		far.Recover("cni")
		far.AwaitDeployed("shop")
	})
}

// A connection that hangs reports neither an unhealthy workload nor an error.
func TestADelayDoesNotEndOnTheSilenceOfAWatch(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, proxy := s.NewProxiedTarget("far")
		stabilisingForGood(s, far)
		// An illness that is noticed shows that the watch is under way.
		far.Crash("cni")
		far.AwaitReason("shop", appv1.ReasonWaitingForLayer, "unhealthy")
		far.Recover("cni")
		far.AwaitReason("shop", appv1.ReasonStabilising)
		mark := far.Mark()

		proxy.SetFault(localcluster.Hang)
		far.Crash("cni")
		far.AwaitWorkload(mark, "cni", localcluster.Unready)
		s.EditPolicy(Core, Delay("1s"))
		far.AwaitReason("shop", appv1.ReasonStabilising, "its health has not been confirmed")
		proxy.SetFault(localcluster.Healthy)
		far.AwaitReason("shop", appv1.ReasonWaitingForLayer, "unhealthy")
		far.ExpectUntouched(Start, "shop")

		far.Recover("cni")
		far.AwaitDeployed("shop")
	})
}
