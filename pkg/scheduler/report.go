package scheduler

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/text"
	"strata.dev/strata/pkg/readiness"
)

// maxBlockers is how many blockers of a layer a ClusterLayers lists.
const maxBlockers = 10

// The reasons of a ClusterLayers' conditions, beside the states of its layers.
const (
	reasonUp          = "Deployed"
	reasonSettling    = "Settling"
	reasonDeleting    = "Deleting"
	reasonHeld        = "HeldTooLong"
	reasonProgressing = "NotStalled"
)

// report sums the pass up as the status of the ClusterLayers.
func (p *pass) report() {
	status := &p.result.Status
	status.Settings, status.Conditions = p.Settings, slices.Clone(p.Previous.Conditions)
	var current, stalled *Layer
	for i := range p.result.Layers {
		l := &p.result.Layers[i]
		if p.stalls(i) && stalled == nil {
			stalled = l
		}
		if l.State != priorityv1.LayerEmpty && l.State != priorityv1.LayerStable && current == nil {
			current, status.CurrentLayer = l, l.Name
		}
		roots := l.Roots[:min(len(l.Roots), maxBlockers)]
		l.Blockers, l.WaitingFor = slices.Grow(l.Blockers, len(roots)), slices.Grow(l.WaitingFor, len(roots))
		for _, root := range roots {
			l.Blockers = append(l.Blockers, text.ForStatus(root.String()))
			l.WaitingFor = append(l.WaitingFor, root.stored())
		}
		status.Apps += l.Apps
		status.Deployed += l.Deployed
		if l.State != priorityv1.LayerEmpty || l.Clocks != (priorityv1.LayerClocks{}) {
			status.Layers = append(status.Layers, l.LayerStatus)
		}
	}
	p.setCondition(priorityv1.ConditionReady, p.readyCondition(current))
	p.setCondition(priorityv1.ConditionStalled, p.stalledCondition(stalled))
	status.Clocks = p.clocks
	status.Rollout, status.LastRollout = p.timeRollout()
}

// stalls runs the layer's clock of holding something, and reports whether it has run out.
func (p *pass) stalls(layer int) bool {
	clocks := &p.result.Layers[layer].Clocks
	// What the layer held may only be out of sight, while an edit of a shared input is resolved.
	if !p.holding[layer] && (clocks.HoldingSince.IsZero() || !p.result.Layers[layer].Holds || !p.staleFrom(layer)) {
		clocks.HoldingSince = metav1.MicroTime{}
		return false
	}
	if clocks.HoldingSince.IsZero() {
		clocks.HoldingSince = metav1.NewMicroTime(p.now)
	}
	return p.Settings.StallAfter.Duration > 0 && p.reached(clocks.HoldingSince.Add(p.Settings.StallAfter.Duration))
}

// staleFrom reports whether an App of this layer or a later one has yet to be resolved.
func (p *pass) staleFrom(layer int) bool {
	return slices.ContainsFunc(p.Apps, func(app App) bool { return app.Stale && !app.Deleting && app.Layer >= layer })
}

type condition struct {
	status          metav1.ConditionStatus
	reason, message string
}

func (p *pass) readyCondition(current *Layer) condition {
	degraded := slices.IndexFunc(p.result.Layers, func(l Layer) bool { return l.State == priorityv1.LayerDegraded })
	switch {
	case len(p.result.Deadlocks) > 0:
		return condition{metav1.ConditionFalse, priorityv1.ReasonDeadlock, p.result.Deadlocks[0].String()}
	// What the layers expect holds nothing any more.
	case p.result.Status.Apps == 0 && p.clocks.Deleting.Count > 0:
		return condition{metav1.ConditionFalse, reasonDeleting, "every App is being deleted"}
	case degraded >= 0 && current.State != priorityv1.LayerFailed:
		l := &p.result.Layers[degraded]
		return condition{metav1.ConditionFalse, priorityv1.ReasonDegraded, l.title() + " is degraded: " + blockers(l.Roots)}
	case current != nil:
		return condition{metav1.ConditionFalse, string(current.State), current.ready.Message}
	case p.result.Status.Apps == 0:
		return condition{metav1.ConditionFalse, string(priorityv1.LayerEmpty), "no App is a member of any layer"}
	// Adopted Apps are Deployed at once, while the rest of the same apply may still be on its way.
	case !meta.IsStatusConditionTrue(p.Previous.Conditions, priorityv1.ConditionReady) && !p.settled(time.Time{}):
		return condition{metav1.ConditionFalse, reasonSettling, readiness.Settling.Message}
	}
	var unseen []Blocker
	for i := range p.Apps {
		if p.facts[i].Health == metav1.ConditionUnknown && p.states[i] != outside && !p.Apps[i].Guest {
			unseen = append(unseen, p.blocker(i, ""))
		}
	}
	if unseen != nil {
		return condition{metav1.ConditionUnknown, priorityv1.ReasonUnobserved, "every layer was stable, but the health of " + blockers(unseen) + " cannot be seen"}
	}
	return condition{metav1.ConditionTrue, reasonUp, "every layer is stable"}
}

func (p *pass) stalledCondition(l *Layer) condition {
	if l == nil {
		return condition{metav1.ConditionFalse, reasonProgressing, "no layer has held anything for " + p.Settings.StallAfter.Duration.String()}
	}
	message := fmt.Sprintf("layer %s has held Apps for over %s", l.Name, p.Settings.StallAfter.Duration)
	if len(p.result.Deadlocks) > 0 {
		return condition{metav1.ConditionTrue, priorityv1.ReasonDeadlock, message + ": " + list(p.result.Deadlocks, Deadlock.String)}
	}
	if len(l.Roots) > 0 {
		message += ": " + blockers(l.Roots)
	}
	return condition{metav1.ConditionTrue, reasonHeld, message}
}

func (p *pass) setCondition(conditionType string, c condition) {
	meta.SetStatusCondition(&p.result.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: c.status, Reason: c.reason, Message: text.ForStatus(c.message),
		LastTransitionTime: metav1.NewTime(p.now).Rfc3339Copy(),
	})
}
