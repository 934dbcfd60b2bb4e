package monitor

import (
	"context"
	"time"

	rcommon "helm.sh/helm/v4/pkg/release/common"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Finding is what a reading holds against a release. It quotes nothing from the cluster, so that it can be shown on
// other people's Apps.
type Finding string

// The findings.
const (
	Fit       Finding = ""
	Gone      Finding = "its release is gone"
	Changed   Finding = "its release has been changed by someone else"
	Changing  Finding = "someone else is changing its release"
	Unhealthy Finding = "unhealthy"
)

// MaxReuse is how long what was read for one gate may serve the next ones.
const MaxReuse = time.Second

// readForGate reads all of the release, unless it was read for a gate within that time and watches have followed it since.
// Each gate reads all earlier layers, so short layers would otherwise cost the square of their number.
func (r *release) readForGate(ctx context.Context, reuse time.Duration) error {
	began, state := time.Now(), r.summary()
	r.mu.Lock()
	recent := r.record.watched && began.Sub(r.gateReadAt) < reuse
	r.mu.Unlock()
	if recent && state.watched && !state.stale && state.problems == (problems{}) {
		return nil
	}
	err := r.read(ctx, func(*source) bool { return true })
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.gateReadAt = began
	}
	return err
}

// Read reads an App's release and its objects on the target now. It also reports whether a monitor of this process has
// learnt what it found.
func (w *Watcher) Read(ctx context.Context, app *appv1.App) (_ Finding, monitored bool, _ error) {
	at := w.Accepted(app)
	if _, err := w.Backend(at); err != nil {
		return Fit, false, err
	}
	to, err := w.Reach(ctx, app, at)
	if err != nil {
		return Fit, false, err
	}
	// A change that is under way was admitted later than the one that asks, and holds it only by doing harm.
	settled := !app.Status.InFlight()
	value, _ := w.releases.Load(app.UID)
	r, monitored := value.(*release)
	if monitored = monitored && settled && to.Target != nil && r.revision == app.Status.DeployedRevision && r.client.Identity() == to.Target.Identity(); !monitored {
		reading, done := w.Reads.With(ctx, w.Turn(app))
		seen, err := w.Backends[at.Backend].Observe(reading, to)
		done()
		switch {
		case err != nil:
			return Fit, false, err
		case settled && (rcommon.Status(seen.Status).IsPending() || rcommon.Status(seen.Status) == rcommon.StatusUninstalling):
			return Changing, false, nil
		case seen.Running == nil:
			return Gone, false, nil
		case settled && (seen.Installation != appv1.InstallationComplete || seen.Running.Revision != app.Status.DeployedRevision):
			return Changed, false, nil
		case seen.Unread != "":
			return Fit, false, nil
		}
		r = newRelease(app, to, seen.Running, func() {})
	}
	if err := r.readForGate(ctx, min(w.Settle, MaxReuse)); err != nil {
		return Fit, monitored, err
	}
	state := r.summary()
	if state.superseded || state.stale {
		r.changed()
	}
	switch {
	case state.status == "" || state.status == rcommon.StatusUninstalling:
		return Gone, monitored, nil
	case settled && (state.superseded || state.status != rcommon.StatusDeployed):
		return Changed, monitored, nil
	// A loss that the monitor has not accepted holds the layer, although the status may not say so yet.
	case state.failing != "" || settled && state.missing != "" || monitored && state.lost != "":
		return Unhealthy, monitored, nil
	}
	return Fit, monitored, nil
}
