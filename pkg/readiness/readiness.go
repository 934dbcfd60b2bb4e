// Package readiness turns the facts in an App's status into its Ready condition.
//
// The scheduler and the deployer both write that condition. They share this package so that, wherever the
// facts alone decide it, they write the same words and neither has to correct the other.
package readiness

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// messageLimit keeps a chart's error, which can be of any length, from bloating the App and its events.
const messageLimit = 2000

// Verdict is the reason and message of a Ready condition.
type Verdict struct {
	Reason  appv1.Reason
	Message string
}

// Settling is the verdict on a change that has yet to be judged.
var Settling = Verdict{appv1.ReasonSettling, "waiting for the cluster's Apps, their inputs and the policies to stop changing"}

// Running reports whether the release's last operation succeeded and no other has been asked for.
func Running(s *appv1.AppStatus) bool {
	return s.Delivery.Installation == appv1.InstallationComplete && s.DeployedRevision != "" && !s.InFlight()
}

// Current reports whether the release is running at the desired revision.
func Current(s *appv1.AppStatus) bool { return Running(s) && s.DeployedRevision == s.DesiredRevision }

// Vanished reports whether the App had a release that is now gone, and no new one has been admitted.
func Vanished(s *appv1.AppStatus) bool {
	return s.AdmittedRevision != "" && s.Delivery.Installation == appv1.InstallationAbsent && !s.InFlight()
}

// Of returns what the facts alone say of an App that is not being deleted. It returns false if the App has a
// change that is not admitted: only the scheduler knows what that waits for.
func Of(s *appv1.AppStatus) (Verdict, bool) {
	obstacle := s.Delivery.Obstacle
	switch {
	case s.Resolution.Problem != nil:
		return Verdict(*s.Resolution.Problem), true
	// An App with nothing to change has no need of its cluster.
	case obstacle != nil && (obstacle.Reason == appv1.ReasonConflict || !Current(s)):
		return Verdict(*obstacle), true
	case Current(s):
		return OfRunning(s), true
	case s.InFlight() && s.AdmittedRevision == s.DesiredRevision:
		return OfDelivery(s), true
	}
	return Verdict{}, false
}

// OfRunning describes a release that is Running.
func OfRunning(s *appv1.AppStatus) Verdict {
	if s.Delivery.Unhealthy != "" {
		return Verdict{appv1.ReasonDeploying, "the release is written, but " + s.Delivery.Unhealthy}
	}
	return Deployed(s)
}

// Deployed is the verdict on a release that is Running and ready.
func Deployed(s *appv1.AppStatus) Verdict {
	return Verdict{appv1.ReasonDeployed, "version " + s.Version + " is deployed"}
}

// OfDelivery describes an admission that is in flight.
func OfDelivery(s *appv1.AppStatus) Verdict {
	doing := "installing"
	if s.Admission.Operation == appv1.OperationUpgrade {
		doing = "upgrading to"
	}
	if chart := s.Admission.Chart; chart != nil {
		doing += " " + chart.Name + " " + chart.Version
	}
	switch {
	case s.Delivery.Failure != "":
		return Verdict{appv1.ReasonFailed, doing + " failed and will be retried: " + s.Delivery.Failure}
	case s.Delivery.Progress != "":
		return Verdict{appv1.ReasonDeploying, doing + ": " + s.Delivery.Progress}
	}
	return Verdict{appv1.ReasonDeploying, doing}
}

// OfRemoval describes a deleted App whose turn has come.
func OfRemoval(s *appv1.AppStatus) Verdict {
	switch {
	case s.Delivery.Failure != "":
		return Verdict{appv1.ReasonDeleting, "uninstalling failed and will be retried: " + s.Delivery.Failure}
	case s.Delivery.Progress != "":
		return Verdict{appv1.ReasonDeleting, "uninstalling: " + s.Delivery.Progress}
	}
	return Verdict{appv1.ReasonDeleting, "the App is being removed"}
}

// Set makes the verdict the Ready condition, and reports whether that changed it.
func Set(s *appv1.AppStatus, v Verdict) bool {
	status := metav1.ConditionFalse
	if v.Reason == appv1.ReasonDeployed {
		status = metav1.ConditionTrue
	}
	return meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type:               appv1.ConditionReady,
		Status:             status,
		Reason:             string(v.Reason),
		Message:            Shorten(v.Message),
		ObservedGeneration: max(s.ObservedGeneration, 0),
	})
}

// Shorten cuts a message to the length that a status may hold.
func Shorten(message string) string {
	if len(message) <= messageLimit {
		return message
	}
	const mark = "…"
	return strings.ToValidUTF8(message[:messageLimit-len(mark)], "") + mark
}
