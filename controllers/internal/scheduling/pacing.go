package scheduling

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/scheduler"
)

// Status messages are written late, so that a newer one can replace them first. Otherwise each App that becomes
// Deployed would rewrite the message of every App that waits for its layer.
const (
	// settlingDelay is how long the deployer's Settling stays after the settle window, or after debounce if that is
	// shorter. Most Apps are admitted by then, and need no message that says what they wait for.
	settlingDelay = 500 * time.Millisecond
	// unresolvedDelay is how long the deployer gets to write a new App's first status.
	unresolvedDelay = 10 * time.Second
	// A new message is written once it has not changed for debounce, or the old one has been wrong for maxDelay.
	debounce = 2 * time.Second
	maxDelay = 20 * time.Second
	// countsInterval is the least time between two writes of a ClusterLayers that differ only in progress.
	countsInterval = 2 * time.Second
)

// pacing is when a cluster's deferred writes are due.
type pacing struct {
	drafts map[types.NamespacedName]draft
	// layersWritten is when the ClusterLayers was last written.
	layersWritten time.Time
	// retryAt is when the backoff after an error ends.
	retryAt time.Time
}

// draft is a status that is yet to be written.
type draft struct {
	wait appv1.WaitingFor
	// since is when the stored status became outdated, and changed when wait last changed.
	since, changed time.Time
}

func (d draft) revised(wait appv1.WaitingFor, now time.Time) draft {
	if d.since.IsZero() {
		d.since = now
	}
	if d.changed.IsZero() || !sameWait(&d.wait, &wait) {
		d.wait, d.changed = wait, now
	}
	return d
}

// due returns when the next status of an App should be written. It is zero if the stored one will do.
func due(stored, next *appv1.AppStatus, decision *scheduler.Decision, d draft, settle time.Duration) time.Time {
	was, now := stored.Ready(), next.Ready()
	placed := samePlace(stored, next)
	switch {
	case decision.Action != scheduler.NoAction, !sameAdmission(&stored.Admission, &next.Admission), !sameToWatch(stored, next),
		!ptr.Equal(stored.LastGood, next.LastGood), !ptr.Equal(stored.RolledBack, next.RolledBack):
		return d.since
	case placed && slices.Equal(stored.Conditions, next.Conditions) && sameWait(&stored.WaitingFor, &next.WaitingFor):
		return time.Time{}
	case decision.Cause == scheduler.CauseStale:
		return d.since.Add(unresolvedDelay)
	case stored.WaitingFor.Cause == member.CauseSettle && was.Reason == string(appv1.ReasonSettling) && isQueueing(decision):
		return d.since.Add(min(settle, debounce) + settlingDelay)
	case placed && slices.EqualFunc(stored.Conditions, next.Conditions, sameState) &&
		(now.Status != metav1.ConditionTrue && isQueueing(decision) || decision.Cause == scheduler.CauseStage):
		return times.Earlier(d.changed.Add(debounce), d.since.Add(maxDelay))
	}
	return d.since
}

// isQueueing reports whether the App merely waits for others.
func isQueueing(d *scheduler.Decision) bool {
	return slices.Contains([]scheduler.Cause{
		scheduler.CauseLayer, scheduler.CauseSettle, scheduler.CauseBatch, scheduler.CauseTurn, scheduler.CauseTeardown,
	}, d.Cause)
}

// sameAdmission compares the fields that can change without an action.
func sameAdmission(a, b *appv1.Admission) bool {
	return a.Suspended == b.Suspended && a.NoWait == b.NoWait && a.LastToGo == b.LastToGo && a.WatchUntil.Equal(b.WatchUntil) && a.RetryAfter.Equal(b.RetryAfter) &&
		a.StartBy.Equal(b.StartBy) && a.MayHold == b.MayHold && a.Drift == b.Drift && a.ClusterPaused == b.ClusterPaused
}

func samePlace(a, b *appv1.AppStatus) bool {
	return a.Layer == b.Layer && ptr.Equal(a.Priority, b.Priority)
}

func sameToWatch(a, b *appv1.AppStatus) bool {
	return slices.Equal(a.HealthChecks, b.HealthChecks) && slices.Equal(a.Expectations, b.Expectations) &&
		(a.Delivery.Held == nil) == (b.Delivery.Held == nil)
}

func sameWait(a, b *appv1.WaitingFor) bool {
	return a.Cause == b.Cause && a.Layer == b.Layer && a.Platform == b.Platform && a.More == b.More && a.Until.Equal(b.Until) &&
		slices.Equal(a.Blockers, b.Blockers)
}

func sameState(a, b metav1.Condition) bool {
	return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason && a.ObservedGeneration == b.ObservedGeneration
}

// onlyProgress reports whether two statuses differ in nothing that a restart or `kubectl wait` depends on.
func onlyProgress(a, b *priorityv1.ClusterLayersStatus) bool {
	return slices.EqualFunc(a.Conditions, b.Conditions, func(a, b metav1.Condition) bool {
		return a.Type == b.Type && a.Status == b.Status && (a.Reason == priorityv1.ReasonDegraded) == (b.Reason == priorityv1.ReasonDegraded)
	}) &&
		slices.EqualFunc(a.Layers, b.Layers, func(a, b priorityv1.LayerStatus) bool {
			a.Clocks.HoldingSince, b.Clocks.HoldingSince = metav1.MicroTime{}, metav1.MicroTime{}
			return a.Name == b.Name && a.Expired == b.Expired && equality.Semantic.DeepEqual(a.Clocks, b.Clocks)
		})
}
