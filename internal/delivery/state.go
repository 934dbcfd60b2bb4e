package delivery

import (
	"maps"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/pause"
)

const (
	// cancelledDelay keeps attempts that end without trying from spinning, should the same task still be asked for.
	cancelledDelay = 250 * time.Millisecond
	// progressInterval is how long an operation waits before the status says for what, and then how often that
	// changes at most. Most operations end sooner, and so cost no write.
	progressInterval = 10 * time.Second
)

// State is what the deployer remembers of an App beyond its status. A restart begins with the zero State, at the cost
// of some reads.
type State struct {
	// task is that of the last operation, which is still running if operating is set.
	task      Task
	operating bool
	attempts  Backoff
	failedAt  time.Time
	// retryAfter is admission.retryAfter as the last attempt found it.
	retryAfter time.Time
	// progress is what the running operation waited for at progressAt.
	progress   string
	progressAt time.Time
	// failedJob is why the last attempt at the task failed, if a Job or a hook did.
	failedJob appv1.Diagnosis
	// diagnosed is nil while no diagnosis runs.
	diagnosed *diagnosed
	// declined is the revision that was desired when the release last turned out to be another chart's.
	declined appv1.Revision

	// inspection is the one that runs, if any. inspections counts those that could not be finished, the last of
	// which was for failedFor.
	inspection  *Inspection
	inspections Backoff
	failedFor   versions
	// recheck holds a request for a new inspection until the running one, which may have read too early, has ended.
	recheck     bool
	annotations map[string]string
	recheckAt   time.Time

	// observedFor is zero if the release must be read again.
	observedFor        versions
	observedAt         time.Time
	obstacles          Backoff
	kubeConfigMismatch string
	// backendSnapshot is the values snapshot that the backend refers to. It is nil until the release has been read.
	backendSnapshot *string

	resolution *Resolution
	// resolveAt is when to resolve again though nothing has changed. Zero is never.
	resolveAt time.Time
	problems  Backoff

	// monitored is nil if the monitor must not be kept. running is the release as last read, until a monitor has it.
	monitored *monitored
	running   *backend.Running
	// nextSupersession keeps a monitor and an inspection that disagree from spinning.
	nextSupersession time.Time
	// expectations are those that are being followed.
	expectations    []appv1.Expectation
	expectedThrough connection
	// holds counts the readings that have found an earlier layer unfit since the last delivery.
	holds Backoff

	removedApproval, removedOverride bool

	drift driftState
	// suspended is set while the backend is kept from retrying.
	suspended bool

	// outcome and observation are kept until they are in the status, so that a failed write loses neither.
	outcome     *Outcome
	observation *Observation
}

// versions holds what calls for a new inspection when it changes.
type versions struct {
	generation int64
	// kubeConfig is among them because a rotation may be what ends an obstacle.
	inputs, kubeConfig string
	cordon             appv1.ReleaseState
}

func (f *Facts) versions(now time.Time) versions {
	return versions{f.App.Generation, f.Inputs, f.KubeConfig, cordonOf(f.App, now).State}
}

// cordonOf returns the App's cordon, if one holds.
func cordonOf(app *appv1.App, now time.Time) pause.Pause {
	if p := pause.Of(app.Annotations); p.State != "" && p.Holds(now) {
		return p
	}
	return pause.Pause{}
}

// Update takes in the work that has ended since the last reconcile.
func (s State) Update(f *Facts, now time.Time) State {
	if s.resolution == nil && !f.AdoptOnly {
		s.resolution = storedResolution(f)
	}
	if op := f.Operation; s.operating && op.Outcome != nil {
		s.takeOutcome(f, op.Outcome, now)
	} else if s.operating && op.Waiting != "" && !now.Before(s.progressDue(f)) {
		s.progress, s.progressAt = op.Waiting, now
	}
	if s.inspection != nil && f.Findings != nil {
		s.takeFindings(f, now)
	}
	// Any change of an annotation counts, which gives users a way to ask for a fresh look.
	recheckAt := times.Of(f.App.Status.Delivery.RecheckAt)
	s.recheck = s.recheck || f.Recheck || !maps.Equal(s.annotations, f.App.Annotations) || !recheckAt.Equal(s.recheckAt)
	s.annotations, s.recheckAt = f.App.Annotations, recheckAt
	s.takeHealth(f, now)
	s.takeDrift(f)
	s.noteRemovedConsents(f.App)
	return s
}

// Reported notes that the App's status is what Status returned.
func (s State) Reported() State {
	s.outcome, s.observation, s.drift.report, s.removedApproval, s.removedOverride = nil, nil, nil, false, false
	return s
}

// storedResolution returns the resolution in the App's status if resolving again could only repeat it. That spares a
// restart from reading every App's values and chart.
func storedResolution(f *Facts) *Resolution {
	s := &f.App.Status
	if s.ObservedGeneration != f.App.Generation || s.Resolution.Inputs != f.Inputs || s.DesiredRevision == "" ||
		s.Resolution.Chart == nil || s.Resolution.AdoptOnly || resolvesRange(f.App) || ordered.Is(f.App) {
		return nil
	}
	return &Resolution{
		Generation: f.App.Generation, Inputs: f.Inputs, Revision: s.DesiredRevision, Chart: s.Resolution.Chart, ValuesDifferFrom: s.Resolution.ValuesDifferFrom,
	}
}

// resolved reports whether the resolution is that of the App's present spec and inputs.
func (s *State) resolved(f *Facts) bool {
	return s.resolution != nil && s.resolution.Generation == f.App.Generation && s.resolution.Inputs == f.Inputs
}

// inspected reports whether resolution and observation both describe the present App. The scheduler acts on an
// observedGeneration, so it must not be written before the release has been read for that generation.
func (s *State) inspected(f *Facts, now time.Time) bool {
	return f.App.DeletionTimestamp == nil && s.resolved(f) && (s.operating || s.observedFor == f.versions(now))
}

func (s *State) progressDue(f *Facts) time.Time {
	return times.Later(f.Operation.WaitingSince, s.progressAt).Add(progressInterval)
}

func (s *State) takeOutcome(f *Facts, o *Outcome, now time.Time) {
	s.operating, s.outcome, s.progress = false, o, ""
	s.noteFailedJob(f, o)
	if o.Release.Installation != "" {
		s.backendSnapshot, s.running = new(o.Release.Snapshot), o.Release.Running
	}
	switch o.Result {
	case Succeeded:
		s.attempts, s.holds = Backoff{}, Backoff{}
	case Withdrawn:
		s.attempts, s.observedFor = Backoff{}, versions{}
	case Declined:
		s.attempts, s.observedFor = Backoff{}, versions{}
		if o.Task.Action == Adopt {
			s.declined = f.App.Status.DesiredRevision
		}
	case Cancelled:
		s.attempts.Until, s.observedFor = now.Add(cancelledDelay), versions{}
	case Obstructed:
		s.attempts.Fail(now, ClusterBackoff)
		s.obstacles.Fail(now, ClusterBackoff)
	case Failed:
		limit := operationBackoff
		if o.InRepository {
			limit = repositoryBackoff
		}
		s.attempts.Fail(now, limit)
		if s.failedAt = now; o.ResolveAgain {
			s.resolveAt = now
		}
	}
}

func (s *State) takeFindings(f *Facts, now time.Time) {
	asked, found := s.inspection, f.Findings
	if s.inspection = nil; asked.outdated(f, now) {
		return
	}
	if found.Resolution == nil {
		s.inspections.Fail(now, ClusterBackoff)
		s.failedFor = asked.versions
		return
	}
	s.inspections = Backoff{}
	if seen := found.Observation; seen != nil {
		s.observation, s.observedFor, s.observedAt, s.kubeConfigMismatch = seen, asked.versions, now, seen.KubeConfigMismatch
		if seen.Obstacle != nil {
			s.obstacles.Fail(now, ClusterBackoff)
		} else {
			s.obstacles = Backoff{}
		}
		if f.App.Status.Delivery.Held != nil {
			s.holds.Fail(now, ClusterBackoff)
		}
		if seen.Known() {
			s.backendSnapshot, s.running = new(seen.Snapshot), seen.Running
		}
	}
	if asked.Resolution == nil {
		s.takeResolution(f, found.Resolution, now)
	}
}

func (s *State) takeResolution(f *Facts, r *Resolution, now time.Time) {
	changed := !s.resolved(f)
	// The edit may be what a failed delivery lacked: a right, a longer timeout, a repository's password.
	if changed && s.resolution != nil && r.Revision == f.App.Status.AdmittedRevision {
		s.attempts = Backoff{}
	}
	if changed || r.Problem == nil {
		s.problems = Backoff{}
	}
	s.resolution, s.resolveAt = r, time.Time{}
	switch {
	// Any other problem lies in objects that are watched.
	case r.Problem != nil && (r.InRepository || r.Problem.Reason == appv1.ReasonFailed):
		s.problems.Fail(now, min(repositoryBackoff, f.CatalogInterval))
		s.resolveAt = s.problems.Until
	// All Apps look at the same moment, so that versions published together settle together.
	case r.Problem == nil && resolvesRange(f.App):
		s.resolveAt = now.Truncate(f.CatalogInterval).Add(f.CatalogInterval)
	}
}

// resolvesRange reports whether the App's version moves with its repository. A HelmRelease's range is Flux's to resolve.
func resolvesRange(app *appv1.App) bool { return catalog.IsRange(app.Spec.Version) && !ordered.Is(app) }
