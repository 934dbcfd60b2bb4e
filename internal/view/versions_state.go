package view

import (
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/scheduler"
)

// VersionChange is the kind of change that an App has pending.
type VersionChange string

// The kinds of change.
const (
	VersionSettled VersionChange = ""
	VersionInstall VersionChange = "Install"
	// VersionUpgrade goes to another version, which may be an older one.
	VersionUpgrade VersionChange = "Upgrade"
	// VersionValues keeps the chart and its version.
	VersionValues VersionChange = "Values"
	// VersionSame keeps the version, and the status does not show that the values change, as in a redeploy.
	VersionSame VersionChange = "SameVersion"
	// VersionUnresolved has no revision: the App is invalid, or the controller has yet to read it.
	VersionUnresolved VersionChange = "Unresolved"
	VersionUninstall  VersionChange = "Uninstall"
)

// VersionState is how an App stands on a cluster, in terms that are true of every cluster that is alike.
type VersionState struct {
	// Running is the version that was last deployed. It is empty if there is no release.
	Running string `json:"running,omitempty"`
	// Pending is the version that Change leads to. With VersionUnresolved it is the one in the spec, which may be a range.
	Pending string        `json:"pending,omitempty"`
	Change  VersionChange `json:"change,omitempty"`
	// NewValues is set if the values or the patches change beside the version.
	NewValues bool `json:"newValues,omitempty"`
	// State, Cause, Tone and Until are those of App.
	State string          `json:"state"`
	Cause scheduler.Cause `json:"cause,omitempty"`
	Tone  Tone            `json:"tone"`
	Until time.Time       `json:"until,omitzero"`
	// Wait says why the change has not begun, where that is more than State says.
	Wait string `json:"wait,omitempty"`
}

func (a *app) versionState(shown App) VersionState {
	s := VersionState{Running: a.runningVersion(), State: shown.State, Cause: shown.Cause, Tone: shown.Tone, Until: shown.Until.UTC()}
	if s.Change, s.Pending = a.versionChange(); s.Change != VersionSettled {
		s.Wait, s.NewValues = a.versionWait(), s.Change == VersionUpgrade && hasNewValues(&a.Status)
	}
	return s
}

func (a *app) runningVersion() string {
	if a.Status.Delivery.Installation == appv1.InstallationAbsent {
		return ""
	}
	return revision.CanonicalVersion(a.Status.Version)
}

func (a *app) versionChange() (_ VersionChange, pending string) {
	f, running := member.Of(&a.Status), a.runningVersion()
	switch {
	case a.DeletionTimestamp != nil:
		return VersionUninstall, ""
	case a.cause == scheduler.CauseStale, f.DesiredChart == nil:
		return VersionUnresolved, revision.CanonicalVersion(a.Spec.Version)
	case f.State() == member.Current:
		return VersionSettled, ""
	}
	switch pending = revision.CanonicalVersion(f.DesiredChart.Version); {
	case running == "":
		return VersionInstall, pending
	// The range of a HelmRelease is no new version while it is the one that was deployed.
	case f.Desired != f.Deployed && f.Admitted == f.Deployed && f.AdmittedChart != nil &&
		f.AdmittedChart.Name == f.DesiredChart.Name && revision.CanonicalVersion(f.AdmittedChart.Version) == pending:
		return VersionValues, running
	case running != pending:
		return VersionUpgrade, pending
	}
	return VersionSame, running
}

var versionWaits = map[scheduler.Cause]string{
	scheduler.CauseApproval:      "awaits approval",
	scheduler.CauseStage:         "waits for an earlier stage",
	scheduler.CauseWindow:        "waits for a ChangeWindow",
	scheduler.CauseDependency:    "waits for a dependency",
	scheduler.CauseBatch:         "waits for its batch",
	scheduler.CauseTurn:          "waits for its cluster's turn",
	scheduler.CausePausedApp:     "the App is paused",
	scheduler.CausePausedCluster: "the cluster is paused",
	scheduler.CausePausedPolicy:  "its layer is paused",
	scheduler.CauseAdoptOnly:     "Strata runs with --adopt-only",
}

// versionWait names nothing that differs from one waiting cluster to the next, so that they stay one group.
func (a *app) versionWait() string {
	blockers := a.waitingFor.Blockers
	switch stage := a.stageBlocker(); {
	case stage != nil:
		return versionWaits[a.cause] + ": " + stage.Name + " " + stage.Detail
	case a.cause == scheduler.CauseWindow && len(blockers) > 0:
		return "waits for the ChangeWindow " + blockers[0].Name
	case (a.cause == scheduler.CauseLayer || a.cause == scheduler.CauseTeardown) && a.queue() != "":
		return "waits " + a.queue()
	}
	return versionWaits[a.cause]
}

// stageBlocker returns the cluster of an earlier stage that holds the App, or nil.
func (a *app) stageBlocker() *appv1.Blocker {
	if b := a.waitingFor.Blockers; a.cause == scheduler.CauseStage && len(b) > 0 && b[0].Kind == string(scheduler.BlockerCluster) {
		return &b[0]
	}
	return nil
}
