package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestLayersInstallInOrder(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni", "metrics")
		s.Create(s.App("cni", Core), s.App("dns", Core), s.App("metrics", Defaults), s.App("shop", Customer))

		s.AwaitDeployed("dns")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, s.LayerName(Core), "cni")
		s.ExpectHeld(Start, "metrics", "shop")

		s.Recover("cni")
		s.AwaitWorkload(Start, "metrics", localcluster.Created)
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, s.LayerName(Defaults), "metrics")
		s.ExpectHeld(Start, "shop")

		s.Recover("metrics")
		s.AwaitDeployed("shop")
		s.AwaitUp()
		s.ExpectOrder(Start, "cni dns", "metrics", "shop")
	})
}

// threeLayersUp deploys cni in Core, metrics in Defaults and shop in Customer, and returns the time after.
func threeLayersUp(s *Scenario, core ...PolicyOption) Mark {
	s.T.Helper()
	s.StandardLayers(core...)
	s.Create(s.App("cni", Core), s.App("metrics", Defaults), s.App("shop", Customer))
	s.AwaitDeployed("cni", "metrics", "shop")
	s.AwaitUp()
	return s.Mark()
}

func TestAnExpectedAppHoldsLaterLayersBeforeItExists(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Expecting("cni"), func(p *priorityv1.AppPrioritySpec) { p.Expect.MinApps = 2 })
		s.Create(s.App("shop", Customer))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, s.LayerName(Core), "cni")
		s.ExpectHeld(Start)

		s.Create(s.App("cni", Core))
		s.AwaitDeployed("cni")
		s.ExpectHeld(Start, "shop")

		s.Create(s.App("dns", Core))
		s.AwaitDeployed("shop")
		s.ExpectOrder(Start, "cni dns", "shop")
	})
}

func TestAnEmptyLayerIsSkippedWithItsDelay(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Delay("1h"))
		s.Create(s.App("shop", Customer))
		s.AwaitMarker("shop", "")
		s.AwaitUp()
	})
}

func TestAChartIsFetchedWhileItsAppWaits(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Expecting("cni"))
		s.Create(s.App("shop", Customer, Version("2.0.0")), s.App("blog", Customer, Version("2.0.0")))
		for _, name := range []string{"shop", "blog"} {
			s.Expect(s.AwaitReason(name, appv1.ReasonWaitingForLayer).Status.DesiredRevision).NotTo(BeEmpty())
		}
		// Flux's source-controller fetches a copy of its own.
		fetchers := map[appv1.Backend]int{appv1.BackendHelm: 1, appv1.BackendFlux: 2}[s.Backend]
		s.Eventually(s.Repository.Requests).WithArguments(ChartName + "-2.0.0.tgz").Should(Equal(fetchers))
		s.ExpectUntouched(Start)
	})
}

func TestAnUnchangedMiddleLayerDoesNotOpenTheGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.Hold("cni")
		s.Edit("cni", Version("2.0.0"))
		s.Edit("shop", Version("2.0.0"))

		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		held := s.AwaitReason("shop", appv1.ReasonWaitingForLayer, s.LayerName(Core), "cni")
		s.Expect(held.Status.Release.Status).To(Equal(appv1.ReleaseDeployed))
		s.Expect(held.Status.Version).To(Equal("1.0.0"))
		s.ExpectHeld(mark, "metrics", "shop")
		s.Expect(s.Get("metrics")).To(HaveReason(appv1.ReasonDeployed))

		s.Recover("cni")
		s.AwaitDeployed("shop")
		s.ExpectOrder(mark, "cni", "shop")
		s.ExpectUntouched(mark, "metrics")
	})
}

func TestABrokenCoreUpgradeHoldsUntilItsRevert(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.Edit("cni", Version("2.0.0"), Values("broken: true"), Timeout("1s"))
		s.Edit("shop", Version("2.0.0"))

		s.AwaitReason("cni", appv1.ReasonFailed, "cni")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(mark, "metrics", "shop")

		// The revert asks for the revision that was deployed last, but that is no longer what runs.
		s.Hold("cni")
		reverted := s.Mark()
		s.Edit("cni", Version("1.0.0"), Values(""), Timeout("5m"))
		s.Expect(s.AwaitWorkload(reverted, "cni", localcluster.Restarted).Version).To(Equal("1.0.0"))
		s.ExpectHeld(mark, "shop")

		s.Recover("cni")
		s.AwaitDeployed("cni", "shop")
		s.ExpectOrder(mark, "cni", "shop")
		s.Expect(s.Running("cni").Version).To(Equal("1.0.0"))
		s.Expect(s.Running("shop").Version).To(Equal("2.0.0"))
		s.Expect(s.History().Workloads().Type(localcluster.Deleted)).To(BeEmpty())
	})
}

func TestValuesAreHeldLikeVersions(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		cniValues, shopValues := s.ConfigMap("cni", "marker: a"), s.Secret("shop", "marker: a")
		s.Create(cniValues, shopValues, s.App("cni", Core, UserConfig(cniValues)), s.App("shop", Customer, UserConfig(shopValues)))
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		s.Hold("cni")
		s.SetValues(cniValues, "marker: b")
		s.AwaitWorkload(mark, "cni", localcluster.Restarted)
		s.SetValues(shopValues, "marker: b")
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(mark, "shop")

		s.Recover("cni")
		s.AwaitMarker("shop", "b")
		s.ExpectOrder(mark, "cni", "shop")
	})
}

func TestAHeldChangeThatIsWithdrawnLeavesNoTrace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		mark := threeLayersUp(s)
		s.Hold("dns")
		s.Create(s.App("dns", Core))
		s.Edit("shop", Version("2.0.0"))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "dns")

		s.Edit("shop", Version("v1.0.0"))
		s.AwaitDeployed("shop")
		s.Recover("dns")
		s.AwaitDeployed("dns")
		s.ExpectHeld(mark, "cni", "metrics", "shop")
	})
}

func TestAnAdmittedRevisionIsRetriedAsAdmittedBehindAClosedGate(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		group := s.ID + ".example.com"
		s.Repository.Add(
			localcluster.WorkloadChart("needy", "1.0.0").WithCustomResource(group, "Widget"),
			localcluster.WorkloadChart("needy", "2.0.0").WithCustomResource(group, "Widget"),
			localcluster.WorkloadChart("widgets", "1.0.0").WithCRD(group, "Widget"),
		)
		values := s.ConfigMap("shop", "marker: admitted")
		s.Create(values, s.App("shop", Customer, Chart("needy"), UserConfig(values)))
		s.AwaitReason("shop", appv1.ReasonFailed, "Widget")

		// The gate closes and the shop is edited. Only then does the CRD that it lacks appear.
		s.Hold("cni")
		s.Create(s.App("cni", Core))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		s.SetValues(values, "marker: held")
		s.Edit("shop", Version("2.0.0"))
		s.Create(s.App("widgets", Core, Chart("widgets")))

		s.AwaitMarker("shop", "admitted")
		s.Expect(s.Running("shop").Version).To(Equal("1.0.0"))
		// The reason alone could date from before the install ended.
		s.Eventually(func() string { return s.Get("shop").Status.Version }).Should(Equal("1.0.0"))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")

		mark := s.Mark()
		s.Recover("cni")
		s.AwaitMarker("shop", "held")
		s.ExpectOrder(mark, "cni", "shop")
		s.Expect(s.Since(mark).Of("shop").Type(localcluster.Restarted)).To(ConsistOf(HaveField("Version", "2.0.0")))
	})
}

func TestTheSchedulerSeesChangedInputsThatNoDeployerHasResolved(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		slow := s.StartController("--components=deployer", "--shard=slow")
		s.StandardLayers()
		values := s.ConfigMap("cni", "marker: a")
		s.Create(values, s.App("cni", Core, UserConfig(values), Label(appv1.ShardLabel, "slow")), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		// Core's status goes on saying Deployed at its generation.
		slow.Kill()
		s.SetValues(values, "marker: b")
		s.Edit("shop", Version("2.0.0"))
		s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni")
		s.ExpectHeld(mark)

		s.Must(slow.Start(s.Context()))
		s.AwaitDeployed("shop")
		s.ExpectOrder(mark, "cni", "shop")
	}, OwnController())
}
