package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/scheduler"
)

// lull is how long a cluster must have been idle for what came before to count as another rollout.
const lull = 30 * time.Second

// Timeline is where the time of a cluster's latest rollout went. A zero time has yet to come.
type Timeline struct {
	Start  time.Time `json:"start,omitzero"`
	End    time.Time `json:"end,omitzero"`
	Stages []Stage   `json:"stages,omitempty"`
}

// Stage is one layer's part in a rollout.
type Stage struct {
	Layer string `json:"layer"`
	// Runs lists the Apps that took part. The one that the layer waited for longest comes first.
	Runs []Run `json:"runs"`
	// Stabilising and Stable bound the layer's delay, if it has one. Stable may lie ahead.
	Stabilising time.Time `json:"stabilising,omitzero"`
	Stable      time.Time `json:"stable,omitzero"`
}

// Run is one App's latest change: it waits from Requested, and deploys from Admitted.
type Run struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Requested time.Time `json:"requested"`
	Admitted  time.Time `json:"admitted,omitzero"`
	Deployed  time.Time `json:"deployed,omitzero"`

	app *app
}

// Timeline returns the latest rollout that the statuses of a cluster's Apps remember.
func (m *Model) Timeline(key types.NamespacedName) Timeline {
	c := m.cluster(key)
	if c == nil {
		return Timeline{}
	}
	var t Timeline
	runs := m.latestRuns(c)
	slices.SortStableFunc(runs, func(a, b Run) int {
		return cmp.Or(m.endOrNow(b.Deployed).Compare(m.endOrNow(a.Deployed)),
			cmp.Compare(a.app.tone().rank(), b.app.tone().rank()), cmp.Compare(a.Name, b.Name))
	})
	running := false
	for _, l := range c.layers {
		stage := Stage{Layer: l.Name}
		for _, run := range runs {
			if run.app.layer != l {
				continue
			}
			stage.Runs = append(stage.Runs, run)
			if t.Start.IsZero() || run.Requested.Before(t.Start) {
				t.Start = run.Requested
			}
			t.End, running = latest(t.End, run.Deployed), running || run.Deployed.IsZero()
		}
		if len(stage.Runs) == 0 {
			continue
		}
		if since := l.Clocks.DeployedSince.UTC(); !since.IsZero() && times.Of(l.StableAt).After(since) {
			stage.Stabilising, stage.Stable = since, times.Of(l.StableAt)
			t.End, running = latest(t.End, stage.Stable), running || stage.Stable.After(m.now)
		}
		t.Stages = append(t.Stages, stage)
	}
	if running {
		t.End = time.Time{}
	}
	return t
}

// latestRuns goes back from the last run until it meets a lull.
func (m *Model) latestRuns(c *cluster) (runs []Run) {
	for _, a := range c.apps {
		if run, ok := a.run(); ok {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return m.endOrNow(b.Deployed).Compare(m.endOrNow(a.Deployed)) })
	var start time.Time
	for i, run := range runs {
		if i > 0 && m.endOrNow(run.Deployed).Add(lull).Before(start) {
			return runs[:i]
		}
		if i == 0 || run.Requested.Before(start) {
			start = run.Requested
		}
	}
	return runs
}

func (a *app) run() (Run, bool) {
	s := &a.Status
	run := Run{Namespace: a.Namespace, Name: a.Name, app: a}
	admitted := times.Of(s.Admission.At)
	// A change that is parked beside a running release holds nothing, and may stay for months.
	parked := a.tone() == ToneHeld && a.cause != scheduler.CauseObstacle && s.DeployedRevision != ""
	switch {
	case !a.isMember():
		return run, false
	case s.InFlight():
		run.Admitted = admitted
	case a.cause == scheduler.NoCause, a.cause == scheduler.CauseUnhealthy, parked:
		run.Admitted, run.Deployed = admitted, latest(admitted, times.Of(s.Delivery.DeployedAt))
		run.Requested = a.waitedFrom(admitted)
		return run, !admitted.IsZero()
	case s.DeployedRevision == "":
		run.Requested = a.CreationTimestamp.UTC()
		return run, true
	default:
		run.Requested = a.since()
		return run, !run.Requested.IsZero()
	}
	run.Requested = a.waitedFrom(admitted)
	return run, true
}

// waitedFrom is when the wait for an admission began. The status forgets that once the change is delivered:
// an install then counts from the App's creation, and an upgrade from the cluster's last edit.
func (a *app) waitedFrom(admitted time.Time) time.Time {
	from := a.layer.cluster.status.Clocks.LastChange.UTC()
	switch s := &a.Status; {
	case s.Admission.Operation == appv1.OperationInstall:
		from = a.CreationTimestamp.UTC()
	case s.InFlight() && s.Resolution.RequestedAt != nil:
		from = times.Of(s.Resolution.RequestedAt)
	}
	if from.IsZero() || from.After(admitted) {
		return admitted
	}
	return from
}

func (m *Model) endOrNow(t time.Time) time.Time { return cmp.Or(t, m.now) }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
