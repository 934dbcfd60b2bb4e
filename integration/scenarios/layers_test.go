package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestTheLowestMatchingPriorityWinsAndUnmatchedAppsGoLast(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(
			s.Policy("early", 10, func(p *priorityv1.AppPrioritySpec) {
				p.Match, p.NotMatch = []priorityv1.Term{{Name: "cni*"}}, []priorityv1.Term{{Name: "*-monitor"}}
			}),
			s.Policy(Customer, 1000),
		)
		s.Hold("cni")
		s.Create(s.App("cni", Customer), s.App("cni-monitor", Customer), s.App("stray", "none"))
		s.AwaitReason("stray", appv1.ReasonWaitingForLayer, "cni")
		s.Recover("cni")

		s.AwaitDeployed("stray")
		s.ExpectOrder(Start, "cni", "cni-monitor", "stray")
		s.Expect(s.Get("cni").Status).To(And(HaveField("Layer", s.LayerName("early")), HaveField("Priority", HaveValue(BeEquivalentTo(10)))))
		s.Expect(s.Get("stray").Status).To(And(HaveField("Layer", "unassigned"), HaveField("Priority", BeNil())))
	})
}

func TestPoliciesOfEqualPriorityFormOneLayerWithTheStrictestSettings(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.Policy("a", 100), s.Policy("b", 100, Delay("1h")), s.Policy(Customer, 1000))
		s.Hold("cni", "dns")
		s.Create(s.App("cni", "a"), s.App("dns", "b"), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		s.AwaitWorkload(Start, "dns", localcluster.Created)
		s.Recover("cni", "dns")

		s.AwaitReason("shop", appv1.ReasonStabilising, s.LayerName("a"))
		s.Expect(s.Get("dns").Status.Layer).To(Equal(s.LayerName("a")))
		s.ExpectHeld(Start, "shop")

		s.EditPolicy("b", Delay("0"))
		s.AwaitDeployed("shop")
	})
}

func TestAChangeOfPolicyRedeploysNothing(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		layerOf := func(name string) func() string { return func() string { return s.Get(name).Status.Layer } }

		s.EditPolicy(Core, func(p *priorityv1.AppPrioritySpec) { p.Priority = 5000 })
		s.EditPolicy(Defaults, Expecting("missing"))
		s.Remove(s.Policy(Customer, 1000))
		s.Eventually(layerOf("shop")).Should(Equal("unassigned"))

		s.ExpectHeld(mark)
		for _, name := range []string{"cni", "metrics", "shop"} {
			s.Expect(s.Get(name)).To(HaveReason(appv1.ReasonDeployed))
		}
	})
}

func TestClustersDoNotHoldEachOther(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		far := s.NewTarget("far", s.SecondCluster())
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer), far.App("cni", Core, Values("delay: 1s")), far.App("shop", Customer))

		far.AwaitDeployed("shop")
		far.AwaitUp()
		far.ExpectOrder(Start, "cni", "shop")
		s.Expect(s.Management.Recorder.Events(far.ReleaseNamespace)).To(BeEmpty(), "releases went to the controller's own cluster")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectUntouched(Start, "shop")

		s.Recover("cni")
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cni", "shop")
	})
}

func TestAClusterWithoutALabelIsNamedAfterItsKubeconfig(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer, func(a *appv1.App) {
			delete(a.Labels, appv1.ClusterLabel)
			a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: s.Namespace, Name: s.ClusterName + "-kubeconfig"}
		}))
		s.Expect(s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni").Status.Cluster).To(Equal(s.ClusterName))

		s.Recover("cni")
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cni", s.AppName("shop"))
	})
}

func TestOnlyInClusterSendsAnAppToTheControllersOwnCluster(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		lost := s.NewTargetWithoutKubeconfig("lost", s.Management)
		s.Create(lost.App("web", Core), s.App("local", Core, InCluster))

		s.AwaitMarker(s.AppName("local"), "")
		lost.AwaitReason("web", appv1.ReasonWaitingForCluster, lost.ClusterName+"-kubeconfig")
		lost.ExpectHeld(Start)
	})
}

func TestUnlabelledInClusterAppsShareOneCluster(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		ownApps := func(p *priorityv1.AppPrioritySpec) {
			p.Clusters, p.Match[0].Namespace = []string{"in-cluster"}, s.Namespace
		}
		local := func(a *appv1.App) {
			InCluster(a)
			delete(a.Labels, appv1.ClusterLabel)
		}
		cni, shop := s.AppName("cni"), s.AppName("shop")
		s.Create(s.Policy(Core, 100, ownApps))
		s.Hold(cni)
		s.Create(s.App("cni", Core, local), s.App("shop", Customer, local))
		s.Expect(s.AwaitReason("shop", appv1.ReasonWaitingForLayer, cni).Status.Cluster).To(Equal("in-cluster"))

		s.Recover(cni)
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, cni, shop)
	}, OwnController())
}

func TestDeletingClusterLayersOpensNoGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Delay("1h"))
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitLayer(Core, priorityv1.LayerStabilising)

		s.Remove(s.Layers())
		s.AwaitLayer(Core, priorityv1.LayerStabilising)
		s.AwaitReason("shop", appv1.ReasonStabilising)
		s.ExpectHeld(Start, "shop")
	})
}
