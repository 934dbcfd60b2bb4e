package view

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/scheduler"
)

// lull is how long a cluster must have been idle for what came before to count as another rollout, where none is recorded.
const lull = 30 * time.Second

// Timeline is where the time of a cluster's latest rollout went. A zero time has yet to come.
type Timeline struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// AtLeast is set if the rollout may have begun before Start.
	AtLeast bool    `json:"atLeast,omitempty"`
	Stages  []Stage `json:"stages,omitempty"`
	// Costliest is the slowest run of all layers.
	Costliest *Run `json:"costliest,omitempty"`
}

// Stage is one layer's part in a rollout.
type Stage struct {
	Layer string `json:"layer"`
	// Runs lists the Apps that took part, the longest deployment first.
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
	// AtLeast is set if the wait may have begun before Requested.
	AtLeast bool `json:"atLeast,omitempty"`
	// Slowest marks the longest of its layer's runs.
	Slowest bool `json:"slowest,omitempty"`

	app *app
}

// Timeline returns the latest rollout, as far as the statuses of a cluster and its Apps remember it.
func (m *Model) Timeline(key types.NamespacedName) Timeline {
	c := m.cluster(key)
	if c == nil {
		return Timeline{}
	}
	t, runs := m.latestRollout(c)
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(cmp.Compare(m.took(b), m.took(a)), cmp.Compare(a.app.tone().rank(), b.app.tone().rank()), cmp.Compare(a.Name, b.Name))
	})
	if standsOut(runs) {
		t.Costliest = &runs[0]
	}
	for _, l := range c.layers {
		stage := Stage{Layer: l.Name, Runs: slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return run.app.layer != l })}
		if len(stage.Runs) == 0 {
			continue
		}
		stage.Runs[0].Slowest = standsOut(stage.Runs)
		// A loss of health since then has the delay served again.
		if from, to := l.delay(); t.End.IsZero() || !to.After(t.End) {
			stage.Stabilising, stage.Stable = from, to
		}
		t.Stages = append(t.Stages, stage)
	}
	return t
}

// standsOut reports whether the first of the sorted runs is known to be the slowest. Of Apps that are all under way, none is yet.
func standsOut(runs []Run) bool {
	return len(runs) > 1 && !runs[0].Admitted.IsZero() &&
		(runs[0].app.tone() == ToneTrouble || slices.ContainsFunc(runs, func(run Run) bool { return !run.Deployed.IsZero() }))
}

// latestRollout returns the bounds of the rollout, and its runs.
func (m *Model) latestRollout(c *cluster) (t Timeline, runs []Run) {
	for _, a := range c.apps {
		if run, ok := a.run(); ok {
			runs = append(runs, run)
		}
	}
	recorded := c.status.Rollout
	// The Apps' statuses are written sooner than their cluster's.
	if last := c.status.LastRollout; recorded.Start.IsZero() && !slices.ContainsFunc(runs, func(run Run) bool { return m.endOrNow(run.Deployed).After(last.End.Time) }) {
		recorded = last
	}
	if t.Start, t.End = recorded.Start.UTC(), recorded.End.UTC(); t.Start.IsZero() {
		t = m.inferRollout(runs)
	}
	runs = slices.DeleteFunc(runs, func(run Run) bool { return !run.Deployed.IsZero() && run.Deployed.Before(t.Start) })
	if len(runs) == 0 {
		return Timeline{}, nil
	}
	for i := range runs {
		run := &runs[i]
		run.Admitted = times.Earlier(run.Admitted, recorded.FirstAdmission(keys.Of(run.app)))
		// The record was lost while this App was under way.
		if !run.Admitted.IsZero() && run.Admitted.Before(t.Start) {
			t.Start, t.AtLeast = run.Admitted, true
		}
		if run.AtLeast && !recorded.LastRequest.IsZero() {
			run.Requested = times.Earlier(run.Admitted, recorded.LastRequest.UTC())
		}
		// A change may have been parked for long, and an App that is installed again was created long before.
		if run.Requested.Before(t.Start) {
			run.Requested = times.Earlier(run.Admitted, t.Start)
		}
	}
	return t, runs
}

// inferRollout goes back from the last run until it meets a lull.
func (m *Model) inferRollout(runs []Run) Timeline {
	end := func(run Run) time.Time {
		_, stable := run.app.layer.delay()
		return times.Later(m.endOrNow(run.Deployed), stable)
	}
	slices.SortFunc(runs, func(a, b Run) int { return end(b).Compare(end(a)) })
	var t Timeline
	for _, run := range runs {
		if end(run).Add(lull).Before(t.Start) {
			break
		}
		if t.Start.IsZero() || run.Requested.Before(t.Start) {
			t.Start, t.AtLeast = run.Requested, run.AtLeast
		}
	}
	if len(runs) > 0 && !end(runs[0]).After(m.now) && !slices.ContainsFunc(runs, func(run Run) bool { return run.Deployed.IsZero() }) {
		t.End = end(runs[0])
	}
	return t
}

// delay bounds the layer's latest stabilisation delay, if it has one.
func (l *layer) delay() (from, to time.Time) {
	if from, to = l.Clocks.DeployedSince.UTC(), times.Of(l.StableAt); from.IsZero() || !to.After(from) {
		return time.Time{}, time.Time{}
	}
	return from, to
}

func (a *app) run() (Run, bool) {
	s := &a.Status
	run := Run{Namespace: a.Namespace, Name: a.Name, Requested: times.Of(s.Resolution.RequestedAt), app: a}
	// A change that is parked beside a running release holds nothing, and may stay for months.
	parked := a.tone() == ToneHeld && a.cause != scheduler.CauseObstacle && s.DeployedRevision != ""
	switch state := new(member.Of(s)).State(); {
	case !a.isMember():
		return run, false
	case s.InFlight():
		run.Admitted = times.Of(s.Admission.At)
	case state == member.Outdated && !parked:
		if s.DeployedRevision == "" && s.AdmittedRevision == "" {
			run.Requested = a.CreationTimestamp.UTC()
		}
		return run, !run.Requested.IsZero()
	default:
		// The status forgets when a change was asked for once it is delivered.
		run.Requested, run.Admitted = time.Time{}, times.Of(s.Admission.At)
		run.Deployed = times.Later(run.Admitted, times.Of(s.Delivery.DeployedAt))
	}
	if s.Admission.Operation == appv1.OperationInstall {
		run.Requested = a.CreationTimestamp.UTC()
	}
	run.Requested, run.AtLeast = times.Earlier(run.Requested, run.Admitted), run.Requested.IsZero()
	return run, !run.Admitted.IsZero()
}

func (m *Model) took(run Run) time.Duration {
	if run.Admitted.IsZero() {
		return 0
	}
	return m.endOrNow(run.Deployed).Sub(run.Admitted)
}

func (m *Model) endOrNow(t time.Time) time.Time { return cmp.Or(t, m.now) }
