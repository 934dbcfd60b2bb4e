package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/scheduler"
)

// App is the state of one App, or of an ordered HelmRelease, whose name is helmrelease/NAME.
type App struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Reason    appv1.Reason    `json:"reason"`
	Cause     scheduler.Cause `json:"cause,omitempty"`
	Tone      Tone            `json:"tone"`
	Message   string          `json:"message"`
	Since     time.Time       `json:"since,omitzero"`
	Version   string          `json:"version,omitempty"`
	// Pending is the version that the App asks for, where that is not the one that it runs.
	Pending string `json:"pending,omitempty"`
	// Health is the reason of the condition Healthy, where that is False or Unknown and no change is under way.
	Health string `json:"health,omitempty"`
	// State is Reason, or Health where the reason would hide that.
	State string `json:"state"`
	// Progress says how much of a soak has passed, and Until when a soak ends or a ChangeWindow opens.
	Progress string    `json:"progress,omitempty"`
	Until    time.Time `json:"until,omitzero"`
	// Ungated is set on a HelmRelease that lacks its gate.
	Ungated bool `json:"ungated,omitempty"`
	// Queue is what an App that waits its turn waits for, without the Apps that are shown under another layer.
	Queue string `json:"-"`
}

func (a *app) describe() App {
	shown := App{
		Namespace: a.Namespace, Name: a.Name, Reason: a.Reason, Cause: a.cause, Tone: a.tone(), Message: a.Message,
		Since: a.since(), Version: a.Status.Version, Progress: a.progress, Until: times.Of(a.waitingFor.Until),
	}
	switch {
	// The scheduler's decision is what will be true once the controller has acted, and it may not be running.
	case a.due && a.DeletionTimestamp == nil:
		shown.Reason, shown.Message = appv1.ReasonSettling, "nothing holds it; waiting for the scheduler to admit it"
	case a.due:
		shown.Message = "nothing holds the uninstall; waiting for the scheduler to admit it"
	case a.pendingChange() != "":
		shown.Message += "; " + a.pendingChange()
	}
	if shown.Ungated = ordered.Ungated(a.App); shown.Ungated {
		shown.Message += "; it lacks its gate, so Flux does not wait"
	}
	if _, pending := a.versionChange(); pending != a.runningVersion() {
		shown.Pending = pending
	}
	shown.State = string(shown.Reason)
	a.noteHealth(&shown)
	shown.Queue = cmp.Or(a.queue(), shown.Message)
	return shown
}

// queue names the layer that the App waits for, or returns "".
func (a *app) queue() string {
	w, layer := &a.waitingFor, "layer "+a.waitingFor.Layer
	if w.Platform {
		layer = "the platform's " + layer
	}
	switch {
	case scheduler.Cause(w.Cause) == scheduler.CauseTeardown && w.Layer == "":
		return "for the bundles to be uninstalled first"
	case w.Layer == "":
		return ""
	case a.cause == scheduler.CauseTeardown:
		return "for " + layer + " to be uninstalled first"
	case a.Reason != appv1.ReasonStabilising:
		return "for " + layer
	case a.heldBy != nil && a.heldBy.StableAt != nil:
		return fmt.Sprintf("for %s to stay healthy for %s", layer, a.heldBy.StableAt.Sub(a.heldBy.Clocks.DeployedSince.Time))
	}
	return "for " + layer + " to stay healthy"
}

// PendingChange says how the desired revision, which must have a chart, differs from the running one.
func PendingChange(s *appv1.AppStatus) string {
	desired, admitted := s.Resolution.Chart, s.Admission.Chart
	switch {
	case s.Version == "":
		return desired.Name + " " + desired.Version
	case revision.CanonicalVersion(s.Version) != revision.CanonicalVersion(desired.Version):
		change := desired.Name + " " + s.Version + " -> " + desired.Version
		if hasNewValues(s) {
			change += ", with new values"
		}
		return change
	case s.DesiredRevision == s.DeployedRevision:
		return desired.Name + " " + s.Version + " again"
	case s.AdmittedRevision == s.DeployedRevision && admitted != nil && admitted.Name == desired.Name:
		return "new values; " + desired.Name + " stays at " + s.Version
	}
	// The status does not say which chart the release runs.
	return desired.Name + " " + s.Version + ", the same version"
}

func (a *app) tone() Tone {
	switch {
	case a.Reason.IsTrouble(), a.unhealthy(), a.DeletionTimestamp != nil && a.Status.Admission.Removal != "" && a.Status.Delivery.Failure != "":
		return ToneTrouble
	case a.due:
		return ToneQueued
	case awaitsNode(a.diagnosis()):
		return ToneHeld
	case a.diagnosis().IsFault():
		return ToneTrouble
	case (a.cause == scheduler.NoCause || a.cause == scheduler.CauseUnhealthy) && a.unobserved(), a.cause == scheduler.NoCause && ordered.Ungated(a.App):
		return ToneHeld
	}
	switch a.cause {
	case scheduler.NoCause:
		return ToneDone
	case scheduler.CauseDelivery, scheduler.CauseUnhealthy:
		return ToneActive
	case scheduler.CauseObstacle, scheduler.CauseApproval, scheduler.CauseStage, scheduler.CauseWindow, scheduler.CauseAdoptOnly,
		scheduler.CausePausedApp, scheduler.CausePausedCluster, scheduler.CausePausedPolicy:
		return ToneHeld
	default:
		return ToneQueued
	}
}

// since is when the App's present wait or work began, if that is known.
func (a *app) since() time.Time {
	s := &a.Status
	switch {
	case a.DeletionTimestamp != nil:
		return a.DeletionTimestamp.UTC()
	case a.cause == scheduler.NoCause:
		return times.Of(s.Delivery.DeployedAt)
	// The clocks of an App whose problem came after an admission speak of that admission.
	case a.cause == scheduler.CauseStale, a.cause == scheduler.CauseProblem && s.InFlight():
		return time.Time{}
	case a.cause == scheduler.CauseDelivery && s.InFlight():
		return times.Of(s.Admission.At)
	case s.Resolution.RequestedAt != nil:
		return times.Of(s.Resolution.RequestedAt)
	}
	if ready := s.Ready(); ready.Status == metav1.ConditionFalse {
		return ready.LastTransitionTime.UTC()
	}
	return time.Time{}
}

func (a *app) pause() pause.Pause { return pause.Of(a.Annotations) }

func (a *app) hasFinalizer() bool { return slices.Contains(a.Finalizers, appv1.Finalizer) }

func (a *app) isMember() bool { return a.DeletionTimestamp == nil && a.Reason != appv1.ReasonConflict }
