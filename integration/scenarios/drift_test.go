package scenarios

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func onDrift(drift appv1.Drift) PolicyOption {
	return func(p *priorityv1.AppPrioritySpec) { p.Drift = drift }
}

func imageOf(s *Scenario, on *Target, release string) string {
	return reread(s, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: on.ReleaseNamespace, Name: release}}).Spec.Template.Spec.Containers[0].Image
}

func awaitDrift(s *Scenario, name, reason, text string) {
	s.T.Helper()
	s.AwaitApp(s.Get(name), HaveField("Status.Conditions", ContainElement(
		And(HaveField("Type", appv1.ConditionDrifted), HaveField("Reason", reason), HaveField("Message", HaveSuffix(text))))))
}

func TestDriftIsNamedAndCorrectedFromTheDeployedRevision(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.Policy(Core, 100, onDrift(appv1.DriftWarn)), s.App("web", Core, byApproval, addHookedChart(s, "pre-upgrade")))
		s.AwaitDeployed("web")
		s.Edit("web", Version("1.1.0"))
		awaitPendingUpgrade(s, "web", "")
		kubectlOn(s, s.Target, "autoscale", "deployment/web", "--max=5")
		kubectlOn(s, s.Target, "patch", "deployment/web", "-p", `{"spec": {"replicas": 3, "minReadySeconds": 1}}`)

		// nextChecks returns what is written until two more checks have been made.
		nextChecks := func() []localcluster.Request {
			counted := len(s.Writes())
			isCheck := func(r localcluster.Request) bool { return strings.Contains(r.URI, "dryRun=All") }
			s.Eventually(func() []localcluster.Request { return s.Writes()[counted:] }).WithPolling(Settle).Should(Satisfy(func(all []localcluster.Request) bool {
				return len(all)-len(slices.DeleteFunc(all, isCheck)) >= 2
			}))
			return slices.DeleteFunc(s.Writes()[counted:], isCheck)
		}
		// Messages, counts and events trail the rollout by seconds, on purpose.
		s.Eventually(nextChecks).Should(BeEmpty())
		s.Expect(s.Get("web").Status.Drifted()).To(BeZero())

		const edited, field = "example.invalid/by-hand:1", "Deployment web (spec.template.spec.containers[0].image)"
		kubectlOn(s, s.Target, "set", "image", "deployment/web", "main="+edited)
		awaitDrift(s, "web", appv1.ReasonDrifted, field)
		expectMetrics(s, `strata_apps_drifted{layer="`+s.LayerName(Core)+`"} 1`)
		expectWhy(s, s.AppName("web"), field)

		s.CrashController(func() {
			mustRun(s, "pause", s.ClusterName)
			s.EditPolicy(Core, onDrift(appv1.DriftCorrect))
		})
		nextChecks()
		s.Expect(imageOf(s, s.Target, "web")).To(Equal(edited))

		mustRun(s, "resume", s.ClusterName)
		awaitDrift(s, "web", appv1.ReasonDriftCorrected, field)
		s.Expect(imageOf(s, s.Target, "web")).To(Equal("example.invalid/hooked:1.0.0"))
		s.Expect(reread(s, deploymentOf(s, "web")).Spec).To(And(HaveField("Replicas", HaveValue(BeEquivalentTo(3))), HaveField("MinReadySeconds", BeEquivalentTo(1))))
		s.Expect(helmRevisions(s, "web")).To(Equal(1))
		s.Expect(s.History()).NotTo(ContainElement(HaveField("Kind", localcluster.Job)))
	}, OwnController("--drift-interval=1s"))
}

func TestADeletedWorkloadComesBackWithoutWaitingForTheInterval(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.Policy(Core, 100, onDrift(appv1.DriftCorrect)), s.App("web", Core), s.App("unawaited", Core, func(a *appv1.App) { a.Spec.Wait = new(false) }),
			s.App("ignored", Core, func(a *appv1.App) { a.Spec.Drift = appv1.DriftIgnore }))
		s.AwaitDeployed("web", "unawaited", "ignored")
		mark := s.Mark()

		s.Remove(deploymentOf(s, "ignored"), deploymentOf(s, "web"), deploymentOf(s, "unawaited"))
		s.AwaitWorkload(mark, "web", localcluster.Created)
		s.AwaitWorkload(mark, "unawaited", localcluster.Created)
		s.AwaitEvent("web", "DriftCorrected", "Deployment web (deleted)")
		s.AwaitHealth("web", appv1.ReasonHealthy)
		s.Expect(s.Since(mark).Records()).To(BeEmpty())
		s.Expect(s.Running("ignored").Type).To(Equal(localcluster.Deleted))
	})
}
