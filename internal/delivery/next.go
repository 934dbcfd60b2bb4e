package delivery

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/readiness"
)

const (
	// idleIntervals is how many catalog intervals pass between reads of a release that has nothing pending.
	idleIntervals = 12
	// terminationInterval is how often a deleted App that waits asks whether its namespace is terminating by now.
	terminationInterval = 30 * time.Second
)

// Plan is what the deployer does next for an App. The zero Plan leaves everything as it is.
type Plan struct {
	CancelOperation, CancelInspection, StopMonitor, StopExpecting, StopDiagnosis, StopDrift, StopSuspending bool

	// Operate, unless it is zero, is the task to start an operation at. Retry says that the last one failed.
	Operate Task
	Retry   bool
	// BecameReady says that what the last attempt at the task timed out on has been seen ready since.
	BecameReady bool
	Inspect     *Inspection
	// Monitor starts one for the running release, which is Running if that is at hand. Expect starts following the
	// App's expectations.
	Monitor, Expect bool
	Running         *backend.Running
	// Reread has the monitor read every object again. A request for the same time is served once.
	Reread time.Time
	// Diagnose starts reading the Pods of what is not ready.
	Diagnose bool

	// CheckDrift starts a drift check, and Suspend keeps the backend from retrying by itself.
	CheckDrift, Suspend bool
	// Keep, if set, has all other values snapshots deleted.
	Keep *Snapshots
	// Finish, if set, has the App's snapshots and finalizer removed. It says what became of the release.
	Finish *Outcome

	// Wake is when to reconcile again if nothing happens before. Zero is never.
	Wake time.Time
}

// Inspection is the slow part of gathering: it reads the release, and then resolves the App.
type Inspection struct {
	// Observe is not set if only a resolution is due.
	Observe bool
	// Resolution, if set, is still good, and the App is not resolved again.
	Resolution *Resolution

	versions  versions
	task      Task
	cancelled bool
}

// outdated reports whether what the inspection finds may no longer be true.
func (i *Inspection) outdated(f *Facts, now time.Time) bool {
	return i.cancelled || i.versions != f.versions(now) || i.task != TaskOf(f.App) || f.App.DeletionTimestamp != nil
}

// Snapshots names the values snapshots that are still needed.
type Snapshots struct {
	Revisions [5]appv1.Revision
	// Name is that of the one that the backend refers to.
	Name string
}

// Next decides what to start and stop, and returns the state once that has been done.
func (s State) Next(f *Facts, now time.Time) (State, Plan) {
	var p Plan
	if held := pause.Of(f.App.Annotations); held.Holds(now) {
		p.wakeAt(held.Until)
	}
	if f.App.DeletionTimestamp != nil {
		s.planRemoval(&p, f, now)
	} else if t := TaskOf(f.App); f.AdoptOnly || t.Action == Adopt && s.declined == f.App.Status.DesiredRevision {
		s.planOperation(&p, f, Task{}, now)
	} else {
		s.planOperation(&p, f, t, now)
	}
	s.planInspection(&p, f, now)
	s.planMonitor(&p, f, now)
	s.planExpectations(&p, f)
	s.planDiagnosis(&p, f, now)
	s.planDrift(&p, f, now)
	s.planSuspension(&p, f, now)

	// An operation may be handing its snapshot to the backend, and an inspection may be storing one.
	if status := &f.App.Status; !f.AdoptOnly && s.idle() && s.inspected(f, now) && s.backendSnapshot != nil {
		needed := [...]appv1.Revision{status.DesiredRevision, status.AdmittedRevision, status.DeployedRevision, s.resolution.Revision, ptr.Deref(status.LastGood, appv1.LastGood{}).Revision}
		p.Keep = &Snapshots{needed, *s.backendSnapshot}
	}
	return s, p
}

func (p *Plan) wakeAt(at time.Time) { p.Wake = times.Earlier(p.Wake, at) }

// allStored is false while the status lacks what the last work found, and so may ask for what is done already.
func (s *State) allStored() bool { return s.outcome == nil && s.observation == nil }

func (s *State) idle() bool { return !s.operating && s.inspection == nil && s.allStored() }

// LacksFinalizer reports whether the App is yet to get the deployer's finalizer.
func (s Settings) LacksFinalizer(app *appv1.App) bool {
	return !s.AdoptOnly && !ordered.Is(app) && app.DeletionTimestamp == nil && !slices.Contains(app.Finalizers, appv1.Finalizer)
}

// MayNeedToAbandon reports whether AbandonCause must be gathered.
func (f *Facts) MayNeedToAbandon() bool {
	return f.App.DeletionTimestamp != nil && slices.Contains(f.App.Finalizers, appv1.Finalizer) && !f.AdoptOnly &&
		!f.Operation.Outcome.Removed() && TaskOf(f.App).Action != Abandon
}

func (s *State) planRemoval(p *Plan, f *Facts, now time.Time) {
	t := TaskOf(f.App)
	var finish *Outcome
	switch {
	case !slices.Contains(f.App.Finalizers, appv1.Finalizer):
		t = Task{}
	case f.AdoptOnly:
		t, finish = Task{}, &Outcome{Task: Task{Action: Abandon, Cause: "Strata runs with --adopt-only"}}
	case f.Operation.Outcome.Removed():
		t, finish = Task{}, f.Operation.Outcome
	// Nothing may start while it is not known whether the release must be left. A delivery stops all the same.
	case f.AbandonErr != nil:
		p.CancelOperation = !s.task.Action.removes()
		return
	case f.AbandonCause != "":
		t = Task{Action: Abandon, Cause: f.AbandonCause}
	case t.Action != Abandon:
		p.wakeAt(now.Add(terminationInterval))
	}
	s.planOperation(p, f, t, now)
	// An inspection that is still ending may yet store a snapshot, which nothing would delete.
	if s.inspection == nil {
		p.Finish = finish
	}
}

// planOperation cancels an operation that is at another task, and starts one once the last has ended and it is time.
func (s *State) planOperation(p *Plan, f *Facts, t Task, now time.Time) {
	p.CancelOperation = t != s.task
	if !s.operating && t != s.task {
		s.task, s.attempts, s.failedJob = t, Backoff{}, appv1.Diagnosis{}
	}
	if !s.operating && t.Action != None && s.allStored() && t.mayStart(f.App, now) {
		if due := s.nextAttempt(f); now.Before(due) {
			p.wakeAt(due)
			return
		}
		// The last operation may still be watching the objects that it timed out on.
		p.CancelOperation, p.Operate, p.Retry = true, t, s.attempts.failures > 0
		p.BecameReady = f.Operation.BecameReady && f.Operation.Outcome.Task == t
		s.operating, s.progressAt, s.retryAfter = true, now, times.Of(f.App.Status.Admission.RetryAfter)
	}
	// An operation tells when it begins to wait. Polling would cost most when thousands queue for their turn to compute.
	if s.operating && f.Operation.Waiting != "" && p.Operate.Action == None {
		p.wakeAt(s.progressDue(f))
	}
}

// planSuspension has the backend stopped while a change is in flight that no attempt may be made at.
func (s *State) planSuspension(p *Plan, f *Facts, now time.Time) {
	wanted := f.App.Status.InFlight() && isSuspended(f.App, now) && !s.operating && !f.AdoptOnly
	p.Suspend, p.StopSuspending, s.suspended = wanted && !s.suspended, !wanted && s.suspended, wanted
}

// nextAttempt returns when the backoff ends.
func (s *State) nextAttempt(f *Facts) time.Time {
	if asked := times.Of(f.App.Status.Admission.RetryAfter); !asked.IsZero() && !asked.Equal(s.retryAfter) {
		return time.Time{}
	}
	// Objects that are ready at once must not turn the backoff into a busy loop.
	if earliest := s.failedAt.Add(MinBackoff); f.Operation.BecameReady && earliest.Before(s.attempts.Until) {
		return earliest
	}
	return s.attempts.Until
}

func (s *State) planInspection(p *Plan, f *Facts, now time.Time) {
	if running := s.inspection; running != nil {
		// While an operation runs, Helm's storage shows half-done work.
		if p.CancelInspection = running.outdated(f, now) || running.Observe && s.operating; p.CancelInspection {
			s.inspection = &Inspection{cancelled: true}
		}
		return
	}
	// Once the App is resolved it can be admitted, and then it has something to clean up. So the finalizer comes first.
	if f.App.DeletionTimestamp != nil || f.LacksFinalizer(f.App) || !s.allStored() {
		return
	}
	if s.recheck {
		s.recheck, s.observedFor, s.failedFor = false, versions{}, versions{}
		if f.Health != nil {
			p.Reread = now
		}
		if s.resolution != nil && s.resolution.Problem != nil {
			s.resolveAt = now
		}
	}
	next := Inspection{versions: f.versions(now), task: TaskOf(f.App)}
	if s.failedFor == next.versions && now.Before(s.inspections.Until) {
		p.wakeAt(s.inspections.Until)
		return
	}
	observeAt := s.observeAt(f)
	next.Observe = !s.operating && (s.observedFor != next.versions || !now.Before(observeAt))
	// With --adopt-only, comparing the release with the App needs the values of both at once. A HelmRelease's resolution
	// says whether its release could be read.
	if s.resolved(f) && (s.resolveAt.IsZero() || now.Before(s.resolveAt)) && (!f.AdoptOnly && !ordered.Is(f.App) || !next.Observe) {
		next.Resolution = s.resolution
	}
	if next.Observe || next.Resolution == nil {
		s.inspection, p.Inspect = &next, &next
		return
	}
	if p.wakeAt(s.resolveAt); !s.operating {
		p.wakeAt(observeAt)
	}
}

// observeAt returns when the release is due to be read again though the App has not changed.
func (s *State) observeAt(f *Facts) time.Time {
	switch {
	case s.obstacles.failures > 0:
		return s.obstacles.Until
	case f.App.Status.Delivery.Held != nil:
		return s.holds.Until
	case readiness.Current(&f.App.Status) && !resolvesRange(f.App):
		return s.observedAt.Add(idleIntervals * f.CatalogInterval)
	}
	return s.observedAt.Add(f.CatalogInterval)
}
