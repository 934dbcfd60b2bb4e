package scenarios

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// renewals returns the two ways to renew a consent: by its second annotation, and by giving it again.
func renewals(s *Scenario, app, annotation, at string, revision appv1.Revision) []func() {
	return []func(){
		func() { s.Edit(app, Annotation(at, "today")) },
		func() {
			s.Edit(app, Annotation(annotation, ""))
			s.AwaitApp(s.Get(app), HaveField("Status.Delivery.Spent", BeZero()))
			s.Edit(app, Annotation(annotation, string(revision)))
		},
	}
}

func TestAnApprovalIsSpentUntilItIsRenewed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("web", Core, byApproval))
		s.AwaitDeployed("web")
		s.Edit("web", Version("1.1.0"), Values("marker: approved"))
		revision := awaitPendingUpgrade(s, "web", "")
		awaitApproved := func() {
			s.T.Helper()
			s.AwaitMarker("web", "approved")
			s.AwaitApp(s.Get("web"), And(HaveReason(appv1.ReasonDeployed), HaveField("Status.DeployedRevision", revision)))
		}
		s.Edit("web", Annotation(appv1.ApprovedAnnotation, string(revision)))
		awaitApproved()

		for _, renew := range renewals(s, "web", appv1.ApprovedAnnotation, appv1.ApprovedAtAnnotation, revision) {
			mark := s.Mark()
			s.Expect(s.Helm("rollback", "web", "1", "--force-conflicts")).To(HaveField("Code", 0))
			s.Edit("web", Annotation("example.com/look", fmt.Sprint(mark)))
			s.Pass(Quiet)
			s.Expect(s.Since(mark).Type(localcluster.Restarted)).To(ConsistOf(HaveField("Version", "1.0.0")))
			s.Expect(awaitPendingUpgrade(s, "web", "")).To(Equal(revision))
			s.Pass(Quiet)
			s.Expect(s.Since(mark).Type(localcluster.Restarted)).To(ConsistOf(HaveField("Version", "1.0.0")))

			renew()
			awaitApproved()
		}
	})
}

func TestAnOverrideIsSpentUntilItIsRenewed(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers(Expecting("cni"))
		s.Create(s.App("shop", Customer))
		revision := s.AwaitReason("shop", appv1.ReasonWaitingForLayer, "cni").Status.DesiredRevision
		s.Edit("shop", Annotation(appv1.OverrideAnnotation, string(revision)))
		s.AwaitDeployed("shop")

		for _, renew := range renewals(s, "shop", appv1.OverrideAnnotation, appv1.OverrideAtAnnotation, revision) {
			mark := s.Mark()
			s.Expect(s.Helm("uninstall", "shop")).To(HaveField("Code", 0))
			s.Edit("shop", Annotation("example.com/look", fmt.Sprint(mark)))
			s.AwaitHeld(s.Mark(), "shop", "cni")
			s.Expect(s.Since(mark).Type(localcluster.Created)).To(BeEmpty())

			renew()
			s.AwaitWorkload(mark, "shop", localcluster.Ready)
			s.AwaitDeployed("shop")
		}
	})
}
