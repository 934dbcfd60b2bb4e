// Package member describes the members of layers in terms that do not depend on their kind.
//
// Of is the only translation of an App's status into those terms. The scheduler's rules read nothing else of it.
package member

import (
	"cmp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/revision"
)

// Kind is the kind of object that a member is.
type Kind string

// The kinds. Strata delivers an App, and Flux a HelmRelease.
const (
	App         Kind = "App"
	HelmRelease Kind = "HelmRelease"
)

// Facts are what is known of a member and its release. What they point to must not be modified.
type Facts struct {
	Kind Kind

	// Desired is what the member asks for since RequestedAt, and DesiredChart its chart. Problem says why there is none.
	Desired      appv1.Revision
	DesiredChart *appv1.Chart
	RequestedAt  time.Time
	// RevisedAt is when the request last changed, if it has.
	RevisedAt time.Time
	Problem   *appv1.Problem
	// Redeploy is set while the member asks for Desired again, and RedeployAdmitted once that has been admitted.
	Redeploy, RedeployAdmitted bool
	// AdoptOnly is set while no release may be changed. Differences then lists what would change.
	AdoptOnly   bool
	Differences []string

	// Admitted is the last revision that was let through the gate at AdmittedAt, or adopted.
	Admitted      appv1.Revision
	AdmittedChart *appv1.Chart
	AdmittedAt    time.Time
	// Operation is the admitted change, until it has been delivered.
	Operation               appv1.Operation
	Suspended, AfterFailure bool
	RetryAfter              time.Time
	Removal                 appv1.Removal
	// StartBy is until when the change may begin.
	StartBy time.Time
	// LastGood is what an upgrade would be rolled back to, and RolledBack one that has been.
	LastGood   *appv1.LastGood
	RolledBack *appv1.RolledBack
	// Progress and Failure describe the last attempt. Untried says that it did not reach the release.
	Progress, Failure string
	Untried           bool
	// Refusal is the cause of Failure, if that is one.
	Refusal *appv1.Refusal
	// Diagnosis is what the Pods say of the attempt, or of Unhealthy.
	Diagnosis appv1.Diagnosis

	// Installation is empty until the release has been read, and Obstacle says why it cannot be.
	Installation appv1.Installation
	Obstacle     *appv1.Problem
	Owned        bool
	// Deployed is the last revision that succeeded, and Version its chart's.
	Deployed                appv1.Revision
	Version                 string
	DeployedAt, RecoveredAt time.Time
	// Unhealthy names an object that is not ready, and WasReady says that all have been. WatchedUntil is when all
	// were last confirmed to be.
	Unhealthy    string
	WasReady     bool
	WatchedUntil time.Time
	// Health is the status of the condition Healthy, or empty.
	Health          metav1.ConditionStatus
	HealthChangedAt time.Time
	// Held is why the last admission was withdrawn.
	Held *appv1.Hold
	// ClusterID is the cluster that the release was last read on.
	ClusterID  types.UID
	ReadyNodes int32
}

// Of returns the facts in an App's status.
func Of(s *appv1.AppStatus) (f Facts) {
	f.Read(s)
	return f
}

// Read is Of in place, which spares a pass of the scheduler two copies for each App. It sets every field.
func (f *Facts) Read(s *appv1.AppStatus) {
	r, a, d := &s.Resolution, &s.Admission, &s.Delivery
	f.Kind, f.Desired, f.DesiredChart, f.RequestedAt, f.Problem = App, s.DesiredRevision, r.Chart, times.Of(r.RequestedAt), r.Problem
	f.RevisedAt, f.AdoptOnly, f.Differences = times.Of(r.RevisedAt), r.AdoptOnly, r.Differences
	f.Admitted, f.AdmittedChart, f.AdmittedAt, f.Operation = s.AdmittedRevision, a.Chart, times.Of(a.At), ""
	f.Suspended, f.AfterFailure, f.RetryAfter, f.Removal = a.Suspended, a.AfterFailure, times.Of(a.RetryAfter), a.Removal
	f.Progress, f.Failure, f.Installation, f.Obstacle, f.Owned = d.Progress, d.Failure, d.Installation, d.Obstacle, d.Owned
	f.Deployed, f.Version, f.DeployedAt, f.RecoveredAt = s.DeployedRevision, s.Version, times.Of(d.DeployedAt), times.Of(d.RecoveredAt)
	f.Unhealthy, f.WatchedUntil, f.ReadyNodes = d.Unhealthy, times.Of(d.WatchedUntil), d.ReadyNodes
	healthy := s.Healthy()
	f.WasReady, f.Health, f.HealthChangedAt, f.Held, f.ClusterID = d.WasReady, healthy.Status, healthy.LastTransitionTime.Time, d.Held, d.ClusterID
	f.Diagnosis, f.Untried, f.StartBy, f.LastGood, f.RolledBack = d.Diagnosis, d.Untried, times.Of(a.StartBy), s.LastGood, s.RolledBack
	f.Redeploy = r.Redeploy != "" && r.Redeploy != d.Redeployed
	f.RedeployAdmitted = f.Redeploy && r.Redeploy == a.Redeploy
	if f.Refusal = nil; d.Refusal.Reason != "" {
		f.Refusal = &d.Refusal
	}
	if s.InFlight() {
		f.Operation = cmp.Or(a.Operation, appv1.OperationInstall)
	}
	// A rollback is over once its release is gone, or is what the member asks for.
	if f.RolledBack != nil && (f.Deployed == "" || f.State() == Current) {
		f.RolledBack = nil
	}
}

// State is how a member's release stands to what the member asks for.
type State uint8

// The states.
const (
	// Outdated has a change that is not admitted.
	Outdated State = iota
	// Unresolvable has a Problem in place of a desired revision.
	Unresolvable
	// Delivering has its desired revision admitted, and not delivered yet.
	Delivering
	// Current runs its desired revision.
	Current
	// RolledBack has given its desired revision up, and runs or is returning to the last good one.
	RolledBack
)

// State sums the facts up.
func (f *Facts) State() State {
	switch {
	case f.Problem != nil:
		return Unresolvable
	case f.Running() && f.Deployed == f.Desired && !f.Redeploy:
		return Current
	case f.InFlight() && f.Admitted == f.Desired && (!f.Redeploy || f.RedeployAdmitted):
		return Delivering
	case f.RolledBack != nil && f.RolledBack.Revision == f.Desired && !f.Redeploy:
		return RolledBack
	}
	return Outdated
}

// InFlight reports whether the admitted revision has yet to be delivered.
func (f *Facts) InFlight() bool { return f.Operation != "" }

// Upgrading reports whether an upgrade is in flight.
func (f *Facts) Upgrading() bool { return f.Operation == appv1.OperationUpgrade }

// Running reports whether the release's last operation succeeded and no other has been asked for.
func (f *Facts) Running() bool {
	return f.Installation == appv1.InstallationComplete && f.Deployed != "" && !f.InFlight()
}

// Vanished reports whether the member had a release that is now gone, and no new one has been admitted.
func (f *Facts) Vanished() bool {
	return f.Admitted != "" && f.Installation == appv1.InstallationAbsent && !f.InFlight()
}

// UpgradeFailed reports whether an upgrade has failed, be it Strata's or one that it found so, and has not been
// fixed. A fix that is merely under way has fixed nothing yet.
func (f *Facts) UpgradeFailed() bool {
	if f.Upgrading() {
		return f.Failure != "" || f.AfterFailure
	}
	return f.RolledBack != nil || f.Deployed != "" && f.Installation == appv1.InstallationIncomplete
}

// IsReturn reports whether deploying the revision only goes back to what was last deployed, or last good.
func (f *Facts) IsReturn(to appv1.Revision) bool {
	return to == f.Deployed || f.LastGood != nil && to == f.LastGood.Revision && f.Deployed == WithoutPrefix(f.Deployed)
}

// RunsOlder reports whether the release's chart is older than that version. One that cannot be ordered is older than any other.
func (f *Facts) RunsOlder(than string) bool {
	// A HelmRelease's may be a range or a tag, which Flux resolves.
	if f.DesiredChart != nil && f.DesiredChart.Version == than && f.State() == Current {
		return false
	}
	a, errA := semver.NewVersion(f.Version)
	b, errB := semver.NewVersion(than)
	if errA != nil || errB != nil || a.Equal(b) {
		return revision.CanonicalVersion(f.Version) != revision.CanonicalVersion(than) // Two builds are two charts.
	}
	return a.LessThan(b)
}

// UnmanagedPrefix marks the revision of a release that its backend must upgrade once to take over.
const UnmanagedPrefix = "unmanaged-"

// WithoutPrefix returns the revision that a release has, whether its backend has taken it over or not.
func WithoutPrefix(r appv1.Revision) appv1.Revision {
	return appv1.Revision(strings.TrimPrefix(string(r), UnmanagedPrefix))
}

// NeedsApproval reports whether a member that upgrades only on approval has a change that lacks it. Going back to
// the deployed revision after a failed upgrade is no such change.
func (f *Facts) NeedsApproval(approved appv1.Revision) bool {
	return f.Deployed != "" && f.State() != Delivering && !f.IsReturn(f.Desired) && f.Desired != approved
}

// NeverReady reports whether the release succeeded in someone else's hands, and has yet to become ready.
func (f *Facts) NeverReady() bool { return f.Unhealthy != "" && !f.WasReady }

// Degraded reports whether the member was Deployed and is not Healthy, with no change under way that would explain it.
func (f *Facts) Degraded() bool {
	return f.Health == metav1.ConditionFalse && !f.InFlight() && !f.NeverReady()
}

// HealthySince returns when the release was deployed or last recovered.
func (f *Facts) HealthySince() time.Time { return times.Later(f.DeployedAt, f.RecoveredAt) }
