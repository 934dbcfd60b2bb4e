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

func stagedAfter(first *Target, soak time.Duration) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) {
		p.Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{first.ClusterName}, Soak: priorityv1.Duration(soak.String())}}
	}
}

// awaitPending waits until the App is Ready with an upgrade pending for that reason.
func awaitPending(s *Scenario, on *Target, name, reason string, texts ...string) {
	s.T.Helper()
	pending := And(HaveField("Type", appv1.ConditionUpgradePending), HaveField("Reason", reason))
	for _, text := range texts {
		pending = And(pending, HaveField("Message", ContainSubstring(text)))
	}
	s.AwaitApp(on.Get(name), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.Conditions", ContainElement(pending))))
}

func TestAnUpgradeIsPromotedOnlyAfterItsSoak(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		staging := s.NewTarget("staging", s.Management)
		s.StandardLayers(stagedAfter(staging, time.Hour))
		s.Create(staging.App("cni", Core), s.App("cni", Core), s.App("shop", Customer))
		staging.AwaitUp()
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		s.Edit("cni", Version("2.0.0"))
		s.Edit("shop", Values("marker: passes"))
		awaitPending(s, s.Target, "cni", appv1.ReasonWaitingForStage, staging.ClusterName+" runs 1.0.0, not 2.0.0")
		s.AwaitMarker("shop", "passes")
		staging.Edit("cni", Version("2.0.0"))
		awaitPending(s, s.Target, "cni", appv1.ReasonWaitingForStage, "less than its soak of 1h, until ")
		expectOutput(s, []string{"status", s.ClusterName}, 0, staging.ClusterName+" has run 2.0.0 for ", "s of 1h")
		expectOutput(s, []string{"versions", "cni"}, 0, "1/1  ▸ Soaking, ", "0/1  · Waiting", "1.0.0 *  2.0.0", "less than its soak of 1h")
		series := `{layer="` + s.LayerName(Core) + `",reason="WaitingForStage"} `
		expectMetrics(s, "strata_upgrades_pending"+series+"1")
		s.Expect(s.Controller.Metrics(s.Context())).To(ContainSubstring("strata_upgrades_pending_until_timestamp_seconds" + series))

		// Staging's status then says that it has soaked, which is no longer true.
		s.CrashController(func() {
			takeDown(staging, "cni")
			s.EditPolicy(Core, stagedAfter(staging, 0))
		})
		awaitPending(s, s.Target, "cni", appv1.ReasonWaitingForStage, "is not healthy with 2.0.0")
		s.ExpectHeld(mark, "cni")

		const soak = 3 * time.Second
		s.EditPolicy(Core, stagedAfter(staging, soak))
		recovered := time.Now()
		staging.Recover("cni")
		s.Expect(s.AwaitWorkload(mark, "cni", localcluster.Restarted)).To(And(HaveField("Version", "2.0.0"), HaveField("Time", BeTemporally(">=", recovered.Add(soak)))))
	}, OwnController())
}

func TestDashboardShowsWhatAChangeWaitsFor(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		page, _ := openDashboard(s)
		staging := s.NewTarget("staging", s.Management)
		s.StandardLayers(stagedAfter(staging, time.Hour))
		tomorrow := time.Now().UTC().AddDate(0, 0, 1).Format(time.RFC3339)
		s.Create(frozenUntil(s, Customer, tomorrow), staging.App("cni", Core, Version("2.0.0")), s.App("cni", Core), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		s.Edit("cni", Version("2.0.0"))
		s.Edit("shop", Version("2.0.0"))
		follow := func(name string, texts ...string) {
			s.T.Helper()
			link := `document.querySelector('a[href$="/` + name + `"]')`
			s.Eventually(page.Eval).WithArguments(link + "?.innerText").Should(ContainSubstring(name))
			s.Expect(page.Eval(link + ".click()")).Error().NotTo(HaveOccurred())
			for _, text := range texts {
				s.Eventually(page.Text).Should(ContainSubstring(text))
			}
		}
		follow(s.ClusterName, "Awaits stage", "Awaits window")
		follow(s.AppName("cni"), staging.ClusterName+" has run 2.0.0 for ", "s of 1h")
		follow(s.ClusterName)
		follow(s.AppName("shop"), "denies upgrades (stocktaking), until "+tomorrow)
		s.Expect(page.Errors()).To(BeEmpty())
	}, Only(appv1.BackendHelm))
}
