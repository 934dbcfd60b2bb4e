package view

import (
	"slices"
	"time"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/scheduler"
)

// Layer is the state of one layer.
type Layer struct {
	Name     string `json:"name"`
	Priority *int32 `json:"priority,omitempty"`
	// State is empty if the controller has not reported one.
	State    priorityv1.LayerState `json:"state,omitempty"`
	Tone     Tone                  `json:"tone"`
	Apps     int32                 `json:"apps"`
	Deployed int32                 `json:"deployed"`
	Failed   int32                 `json:"failed,omitempty"`
	// Unhealthy counts the Apps that were Deployed and are not Healthy.
	Unhealthy int32 `json:"unhealthy,omitempty"`
	// Deleting counts the deleted Apps that are still there. Apps leaves them out.
	Deleting int32 `json:"deleting,omitempty"`
	// StableAt is when the layer became stable, or will if nothing breaks.
	StableAt time.Time `json:"stableAt,omitzero"`
	// GivesWayAt is when maxWait runs out, and Expired is set once it has.
	GivesWayAt time.Time `json:"givesWayAt,omitzero"`
	Expired    bool      `json:"expired,omitempty"`
	// Lacks is what the layer waits for, other than the Apps in Members.
	Lacks []string `json:"lacks,omitempty"`
	// Members also lists the Apps that do not count, being deleted or in conflict.
	Members []App `json:"members,omitempty"`
}

func (l *layer) describe() Layer {
	shown := Layer{
		Name: l.Name, Priority: l.Priority, State: l.State, Tone: l.tone(), Apps: l.Apps, Deployed: l.Deployed, Failed: l.Failed,
		Unhealthy: l.Unhealthy, Deleting: l.deleted(), StableAt: times.Of(l.StableAt), GivesWayAt: l.givesWayAt(), Expired: l.Expired,
	}
	for _, root := range l.roots {
		if root.Kind != scheduler.BlockerApp {
			shown.Lacks = append(shown.Lacks, root.String())
		}
	}
	return shown
}

// lacks reports whether the layer is known to wait for something that is none of its Apps.
func (l *layer) lacks() bool {
	return slices.ContainsFunc(l.roots, func(b scheduler.Blocker) bool { return b.Kind != scheduler.BlockerApp && b.Kind != "" })
}

func (l *layer) givesWayAt() time.Time {
	if l.policy == nil || l.policy.MaxWait == 0 || l.Expired || l.Clocks.HoldingSince.IsZero() || l.Clocks.UnstableSince.IsZero() {
		return time.Time{}
	}
	return l.Clocks.UnstableSince.Add(l.policy.MaxWait).UTC()
}

func (l *layer) tone() Tone {
	switch l.State {
	case priorityv1.LayerFailed, priorityv1.LayerDegraded:
		return ToneTrouble
	case priorityv1.LayerDeploying, priorityv1.LayerStabilising:
		return ToneActive
	case priorityv1.LayerStable:
		return ToneDone
	case priorityv1.LayerWaiting:
		if l.lacks() || slices.ContainsFunc(l.apps, func(a *app) bool { return a.tone() == ToneHeld && !a.standsIn() }) {
			return ToneHeld
		}
	case LayerDeleting:
		return mostPressing(l.apps).tone()
	case priorityv1.LayerEmpty:
	}
	return ToneQueued
}
