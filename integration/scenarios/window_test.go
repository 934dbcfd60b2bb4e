package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func frozenUntil(s *Scenario, layer, until string) *priorityv1.ChangeWindow {
	return &priorityv1.ChangeWindow{ObjectMeta: metav1.ObjectMeta{Name: s.ID}, Spec: priorityv1.ChangeWindowSpec{
		Clusters: []string{s.ClusterName}, Layers: []string{s.LayerName(layer)}, Deny: []priorityv1.Period{{Until: until, Reason: "stocktaking"}},
	}}
}

func TestAnUpgradeStartsOnlyInAnOpenWindow(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		window := frozenUntil(s, Core, "after the holidays")
		s.Create(window, s.App("cni", Core), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		s.Edit("cni", Version("2.0.0"))
		s.Edit("shop", Values("marker: passes"))
		awaitPending(s, s.Target, "cni", appv1.ReasonWaitingForWindow, `cannot be read: deny[0]: until "after the holidays" is not a time`)
		s.AwaitMarker("shop", "passes")
		s.ExpectUntouched(mark, "cni")

		var opens time.Time
		s.Hold("cni")
		s.CrashController(func() {
			opens = time.Now().Add(5 * time.Second)
			s.Update(window, func() { window.Spec.Deny[0].Until = opens.Format(time.RFC3339Nano) })
		})
		s.Expect(s.AwaitWorkload(mark, "cni", localcluster.Restarted).Time).To(BeTemporally(">=", opens))

		// One that has begun finishes, even if a new process has to take it up.
		s.CrashController(func() { s.Update(window, func() { window.Spec.Deny[0].Until = "" }) })
		s.Recover("cni")
		s.AwaitReason("cni", appv1.ReasonDeployed, "2.0.0")
		mark = s.Mark()

		s.Edit("cni", Values("marker: urgent"))
		awaitPending(s, s.Target, "cni", appv1.ReasonWaitingForWindow, "denies upgrades (stocktaking); no opening is in sight")
		expectOutput(s, []string{"plan", "--live"}, 0, "ChangeWindow "+s.ID+" never opens")
		s.ExpectUntouched(mark)
		followAdvice(s, s.AppName("cni"), "strata override")
		s.AwaitMarker("cni", "urgent")
	}, OwnController())
}
