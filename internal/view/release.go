package view

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/scheduler"
)

// Release is what an App runs, what it is about to run, and how that fares.
type Release struct {
	// Running is the revision that was last deployed.
	Running Revision `json:"running,omitzero"`
	// Deploying is set while a revision other than Pending is under way, as in a rollback.
	Deploying Revision `json:"deploying,omitzero"`
	// Pending has no ID, and the chart and version of the spec, while the App cannot be resolved or has yet to be.
	Pending Revision      `json:"pending,omitzero"`
	Change  VersionChange `json:"change,omitempty"`
	// NewValues is set if Pending is known to have other values or patches than Running.
	NewValues bool  `json:"newValues,omitempty"`
	Health    Check `json:"health,omitzero"`
	Drift     Check `json:"drift,omitzero"`
}

// Revision is a chart with its values.
type Revision struct {
	// Chart is empty if the status does not say which one runs.
	Chart   string         `json:"chart,omitempty"`
	Version string         `json:"version,omitempty"`
	ID      appv1.Revision `json:"id,omitempty"`
}

// Check is what is known of a release's health or drift. It is empty if there is no release to speak of.
type Check struct {
	State   string `json:"state"`
	Tone    Tone   `json:"tone"`
	Message string `json:"message,omitempty"`
}

func (a *app) release() Release {
	s := &a.Status
	r := Release{Health: a.healthCheck(), Drift: a.driftCheck()}
	if version := a.runningVersion(); version != "" {
		r.Running = Revision{Version: version, ID: s.DeployedRevision}
		if s.AdmittedRevision == s.DeployedRevision && s.Admission.Chart != nil {
			r.Running.Chart = s.Admission.Chart.Name
		}
	}
	var version string
	switch r.Change, version = a.versionChange(); r.Change {
	case VersionSettled, VersionUninstall:
	case VersionUnresolved:
		r.Pending = Revision{Chart: a.Spec.Name, Version: version}
	default:
		r.Pending = Revision{Chart: s.Resolution.Chart.Name, Version: version, ID: s.DesiredRevision}
	}
	r.NewValues = r.Change == VersionValues || r.Change != VersionUninstall && a.cause != scheduler.CauseStale && hasNewValues(s)
	if chart := s.Admission.Chart; s.InFlight() && chart != nil && s.AdmittedRevision != r.Pending.ID {
		r.Deploying = Revision{Chart: chart.Name, Version: revision.CanonicalVersion(chart.Version), ID: s.AdmittedRevision}
	}
	return r
}

func hasNewValues(s *appv1.AppStatus) bool {
	return s.DeployedRevision != "" && s.Resolution.ValuesDifferFrom == s.DeployedRevision
}

func (a *app) healthCheck() Check {
	switch healthy := a.Status.Healthy(); {
	case a.unhealthy():
		return Check{healthy.Reason, ToneTrouble, healthy.Message}
	case a.unobserved():
		return Check{healthy.Reason, ToneHeld, healthy.Message}
	case a.runningVersion() == "":
		return Check{}
	case a.Status.InFlight():
		return Check{"Unknown", ToneQueued, "a change is under way"}
	case healthy.Status == metav1.ConditionTrue:
		return Check{State: healthy.Reason, Tone: ToneDone}
	case a.Status.Admission.NoWait || !a.Spec.Waits():
		return Check{"Not followed", ToneQueued, "wait is false"}
	}
	return Check{State: "Unknown", Tone: ToneQueued}
}

func (a *app) driftCheck() Check {
	switch drifted := a.Status.Drifted(); {
	case a.runningVersion() == "":
		return Check{}
	case drifted.Status == metav1.ConditionTrue:
		return Check{drifted.Reason, ToneHeld, drifted.Message}
	case drifted.Status == metav1.ConditionUnknown:
		return Check{"Unknown", ToneHeld, drifted.Message}
	case drifted.Reason == appv1.ReasonDriftCorrected:
		return Check{"Corrected", ToneDone, drifted.Message}
	case a.Status.Admission.Drift == "":
		return Check{State: "Not checked", Tone: ToneQueued}
	}
	return Check{State: "None found", Tone: ToneDone}
}
