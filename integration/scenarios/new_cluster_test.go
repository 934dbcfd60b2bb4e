package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func bootstrapOnly(p *priorityv1.AppPrioritySpec) { p.Gate = priorityv1.GateBootstrap }

// rewritingTheKubeconfig points the target at a cluster that answers only once blog waits for it.
func rewritingTheKubeconfig(s *Scenario, far *Target, _ *localcluster.Relay) {
	proxy := s.NewProxy(far.Cluster)
	proxy.SetFault(localcluster.Down)
	secret := far.KubeconfigSecret(nil)
	s.Update(secret, func() { secret.Data["value"] = proxy.Kubeconfig })
	s.Create(far.App("blog", Customer))
	far.AwaitReason("blog", appv1.ReasonWaitingForCluster)
	proxy.SetFault(localcluster.Healthy)
}

// keepingTheKubeconfig has another cluster answer at the same address, to the same credentials.
func keepingTheKubeconfig(s *Scenario, far *Target, relay *localcluster.Relay) {
	s.Must(relay.LeadTo(far.Cluster))
	s.Create(far.App("blog", Customer))
}

func TestANewClusterIsInstalledInOrderBehindABootstrapGateToo(t *testing.T) {
	for name, replace := range map[string]func(*Scenario, *Target, *localcluster.Relay){
		"new kubeconfig":  rewritingTheKubeconfig,
		"same kubeconfig": keepingTheKubeconfig,
	} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) {
				old, relay := s.NewRelayedTarget("far")
				s.StandardLayers(Delay("1s"), bootstrapOnly)
				s.Create(old.App("cni", Core), old.App("shop", Customer))
				old.AwaitDeployed("cni", "shop")
				old.AwaitUp()
				mark := old.Mark()

				far := s.NewTargetWithoutKubeconfig("far", s.SecondCluster())
				far.Hold("cni")
				replace(s, far, relay)
				far.AwaitHeld(Start, "blog", "cni")
				far.AwaitWorkload(Start, "cni", localcluster.Created)

				ready := time.Now()
				far.Recover("cni")
				far.AwaitMarker("shop", "")
				far.AwaitDeployed("cni", "shop", "blog")
				far.AwaitUp()
				far.ExpectOrder(Start, "cni", "shop blog")
				s.Expect(far.History().Of("shop", "blog").First().Time).To(BeTemporally(">=", ready.Add(time.Second)), "the delay is served again")
				old.ExpectUntouched(mark)
			})
		})
	}
}

// Each App finds the new cluster in its own time. A shard without a deployer makes sure that core is the last.
func TestANewClusterHoldsAnAppThatFindsItBeforeCoreDoes(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		other := s.StartController("--components=deployer", "--shard=other")
		s.StandardLayers()
		s.Create(s.App("cni", Core, Label(appv1.ShardLabel, "other")))
		s.AwaitUp()

		other.Kill()
		far := s.NewTargetWithoutKubeconfig("", s.SecondCluster())
		rewritingTheKubeconfig(s, far, nil)
		far.AwaitHeld(Start, "blog", "cni")

		s.Must(other.Start(s.Context()))
		far.AwaitDeployed("blog")
		far.ExpectOrder(Start, "cni", "blog")
	}, OwnController())
}

func TestANewKubeconfigForTheSameClusterStartsNothingOver(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s, bootstrapOnly)
		s.EditPolicy(Core, Delay("1h"))
		takeDown(s.Target, "cni")
		secret := s.KubeconfigSecret(nil)
		s.Update(secret, func() { secret.Data["value"] = s.NewProxy(s.Cluster).Kubeconfig })

		s.Edit("shop", Values("marker: new"))
		s.AwaitMarker("shop", "new")
		s.AwaitHealth("cni", appv1.ReasonUnhealthy)
		s.ExpectUntouched(mark, "cni", "metrics")
	})
}
