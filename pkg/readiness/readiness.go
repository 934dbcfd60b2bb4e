// Package readiness turns the facts in an App's status into its Ready condition, as the controllers do.
package readiness

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
)

// Verdict is the reason and message of a Ready condition.
type Verdict struct {
	Reason  appv1.Reason
	Message string
}

func verdictOf(r member.Ready) Verdict { return Verdict{r.Reason, r.Message} }

// Settling is the verdict on a change that has yet to be judged.
var Settling = verdictOf(member.Settling)

// Running reports whether the release's last operation succeeded and no other has been asked for.
func Running(s *appv1.AppStatus) bool { return new(member.Of(s)).Running() }

// Current reports whether the release is running at the desired revision, and no redeploy is asked for.
func Current(s *appv1.AppStatus) bool {
	f := member.Of(s)
	return f.Running() && f.Deployed == f.Desired && !f.Redeploy
}

// Vanished reports whether the App had a release that is now gone, and no new one has been admitted.
func Vanished(s *appv1.AppStatus) bool { return new(member.Of(s)).Vanished() }

// Of returns what the facts alone say of an App that is not being deleted. It returns false if the App has a
// change that is not admitted: only the scheduler knows what that waits for.
func Of(s *appv1.AppStatus) (Verdict, bool) {
	ready, decided := new(member.Of(s)).Ready()
	return verdictOf(ready), decided
}

// OfRunning describes a release that is Running.
func OfRunning(s *appv1.AppStatus) Verdict { return verdictOf(new(member.Of(s)).OfRunning()) }

// Deployed is the verdict on a release that is Running and ready.
func Deployed(s *appv1.AppStatus) Verdict { return verdictOf(new(member.Of(s)).OfDeployed()) }

// OfDelivery describes an admission that is in flight.
func OfDelivery(s *appv1.AppStatus) Verdict {
	f := member.Of(s)
	f.Operation = s.Admission.Operation
	return verdictOf(f.OfDelivery())
}

// OfRemoval describes a deleted App whose turn has come.
func OfRemoval(s *appv1.AppStatus) Verdict { return verdictOf(new(member.Of(s)).OfRemoval()) }

// Set makes the verdict the Ready condition, and reports whether that changed it. It clears waitingFor.
func Set(s *appv1.AppStatus, v Verdict) bool {
	return member.Ready{Reason: v.Reason, Message: v.Message}.Set(s, time.Now())
}

// Shorten cuts a message to the length that a status may hold.
func Shorten(message string) string { return text.ForStatus(message) }
