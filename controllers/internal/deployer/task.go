package deployer

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/readiness"
)

// action is a kind of operation. Its values are those of the metrics' operation label.
type action string

const (
	actionNone      action = ""
	actionInstall   action = "install"
	actionUpgrade   action = "upgrade"
	actionAdopt     action = "adopt"
	actionUninstall action = "uninstall"
	actionAbandon   action = "abandon"
)

func (a action) delivers() bool { return a == actionInstall || a == actionUpgrade }
func (a action) removes() bool  { return a == actionUninstall || a == actionAbandon }

// task is what is to be done to a release. An operation is cancelled when its App's task becomes another.
type task struct {
	action action
	// admitted tells one admission from the next. It is admission.at in microseconds.
	admitted int64
	// cause says why a release is left in place although nobody asked for that.
	cause string
}

// taskOf returns what the App's status asks of the deployer.
func taskOf(app *appv1.App) task {
	s := &app.Status
	deleted := app.DeletionTimestamp != nil
	switch {
	case deleted && s.Admission.Removal == "":
		return task{}
	case deleted && s.Admission.Removal == appv1.RemovalUninstall && app.Spec.DeletionPolicy != appv1.DeletionOrphan:
		return task{action: actionUninstall}
	case deleted:
		return task{action: actionAbandon}
	case s.InFlight() && s.Admission.Operation == appv1.OperationUpgrade:
		return task{action: actionUpgrade, admitted: s.Admission.At.UnixMicro()}
	case s.InFlight():
		return task{action: actionInstall, admitted: s.Admission.At.UnixMicro()}
	case readiness.Running(s) && s.AdmittedRevision != "" && !s.Delivery.Owned && s.DesiredRevision != "":
		return task{action: actionAdopt}
	}
	return task{}
}

// mayStart reports whether an attempt at the task may begin. One that has begun is left to finish.
func mayStart(app *appv1.App, t task, now time.Time) bool {
	if t.action == actionAbandon {
		return true
	}
	if app.Status.Admission.Suspended || pause.Of(app.Annotations).Holds(now) {
		return false
	}
	// Observing goes on meanwhile, and ends the obstacle. A deleted App is no longer observed.
	return t.action == actionUninstall || app.Status.Delivery.Obstacle == nil
}

// isForestalled reports whether someone else has installed the release since its install was admitted. Changing
// it now would be an upgrade that has passed neither approval nor batches, so the scheduler must judge it again.
func isForestalled(t task, revision appv1.Revision, owner backend.Owner, seen backend.Observation) bool {
	return t.action == actionInstall && seen.Running != nil && seen.Running.Revision != revision && seen.Owner != owner
}

// cordonOf returns the App's cordon, if one holds.
func cordonOf(app *appv1.App, now time.Time) pause.Pause {
	if p := pause.Of(app.Annotations); p.State != "" && p.Holds(now) {
		return p
	}
	return pause.Pause{}
}

// awaitsReadiness reports whether Deployed includes the readiness of the App's workloads.
func awaitsReadiness(app *appv1.App) bool { return app.Spec.Waits() && !app.Status.Admission.NoWait }
