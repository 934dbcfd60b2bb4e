package delivery

import (
	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
)

// noteRemovedConsents remembers a spent consent whose annotation has gone. Whoever sets it again gives a new one, even
// if they are quicker than the status is written.
func (s *State) noteRemovedConsents(app *appv1.App) {
	given, spent := app.Consents(), app.Status.Delivery.Spent
	s.removedApproval = s.removedApproval || given.Approval != spent.Approval
	s.removedOverride = s.removedOverride || given.Override != spent.Override
}

// spendConsents marks the approval and the override of a revision that is Deployed. The annotations are left alone,
// because a tool that keeps them in Git would put them back.
func (s *State) spendConsents(app *appv1.App, status *appv1.AppStatus) {
	given, spent := app.Consents(), &status.Delivery.Spent
	if s.removedApproval {
		spent.Approval = appv1.Consent{}
	}
	if s.removedOverride {
		spent.Override = appv1.Consent{}
	}
	if f := member.Of(status); f.Running() && !f.NeverReady() {
		if given.Approval.Revision == f.Deployed {
			spent.Approval = given.Approval
		}
		if given.Override.Revision == f.Deployed {
			spent.Override = given.Override
		}
	}
}
