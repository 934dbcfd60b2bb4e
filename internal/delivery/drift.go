package delivery

import (
	"hash/crc32"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/readiness"
)

// DriftReport is what came of a drift check. It has no Reason if the release was not in a state to be checked.
type DriftReport struct{ Reason, Message string }

var driftStatus = map[string]metav1.ConditionStatus{
	appv1.ReasonDrifted: metav1.ConditionTrue, appv1.ReasonDriftUnchecked: metav1.ConditionUnknown,
	appv1.ReasonNoDrift: metav1.ConditionFalse, appv1.ReasonDriftCorrected: metav1.ConditionFalse,
}

// driftState is what is remembered of an App's drift checks.
type driftState struct {
	checking bool
	// due is the next regular check, and urgent paces those that do not wait for it.
	due    time.Time
	urgent Backoff
	// gone is whether a workload was missing when that was last asked.
	gone bool
	// report is kept until it is in the status.
	report *DriftReport
}

// checksDrift reports whether the App's objects are to be compared with its release's manifest.
func checksDrift(app *appv1.App) bool {
	s := &app.Status
	return s.Admission.Drift != "" && app.DeletionTimestamp == nil && readiness.Running(s) && s.Delivery.Owned && s.Delivery.Obstacle == nil
}

// CorrectsDrift reports whether they are also to be restored. An edit counts before the scheduler has passed it on.
func (s Settings) CorrectsDrift(app *appv1.App, now time.Time) bool {
	return checksDrift(app) && app.Status.Admission.Drift == appv1.DriftCorrect && (app.Spec.Drift == "" || app.Spec.Drift == appv1.DriftCorrect) &&
		!s.AdoptOnly && !pause.Of(app.Annotations).Holds(now)
}

func (s *State) takeDrift(f *Facts) {
	if s.drift.checking && f.Drift != nil {
		s.drift.checking, s.drift.report = false, f.Drift
	}
}

func (s *State) planDrift(p *Plan, f *Facts, now time.Time) {
	d := &s.drift
	if !checksDrift(f.App) || s.operating {
		p.StopDrift, *d = d.checking, driftState{}
		return
	}
	if d.checking || d.report != nil {
		return
	}
	if d.due.IsZero() {
		d.due = f.nextDriftCheck(now)
	}
	due, gone := d.due, f.Health != nil && f.Health.WorkloadGone
	// Drift that cannot be corrected must not make a deleted workload wait.
	if gone && !d.gone {
		d.urgent = Backoff{Until: times.Earlier(times.Later(d.urgent.Until, now), now.Add(MinBackoff))}
	}
	if d.gone = gone; f.CorrectsDrift(f.App, now) && (gone || f.App.Status.Drifted().Status == metav1.ConditionTrue) {
		due = times.Earlier(due, times.Later(d.urgent.Until, now))
	} else {
		d.urgent.failures = 0
	}
	if now.Before(due) {
		p.wakeAt(due)
		return
	}
	if now.Before(d.due) {
		d.urgent.Fail(now, f.DriftInterval)
	}
	p.CheckDrift, d.checking, d.due = true, true, f.nextDriftCheck(now)
}

// nextDriftCheck gives each App its own moment of the interval, which a restart does not move.
func (f *Facts) nextDriftCheck(now time.Time) time.Time {
	share := float64(crc32.ChecksumIEEE([]byte(f.App.UID))) / (math.MaxUint32 + 1)
	offset := time.Duration(share * float64(f.DriftInterval))
	return now.Add(-offset).Truncate(f.DriftInterval).Add(offset + f.DriftInterval)
}

// applyDrift sets the condition Drifted. An App that has never drifted does without, which spares the fleet a write each.
func (s *State) applyDrift(app *appv1.App, status *appv1.AppStatus, now time.Time) {
	old, found := status.Drifted(), s.drift.report
	switch {
	case status.Admission.Drift == "" || !status.Delivery.DeployedAt.Equal(app.Status.Delivery.DeployedAt):
		if old.Type != "" {
			meta.RemoveStatusCondition(&status.Conditions, appv1.ConditionDrifted)
		}
	case found == nil || found.Reason == "":
	case found.Reason == appv1.ReasonNoDrift && (old.Type == "" || old.Status == metav1.ConditionFalse):
	default:
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: appv1.ConditionDrifted, Status: driftStatus[found.Reason], Reason: found.Reason,
			Message:            text.ForStatus(localPort.ReplaceAllString(found.Message, "->")),
			ObservedGeneration: max(status.ObservedGeneration, 0), LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
		})
	}
}

// driftEvent tells of new drift, and of each correction.
func (s *State) driftEvent(before, after *appv1.AppStatus) []Event {
	is := after.Drifted()
	switch found := s.drift.report; {
	case found == nil || found.Reason != is.Reason || is.Type == "":
	case is.Reason == appv1.ReasonDriftCorrected, is.Status != metav1.ConditionFalse && is.Message != before.Drifted().Message:
		return []Event{{corev1.EventTypeWarning, is.Reason, is.Message}}
	}
	return nil
}

// WatchesAllWorkloads reports whether the App has workloads whose readiness does not count, but whose deletion does.
func WatchesAllWorkloads(app *appv1.App) bool {
	return app.Status.Admission.Drift == appv1.DriftCorrect && (!AwaitsReadiness(app) || len(HealthChecks(app)) > 0)
}
