package delivery

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/readiness"
)

// Status returns the App's status with all that is known laid over it, and whether that changes it. Of what the
// scheduler writes, it touches only the Ready condition, its cause, and an admission that is withdrawn.
func (s State) Status(f *Facts, now time.Time) (*appv1.AppStatus, bool) {
	app, status := f.App, f.App.Status.DeepCopy()
	if s.outcome != nil {
		applyOutcome(app, status, s.outcome, now)
	}
	if s.progress != "" && s.task == TaskOf(app) {
		applyProgress(status, s.task.Action, s.progress)
	}
	// A warning must not wait for the outcome: the attempt may take long, and one that resumes it does not repeat it.
	if s.operating && s.task == TaskOf(app) {
		status.Delivery.Warnings = withWarnings(status.Delivery.Warnings, f.Operation.Warnings)
	}
	if found := f.Operation.RolledBack; found.IsFault() && status.RolledBack != nil && s.task == TaskOf(app) {
		status.RolledBack.Diagnosis = found
	}
	if f.AbandonErr != nil {
		applyOutcome(app, status, &Outcome{Task: TaskOf(app), Result: Failed, Failure: f.AbandonErr.Error()}, now)
	}
	var resolution *Resolution
	if s.inspected(f, now) {
		resolution = s.resolution
		s.applyResolution(f, status)
		applyObservation(app, status, s.observation, now)
	}
	// An observation of another revision makes the health obsolete, so this comes after it.
	if app.DeletionTimestamp == nil {
		applyHealth(app, status, f.Health, now)
	}
	s.applyDiagnosis(f, status)
	if app.DeletionTimestamp == nil {
		setHealthy(app, status, f.Health, now)
		s.applyDrift(app, status, now)
		applyExpected(status, f.Expected)
		s.spendConsents(app, status)
	}
	// Until the App is resolved or delivered, nothing is known that these could describe.
	if app.DeletionTimestamp == nil && (resolution != nil || s.outcome != nil) {
		describeRelease(app, status, resolution, now)
		if readiness.Current(status) {
			status.Resolution.RequestedAt, status.Resolution.RevisedAt, status.Delivery.ReadyNodes, status.Delivery.Held = nil, nil, 0, nil
		} else if status.Resolution.RequestedAt == nil {
			status.Resolution.RequestedAt = times.Micro(now)
		} else if was, is := app.Status.DesiredRevision, status.DesiredRevision; was != is && was != "" && is != "" {
			status.Resolution.RevisedAt = times.Micro(now)
		}
	}
	if status.Resolution.ValuesDifferFrom != status.DeployedRevision {
		status.Resolution.ValuesDifferFrom = ""
	}
	applyFinalizerRefusal(f, status)
	status.Delivery.WasReady = status.Delivery.WasReady && status.Delivery.Unhealthy != ""
	if status.Delivery.Failure == "" {
		status.Delivery.Refusal, status.Delivery.Untried = appv1.Refusal{}, false
	}
	if equality.Semantic.DeepEqual(&app.Status, status) {
		return status, false
	}
	setReady(app, status, now)
	return status, true
}

func applyFinalizerRefusal(f *Facts, s *appv1.AppStatus) {
	switch {
	case f.FinalizerRefusal == "":
	case f.App.DeletionTimestamp == nil:
		// Nothing is admitted for an App with a problem, so its release need not have been read for this generation.
		s.ObservedGeneration, s.Resolution.Inputs, s.DesiredRevision, s.Resolution.Chart = f.App.Generation, f.Inputs, "", nil
		s.Resolution.Problem = &appv1.Problem{Reason: appv1.ReasonFailed, Message: f.FinalizerRefusal}
	default:
		// It is no failure of the uninstall, which is over: leaving the release in place would not help.
		s.Delivery.Failure, s.Delivery.Progress = "", f.FinalizerRefusal
	}
}

// localPort matches the side of a connection that differs with every try, as Go's network errors print it.
var localPort = regexp.MustCompile(`:\d+->`)

// shortened returns the problem as a status holds it. While its cause is the same it costs no further write.
func shortened(p appv1.Problem) *appv1.Problem {
	p.Message = text.ForStatus(localPort.ReplaceAllString(p.Message, "->"))
	return &p
}

func (s *State) applyResolution(f *Facts, status *appv1.AppStatus) {
	r, at := s.resolution, f.Requested(f.App).Found(s.observation)
	status.ObservedGeneration, status.Resolution.Inputs = r.Generation, r.Inputs
	status.Cluster, status.ClusterNamespace, status.ReleaseName, status.Backend = at.Cluster.Name, at.Cluster.Namespace, at.Release.Name, at.Backend
	if !at.Renamed || s.observation.Known() {
		status.KubeConfigSecret = at.KubeConfigSecret
	}
	status.Resolution.AdoptOnly, status.Resolution.Differences, status.Resolution.ValuesDifferFrom = f.AdoptOnly, r.Differences, r.ValuesDifferFrom
	// A request that is there before the App has a release, as after a restore from backup, asks for nothing.
	if status.Resolution.Redeploy = f.App.RedeployRequest(); status.AdmittedRevision == "" {
		status.Delivery.Redeployed = status.Resolution.Redeploy
	}
	status.Resolution.Warnings = withWarnings(nil, r.Warnings)
	if !status.InFlight() {
		status.Delivery.Failure, status.Delivery.Progress = "", ""
	}

	problem := r.Problem
	if refusal := cmp.Or(at.refusal, s.kubeConfigMismatch); refusal != "" {
		problem = &appv1.Problem{Reason: appv1.ReasonInvalid, Message: refusal}
	}
	if problem != nil {
		status.DesiredRevision, status.Resolution.Chart, status.Resolution.Problem = "", nil, shortened(*problem)
		return
	}
	status.DesiredRevision, status.Resolution.Chart, status.Resolution.Problem = r.Revision, r.Chart, nil
}

// NewlyDeployed reports whether the release has succeeded at a revision that the status does not know as deployed.
func NewlyDeployed(s *appv1.AppStatus, seen backend.Observation) bool {
	return !s.InFlight() && seen.Installation == appv1.InstallationComplete && seen.Running != nil &&
		(s.Delivery.Installation != appv1.InstallationComplete || s.DeployedRevision != seen.Running.Revision)
}

func applyObservation(app *appv1.App, s *appv1.AppStatus, seen *Observation, now time.Time) {
	if seen != nil && seen.Obstacle != nil {
		applyObstacle(s, seen.Obstacle)
	}
	if !seen.Known() {
		return
	}
	if NewlyDeployed(s, seen.Observation) {
		s.Delivery.DeployedAt, s.Delivery.Unhealthy, s.Delivery.WasReady = times.Micro(now), text.ForStatus(seen.Unready), false
	}
	applyStorage(app, s, seen.Observation)
	applyClusterID(s, seen.ClusterID)
	if s.Delivery.Held != nil {
		applyHold(s, seen.Hold, now)
	}
	s.Delivery.ReadyNodes = seen.ReadyNodes
	// Storage can call the admitted revision deployed before its workloads are ready. Only a delivery may say so.
	if seen.Running != nil && !s.InFlight() {
		applyRunning(app, s, seen.Running)
	}
}

// applyObstacle keeps the earlier facts: a release does not stop running because it cannot be seen.
func applyObstacle(s *appv1.AppStatus, o *appv1.Problem) {
	s.Delivery.Obstacle = shortened(*o)
	if o.Reason == appv1.ReasonConflict {
		s.Delivery.Owned = false
	}
}

// applyStorage records what holds of a release whether or not its workloads are ready.
func applyStorage(app *appv1.App, s *appv1.AppStatus, seen backend.Observation) {
	absent := seen.Installation == appv1.InstallationAbsent
	s.Delivery.Obstacle, s.Delivery.Installation = nil, seen.Installation
	s.Delivery.Owned = seen.Owner == backend.Release{App: app}.Owner()
	if absent || seen.Running == nil {
		s.DeployedRevision, s.Version, s.AppVersion = "", "", ""
		s.Delivery.DeployedAt, s.Delivery.Unhealthy, s.Delivery.Children = nil, "", nil
	}
	if absent {
		s.Release.LastDeployed = nil
		return
	}
	s.Release.Status = seen.Status
	if !seen.WrittenAt.IsZero() {
		s.Release.LastDeployed = &metav1.Time{Time: seen.WrittenAt.Truncate(time.Second)}
	}
}

func applyRunning(app *appv1.App, s *appv1.AppStatus, runs *backend.Running) {
	s.DeployedRevision, s.Version, s.AppVersion = runs.Revision, runs.Version, runs.AppVersion
	s.Delivery.Children = nil
	// Apps on another cluster are not this controller's.
	if !app.Spec.KubeConfig.InCluster {
		return
	}
	for _, object := range runs.Objects {
		if object.IsApp() {
			s.Delivery.Children = append(s.Delivery.Children, appv1.Reference{Namespace: object.Namespace, Name: object.Name})
		}
	}
	slices.SortFunc(s.Delivery.Children, func(a, b appv1.Reference) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// describeRelease sets status.release's words where Helm's own do not apply.
func describeRelease(app *appv1.App, s *appv1.AppStatus, r *Resolution, now time.Time) {
	release, delivery := &s.Release, &s.Delivery
	if cordon := cordonOf(app, now); cordon.State != "" {
		release.Status, release.Reason = cordon.State, text.ForStatus(cordon.Detail)
		return
	}
	wasCordoned := release.Status == appv1.ReleaseCordoned || release.Status == appv1.ReleaseCordonFailed || release.Status == appv1.ReleaseChartCordoned
	release.Reason = ""
	switch {
	case delivery.Installation == appv1.InstallationComplete:
		if wasCordoned || !s.InFlight() {
			release.Status = appv1.ReleaseDeployed
		}
	case delivery.Installation == appv1.InstallationIncomplete:
		if wasCordoned {
			release.Status = appv1.ReleaseFailed
		}
		// Helm's own description is not passed on: it can quote values, and not all of them are known here.
		release.Reason = delivery.Failure
	case s.Resolution.Problem != nil:
		if r != nil {
			release.Status = cmp.Or(r.State, appv1.ReleaseResourceNotFound)
		}
		release.Reason = s.Resolution.Problem.Message
	case !wasCordoned && (delivery.Failure != "" || delivery.Progress != ""):
		release.Reason = delivery.Failure
	default:
		release.Status = appv1.ReleaseNotInstalled
	}
}
