package member

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/text"
)

// The causes that a member's own facts can give. The scheduler knows more, which lie in other members and in policies.
const (
	CauseProblem    appv1.Cause = "Problem"
	CauseObstacle   appv1.Cause = "Obstacle"
	CauseDelivery   appv1.Cause = "Delivery"
	CauseUnhealthy  appv1.Cause = "Unhealthy"
	CauseApproval   appv1.Cause = "Approval"
	CauseSettle     appv1.Cause = "Settle"
	CauseRolledBack appv1.Cause = "RolledBack"
)

// Ready is a Ready condition with its cause. The scheduler and the deployer both take it from this package wherever
// the facts decide it, so neither has to correct the other.
type Ready struct {
	Reason  appv1.Reason
	Message string
	Cause   appv1.Cause
}

// Settling describes a change that has yet to be judged.
var Settling = Ready{appv1.ReasonSettling, "waiting for the cluster's Apps, their inputs and the policies to stop changing", CauseSettle}

// Ready returns what the facts alone say of a member that is not being deleted. It returns false if the member has
// a change that is not admitted: only the scheduler knows what that waits for.
func (f *Facts) Ready() (Ready, bool) {
	switch state := f.State(); {
	case state == Unresolvable:
		return f.OfProblem(), true
	case state == RolledBack && (f.Obstacle == nil || f.Running()):
		return f.OfRollback(), true
	// A member with nothing to change has no need of its cluster.
	case f.Obstacle != nil && (f.Obstacle.Reason == appv1.ReasonConflict || state != Current):
		return f.OfObstacle(), true
	case state == Current:
		return f.OfRunning(), true
	case state == Delivering:
		return f.OfDelivery(), true
	}
	return Ready{}, false
}

// OfProblem describes the Problem, which must be set.
func (f *Facts) OfProblem() Ready { return Ready{f.Problem.Reason, f.Problem.Message, CauseProblem} }

// OfObstacle describes the Obstacle, which must be set.
func (f *Facts) OfObstacle() Ready {
	return Ready{f.Obstacle.Reason, f.Obstacle.Message, CauseObstacle}
}

// OfRunning describes a release that is Running.
func (f *Facts) OfRunning() Ready {
	if f.NeverReady() {
		return Ready{appv1.ReasonDeploying, "the release is written, but " + Explained(f.Unhealthy, f.Diagnosis), CauseUnhealthy}
	}
	ready := f.OfDeployed()
	if f.Unhealthy != "" {
		ready.Cause = CauseUnhealthy
	}
	return ready
}

// OfDeployed describes a release that is Running and ready.
func (f *Facts) OfDeployed() Ready {
	return Ready{Reason: appv1.ReasonDeployed, Message: "version " + f.Version + " is deployed"}
}

// OfDelivery describes an admission that is in flight.
func (f *Facts) OfDelivery() Ready {
	doing := "installing"
	if f.Upgrading() {
		doing = "upgrading to"
	}
	if chart := f.AdmittedChart; chart != nil {
		doing += " " + chart.Name + " " + chart.Version
	}
	if f.Failure != "" {
		return Ready{appv1.ReasonFailed, doing + " failed and will be retried: " + Explained(f.Failure, f.Diagnosis), CauseDelivery}
	}
	if wait := f.wait(); wait != "" {
		doing += ": " + wait
	}
	return Ready{appv1.ReasonDeploying, doing, CauseDelivery}
}

// OfRollback describes the RolledBack, which must be set.
func (f *Facts) OfRollback() Ready {
	upgrade, cause := "the upgrade to "+f.RolledBack.Version, Explained(f.RolledBack.Cause, f.RolledBack.Diagnosis)
	switch {
	case !f.InFlight():
		return Ready{appv1.ReasonRolledBack, upgrade + " was rolled back to " + f.Version + ": " + cause, CauseRolledBack}
	case f.Failure != "":
		cause += "; the rollback failed and will be retried: " + Explained(f.Failure, f.Diagnosis)
	}
	return Ready{appv1.ReasonFailed, upgrade + " is being rolled back to " + f.AdmittedChart.Version + ": " + cause, CauseRolledBack}
}

// OfRemoval describes a deleted member whose turn has come.
func (f *Facts) OfRemoval() Ready {
	message := "the App is being removed"
	switch {
	case f.Failure != "":
		message = "uninstalling failed and will be retried: " + Explained(f.Failure, f.Diagnosis)
	case f.wait() != "":
		message = "uninstalling: " + f.wait()
	}
	return Ready{appv1.ReasonDeleting, message, CauseDelivery}
}

// wait says what the attempt waits for. Beside a Pod's fault, a workload's count of Pods would only mislead.
func (f *Facts) wait() string {
	if f.Diagnosis.IsFault() || f.Progress == "" {
		return f.Diagnosis.Message
	}
	return Explained(f.Progress, f.Diagnosis)
}

// Explained returns a problem, and after it what the Pods say, if anything.
func Explained(problem string, d appv1.Diagnosis) string {
	if d.Message == "" {
		return problem
	}
	return problem + "; " + d.Message
}

// Set makes it the App's Ready condition and the cause in waitingFor. It reports whether the condition has changed.
func (r Ready) Set(s *appv1.AppStatus, now time.Time) bool {
	status := metav1.ConditionFalse
	if r.Reason == appv1.ReasonDeployed {
		status = metav1.ConditionTrue
	}
	s.WaitingFor = appv1.WaitingFor{Cause: r.Cause}
	return meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type:               appv1.ConditionReady,
		Status:             status,
		Reason:             string(r.Reason),
		Message:            text.ForStatus(r.Message),
		ObservedGeneration: max(s.ObservedGeneration, 0),
		LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
	})
}
