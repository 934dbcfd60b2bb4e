package delivery

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
)

// setReady brings the Ready condition of a status whose facts have changed into line with them. Where the facts
// decide it, it is what the scheduler would write. Where they do not, the scheduler's reason, such as
// WaitingForLayer, stays while the desired revision does.
func setReady(app *appv1.App, s *appv1.AppStatus, now time.Time) {
	facts, old := member.Of(s), app.Status.Ready()
	was := appv1.Reason(old.Reason)
	keep := func() {
		member.Ready{Reason: was, Message: old.Message}.Set(s, now)
		s.WaitingFor = *app.Status.WaitingFor.DeepCopy()
	}
	switch ready, decided := facts.Ready(); {
	case app.DeletionTimestamp != nil:
		if facts.Removal != "" && was != appv1.ReasonPaused {
			facts.OfRemoval().Set(s, now)
		}
	case decided && facts.InFlight() && was == appv1.ReasonPaused && !TaskOf(app).mayStart(app, now):
		keep()
	// Whether the release is this App's is for the scheduler to say: another may claim it.
	case decided && (ready.Reason != appv1.ReasonDeployed || facts.Admitted != ""):
		ready.Set(s, now)
	case was == appv1.ReasonDeployed && awaitsApproval(app, &facts):
		ready = facts.OfRunning()
		ready.Cause = member.CauseApproval
		ready.Set(s, now)
	// The condition keeps its generation until the scheduler has said whether the change is held.
	case was == appv1.ReasonDeployed && facts.Running() && s.Admission.MayHold:
	case was != "" && was != appv1.ReasonDeployed && facts.Desired == app.Status.DesiredRevision && saysMoreThanFacts(&app.Status):
		keep()
	default:
		member.Settling.Set(s, now)
	}
}

// awaitsApproval reports whether the App stays with its running release although something else is desired.
func awaitsApproval(app *appv1.App, f *member.Facts) bool {
	return f.Running() && f.Admitted != "" && !app.Spec.AutoUpgrades() && app.Approved() != f.Desired
}

// saysMoreThanFacts reports whether the Ready condition has a reason that only the scheduler can know.
func saysMoreThanFacts(s *appv1.AppStatus) bool {
	ready, decided := new(member.Of(s)).Ready()
	return !decided || string(ready.Reason) != s.Ready().Reason
}
