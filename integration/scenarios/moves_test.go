package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestTheAPIServerRefusesTheMovesThatItCanSee(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		mark := s.Mark()
		other := map[appv1.Backend]appv1.Backend{appv1.BackendHelm: appv1.BackendFlux, appv1.BackendFlux: appv1.BackendHelm}[s.Backend]

		s.Expect(s.TryEdit("web", func(a *appv1.App) { a.Spec.Namespace = "elsewhere" })).To(MatchError(ContainSubstring("namespace cannot be changed")))
		s.Expect(s.TryEdit("web", InCluster)).To(MatchError(ContainSubstring("inCluster cannot be changed")))
		s.Expect(s.TryEdit("web", func(a *appv1.App) { a.Spec.Backend = other })).To(MatchError(ContainSubstring("backend cannot be changed")))

		// It cannot see a change of backend that is made in two steps.
		s.Edit("web", func(a *appv1.App) { a.Spec.Backend = "" })
		s.AwaitDeployed("web")
		s.Edit("web", func(a *appv1.App) { a.Spec.Backend = other })
		s.AwaitReason("web", appv1.ReasonInvalid, "backend")
		s.ExpectHeld(mark)
	})
}

func TestAMoveToAnotherClusterIsInvalidUntilItIsUndone(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far := s.NewTarget("far", s.SecondCluster())
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		mark := s.Mark()
		kubeconfig := func(target *Target) AppOption {
			return func(a *appv1.App) {
				a.Spec.KubeConfig.Secret = &appv1.Reference{Namespace: s.Namespace, Name: target.ClusterName + "-kubeconfig"}
			}
		}

		for _, c := range []struct {
			mention    string
			move, undo AppOption
		}{
			{"cluster", Label(appv1.ClusterLabel, far.ClusterName), Label(appv1.ClusterLabel, s.ClusterName)},
			{far.ClusterName + "-kubeconfig", kubeconfig(far), kubeconfig(s.Target)},
			// Without the label, the release would keep the App's whole name.
			{"release name", func(a *appv1.App) { delete(a.Labels, appv1.ClusterLabel) }, Label(appv1.ClusterLabel, s.ClusterName)},
		} {
			s.Edit("web", c.move)
			s.AwaitReason("web", appv1.ReasonInvalid, c.mention)
			s.ExpectHeld(mark)
			s.Edit("web", c.undo)
			s.AwaitDeployed("web")
		}
		s.ExpectUntouched(mark)
		s.Expect(far.Cluster.Recorder.Events(s.ReleaseNamespace)).To(BeEmpty())
	})
}

func TestAnotherChartUpgradesInPlace(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(localcluster.WorkloadChart("successor", "5.0.0"))
		s.Create(s.App("web", Core))
		s.AwaitDeployed("web")
		mark := s.Mark()

		s.Edit("web", Chart("successor"), Version("5.0.0"))
		s.AwaitDeployed("web")
		s.Expect(s.Since(mark).Workloads().Writes()).To(ConsistOf(And(HaveField("Type", localcluster.Restarted), HaveField("Version", "5.0.0"))))
		s.Expect(s.Since(mark).Records().Type(localcluster.Created)).To(ConsistOf(HaveField("Revision", 2)))
	})
}
