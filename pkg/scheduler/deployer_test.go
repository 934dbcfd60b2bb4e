package scheduler_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/snapshot"
)

// This file runs the deployer's real decisions. It stands in only for the work that they start, which ends when a
// test says so.

// unresolvable is a version that no repository has.
const unresolvable = "0.0.0"

var deployerSettings = delivery.Settings{Trust: snapshot.TrustOf(settings), DefaultBackend: appv1.BackendHelm, CatalogInterval: time.Hour, DriftInterval: time.Hour}

// release is a Helm release on a target cluster.
type release struct {
	chart string
	// revision is the last that succeeded. If broken is set, a later operation has failed.
	revision appv1.Revision
	broken   bool
	// attempted is the revision of the last record, and redeploy the request that it was made for.
	attempted appv1.Revision
	redeploy  string
	// unhealthy names a workload that is down, and edited one that someone has changed. since is when all were last ready.
	edited    string
	unhealthy string
	since     time.Time
	owner     backend.Owner
}

// begins reports whether the release has no record yet of the App's admission.
func (r release) begins(app *appv1.App) bool {
	return r.attempted != app.Status.AdmittedRevision || r.redeploy != cmp.Or(app.Status.Admission.Redeploy, r.redeploy)
}

// deployer is what the deployer's process holds of one App.
type deployer struct {
	// app is the newest version that it has seen.
	app   *appv1.App
	state delivery.State
	wake  time.Time

	// task is that of the running operation, which began on startedOn.
	task      delivery.Task
	startedOn *appv1.App
	outcome   *delivery.Outcome
	// findings are those of the running inspection. They are read when it starts, and may be old when it ends.
	findings *delivery.Findings
	health   *delivery.Health
	// expected is what it has found of the App's expectations.
	expected []appv1.ExpectedResource
}

func claimOf(app *appv1.App) string { return placement.Of(app, deployerSettings.Trust).Claim() }

func ownerOf(app *appv1.App) backend.Owner {
	return backend.OwnerOf(types.NamespacedName{Namespace: app.Namespace, Name: app.Name})
}

// desired is the revision that the App's spec and values stand for right now.
func (w *world) desired(app *appv1.App) appv1.Revision {
	return appv1.Revision(fmt.Sprintf("%s+%d", app.Spec.Version, w.values[app.Name]))
}

func (w *world) deployer(name string) *deployer {
	app := w.app(name)
	if w.deployers[app.UID] == nil {
		w.deployers[app.UID] = &deployer{app: app}
	}
	return w.deployers[app.UID]
}

// reconcile reconciles the App with a cache that is up to date.
func (w *world) reconcile(name string, f delivery.Facts) { w.reconcileFrom(w.app(name), f) }

// reconcileFrom reconciles the App with a cache that shows that version. f holds the news, if any.
func (w *world) reconcileFrom(cached *appv1.App, f delivery.Facts) {
	name, d := cached.Name, w.deployer(cached.Name)
	if serialOf(cached) > serialOf(d.app) {
		d.app = cached
	}
	f.Settings, f.App, f.Inputs = deployerSettings, d.app, inputs.Of(d.app, deployerSettings.Trust, w.objects).Digest
	f.Operation.Outcome, f.Health, f.Expected = d.outcome, d.health, d.expected

	d.state = d.state.Update(&f, w.now)
	status, changed := d.state.Status(&f, w.now)
	conflict := d.app != w.apps[name]
	if changed && !conflict {
		w.update(name, func(app *appv1.App) { app.Status = *status })
		d.app, f.App = w.apps[name], w.apps[name]
	}
	if !changed || !conflict {
		d.state = d.state.Reported()
	}
	var plan delivery.Plan
	d.state, plan = d.state.Next(&f, w.now)

	if d.wake = plan.Wake; plan.StopMonitor {
		d.health = nil
	}
	if plan.Monitor {
		d.health = new(delivery.KnownHealth(&d.app.Status))
		w.readWorkloads(d)
	}
	if plan.Operate.Action != delivery.None {
		w.require(d.task.Action == delivery.None, name+" has two operations at once")
		d.task, d.startedOn, d.outcome = plan.Operate, d.app, nil
	}
	if plan.Inspect != nil {
		w.require(d.findings == nil, name+" has two inspections at once")
		d.findings = w.inspect(&f, plan.Inspect)
	}
	if plan.Finish != nil && !conflict {
		delete(w.apps, name)
	}
}

func serialOf(app *appv1.App) int {
	serial, _ := strconv.Atoi(app.ResourceVersion)
	return serial
}

func (w *world) inspect(f *delivery.Facts, asked *delivery.Inspection) *delivery.Findings {
	app, found := f.App, &delivery.Findings{Resolution: asked.Resolution}
	if asked.Observe {
		found.Observation = &delivery.Observation{Observation: w.observe(app), Through: appv1.BackendHelm, ReadyNodes: 3, ClusterID: w.clusterID(app)}
		found.Observation.Hold = w.readGates(app).Hold
	}
	if found.Resolution != nil {
		return found
	}
	found.Resolution = &delivery.Resolution{Generation: app.Generation, Inputs: f.Inputs}
	if r := found.Resolution; app.Spec.Version == unresolvable {
		r.Problem = &appv1.Problem{Reason: appv1.ReasonInvalid, Message: "no such version"}
	} else {
		r.Revision, r.Chart = w.desired(app), &appv1.Chart{Name: app.Spec.Name, Version: app.Spec.Version}
	}
	return found
}

func (w *world) observe(app *appv1.App) backend.Observation {
	r, exists := w.releases[claimOf(app)]
	seen := backend.Observation{Installation: appv1.InstallationComplete, Status: appv1.ReleaseDeployed, Owner: r.owner}
	switch {
	case !exists:
		return backend.Observation{Installation: appv1.InstallationAbsent}
	case r.broken:
		seen.Installation, seen.Status = appv1.InstallationIncomplete, appv1.ReleaseFailed
	}
	if version, _, _ := strings.Cut(string(r.revision), "+"); r.revision != "" {
		seen.Running = &backend.Running{Revision: r.revision, Chart: r.chart, Version: version}
	}
	return seen
}

// endInspection ends the App's running inspection.
func (w *world) endInspection(name string) {
	d := w.deployer(name)
	found := d.findings
	d.findings = nil
	w.reconcile(name, delivery.Facts{Findings: found})
}

// resolve has the Apps inspected anew, to the end.
func (w *world) resolve(names string) {
	for name := range strings.FieldsSeq(names) {
		d := w.deployer(name)
		for w.reconcile(name, delivery.Facts{Recheck: true}); d.findings != nil && w.apps[d.app.Name] != nil; {
			w.endInspection(name)
		}
	}
}

// endOperation ends the App's running operation. A cancellation is taken to come too late, so that only the
// operation's own check against the API server can stop it.
func (w *world) endOperation(name string, succeeds bool) {
	d, live := w.deployer(name), w.app(name)
	task, claim := d.task, claimOf(live)
	o := &delivery.Outcome{Task: task, App: live}
	begins := task.Action.Delivers() && task == delivery.TaskOf(live) && w.releases[claim].begins(live)
	if begins {
		o.Evidence = w.readGates(live)
	}
	switch r := w.releases[claim]; {
	case !task.StillWanted(d.startedOn, live, w.now):
		o.Result = delivery.Cancelled
	case task.InstalledByOther(ownerOf(live), w.observe(live)), task.Action == delivery.Uninstall && r.owner != ownerOf(live):
		o.Result, o.Release = delivery.Declined, w.observe(live)
	case begins && !o.Evidence.Allows(&live.Status, w.now):
		o.Result, o.Release = delivery.Withdrawn, w.observe(live)
	default:
		if w.onWrite != nil {
			w.onWrite(live, task)
		}
		if w.write(live, task, succeeds); !succeeds {
			o.Result, o.Failure = delivery.Failed, "the template is broken"
		}
		o.Release = w.observe(live)
	}
	d.task, d.outcome = delivery.Task{}, o
	w.reconcile(name, delivery.Facts{})
}

// write is what an operation does to the target cluster.
func (w *world) write(app *appv1.App, task delivery.Task, succeeds bool) {
	claim := claimOf(app)
	switch r := w.releases[claim]; {
	case task.Action.Delivers() && succeeds:
		w.releases[claim] = release{chart: app.Spec.Name, revision: task.Revision, attempted: task.Revision, redeploy: app.Status.Admission.Redeploy, since: w.now, owner: ownerOf(app)}
	case task.Action.Delivers():
		r.broken, r.attempted, r.redeploy, r.owner = true, task.Revision, app.Status.Admission.Redeploy, ownerOf(app)
		w.releases[claim] = r
	case !succeeds:
	case task.Action == delivery.Uninstall:
		delete(w.releases, claim)
	case task.Action == delivery.Adopt:
		r.owner = ownerOf(app)
		w.releases[claim] = r
	case r.owner == ownerOf(app):
		r.owner = backend.Owner{}
		w.releases[claim] = r
	}
}

func deliverable(app *appv1.App) bool {
	return delivery.TaskOf(app).Action.Delivers() && !app.Status.Admission.Suspended
}

func (w *world) operating(app *appv1.App) bool {
	return w.deployer(app.Name).task.Action != delivery.None
}

// attempt has an attempt made at what each App's status asks for, without waiting for a backoff.
func (w *world) attempt(names string, succeeds bool) {
	for name := range strings.FieldsSeq(names) {
		if w.reconcile(name, delivery.Facts{}); w.deployer(name).task != delivery.TaskOf(w.app(name)) {
			delete(w.deployers, w.app(name).UID)
			w.resolve(name)
		}
		w.require(w.operating(w.app(name)), name+" has nothing to do")
		w.endOperation(name, succeeds)
	}
}

// finish delivers what was admitted, fail has that fail, and remove lets deleted Apps go as the scheduler has allowed.
func (w *world) finish(names string) { w.attempt(names, true) }
func (w *world) fail(names string)   { w.attempt(names, false) }
func (w *world) remove(names string) { w.attempt(names, true) }

// restore is a restore from backup: the Apps have no status, and the ClusterLayers are gone.
func (w *world) restore() {
	w.update(strings.Join(w.names(), " "), func(app *appv1.App) { app.Status = appv1.AppStatus{} })
	clear(w.memory)
	clear(w.deployers)
}

// converge lets all work succeed, until nothing is left to do or wait for.
func (w *world) converge() {
	for steps := 0; ; steps++ {
		w.require(steps < 1000, "the fleet never comes to rest")
		serial, busy := w.serial, false
		w.confirmWatches()
		w.schedule()
		wake := w.wake
		for _, name := range w.names() {
			d := w.deployer(name)
			w.monitor(name)
			if w.apps[name] != nil {
				w.resolve(name)
			}
			switch {
			case w.apps[name] == nil:
				busy = true
			case d.task.Action != delivery.None:
				w.endOperation(name, true)
				busy = true
			// Only a backoff is waited for. The other timers never run out.
			case (delivery.TaskOf(d.app).Action != delivery.None || d.app.Status.Delivery.Held != nil) && d.wake.After(w.now) && d.wake.Sub(w.now) < deployerSettings.CatalogInterval &&
				!d.app.Status.Admission.Suspended && (wake.IsZero() || d.wake.Before(wake)):
				wake = d.wake
			}
		}
		if w.serial == serial && !busy {
			if wake.IsZero() {
				w.acted = nil
				return
			}
			w.now = wake
		}
	}
}

func (w *world) require(holds bool, otherwise string) {
	if !holds {
		w.THelper()
		w.Fail(otherwise)
	}
}
