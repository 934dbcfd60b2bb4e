package scheduler_test

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
)

// This file holds what befalls the target clusters, and stands in for the monitors and for the reading of gates.

func (w *world) clusterID(app *appv1.App) types.UID {
	if app.Spec.KubeConfig.InCluster {
		return "local"
	}
	return types.UID(fmt.Sprint(clusterOf(app), w.replacements[clusterOf(app)]))
}

// tamper changes the App's release, if it has one. Nobody is told.
func (w *world) tamper(name string, change func(*release)) {
	claim := claimOf(w.app(name))
	if r, exists := w.releases[claim]; exists {
		change(&r)
		w.releases[claim] = r
	}
}

func (w *world) kill(name string) {
	w.tamper(name, func(r *release) { r.unhealthy = "Deployment " + name + " is not ready" })
}

func (w *world) editByHand(name string) {
	w.tamper(name, func(r *release) { r.edited = "Deployment " + name + " has been edited" })
}

func (w *world) rollBack(name string) {
	w.tamper(name, func(r *release) { r.revision, r.attempted, r.broken = "0.9.0+0", "0.9.0+0", false })
}

func (w *world) uninstallByHand(name string) { delete(w.releases, claimOf(w.app(name))) }

// replace puts an empty cluster behind the kubeconfig.
func (w *world) replace(cluster string) {
	w.replacements[cluster]++
	for _, app := range w.apps {
		if clusterOf(app) == cluster && !app.Spec.KubeConfig.InCluster {
			w.uninstallByHand(app.Name)
		}
	}
}

// crash makes the App unhealthy, and recover makes it well. Its monitor sees both.
func (w *world) crash(name string) {
	w.kill(name)
	w.monitor(name)
}

func (w *world) recover(name string) {
	w.tamper(name, func(r *release) { r.unhealthy, r.edited, r.since = "", "", w.now })
	w.monitor(name)
}

func (w *world) readWorkloads(d *deployer) {
	r, next := w.releases[claimOf(d.app)], *d.health
	next.Unhealthy, next.Degraded, next.Watching, next.ReadAt = r.unhealthy, r.unhealthy, true, w.now
	if d.health.Unhealthy != "" || w.layerStatus(d.app).StableAt == nil || w.layerStatus(d.app).StableAt.After(w.now) {
		next.Unhealthy = cmp.Or(r.unhealthy, r.edited)
	}
	next.Superseded = r.revision != next.Revision
	d.health = new(d.health.With(next, w.now))
}

// monitor has the App's monitors read the target and report.
func (w *world) monitor(name string) {
	d := w.deployer(name)
	for _, read := range []bool{true, false} {
		if w.reconcile(name, delivery.Facts{}); d.findings != nil && w.apps[d.app.Name] != nil {
			w.resolve(name)
		}
		if w.apps[d.app.Name] == nil {
			return
		}
		if read && d.health != nil {
			w.readWorkloads(d)
		}
		d.expected = nil
		for _, e := range d.app.Status.Expectations {
			d.expected = append(d.expected, appv1.ExpectedResource{Expectation: e, Problem: w.resources[e.Name]})
		}
	}
}

func watched(app *appv1.App) bool { return alive(app) && delivery.OwesWatch(&app.Status) }

func (w *world) confirmWatches() {
	for _, name := range w.names() {
		if s := &w.apps[name].Status; watched(w.apps[name]) && !w.now.Before(s.Admission.WatchUntil.Time) {
			w.monitor(name)
		}
	}
}

// readGates reads what the deployer's own choice says must be read.
func (w *world) readGates(app *appv1.App) delivery.Evidence {
	evidence := delivery.Evidence{ClusterID: w.clusterID(app)}
	for _, ref := range ptr.Deref(app.Status.Admission.Promotion, appv1.Promotion{}).Apps {
		if other := w.apps[ref.Name]; other != nil && (delivery.LackOfPromotion(&other.Status, &app.Status) != "" || w.unfit(other)) {
			evidence.Hold = &appv1.Hold{Stage: true, Blocker: appv1.Blocker{Kind: "Cluster", Name: clusterOf(other), Detail: "unfit"}}
		}
	}
	if app.Status.Admission.Gates == nil {
		return evidence
	}
	var all []appv1.App
	for _, name := range w.names() {
		all = append(all, *w.apps[name])
	}
	for _, g := range deployerSettings.Gating(app, all) {
		unfit := w.unfit(g.App)
		if g.Expected != nil {
			unfit = w.resources[g.Expected.Name] != ""
		}
		if unfit {
			evidence.Hold = cmp.Or(evidence.Hold, g.Hold("unfit"))
		}
	}
	return evidence
}

func (w *world) unfit(app *appv1.App) bool {
	r, s := w.releases[claimOf(app)], &app.Status
	return r.revision == "" || r.unhealthy != "" && delivery.AwaitsReadiness(app) || !s.InFlight() && (r.broken || r.revision != s.DeployedRevision)
}
