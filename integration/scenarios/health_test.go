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

const healthDelay = 4 * time.Second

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

func TestIllHealthRestartsTheDelay(t *testing.T) {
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

		s.AwaitUp()
		mark := s.Mark()
		takeDown(s.Target, "cni")
		s.Edit("shop", Values("marker: new"))
		s.AwaitHeld(mark, "shop", "cni (unhealthy)")
		recovered = time.Now()
		s.Recover("cni")
		s.Expect(s.AwaitWorkload(mark, "shop", localcluster.Restarted).Time).To(BeTemporally(">=", recovered.Add(healthDelay)))
		s.Expect(helmRevisions(s, "cni")).To(Equal(1), "an unhealthy workload redeploys nothing")
	})
}

// waitingForDNS deploys cni with four Pods in a layer without a delay, which only dns keeps from being stable.
func waitingForDNS(s *Scenario) {
	s.T.Helper()
	s.StandardLayers()
	s.Hold("dns")
	s.Create(s.App("cni", Core, Values("replicas: 4")), s.App("dns", Core), s.App("shop", Customer))
	s.AwaitDeployed("cni")
}

func TestAnyLossBeforeALayerIsStableHoldsItWithoutADelayToo(t *testing.T) {
	for name, c := range map[string]struct {
		lost   int32
		health string
	}{"all Pods": {4, appv1.ReasonUnhealthy}, "one Pod": {1, appv1.ReasonHealthy}} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				waitingForDNS(s)
				s.Lose("cni", c.lost)
				// No watch is instant, so a loss in the last moments before a layer is stable may count as one after.
				s.AwaitApp(s.Get("cni"), HaveField("Status.Delivery.Unhealthy", Not(BeEmpty())))
				s.Recover("dns")
				s.AwaitDeployed("dns")
				s.AwaitHeld(Start, "shop", "cni (unhealthy)")
				s.Expect(s.AwaitHealth("cni", c.health)).To(HaveReason(appv1.ReasonDeployed))

				s.Recover("cni")
				s.AwaitDeployed("shop")
				s.ExpectOrder(Start, "cni dns", "shop")
			})
		})
	}
}

func TestALossHoldsALayerBeforeItsStatusSaysSo(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		waitingForDNS(s)
		s.AwaitHealth("cni", appv1.ReasonHealthy)
		lift := refuseUpdates(s, "cni", "apps/status")
		s.Lose("cni", 1)
		// The refused write shows that the loss has been seen.
		s.Eventually(s.Controller.Log).Should(ContainSubstring(policySays))
		s.Recover("dns")
		s.AwaitDeployed("dns")
		s.AwaitHeld(Start, "shop", "cni (unhealthy)")

		lift()
		s.Recover("cni")
		s.AwaitDeployed("shop")
	}, OwnController())
}

func TestAPodTemplateThatIsEditedDuringTheDelayProvesNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		stabilisingForGood(s, s.Target)
		mark, cni := s.Mark(), reread(s, deploymentOf(s, "cni"))
		setImage := func(image string) { s.Update(cni, func() { cni.Spec.Template.Spec.Containers[0].Image = image }) }
		written := cni.Spec.Template.Spec.Containers[0].Image

		setImage("example.invalid/other:1")
		s.AwaitWorkload(mark, "cni", localcluster.Ready)
		s.EditPolicy(Core, Delay("1s"))
		s.AwaitHeld(Start, "shop", "cni")
		s.ExpectHeld(Start, "shop")
		s.Expect(s.Layer(Core).State).NotTo(BeElementOf(priorityv1.LayerStabilising, priorityv1.LayerStable))

		setImage(written)
		s.AwaitDeployed("shop")
		s.ExpectOrder(mark, "cni", "shop")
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
