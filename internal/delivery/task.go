package delivery

import (
	"slices"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/readiness"
)

// Action is a kind of operation. Its values are those of the metrics' operation label.
type Action string

// The actions.
const (
	None      Action = ""
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Adopt     Action = "adopt"
	Uninstall Action = "uninstall"
	Abandon   Action = "abandon"
)

// Delivers reports whether the action writes a revision.
func (a Action) Delivers() bool { return a == Install || a == Upgrade }

func (a Action) removes() bool { return a == Uninstall || a == Abandon }

// Task is what is to be done to a release. An operation is cancelled when its App's task becomes another.
type Task struct {
	Action Action
	// Revision is the one to deliver.
	Revision appv1.Revision
	// admitted tells one admission from the next. It is admission.at in microseconds.
	admitted int64
	// Cause says why a release is left in place although nobody asked for that.
	Cause string
}

// TaskOf returns what the App's status asks of the deployer.
func TaskOf(app *appv1.App) Task {
	s := &app.Status
	deleted := app.DeletionTimestamp != nil
	switch {
	case deleted && s.Admission.Removal == "":
		return Task{}
	case deleted && s.Admission.Removal == appv1.RemovalUninstall && app.Spec.DeletionPolicy != appv1.DeletionOrphan:
		return Task{Action: Uninstall}
	case deleted:
		return Task{Action: Abandon}
	case s.InFlight():
		t := Task{Action: Install, Revision: s.AdmittedRevision, admitted: s.Admission.At.UnixMicro()}
		if s.Admission.Operation == appv1.OperationUpgrade {
			t.Action = Upgrade
		}
		return t
	case readiness.Running(s) && s.AdmittedRevision != "" && !s.Delivery.Owned && s.DesiredRevision != "":
		return Task{Action: Adopt}
	}
	return Task{}
}

// mayStart reports whether an attempt at the task may begin. One that has begun is left to finish.
func (t Task) mayStart(app *appv1.App, now time.Time) bool {
	if t.Action == Abandon {
		return true
	}
	if isSuspended(app, now) {
		return false
	}
	// Observing goes on meanwhile, and ends the obstacle. A deleted App is no longer observed.
	return t.Action == Uninstall || app.Status.Delivery.Obstacle == nil
}

func isSuspended(app *appv1.App, now time.Time) bool {
	return app.Status.Admission.Suspended || pause.Of(app.Annotations).Holds(now)
}

// StillWanted reports whether an attempt that began on a cached App may write, given the API server's copy. A cache
// can be any time behind, and what it shows as admitted may long since have been superseded.
func (t Task) StillWanted(cached, live *appv1.App, now time.Time) bool {
	return live.UID == cached.UID && (t.Cause != "" || TaskOf(live) == t) && t.mayStart(live, now) &&
		live.Spec.ServiceAccountName == cached.Spec.ServiceAccountName
}

// InstalledByOther reports whether someone else has installed the release since its install was admitted. Changing
// it now would be an upgrade that has passed neither approval nor batches, so the scheduler must decide again.
func (t Task) InstalledByOther(owner backend.Owner, seen backend.Observation) bool {
	return t.Action == Install && seen.Running != nil && seen.Running.Revision != t.Revision && seen.Owner != owner
}

// AwaitsReadiness reports whether Deployed includes the readiness of the App's workloads.
func AwaitsReadiness(app *appv1.App) bool { return app.Spec.Waits() && !app.Status.Admission.NoWait }

// HealthChecks returns the App's checks, and then those of its policies.
func HealthChecks(app *appv1.App) []appv1.HealthCheck {
	return slices.Concat(app.Spec.HealthChecks, app.Status.HealthChecks)
}

// MayHaveRelease reports whether the status gives any cause to think that the App has a release.
func MayHaveRelease(s *appv1.AppStatus) bool { return s.AdmittedRevision != "" || s.Delivery.Owned }
