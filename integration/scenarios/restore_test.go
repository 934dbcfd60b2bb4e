package scenarios

import (
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// restoreFromBackup replaces every App with what a backup tool would bring back: no status, and a new identity.
// The ClusterLayers are lost. Any further steps are taken before the controller starts again.
func restoreFromBackup(s *Scenario, steps ...func()) {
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
		for _, step := range steps {
			step()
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

// otherBackend returns the flag that makes the backend that the scenario does not run on the default.
func otherBackend(s *Scenario) string {
	if s.Backend == appv1.BackendHelm {
		return "--backend=" + string(appv1.BackendFlux)
	}
	return "--backend=" + string(appv1.BackendHelm)
}

func TestARestoredAppKeepsItsBackendUnderAnotherDefault(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitDeployed("cni", "shop")
		mark := s.Mark()

		restoreFromBackup(s, func() {
			s.Controller.SetFlags(otherBackend(s))
			s.Delete("shop")
		})
		s.AwaitDeployed("cni")
		s.Expect(s.Get("cni").Status.Backend).To(Equal(s.Backend))
		s.ExpectHeld(mark, "cni")

		// An App that is deleted before anyone has looked at its release is uninstalled by its own backend too.
		s.AwaitGone("shop")
		s.Expect(s.Running("shop").Type).To(Equal(localcluster.Deleted))
		s.Edit("cni", Values("marker: b"))
		s.AwaitMarker("cni", "b")
		s.Delete("cni")
		s.AwaitGone("cni")
		var left helmv2.HelmReleaseList
		s.Must(s.Client.List(s.Context(), &left, client.InNamespace(s.Namespace)))
		s.Expect(left.Items).To(BeEmpty())
	}, OwnController())
}
