package scheduler_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

func TestAMemberNeedNotBeAnApp(t *testing.T) {
	w := newWorld(t)
	w.layer(core, "")
	w.layer(customer, "")
	w.add("shop", customer)
	decide := func(cni member.Facts) *scheduler.Result {
		s := snapshot.NewFleet(snapshot.TrustOf(settings), w.app("shop")).Snapshot(
			types.NamespacedName{Namespace: "org", Name: home},
			w.worldOf(w.objects, policy.Compile([]priorityv1.AppPriority{w.policies[core], w.policies[customer]})))
		s.Settings.Settle.Duration = 0
		s.Apps = append(s.Apps, scheduler.App{Key: types.NamespacedName{Namespace: "org", Name: "cni"}, Parent: scheduler.NoParent, Facts: &cni})
		return scheduler.Decide(s, w.now.Add(time.Minute))
	}
	cni := member.Facts{Kind: "HelmRelease", Desired: "a", DesiredChart: &appv1.Chart{}, Installation: appv1.InstallationAbsent}

	held := decide(cni).Apps
	w.Expect(held[1].Action).To(Equal(scheduler.Install))
	w.Expect(held[0].Cause).To(Equal(scheduler.CauseLayer))
	w.Expect(held[0].Blockers).To(ConsistOf(HaveField("Kind", BeEquivalentTo("HelmRelease"))))

	cni.Admitted, cni.Deployed, cni.Installation, cni.Owned = "a", "a", appv1.InstallationComplete, true
	w.Expect(decide(cni).Apps[0].Action).To(Equal(scheduler.Install))
}

func TestTheCauseOfAWaitIsStoredAsData(t *testing.T) {
	w := newWorld(t)
	w.layer(core, "")
	w.layer(customer, "")
	w.add("cni", core)
	w.add("shop", customer)
	w.expectSettled("cni")
	w.fail("cni")
	w.schedule()

	cni := []appv1.Blocker{{Kind: "App", Namespace: "org", Name: "cni", Reason: appv1.ReasonFailed, Detail: "Failed"}}
	w.Expect(w.app("shop").Status.WaitingFor).To(Equal(appv1.WaitingFor{Cause: "Layer", Layer: core, Blockers: cni}))
	w.Expect(w.results[home].Status.Layers[0].WaitingFor).To(Equal(cni))

	w.converge()
	w.Expect(w.app("shop").Status.WaitingFor).To(BeZero())
}
