package scheduler

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/internal/times"
)

// AppStatus returns the status of the snapshot's i-th member, which must be an App, once its decision has been carried out.
// It shares what it does not change with the snapshot.
func (r *Result) AppStatus(snapshot *Snapshot, i int) appv1.AppStatus {
	app, d := &snapshot.Apps[i], &r.Apps[i]
	layer := &r.Layers[app.Layer]
	s := *app.Status
	s.Layer, s.Priority = layer.Name, layer.Priority
	s.Admission.Suspended, s.Admission.StartBy, s.LastGood = d.Suspended, optionalTime(d.startBy), d.lastGood
	if s.RolledBack != nil {
		s.RolledBack = member.Of(&s).RolledBack
	}
	if d.dropsHold {
		s.Delivery.Held = nil
	}
	if s.Expectations = nil; i == r.observer {
		s.Expectations = r.expectations
	}
	if !d.WatchUntil.IsZero() {
		s.Admission.WatchUntil = &metav1.MicroTime{Time: d.WatchUntil}
	}
	if !d.RetryAfter.IsZero() {
		s.Admission.RetryAfter = &metav1.MicroTime{Time: d.RetryAfter}
	}

	switch d.Action {
	case NoAction:
	case Adopt:
		s.AdmittedRevision = s.DeployedRevision
	case Install, Upgrade, Resume:
		f := member.Of(&s)
		s.AdmittedRevision, s.RolledBack, s.Delivery.Held = s.DesiredRevision, nil, nil
		s.Admission = appv1.Admission{
			At: r.admissionTime(&s), Operation: d.Action.operation(), Chart: s.Resolution.Chart, AfterFailure: f.UpgradeFailed(),
			Gates: d.gates, Promotion: d.promotion, StartBy: optionalTime(d.nextStartBy),
		}
		if f.Redeploy {
			s.Admission.Redeploy = s.Resolution.Redeploy
		}
		if was := &app.Status.Admission; d.Action == Resume {
			s.Admission.Gates, s.Admission.Promotion, s.Admission.StartBy = was.Gates, was.Promotion, optionalTime(d.startBy)
		}
	case Rollback:
		s.AdmittedRevision, s.RolledBack, s.Delivery.Held = d.lastGood.Revision, d.rolledBack, nil
		s.Delivery.Redeployed = cmp.Or(s.Admission.Redeploy, s.Delivery.Redeployed)
		s.Admission = appv1.Admission{At: r.admissionTime(&s), Operation: appv1.OperationUpgrade, Chart: &d.lastGood.Chart, AfterFailure: true}
	case Uninstall:
		s.Admission.Removal = appv1.RemovalUninstall
	case HandOver:
		s.Admission.Removal = appv1.RemovalHandOver
	}
	if d.Action != NoAction && d.Action != Adopt {
		s.Delivery.Failure, s.Delivery.Progress, s.Delivery.Refusal, s.Delivery.Warnings = "", "", appv1.Refusal{}, nil
		s.Delivery.Diagnosis, s.Delivery.Untried = appv1.Diagnosis{}, false
	}
	s.Admission.LastToGo, s.Admission.ClusterPaused = d.lastToGo && s.Admission.Removal != "", snapshot.Paused
	if s.AdmittedRevision != "" || d.Action != NoAction {
		s.Admission.NoWait, s.HealthChecks = layer.Policy.NoWait, layer.Policy.HealthChecks
		s.Admission.MayHold, s.Admission.Drift = layer.mayHold, d.drift(cmp.Or(app.Drift, layer.Policy.Drift))
	}

	// The conditions of a stale App name the generation that they describe, and the deployer is about to
	// replace them. Flipping them meanwhile would be noise on every App that shares an edited input.
	if d.Cause == CauseStale && len(s.Conditions) > 0 {
		return s
	}
	s.Conditions = slices.Clone(s.Conditions)
	member.Ready{Reason: d.Reason, Message: d.Message}.Set(&s, r.Time)
	s.WaitingFor = d.waitingFor(layer)
	r.setWarning(&s, appv1.ConditionUpgradePending, d.PendingReason(), upgradePending(&s, d))
	r.setWarning(&s, appv1.ConditionDependencyIgnored, "NotInEarlierLayer", d.Ignored)
	return s
}

// waitingFor holds no more than the message names, or it would cost a write where the message does not.
func (d *Decision) waitingFor(own *Layer) appv1.WaitingFor {
	w, all := appv1.WaitingFor{Cause: appv1.Cause(d.Cause), Layer: d.goesFirst, Until: optionalTime(d.Until)}, d.Blockers
	switch d.Cause {
	case CauseLayer:
		w.Layer, w.Platform = d.HeldBy.Name, d.HeldBy.Platform
	case CauseTurn, CauseStage, CauseWindow:
		all = d.named
	case CausePausedPolicy:
		all = []Blocker{{Kind: BlockerPolicy, Key: types.NamespacedName{Name: own.Policy.PausedBy}}}
	default:
	}
	for _, b := range all[:min(len(all), named)] {
		w.Blockers = append(w.Blockers, b.stored())
	}
	w.More = int32(len(all) - len(w.Blockers)) //nolint:gosec // No cluster has that many Apps.
	return w
}

func (b Blocker) stored() appv1.Blocker {
	// Another cluster's namespace may be another tenant's.
	if b.Kind == BlockerCluster {
		b.Key.Namespace = ""
	}
	return appv1.Blocker{Kind: string(b.Kind), Namespace: b.Key.Namespace, Name: b.Key.Name, Reason: b.Reason, Detail: text.ForStatus(b.Detail)}
}

// admissionTime tells this admission from the App's last one, even if the clock has stood still or gone back.
func (r *Result) admissionTime(s *appv1.AppStatus) *metav1.MicroTime {
	at := &metav1.MicroTime{Time: r.Time}
	for at.Equal(s.Admission.At) || at.Equal(s.Delivery.Fulfilled) {
		at.Time = at.Add(time.Microsecond)
	}
	return at
}

// drift returns what the deployer may do of what is asked for.
func (d *Decision) drift(asked appv1.Drift) appv1.Drift {
	switch {
	case asked == appv1.DriftIgnore:
		return ""
	case asked == appv1.DriftCorrect && d.paused:
		return appv1.DriftWarn
	}
	return asked
}

func optionalTime(t time.Time) *metav1.MicroTime {
	if t.IsZero() {
		return nil
	}
	return times.Micro(t)
}

// setWarning sets a condition that exists only while it is true.
func (r *Result) setWarning(s *appv1.AppStatus, conditionType, reason, message string) {
	if message == "" {
		if meta.FindStatusCondition(s.Conditions, conditionType) != nil {
			meta.RemoveStatusCondition(&s.Conditions, conditionType)
		}
		return
	}
	meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: text.ForStatus(message),
		ObservedGeneration: max(s.ObservedGeneration, 0), LastTransitionTime: metav1.NewTime(r.Time).Rfc3339Copy(),
	})
}

func (a Action) operation() appv1.Operation {
	if a == Install {
		return appv1.OperationInstall
	}
	return appv1.OperationUpgrade
}
