package scheduler_test

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/readiness"
	"strata.dev/strata/pkg/snapshot"
)

// This file models the deployer's side of an App's status.

// unresolvable is a version that no repository has.
const unresolvable = "0.0.0"

// release is a Helm release on a target cluster.
type release struct {
	// revision is the last that succeeded. If broken is set, a later operation has failed.
	revision appv1.Revision
	broken   bool
	// since is when it last became ready.
	since time.Time
	owner string
}

func claimOf(app *appv1.App) string { return placement.Of(app, snapshot.TrustOf(settings)).Claim() }

// desired is the revision that the App's spec and values stand for right now.
func (w *world) desired(app *appv1.App) appv1.Revision {
	return appv1.Revision(fmt.Sprintf("%s+%d", app.Spec.Version, w.values[app.Name]))
}

func (w *world) stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: w.now} }

func (w *world) resolve(names string) {
	w.update(names, func(app *appv1.App) {
		s := &app.Status
		s.ObservedGeneration = app.Generation
		s.Resolution.Inputs = inputs.Of(app, snapshot.TrustOf(settings), w.objects).Digest
		s.DesiredRevision, s.Resolution.Problem = w.desired(app), nil
		s.Resolution.Chart = &appv1.Chart{Name: app.Spec.Name, Version: app.Spec.Version}
		if app.Spec.Version == unresolvable {
			s.DesiredRevision, s.Resolution.Chart = "", nil
			s.Resolution.Problem = &appv1.Problem{Reason: appv1.ReasonInvalid, Message: "no such version"}
		}
		s.Delivery.ReadyNodes = 3
		w.observe(app)
		if readiness.Current(s) {
			s.Resolution.RequestedAt = nil
		} else {
			s.Resolution.RequestedAt = cmp.Or(s.Resolution.RequestedAt, w.stamp())
		}
	})
}

func (w *world) observe(app *appv1.App) {
	s := &app.Status
	r, exists := w.releases[claimOf(app)]
	s.DeployedRevision, s.Delivery.Owned = r.revision, r.owner == app.Name
	s.Version, _, _ = strings.Cut(string(r.revision), "+")
	switch {
	case !exists:
		s.Delivery.Installation = appv1.InstallationAbsent
	case r.broken:
		s.Delivery.Installation = appv1.InstallationIncomplete
	default:
		s.Delivery.Installation, s.Delivery.DeployedAt = appv1.InstallationComplete, cmp.Or(s.Delivery.DeployedAt, w.stamp())
	}
}

func deliverable(app *appv1.App) bool {
	return app.DeletionTimestamp == nil && app.Status.InFlight() && !app.Status.Admission.Suspended
}

// finish delivers what was admitted.
func (w *world) finish(names string) {
	w.update(names, func(app *appv1.App) {
		s := &app.Status
		w.require(deliverable(app), app.Name+" has nothing to deliver")
		w.releases[claimOf(app)] = release{revision: s.AdmittedRevision, since: w.now, owner: app.Name}
		if w.onFinish != nil {
			w.onFinish(app.Name)
		}
		s.Delivery.Fulfilled, s.Delivery.DeployedAt, s.Delivery.Failure, s.Delivery.Unhealthy = s.Admission.At, w.stamp(), "", ""
		if w.observe(app); readiness.Current(s) {
			s.Resolution.RequestedAt = nil
		}
	})
}

// fail has an attempt to deliver fail.
func (w *world) fail(names string) {
	w.update(names, func(app *appv1.App) {
		w.require(deliverable(app), app.Name+" has nothing to deliver")
		r := w.releases[claimOf(app)]
		r.broken, r.owner = true, app.Name
		w.releases[claimOf(app)], app.Status.Delivery.Failure = r, "the template is broken"
		w.observe(app)
	})
}

// remove lets deleted Apps go, as the scheduler has allowed.
func (w *world) remove(names string) {
	for name := range strings.FieldsSeq(names) {
		app := w.app(name)
		w.require(app.Status.Admission.Removal != "", name+" may not go yet")
		if r := w.releases[claimOf(app)]; r.owner == app.Name {
			r.owner = ""
			if w.releases[claimOf(app)] = r; app.Status.Admission.Removal == appv1.RemovalUninstall {
				delete(w.releases, claimOf(app))
			}
		}
		delete(w.apps, app.Name)
	}
}

func watched(app *appv1.App) bool {
	s := &app.Status
	return s.Admission.WatchUntil != nil && !s.Admission.WatchUntil.Equal(s.Delivery.WatchedUntil)
}

func (w *world) confirmWatches() {
	for _, name := range w.names() {
		if s := w.apps[name].Status; watched(w.apps[name]) && !w.now.Before(s.Admission.WatchUntil.Time) && s.Delivery.Unhealthy == "" {
			w.update(name, func(app *appv1.App) { app.Status.Delivery.WatchedUntil = s.Admission.WatchUntil })
		}
	}
}

func (w *world) crash(name string) {
	w.update(name, func(app *appv1.App) { app.Status.Delivery.Unhealthy = "Deployment " + name + " is not ready" })
}

func (w *world) recover(name string) {
	w.update(name, func(app *appv1.App) {
		r := w.releases[claimOf(app)]
		r.since = w.now
		w.releases[claimOf(app)], app.Status.Delivery.Unhealthy, app.Status.Delivery.RecoveredAt = r, "", w.stamp()
	})
}

// restore is a restore from backup: the Apps have no status, and the ClusterLayers are gone.
func (w *world) restore() {
	w.update(strings.Join(w.names(), " "), func(app *appv1.App) { app.Status = appv1.AppStatus{} })
	clear(w.memory)
}

// converge runs a deployer that never fails, until nothing is left to do or wait for.
func (w *world) converge() {
	for steps := 0; ; steps++ {
		w.require(steps < 1000, "the fleet never comes to rest")
		serial, apps := w.serial, len(w.apps)
		w.confirmWatches()
		w.schedule()
		for _, name := range w.names() {
			switch app := w.apps[name]; {
			case app.Status.Admission.Removal != "" && !app.Status.Admission.Suspended:
				w.remove(name)
			case deliverable(app):
				w.finish(name)
			default:
				w.resolve(name)
			}
		}
		if w.serial == serial && len(w.apps) == apps {
			if w.wake.IsZero() {
				w.acted = nil
				return
			}
			w.now = w.wake
		}
	}
}

func (w *world) require(holds bool, otherwise string) {
	if !holds {
		w.THelper()
		w.Fail(otherwise)
	}
}
