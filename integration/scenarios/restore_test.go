package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// restoreFromBackup replaces every App with what a backup tool would bring back: no status, and a new identity.
// The ClusterLayers are lost.
func restoreFromBackup(s *Scenario) {
	s.T.Helper()
	s.CrashController(func() {
		var apps appv1.AppList
		s.Must(s.Client.List(s.Context(), &apps, client.InNamespace(s.Namespace)))
		s.Must(s.Client.DeleteAllOf(s.Context(), &priorityv1.ClusterLayers{}, client.InNamespace(s.Namespace)))
		for i := range apps.Items {
			app := &apps.Items[i]
			saved := app.DeepCopy()
			restored := &appv1.App{Spec: saved.Spec, ObjectMeta: metav1.ObjectMeta{
				Namespace: saved.Namespace, Name: saved.Name, Labels: saved.Labels, Annotations: saved.Annotations, Finalizers: saved.Finalizers,
			}}
			s.Update(app, func() { app.Finalizers = nil })
			s.Remove(app)
			s.Create(restored)
		}
	})
}

func TestARestoreRedeploysNothingAndSkipsNoApproval(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.Secret("shop", "marker: a")
		s.StandardLayers()
		s.Create(values, s.App("cni", Core), s.App("db", Defaults, byApproval), s.App("shop", Customer, UserConfig(values), Version("1.x")))
		s.AwaitDeployed("cni", "db", "shop")
		s.Edit("db", Values("marker: pending"))
		pending := awaitPendingUpgrade(s, "db", "")
		mark := s.Mark()

		restoreFromBackup(s)
		s.AwaitDeployed("cni", "shop")
		s.Expect(awaitPendingUpgrade(s, "db", "")).To(Equal(pending))
		s.AwaitUp()
		s.ExpectHeld(mark)

		// The restored Apps own their releases again.
		mustRun(s, "approve", s.AppName("db"))
		s.AwaitMarker("db", "pending")
		s.Delete("shop")
		s.AwaitGone("shop")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
	}, OwnController())
}

func TestARestoreInMidRolloutSkipsNoBatch(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		names, values := []string{"a", "b", "c"}, s.ConfigMap("shared", "marker: old")
		s.Create(values, s.Policy(Core, 100, inBatchesOf("1")))
		for _, name := range names {
			s.Create(s.App(name, Core, UserConfig(values)))
		}
		s.AwaitDeployed(names...)
		mark := s.Mark()
		s.Hold(names...)
		s.SetValues(values, "marker: new")
		waiting := except(names, awaitExactly(s, mark, 1))

		restoreFromBackup(s)
		s.AwaitReason(waiting[0], appv1.ReasonWaitingForBatch)
		s.ExpectHeld(mark, waiting...)

		s.Recover(names...)
		for _, name := range names {
			s.AwaitMarker(name, "new")
		}
		s.Expect(mostAtOnce(s.Since(mark))).To(Equal(1))
	}, OwnController())
}

func TestARestoreInMidRolloutSkipsNoClustersTurn(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		values := s.ConfigMap("shared", "marker: old")
		s.Create(values)
		fleet := fleetUp(s, UserConfig(values))
		staging, prodA, prodB := fleet[0], fleet[1], fleet[2]
		marks := []Mark{staging.Mark(), prodA.Mark(), prodB.Mark()}
		staging.Hold("cni")
		s.SetValues(values, "marker: new")
		staging.AwaitWorkload(marks[0], "cni", localcluster.Restarted)

		restoreFromBackup(s)
		prodA.AwaitReason("cni", appv1.ReasonWaitingForBatch)
		prodA.ExpectHeld(marks[1])

		staging.Recover("cni")
		prodB.AwaitMarker("cni", "new")
		s.Expect(mostAtOnce(staging.Since(marks[0]), prodA.Since(marks[1]), prodB.Since(marks[2]))).To(Equal(1))
	}, OwnController())
}
