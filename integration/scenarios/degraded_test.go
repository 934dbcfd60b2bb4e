package scenarios

import (
	"slices"
	"strings"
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

// takeDown crashes a workload, and returns once that shows on the cluster.
func takeDown(t *Target, workload string) {
	mark := t.Mark()
	t.Crash(workload)
	t.AwaitWorkload(mark, workload, localcluster.Unready)
}

func TestALayerThatDiesAfterItWasStableDegradesItsCluster(t *testing.T) {
	for name, c := range map[string]struct {
		kind      string
		die, mend func(*Scenario)
	}{
		"no ready Pod": {"Deployment", func(s *Scenario) { takeDown(s.Target, "cni") }, func(s *Scenario) { s.Recover("cni") }},
		"deleted": {"Deployment", func(s *Scenario) { s.Remove(deploymentOf(s, "cni")) },
			func(s *Scenario) { s.Edit("cni", Values("marker: again")) }},
		"the first node cannot run it": {"DaemonSet", func(s *Scenario) {
			s.Hold("cni")
			s.SetNodes("cni", 1)
			s.AwaitWorkload(Start, "cni", localcluster.Unready)
		}, func(s *Scenario) { s.Recover("cni") }},
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.StandardLayers()
				s.SetNodes("cni", 0)
				s.Create(s.App("cni", Core, Values("kind: "+c.kind)), s.App("shop", Customer))
				s.AwaitDeployed("cni", "shop")
				s.AwaitUp()
				states := s.Trace("cni")

				c.die(s)
				mark := s.Mark()
				s.Create(s.App("blog", Customer))
				s.Edit("shop", Values("marker: new"))
				s.AwaitHeld(mark, "blog", s.LayerName(Core), "cni (unhealthy)")
				s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni (unhealthy)")
				s.AwaitHealth("cni", appv1.ReasonUnhealthy, c.kind, "cni")
				s.AwaitHealth("shop", appv1.ReasonHealthy)
				s.Expect(s.AwaitLayer(Core, priorityv1.LayerDegraded).Unhealthy).To(BeEquivalentTo(1))
				s.AwaitCluster(metav1.ConditionFalse, priorityv1.ReasonDegraded)
				s.ExpectUntouched(mark)
				s.Expect(states()).To(HaveEach(HaveReason(appv1.ReasonDeployed)), "Ready does not follow health")

				c.mend(s)
				s.AwaitDeployed("blog", "shop")
				s.AwaitUp()
				s.AwaitHealth("cni", appv1.ReasonHealthy)
				s.ExpectOrder(mark, "cni", "shop blog")
			})
		})
	}
}

func TestAClusterIsDegradedWithNothingWaitingAndBehindABootstrapGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s, bootstrapOnly)
		for _, name := range []string{"shop", "cni"} {
			s.Crash(name)
			s.AwaitCluster(metav1.ConditionFalse, priorityv1.ReasonDegraded)
			s.AwaitHealth(name, appv1.ReasonUnhealthy)
			wait := s.Strata("wait", s.ClusterName, "--timeout=0")
			s.Expect(wait.Code).To(Equal(1))
			s.Expect(wait.Stdout + wait.Stderr).To(ContainSubstring(name))
			s.Recover(name)
			s.AwaitUp()
		}
		s.ExpectUntouched(mark)

		s.Crash("cni")
		s.AwaitLayer(Core, priorityv1.LayerDegraded)
		s.Edit("shop", Values("marker: new"))
		s.AwaitMarker("shop", "new")
	})
}

func TestAStableLayerBearsTheLossOfHalfItsPodsAndScalingUp(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.SetNodes("cni", 10)
		s.Create(s.App("cni", Core, Values("kind: DaemonSet")), s.App("store", Core, Values("{kind: StatefulSet, replicas: 4}")),
			s.App("dns", Core), s.App("shop", Customer))
		s.AwaitDeployed("cni", "store", "dns", "shop")
		s.AwaitUp()
		var traces []func() []*appv1.App
		for _, name := range []string{"cni", "store", "dns"} {
			s.AwaitHealth(name, appv1.ReasonHealthy)
			traces = append(traces, s.Trace(name))
		}
		mark := s.Mark()

		s.Lose("cni", 1)
		s.Lose("store", 2)
		s.Hold("dns")
		dns := deploymentOf(s, "dns")
		s.Update(dns, func() { dns.Spec.Replicas = new(int32(5)) })
		s.AwaitWorkload(mark, "cni", localcluster.Unready)
		s.AwaitWorkload(mark, "store", localcluster.Unready)
		s.Eventually(func() int32 { return reread(s, dns).Status.UnavailableReplicas }).Should(BeEquivalentTo(4))
		s.Edit("shop", Values("marker: new"))
		s.AwaitMarker("shop", "new")
		s.AwaitUp()
		for _, states := range traces {
			s.Expect(states()).To(HaveEach(HaveHealth(appv1.ReasonHealthy)))
		}

		s.Lose("store", 3)
		s.AwaitHealth("store", appv1.ReasonUnhealthy, "StatefulSet")
		// Scaling up excuses only the Pods that it adds.
		s.Crash("dns")
		s.AwaitHealth("dns", appv1.ReasonUnhealthy, "Deployment")
	})
}

func TestAFixToAnUnhealthyLayerGoesOut(t *testing.T) {
	for name, strategy := range map[string][]PolicyOption{"at once": nil, "in batches": {inBatchesOf("1"), oneClusterAtOnce}} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				s.StandardLayers(strategy...)
				s.Create(s.App("cni", Core), s.App("dns", Core), s.App("config", Core), s.App("shop", Customer))
				s.AwaitDeployed("cni", "dns", "config", "shop")
				takeDown(s.Target, "cni")
				takeDown(s.Target, "dns")
				mark := s.Mark()
				s.Edit("shop", Values("marker: new"))
				s.AwaitHeld(mark, "shop", "cni", "dns")

				s.Edit("config", Values("marker: fix"))
				s.AwaitMarker("config", "fix")
				for _, name := range []string{"dns", "cni"} {
					s.Edit(name, Values("marker: fix"))
					s.AwaitWorkload(mark, name, localcluster.Restarted)
					s.Recover(name)
					s.AwaitDeployed(name)
				}
				s.AwaitMarker("shop", "new")
				s.ExpectOrder(mark, "cni dns config", "shop")
			})
		})
	}
}

func TestHealthIsUnknownWhileAClusterIsCutOff(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, proxy := s.NewProxiedTarget("far")
		s.StandardLayers()
		s.Create(far.App("cni", Core), far.App("dns", Core))
		far.AwaitDeployed("cni", "dns")
		far.AwaitUp()
		mark, states := far.Mark(), far.Trace("cni")

		proxy.SetFault(localcluster.Down)
		takeDown(far, "dns")
		far.AwaitHealth("cni", appv1.ReasonUnobserved)
		far.AwaitHealth("dns", appv1.ReasonUnobserved)
		far.AwaitCluster(metav1.ConditionUnknown, priorityv1.ReasonUnobserved)

		proxy.SetFault(localcluster.Healthy)
		far.AwaitHealth("cni", appv1.ReasonHealthy)
		far.AwaitHealth("dns", appv1.ReasonUnhealthy)
		far.Recover("dns")
		far.AwaitUp()
		far.ExpectUntouched(mark)
		s.Expect(states()).To(HaveEach(HaveReason(appv1.ReasonDeployed)))
	})
}

func TestHealthIsFollowedOnlyWhereWaitingIsOn(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.Policy(Core, 100), s.Policy(Defaults, 200, func(p *priorityv1.AppPrioritySpec) { p.Wait = new(false) }), s.Policy(Customer, 1000))
		s.Create(s.App("cni", Core, func(a *appv1.App) { a.Spec.Wait = new(false) }), s.App("metrics", Defaults))
		s.AwaitDeployed("cni", "metrics")
		for _, name := range []string{"cni", "metrics"} {
			s.AwaitMarker(name, "")
			takeDown(s.Target, name)
		}

		s.Create(s.App("shop", Customer))
		s.AwaitHealth("shop", appv1.ReasonHealthy)
		s.AwaitUp()
		s.Expect(s.Get("cni").Status.Healthy()).To(BeZero())
		s.Expect(s.Get("metrics").Status.Healthy()).To(BeZero())

		takeDown(s.Target, "shop")
		s.AwaitCluster(metav1.ConditionFalse, priorityv1.ReasonDegraded)
		s.Edit("shop", func(a *appv1.App) { a.Spec.Wait = new(false) })
		s.AwaitUp()
		s.Expect(s.Get("shop").Status.Healthy()).To(BeZero())
	})
}

func TestAFlappingWorkloadCostsFewWrites(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const flaps = 24
		stable, stabilising := s.Target, s.NewTarget("young", s.Management)
		s.Create(s.Policy(Core, 100), s.Policy(Defaults, 200, Delay("1h")),
			stable.App("cni", Core, Values("replicas: 4")), stabilising.App("cni", Defaults, Values("replicas: 4")))
		stable.AwaitUp()
		stabilising.AwaitLayer(Defaults, priorityv1.LayerStabilising)
		before := len(s.Writes())

		// Each state lasts long enough to be seen, and the two kinds of ill health have different messages.
		both := []*Target{stable, stabilising}
		for range flaps {
			for _, ready := range []int32{0, 1, 4} {
				for _, target := range both {
					target.Lose("cni", 4-ready)
					cni := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: target.ReleaseNamespace, Name: "cni"}}
					s.Eventually(func() int32 { return reread(s, cni).Status.ReadyReplicas }).WithPolling(50 * time.Millisecond).Should(Equal(ready))
				}
			}
		}
		writes := s.Writes()[before:]
		for _, target := range both {
			// To report each flap would take two writes of either object.
			for _, object := range []string{"/apps/" + target.AppName("cni"), "/clusterlayers/" + target.ClusterName} {
				own := slices.DeleteFunc(slices.Clone(writes), func(r localcluster.Request) bool { return !strings.Contains(r.URI, object+"/status") })
				s.Expect(len(own)).To(BeNumerically("<", flaps), "the writes to %s", object)
			}
		}
		s.Expect(len(writes)).To(BeNumerically("<", 3*flaps), "all writes, with events")

		stable.AwaitHealth("cni", appv1.ReasonHealthy)
		stable.AwaitUp()
	}, OwnController())
}
