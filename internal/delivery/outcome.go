package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
)

func applyOutcome(app *appv1.App, s *appv1.AppStatus, o *Outcome, now time.Time) {
	current := o.Task == TaskOf(app) || o.Task.Cause != ""
	s.Delivery.Warnings = withWarnings(s.Delivery.Warnings, o.Warnings)
	switch o.Task.Action {
	case Install, Upgrade:
		applyDelivery(app, s, o, current, now)
	case Adopt:
		if o.Result == Succeeded {
			s.Delivery.Owned = true
		}
		if o.Result == Obstructed {
			applyObstacle(s, o.Obstacle)
		}
	case Uninstall, Abandon:
		failure := o.Failure
		if o.Result == Obstructed {
			failure = o.Obstacle.Message
		}
		if failure == "" || !current {
			return
		}
		if o.Task.Action == Uninstall {
			// Room is left for the advice, which a long error must not push out of the condition.
			failure = text.Shorten(failure, 1500) + "; " + waysOut(app)
		}
		s.Delivery.Failure, s.Delivery.Progress = text.ForStatus(failure), ""
	case None:
	}
}

func applyDelivery(app *appv1.App, s *appv1.AppStatus, o *Outcome, current bool, now time.Time) {
	if o.Release.Installation != "" {
		applyStorage(app, s, o.Release)
	}
	switch {
	case o.Result == Succeeded:
		if o.Release.Running != nil {
			applyRunning(app, s, o.Release.Running)
		}
		// These are the revision and the admission that the operation ran for, so a newer admission stays in flight.
		s.DeployedRevision, s.Delivery.Fulfilled = o.Task.Revision, o.App.Status.Admission.At
		s.Delivery.Installation, s.Delivery.Owned = appv1.InstallationComplete, true
		s.Delivery.Redeployed = cmp.Or(o.App.Status.Admission.Redeploy, s.Delivery.Redeployed)
		s.Delivery.DeployedAt, s.Delivery.Unhealthy, s.Delivery.WasReady = times.Micro(now), text.ForStatus(o.Unready), false
		s.Delivery.Failure, s.Delivery.Progress = "", ""
	case o.Result == Declined:
		applyRunning(app, s, o.Release.Running)
		s.Delivery.Fulfilled, s.Delivery.DeployedAt = o.App.Status.Admission.At, times.Micro(now)
		s.Delivery.Unhealthy, s.Delivery.WasReady = text.ForStatus(o.Unready), false
		s.Delivery.Failure, s.Delivery.Progress = "", ""
	case o.Result == Withdrawn:
		if current {
			withdraw(s)
			applyHold(s, o.Evidence.Hold, now)
		}
		applyClusterID(s, o.Evidence.ClusterID)
	case o.Result == Obstructed:
		applyObstacle(s, o.Obstacle)
		s.Delivery.Progress = ""
	case o.Result == Failed && current:
		s.Delivery.Failure, s.Delivery.Refusal, s.Delivery.Progress = text.ForStatus(o.Failure), o.Refusal, ""
		s.Delivery.Untried = o.Untried
		if s.Delivery.Installation == appv1.InstallationAbsent {
			s.Release.Status = cmp.Or(o.State, appv1.ReleaseNotInstalled)
		}
	}
}

// withWarnings adds warnings to those of a status. One that it has for the same reason and object stays as it is, so
// that retries cost no write. Those about no object are told apart by their messages.
func withWarnings(stored, given []appv1.Warning) []appv1.Warning {
	const limit = 20
	for _, w := range given {
		w.Message = text.Shorten(w.Message, 1000)
		known := slices.ContainsFunc(stored, func(other appv1.Warning) bool {
			return other == w || w.Object.Name != "" && other.Reason == w.Reason && other.Object == w.Object
		})
		if !known && len(stored) < limit {
			stored = append(stored, w)
		}
	}
	return stored
}

// waysOut tells how to end a deletion that cannot succeed.
func waysOut(app *appv1.App) string {
	ways := "to leave the release in place, set spec.deletionPolicy: Orphan"
	if s := &app.Status; s.KubeConfigSecret != "" {
		ways += fmt.Sprintf(" or delete the kubeconfig Secret %s/%s", s.ClusterNamespace, s.KubeConfigSecret)
	}
	return ways
}

func applyProgress(s *appv1.AppStatus, action Action, waiting string) {
	// A retry goes on showing the last failure, which says more.
	if s.Delivery.Failure != "" || action == Adopt {
		return
	}
	s.Delivery.Progress = text.ForStatus(waiting)
	switch action {
	case Install:
		s.Release.Status = appv1.ReleasePendingInstall
	case Upgrade:
		s.Release.Status = appv1.ReleasePendingUpgrade
	case None, Adopt, Uninstall, Abandon:
	}
}
