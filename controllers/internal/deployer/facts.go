package deployer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/readiness"
)

// facts are what a pass has learnt. What is nil is not known, and stays as the status has it.
type facts struct {
	outcome  *outcome
	progress *progress
	health   *vitals

	// resolution comes with the site, and with strayed if a renamed kubeconfig was refused.
	resolution *resolution
	site       site
	strayed    string
	sighting   *sighting
	adoptOnly  bool
}

// progress is what the operation at a task is waiting for.
type progress struct {
	task task
	what string
}

// apply returns the App's status with the facts laid over it. It touches nothing that the scheduler writes.
func (f facts) apply(app *appv1.App, now time.Time) *appv1.AppStatus {
	s := app.Status.DeepCopy()
	if f.outcome != nil {
		applyOutcome(app, s, f.outcome, now)
	}
	if f.resolution != nil {
		f.applyResolution(s)
		if !s.InFlight() {
			s.Delivery.Failure, s.Delivery.Progress = "", ""
		}
	}
	// A sighting of another revision makes the vitals obsolete, so it comes first.
	if f.sighting != nil {
		applySighting(app, s, f.sighting, now)
	}
	if f.health != nil {
		applyHealth(s, f.health, now)
	}
	if f.progress != nil && f.progress.task == taskOf(app) {
		applyProgress(s, f.progress)
	}
	if app.DeletionTimestamp != nil {
		return s
	}
	f.describeRelease(app, s, now)
	if readiness.Current(s) {
		s.Resolution.RequestedAt, s.Delivery.ReadyNodes = nil, 0
	} else if s.Resolution.RequestedAt == nil {
		s.Resolution.RequestedAt = micro(now)
	}
	return s
}

// micro returns the time as it will be read back from the API server.
func micro(t time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Truncate(time.Microsecond)}
}

// localPort matches the side of a connection that differs with every try, as Go's network errors print it.
var localPort = regexp.MustCompile(`:\d+->`)

// shortened returns the problem as a status holds it. While its cause is the same it costs no further write.
func shortened(p appv1.Problem) *appv1.Problem {
	return &appv1.Problem{Reason: p.Reason, Message: readiness.Shorten(localPort.ReplaceAllString(p.Message, "->"))}
}

func (f facts) applyResolution(s *appv1.AppStatus) {
	r, at := f.resolution, f.site
	s.ObservedGeneration, s.Resolution.Inputs = r.generation, r.inputs
	s.Cluster, s.ClusterNamespace, s.ReleaseName, s.Backend = at.Cluster.Name, at.Cluster.Namespace, at.Release.Name, at.backend
	if !at.renamed || f.sighting != nil && f.sighting.obstacle == nil {
		s.KubeConfigSecret = at.KubeConfigSecret
	}
	s.Resolution.AdoptOnly, s.Resolution.Differences = f.adoptOnly, r.differences

	problem := r.problem
	if refusal := cmp.Or(at.refusal, f.strayed); refusal != "" {
		problem = &appv1.Problem{Reason: appv1.ReasonInvalid, Message: refusal}
	}
	if problem != nil {
		s.DesiredRevision, s.Resolution.Chart, s.Resolution.Problem = "", nil, shortened(*problem)
		return
	}
	s.DesiredRevision, s.Resolution.Chart, s.Resolution.Problem = r.revision, r.chart, nil
}

// isNews reports whether the release has succeeded at a revision that the status does not know as deployed.
func isNews(s *appv1.AppStatus, seen backend.Observation) bool {
	return !s.InFlight() && seen.Installation == appv1.InstallationComplete && seen.Running != nil &&
		(s.Delivery.Installation != appv1.InstallationComplete || s.DeployedRevision != seen.Running.Revision)
}

func applySighting(app *appv1.App, s *appv1.AppStatus, seen *sighting, now time.Time) {
	if seen.obstacle != nil {
		applyObstacle(s, seen.obstacle)
		return
	}
	if isNews(s, seen.Observation) {
		s.Delivery.DeployedAt, s.Delivery.Unhealthy = micro(now), readiness.Shorten(seen.unready)
	}
	applyStorage(app, s, seen.Observation)
	s.Delivery.ReadyNodes = seen.readyNodes
	// Storage can call the admitted revision deployed before its workloads are ready. Only a delivery may say so.
	if seen.Running != nil && !s.InFlight() {
		applyRunning(app, s, seen.Running)
	}
}

// applyObstacle keeps the earlier facts: a release does not stop running because it cannot be seen.
func applyObstacle(s *appv1.AppStatus, o *obstacle) {
	s.Delivery.Obstacle = shortened(o.Problem)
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

func applyOutcome(app *appv1.App, s *appv1.AppStatus, o *outcome, now time.Time) {
	current := o.task == taskOf(app) || o.task.cause != ""
	switch o.task.action {
	case actionInstall, actionUpgrade:
		applyDelivery(app, s, o, current, now)
	case actionAdopt:
		if o.result == succeeded {
			s.Delivery.Owned = true
		}
		if o.result == obstructed {
			applyObstacle(s, o.obstacle)
		}
	case actionUninstall, actionAbandon:
		failure := o.failure
		if o.result == obstructed {
			failure = o.obstacle.Message
		}
		if failure == "" || !current {
			return
		}
		if o.task.action == actionUninstall {
			// Room is left for the advice, which a long error must not push out of the condition.
			failure = truncate(failure, 1500) + "; " + waysOut(app)
		}
		s.Delivery.Failure, s.Delivery.Progress = readiness.Shorten(failure), ""
	case actionNone:
	}
}

func truncate(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

func applyDelivery(app *appv1.App, s *appv1.AppStatus, o *outcome, current bool, now time.Time) {
	if o.seen.Installation != "" {
		applyStorage(app, s, o.seen)
	}
	switch {
	case o.result == succeeded:
		if o.seen.Running != nil {
			applyRunning(app, s, o.seen.Running)
		}
		// These are the operation's own. If another revision has been admitted since, that one stays in flight.
		s.DeployedRevision, s.Delivery.Fulfilled = o.app.Status.AdmittedRevision, o.app.Status.Admission.At
		s.Delivery.Installation, s.Delivery.Owned = appv1.InstallationComplete, true
		s.Delivery.DeployedAt, s.Delivery.Unhealthy = micro(now), ""
		s.Delivery.Failure, s.Delivery.Progress = "", ""
	case o.result == declined:
		applyRunning(app, s, o.seen.Running)
		s.Delivery.Fulfilled, s.Delivery.DeployedAt = o.app.Status.Admission.At, micro(now)
		s.Delivery.Unhealthy = readiness.Shorten(o.unready)
		s.Delivery.Failure, s.Delivery.Progress = "", ""
	case o.result == obstructed:
		applyObstacle(s, o.obstacle)
		s.Delivery.Progress = ""
	case o.result == failed && current:
		s.Delivery.Failure, s.Delivery.Progress = readiness.Shorten(o.failure), ""
		if s.Delivery.Installation == appv1.InstallationAbsent {
			s.Release.Status = cmp.Or(o.state, appv1.ReleaseNotInstalled)
		}
	}
}

func applyProgress(s *appv1.AppStatus, p *progress) {
	// A retry goes on showing the last failure, which says more.
	if s.Delivery.Failure != "" || p.task.action == actionAdopt {
		return
	}
	s.Delivery.Progress = readiness.Shorten(p.what)
	switch p.task.action {
	case actionInstall:
		s.Release.Status = appv1.ReleasePendingInstall
	case actionUpgrade:
		s.Release.Status = appv1.ReleasePendingUpgrade
	case actionNone, actionAdopt, actionUninstall, actionAbandon:
	}
}

func applyHealth(s *appv1.AppStatus, v *vitals, now time.Time) {
	if !readiness.Running(s) || v.revision != s.DeployedRevision {
		return
	}
	s.Delivery.Unhealthy = readiness.Shorten(v.unhealthy)
	if recovered := micro(v.recoveredAt); !v.recoveredAt.IsZero() && (s.Delivery.RecoveredAt == nil || s.Delivery.RecoveredAt.Before(recovered)) {
		s.Delivery.RecoveredAt = recovered
	}
	if !owesWatch(s) || now.Before(s.Admission.WatchUntil.Time) || v.unhealthy != "" {
		return
	}
	if v.knownAt(s.Admission.WatchUntil.Time) {
		s.Delivery.WatchedUntil = s.Admission.WatchUntil
	} else if v.blind != "" {
		s.Delivery.Progress = readiness.Shorten("the workloads cannot be watched: " + v.blind)
	}
}

// describeRelease sets status.release's words where Helm's own do not apply.
func (f facts) describeRelease(app *appv1.App, s *appv1.AppStatus, now time.Time) {
	release, delivery := &s.Release, &s.Delivery
	if cordon := cordonOf(app, now); cordon.State != "" {
		release.Status, release.Reason = cordon.State, readiness.Shorten(cordon.Detail)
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
		if f.resolution != nil {
			release.Status = cmp.Or(f.resolution.state, appv1.ReleaseResourceNotFound)
		}
		release.Reason = s.Resolution.Problem.Message
	case !wasCordoned && (delivery.Failure != "" || delivery.Progress != ""):
		release.Reason = delivery.Failure
	default:
		release.Status = appv1.ReleaseNotInstalled
	}
}
